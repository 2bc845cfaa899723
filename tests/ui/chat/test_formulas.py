import subprocess
import sys
import threading

import pytest
from PySide6.QtGui import QFontDatabase

from stepglass.ui.chat.background import in_background
from stepglass.ui.chat.formulas import draw_formula
from stepglass.ui.chat.markdown import MarkdownView
from support.chats import until

NESTED = "\\left(" * 20 + "x" + "\\right)" * 20


def text_of(view):
    return "|".join(
        x.code() if hasattr(x, "code") else x.toPlainText().replace("\ufffc", "▣")
        for x in view.blocks
    )


async def test_text_goes_on_while_formulas_wait_and_they_then_take_their_places(controller):
    release = threading.Event()
    in_background(release.wait, 20)
    view = MarkdownView()
    text = "😀 $a_7$$a_7$ one\n\n```\ncode\n```\n\n| $b_7$ |\n|-|\n| c |\n\n$$d_7$$\n\nThe"
    try:
        view.set_text(text)
        await until(lambda: text_of(view).endswith("The"), 5)
        assert "d_7" in text_of(view)
    finally:
        release.set()
    await until(lambda: not view.drawing)
    view.set_text(f"{text} end.")
    await until(lambda: not view.drawing)
    assert text_of(view).split() == ["😀", "▣▣", "one|code|", "▣", "c", "▣", "The", "end."]


def test_work_in_the_background_does_not_hold_up_the_exit():
    code = "import time, stepglass.ui.chat.background as b; b.in_background(time.sleep, 600)"
    assert subprocess.run([sys.executable, "-c", code], timeout=10).returncode == 0


async def test_a_formula_that_takes_too_long_stays_text_and_the_next_is_drawn(controller):
    view = MarkdownView()
    view.set_text(f"$${NESTED}$$\n\nThen $y_7$.")
    await until(lambda: not view.drawing)
    assert text_of(view).split() == [NESTED, "Then", "▣."]


@pytest.mark.parametrize(
    "latex", [r"\text{%s} = \frac{\text{收入}}{2}", r"x_{%s}^2 + 1", r"\text{a %s b}\text{c}"]
)
async def test_chinese_words_in_a_formula_are_drawn(controller, latex):
    view = MarkdownView()
    view.set_text(f"$${latex % '利润'}$$")
    await until(lambda: not view.drawing)
    assert text_of(view) == "▣"
    one, other = (draw_formula(latex % x, True, 20, "#000000", 1) for x in ("利润", "利息"))
    assert one.size() == other.size()
    # Without a Chinese font, Qt draws the same box for each.
    assert one != other or not QFontDatabase.families(QFontDatabase.WritingSystem.SimplifiedChinese)
