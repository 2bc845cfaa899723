import pytest
from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

from stepglass.tools.builtin.files.diff import unified_diff
from stepglass.tools.plan import Plan
from stepglass.ui.approval.dialog import ApprovalDialog
from stepglass.ui.approval.preview import Preview
from stepglass.ui.approval.text_views import CONTINUATION_MARK, LongText, ShortText
from support.chats import until
from support.widgets import show  # noqa: F401
from support.window import shown


@pytest.mark.parametrize("view", ["table", "text", "mail", "diff"])
@pytest.mark.parametrize("padding", ["", "\n" * 20])
async def test_markup_and_hidden_characters_are_shown_in_every_part(show, view, padding):
    def part(name):
        return f"<b>{name}</b><!-- x -->\u202e{padding}"

    fields, warnings = ((part("label"), part("value")),), (part("warning"),)
    dialog = ApprovalDialog(show(QWidget()))
    dialog.present(Plan(part("title"), "A & B\u200b", view, fields, part("body"), warnings))
    dialog.show()
    for name in ("title", "label", "value", "body", "warning"):
        assert f"<b>{name}</b><!-- x -->⟦U+202E⟧" in shown(dialog)
    assert dialog.approve.text() == "A && B⟦U+200B⟧"


async def test_a_long_address_wraps_and_is_not_cut_off(show):
    fields = (("URL", "https://example.com/?q=" + "x" * 1500), ("k" * 200, "short"))
    dialog = ApprovalDialog(show(QWidget()))
    dialog.present(Plan("Fetch?", "Fetch", fields=fields))
    dialog.resize(dialog.wanted_size(QSize(500, 380)))
    dialog.show()
    texts = dialog.findChildren(ShortText)
    await until(lambda: all(each.document().size().height() <= each.height() for each in texts), 2)
    assert all(each.document().size().width() <= each.width() for each in texts)


async def test_a_long_diff_arrives_whole_a_little_at_a_time(show):
    diff = unified_diff("old\n", "".join(f"line {n}\n" for n in range(5000)), "a.txt")
    preview = show(Preview(Plan("Change?", "Change", "diff", body=diff)))
    text = preview.findChild(LongText)
    assert text.blockCount() < 1000
    await until(lambda: text.whole)
    assert text.toPlainText() == diff and text.verticalScrollBar().value() == 0
    assert "Lines added: 5,000 · removed: 1" in shown(preview)


async def test_the_pieces_of_a_huge_line_cannot_pass_for_other_lines(show):
    line = "+" + "-" * 100_000
    text = show(LongText(line, diff=True))
    await until(lambda: text.whole)
    assert text.toPlainText().replace(f"\n{CONTINUATION_MARK}", "") == line
    first, last = text.document().firstBlock(), text.document().lastBlock()
    assert last.blockFormat().background() == first.blockFormat().background()


async def test_each_of_very_many_fields_is_shown(show):
    fields = tuple((f"key{n}", f"value{n}") for n in range(2000))
    preview = show(Preview(Plan("Run?", "Run", fields=fields)))
    await until(lambda: "key1999: value1999" in shown(preview))


@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("# Title\n\nSome **bold** <i>text</i>", "Title\nSome bold <i>text</i>"),
        ("# See [this](https://example.com/x)", "# See [this](https://example.com/x)"),
        ("# ![chart](https://example.com/x)", "# ![chart](https://example.com/x)"),
        ("# a&#8238;b", "# a&#8238;b"),
        ("# a\u202eb", "# a⟦U+202E⟧b"),
    ],
)
async def test_a_word_file_is_formatted_unless_that_would_hide_something(show, markdown, text):
    preview = show(Preview(Plan("Create?", "Create", "document", body=markdown)))
    assert preview.body.toPlainText() == text
