import pytest

from stepglass.ui.pages.note_editor import NoteEditor
from stepglass.ui.pages.notes import NotesPage
from support.chats import notes, until
from support.widgets import agree, show  # noqa: F401
from support.window import press, shown


@pytest.fixture
def editing(controller, show, home):
    async def editing(data):
        home.notes.mkdir()
        (note := home.notes / "Milk.md").write_bytes(data)
        page = show(NotesPage(controller))
        await press(page, "Edit")
        return note, page, await until(lambda: page.findChild(NoteEditor))

    return editing


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "今天买牛奶和鸡蛋\r\n明天去跑步\r\n"),
        ("utf-16", "a\u00a0b\r\nmixed\nends\u2029\u2028😀"),
        ("utf-8-sig", "plain\r\n"),
    ],
)
async def test_an_edit_keeps_the_encoding_and_every_other_byte(editing, encoding, text):
    note, page, dialog = await editing(text.encode(encoding))
    dialog.editor.insertPlainText("记得\n")
    await press(dialog, "Save")
    await until(lambda: not page.findChild(NoteEditor) and "记得" in shown(page))
    assert note.read_bytes() == f"记得\r\n{text}".encode(encoding)


async def test_a_change_on_disk_meanwhile_loses_neither_text(editing, home):
    note, page, dialog = await editing(b"milk")
    dialog.editor.insertPlainText("oat ")
    note.write_text("bread")
    await press(dialog, "Save")
    await until(lambda: "while you edited it" in shown(dialog))
    await press(dialog, "Save as a copy")
    await until(lambda: page.chosen.path.name == "Milk (2).md")
    assert notes(home) == ["bread", "oat milk"]


async def test_closing_asks_before_it_discards_a_change(editing):
    note, _, dialog = await editing(b"milk")
    dialog.editor.insertPlainText("oat ")
    await press(dialog, "Cancel")
    assert dialog.isVisible()
    agree(dialog, "Discard")
    assert not dialog.isVisible() and note.read_text() == "milk"
