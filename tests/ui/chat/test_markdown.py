import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QGuiApplication
from PySide6.QtWidgets import QScrollArea

from stepglass.ui.chat.code import CodeBlock
from stepglass.ui.chat.markdown import PAGE_CHARS, MarkdownView
from stepglass.ui.chat.markdown_blocks import MAX_PIECE_CHARS, next_piece
from stepglass.ui.chat.markdown_html import to_html
from stepglass.ui.widgets.theme import apply_theme, colour
from support.chats import until
from support.window import press

CODE = "".join(f"def f{n}():\n\n    return '{n}'\n" for n in range(90))
TABLE = "| A | B |\n|--|--:|\n" + "".join(f"| a{n} | **b{n}** |\n" for n in range(40))
PROSE = "".join(f"## Part {n}\n\nSome *words* of part {n}.\n\n- one\n- two\n\n" for n in range(40))
ANSWER = f"{PROSE}```python\n{CODE}```\nBetween.\n\n{TABLE}\n```\nlast\n```\n\nThe end."


def html(text):
    return to_html(next_piece(text, 0, None), lambda latex, alone: f"[{latex}|{alone}]")


async def drawn(text, size=None):
    view = MarkdownView()
    view.area = QScrollArea(widgetResizable=True)
    view.area.setWidget(view)
    view.area.show()
    for end in [*range(0, len(text), size or len(text)), len(text)]:
        view.set_text(text[:end])
        await until(lambda: not view.drawing)
    return view


def contents(view):
    return [x.code() if isinstance(x, CodeBlock) else x.toPlainText() for x in view.blocks]


def outline(view):
    for prose in (x for x in view.blocks if not isinstance(x, CodeBlock)):
        block = prose.document().firstBlock()
        while block.isValid():
            yield block.text(), block.blockFormat().headingLevel(), bool(block.textList())
            block = block.next()


@pytest.mark.parametrize("size", [7, 211])
async def test_a_streamed_answer_ends_up_as_it_would_if_it_came_whole(controller, size):
    streamed, whole = await drawn(ANSWER, size), await drawn(ANSWER)
    assert contents(streamed) == contents(whole)
    assert list(outline(streamed)) == list(outline(whole))
    assert [text for text, level, _ in outline(whole) if level] == [f"Part {n}" for n in range(40)]
    assert [text for text, _, listed in outline(whole) if listed] == ["one", "two"] * 40
    assert streamed.blocks[1].editor.toPlainText() == CODE.rstrip("\n")
    cells = [cell for n in range(40) for cell in (f"a{n}", f"b{n}")]
    assert contents(whole)[2].split() == ["Between.", "A", "B", *cells]


PARTS = ["```", "```py\n", "~~~\n", "| a | b |\n", "|-|-|\n", "\n", "  ", "$$", "word ", "x" * 1700]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PARTS), max_size=25).map("".join))
def test_pieces_are_small_cover_the_text_and_can_all_be_drawn(text):
    at, within = 0, None
    for _ in range(2 * len(text) + 1):
        piece = next_piece(text, at, within)
        assert piece.end - at <= MAX_PIECE_CHARS
        if piece.kind != "code":
            to_html(piece, lambda latex, alone: latex)
        if not piece.settled:
            break
        at, within = piece.end, None if piece.closes else piece.within
    assert piece.end == len(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**注意：**这里", "<strong>注意：</strong>这里"),
        ("这是**“重点”**内容", "这是<strong>“重点”</strong>内容"),
        ("List<String> <!-- x -->", "List&lt;String&gt; &lt;!-- x --&gt;"),
        ("见https://example.com/a。", '<a href="https://example.com/a">'),
        ("$5 and $10", "$5 and $10"),
        ("$x_1$ or \\(y\\)", "[x_1|False] or [y|False]"),
        ("So:\n\\[\na\n- b\n\\]", "[a - b|True]"),
        ("`$x$`", "<code>$x$</code>"),
    ],
)
def test_markdown_is_read_as_models_write_it(text, expected):
    assert expected in html(text)


@pytest.mark.parametrize(
    "text",
    ["<img src='a.png'>", "![x](a.png)", "[x](file:///a)", "<file:///a>", "[x](javascript:a)"],
)
def test_no_picture_is_loaded_and_no_local_link_is_made(text):
    for source in (text, f"| a |\n|-|\n| {text} |\n"):
        assert "<img" not in html(source) and "<a " not in html(source)


async def test_only_web_and_mail_links_open(controller, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)
    view = await drawn("text")
    for address in ("file:///a", "mailto:lin@example.com"):
        view.blocks[0].anchorClicked.emit(QUrl(address))
    assert opened == [QUrl("mailto:lin@example.com")]


async def test_a_formula_is_drawn_and_a_broken_one_stays_text(controller):
    view = await drawn("$\\frac{1}{2}$ and $\\frac{$")
    assert contents(view) == ["\ufffc and \\frac{"]


async def test_code_is_coloured_for_the_theme_and_copied_exactly(controller, qapp):
    view = await drawn("1. Run:\n   ```python\n   if a:\n   \tb('<i>')\n   ```\n")

    def first_colour():
        spans = view.blocks[1].editor.document().firstBlock().layout().formats()
        return spans and spans[0].format.foreground().color()

    await until(lambda: first_colour() == colour("keyword"))
    apply_theme(qapp, dark=True)
    await until(lambda: len(view.blocks) == 2 and first_colour() == colour("keyword"))
    await press(view, "Copy code")
    assert QGuiApplication.clipboard().text() == "if a:\n\tb('<i>')"


async def test_a_huge_answer_is_drawn_a_page_at_a_time(controller):
    view = await drawn("y" * 5_000_000)
    first = contents(view)[0].count("y")
    assert PAGE_CHARS <= first <= PAGE_CHARS + MAX_PIECE_CHARS
    await press(view, f"Show more ({5_000_000 - first:,} characters left)")
    await until(lambda: not view.drawing)
    assert contents(view)[0].count("y") >= 2 * PAGE_CHARS
