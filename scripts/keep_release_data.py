"""Write this release's sample database into `tests/log/released/`, for all later ones to open."""

import asyncio
import json
import os
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from stepglass.chats.attachments import attach_data  # noqa: E402
from stepglass.chats.engine import Engine  # noqa: E402
from stepglass.config.home import Home  # noqa: E402
from support.endpoint import Endpoint, Raw, calls, says  # noqa: E402
from support.released import contents, sample_tools  # noqa: E402


async def fill(engine: Engine, endpoint: Endpoint, export: Path) -> None:
    """Every kind of event, and no path of the computer that this runs on."""
    chat = engine.new_chat()
    chat.configure(title="样本 sample", tools_off=("get_weather",))
    endpoint.play(
        Raw("busy", 503, "text/plain"),
        says("", ("calculate", "{expression: '6*7'}"), reasoning="Sum.", usage=(900, 12)),
        calls("delegate", task="Ring twice."),
        says("", ("ring", {"times": 2}), ("ring", {"times": 3}), ("ring", {"times": 0})),
        "Rung.",
        "是 **42**。",
        "A sum, and a bell.",
    )
    await chat.send("六乘七是多少？", [await attach_data("a.csv", b"x,y\n6,7\n")])
    await chat.approve(rung := chat.history.waiting[0].id, arguments={"times": 1})
    await chat.reject(chat.history.waiting[0].id, "Enough.")
    await chat.approve(unknown := chat.history.waiting[0].id)
    await chat.undo(rung)
    chat.settle(unknown, happened=False)
    await chat.summarise()
    chat.fork(2, results={next(iter(chat.history.calls)): "41"}, message="六乘七？")
    await engine.new_chat().call_by_hand("ring", {"times": 4})
    export.write_bytes(b"".join(engine.export_lines(chat.id)))


async def main() -> None:
    folder = TESTS / "log" / "released" / version("stepglass")
    folder.mkdir()  # a release's data is never written again
    endpoint = Endpoint()
    os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    with tempfile.TemporaryDirectory() as root:
        home = Home(Path(root))
        home.settings.write_text('language = "en"')
        variables = {"LLM_API_URL": endpoint.url, "LLM_MODEL_NAME": "scripted"}
        engine = Engine(home, tools=sample_tools(), variables=variables)
        await fill(engine, endpoint, folder / "export.jsonl")
        expected = json.dumps(contents(engine), ensure_ascii=False, indent=1)
        (folder / "contents.json").write_text(expected + "\n", encoding="utf-8")
        await engine.close()
        shutil.copy(home.database, folder)


if __name__ == "__main__":
    asyncio.run(main())
