from PySide6.QtWidgets import QDialog, QFileDialog

from support.chats import configure, told, until
from support.window import press, say, shown, window  # noqa: F401


async def test_a_chip_says_that_a_file_is_cut_and_shows_what_was_sent(
    window, controller, endpoint, home, tmp_path
):
    configure(home, "[model]\ncontext_tokens = 4000")
    (tmp_path / "a&b.txt").write_text("<i>line</i>\n" * 2000)
    window.chat.composer.attach_files([str(tmp_path / "a&b.txt")])
    await until(lambda: "% fits" in shown(window.chat.composer))
    say(window, "Read it")
    await until(lambda: "% sent" in shown(window.chat.body))
    await press(window.chat.body, "a&b.txt")
    dialog = window.findChild(QDialog)
    assert told(endpoint) == f"Read it\n\n{dialog.pager.text.toPlainText()}"
    assert "exactly what the model got in step 1" in shown(dialog)
    dialog.reject()


async def test_a_file_with_no_text_says_so_before_and_after_it_is_sent(window, tmp_path):
    (tmp_path / "blank.txt").touch()
    window.chat.composer.attach_files([str(tmp_path / "blank.txt")])
    await until(lambda: "No text found" in shown(window.chat.composer))
    say(window, "")
    await until(lambda: "No text found" in shown(window.chat.body))
    assert "No text found" not in shown(window.chat.composer)


async def test_the_file_dialog_offers_all_files_first_and_then_each_kind(window):
    await press(window.chat.composer, "Attach")
    dialog = window.findChild(QFileDialog)
    first, *kinds = dialog.nameFilters()
    assert first == "All files (*)"
    assert all(f"*.{ending}" in "".join(kinds) for ending in ("pptx", "ods", "eml", "heic"))
    dialog.reject()
