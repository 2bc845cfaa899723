from stepglass.ui.pages.notes import NotesPage
from stepglass.ui.widgets.desktop_open import open_file
from support.chats import until
from support.widgets import button_on, opened, show  # noqa: F401
from support.window import shown


async def test_notes_made_edited_and_removed_outside_are_picked_up(controller, show, home):
    page = show(NotesPage(controller))
    await until(lambda: "No notes yet" in shown(page))
    home.notes.mkdir()
    (note := home.notes / "买菜.md").write_bytes("今天买**牛奶**和鸡蛋".encode("gbk"))
    await until(lambda: "今天买牛奶和鸡蛋" in shown(page))
    note.write_text("bread")
    await until(lambda: "bread" in shown(page))
    note.unlink()
    await until(lambda: "No notes yet" in shown(page))


async def test_the_filter_narrows_the_list_and_the_note_opens(controller, show, home, opened):
    home.notes.mkdir()
    for name in ("Milk", "Tax"):
        (home.notes / f"{name}.md").write_text(f"About {name}", "utf-8")
    page = show(NotesPage(controller))
    await until(lambda: len(page.shown) == 2)
    page.filter.setText("mILK")
    await until(lambda: "About Milk" in shown(page))
    button_on(page, "Open file").click()
    assert opened == [(home.notes / "Milk.md").as_posix()]
    page.filter.setText("nothing")
    assert "Nothing matches" in shown(page)


async def test_a_file_that_might_run_is_not_opened(controller, tmp_path, opened):
    (tmp_path / "run.bat").touch()
    open_file(controller, tmp_path / "run.bat")
    assert opened == [tmp_path.resolve().as_posix()]
