"""Record the README's animation, docs/images/first-run.gif and first-run-zh.gif.

It is a real run in the real window, on a built-in model that `stepglass models get` has downloaded.
The home is a temporary one, and the forecast is made up and served on loopback. Each run may come
out differently, so read what the model said before you commit it.
"""

import argparse
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path[:0] = str(ROOT / "tests"), str(ROOT / "benchmarks")

from forecasts import serving  # noqa: E402
from pictures.recorder import Recorder  # noqa: E402
from pictures.stage import WORDS, new_stage, run  # noqa: E402

from stepglass.base.language import tr  # noqa: E402
from stepglass.config.home import models_folder  # noqa: E402
from support.window import buttons  # noqa: E402

SIZE = 1160, 740


async def record(stage, model):
    window, history = stage.window, stage.controller.chat.history
    recorder = Recorder(stage, model)
    stage.controller.state.inspector_width = 480
    window.toggle_sidebar()
    for request in stage.words["animation"]["requests"]:
        await recorder.type(request)
        await recorder.wait(stage.run(window.chat.composer.send_button))
        while history.status == "approval":
            approve = (await stage.dialog()).approve
            await recorder.hold(1.6)
            await recorder.hold(0.5, approve)
            await recorder.wait(stage.run(approve))
        assert history.status == "answered", (history.status, history.error)
        await recorder.hold(1.6)
    await recorder.hold(0.5, opener := buttons(window, tr("Open the loop"))[0])
    await stage.click(opener)
    window.loop.toggle_details()
    await recorder.hold(3.5)
    recorder.save(stage.path("first-run", "gif"))


async def main(folder, languages, model):
    downloaded = models_folder()
    if not (downloaded / f"{model}.gguf").is_file():
        sys.exit(f"{model} is not downloaded. Run: stepglass models get {model}")
    for language in languages:
        with serving() as address:
            async with new_stage(folder, language, size=SIZE, models=downloaded) as stage:
                stage.controller.change_settings(
                    {
                        ("profiles", model, "builtin"): model,
                        ("model", "profile"): model,
                        ("weather", "geocoding_url"): f"{address}/v1/search",
                        ("weather", "forecast_url"): f"{address}/v1/forecast",
                    }
                )
                # As at the end of a download, the model reads its fixed prompts beforehand.
                await stage.controller.engine.prepare_builtin(model, lambda *_: None)
                await record(stage, model)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "docs" / "images")
    parser.add_argument("--language", choices=WORDS, help="by default, each")
    parser.add_argument("--model", default="smollm3-3b")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    run(main(options.folder, [options.language] if options.language else WORDS, options.model))
