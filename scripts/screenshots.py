"""Make the pictures in docs/images/, each as NAME.png in English and NAME-zh.png in Chinese.

The window and the tools are the real ones. The model is a script, and the files and the forecast
are made up. All is served on loopback, and the home is a temporary one. The picture of the
exported page needs `chromium` on the path. On Linux, install the fonts Inter and Noto Sans CJK.
"""

import argparse
import sys
from itertools import product
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from pictures import debugging, jobs  # noqa: E402
from pictures.stage import WORDS, new_stage, run  # noqa: E402


async def manual(folder):
    for language in WORDS:
        async with new_stage(folder, language, size=(1600, 1240)) as stage:
            await jobs.whole_job(stage)
        async with new_stage(folder, language) as stage:
            await jobs.worked_jobs(stage)
        async with new_stage(folder, language) as stage:
            await debugging.approval(stage)
            await debugging.step_and_fork(stage)
            await debugging.loop(stage)


async def looks(folder):
    for language, theme, text_size in product(WORDS, ("light", "dark"), (100, 200)):
        look = language, theme, (1366, 768), text_size, f"-{language}-{theme}-{text_size}"
        async with new_stage(folder, *look) as stage:
            await debugging.loop(stage, with_pane=True)
        async with new_stage(folder, *look) as stage:
            await jobs.whole_job(stage, with_end=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "docs" / "images")
    parser.add_argument(
        "--looks",
        action="store_true",
        help="instead, show two runs in each language and theme on a small screen, with text at "
        "100%% and at 200%%",
    )
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    run((looks if options.looks else manual)(options.folder.resolve()))
