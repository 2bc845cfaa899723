"""Tables, search, a Word file and moves, used together in the window. The model is a script."""

import docx
from openpyxl import load_workbook
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtWidgets import QMessageBox

from stepglass.inspection import act
from stepglass.ui.approval.change_list import ChangeRow, ItemList
from stepglass.ui.approval.document_view import DocumentView
from stepglass.ui.chat.attachment_chip import AttachmentChip
from stepglass.ui.chat.calls import CallRow
from stepglass.ui.chat.result_view import ResultView, save
from stepglass.ui.chat.source_chips import PassageDialog, SourceChips
from support.chats import statuses, until
from support.endpoint import says
from support.sales_job import SalesJob
from support.window import press, say, shown, window  # noqa: F401

SLOW_SECONDS = 90  # several child processes start


def files(folder):
    return {x.relative_to(folder).as_posix() for x in folder.rglob("*") if x.is_file()}


def is_in_view(widget):
    return widget.visibleRegion().boundingRect() == QRect(QPoint(), widget.size())


async def test_a_sheet_and_a_contract_become_a_report_and_old_files_are_filed(
    window, controller, endpoint, tmp_path
):
    window.resize(1440, 1000)
    job = SalesJob(tmp_path.resolve())
    before = files(job.folder)
    controller.change_settings({("files", "folders"): (str(job.folder),)})
    endpoint.play(*job.replies(), job.words["done"])
    window.chat.composer.attach_files([str(job.sheet)])
    await until(window.chat.composer.send_button.isEnabled, SLOW_SECONDS)
    say(window, job.words["ask"])
    dialog = await until(lambda: window.approvals.dialog, SLOW_SECONDS)
    chat = controller.chat

    assert shown(window.findChild(AttachmentChip)).split() == ["sales.xlsx", "3,000", "rows"]
    result = window.findChild(ResultView)
    model = result.grid.model()
    east = [model.index(0, at).data() for at in range(4)]
    assert east == ["East", "412,300", "338,100", "−74,200"] and result.chart
    save(model._table, saved := tmp_path / "result.xlsx")
    assert [*load_workbook(saved).active.values][1] == ("East", 412_300, 338_100, -74_200)

    [chip] = window.findChild(SourceChips).chips
    chip.click()
    passage = window.findChild(PassageDialog)
    assert chip.text() == "contract-east.pdf, p. 4" and "350,000" in passage.text.toPlainText()
    passage.close()

    await until(lambda: window.sidebar.chats.lines[-1].waiting == 3)
    rows = window.findChildren(CallRow)
    assert [x.property("role") for x in rows] == ["call", "call", "urgent", "urgent"]
    moves, preview = dialog.findChild(ItemList), dialog.findChild(DocumentView)
    assert preview.toPlainText().startswith("Q3 review\nEast fell")
    await until(lambda: is_in_view(moves) and is_in_view(preview))
    assert files(job.folder) == before
    moves.item(1).setCheckState(Qt.CheckState.Unchecked)
    await until(dialog.approve.isEnabled)
    await press(dialog, "Make 2 changes")
    await until(lambda: chat.history.status == "answered", SLOW_SECONDS)

    assert statuses(chat) == ["ok"] * 4 and not controller.listed
    assert files(job.folder) ^ before == {
        "Q3 review.docx",
        "Q2 East.pdf",
        "Archive/2026/Q2 East.pdf",
    }
    report = docx.Document(job.folder / "Q3 review.docx")
    assert report.paragraphs[0].style.name == "Heading 1"
    assert [cell.text for cell in report.tables[0].rows[1].cells][:2] == ["East", "412,300"]
    assert act(rows[-1].call).decision == "You approved 1 of 2"

    for row in reversed(rows[2:]):
        await press(row, "Undo")
        boxes = window.findChildren(QMessageBox)
        await press(next(x for x in boxes if x.isVisible()), "Undo")
        await until(lambda row=row: row.call.undone)
    assert files(job.folder) == before


async def test_a_small_window_shows_every_change_and_review_opens_the_one_asked_for(
    window, controller, endpoint, tmp_path
):
    window.resize(1200, 640)
    job = SalesJob(tmp_path.resolve())
    controller.change_settings({("files", "folders"): (str(job.folder),)})
    endpoint.play(says("", job.write_report(), ("delete_files", {"paths": job.words["old"]})))
    say(window, "Write it up, and delete the old reports.")
    dialog = await until(lambda: window.approvals.dialog)
    await until(lambda: is_in_view(dialog.findChild(ItemList)))
    await press(dialog, "Later")

    await press(window.findChildren(CallRow)[1], "Review")
    dialog = await until(lambda: window.approvals.dialog)
    assert [each.is_open for each in dialog.findChildren(ChangeRow)] == [False, True]

    window.toggle_loop()
    await until(lambda: window.loop.isVisible() and window.approvals.dialog)
    assert window.approvals.dialog.geometry().right() <= window.geometry().right()
