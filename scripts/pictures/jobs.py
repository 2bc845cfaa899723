"""The pictures of office work: one whole job, and the four of docs/jobs.md."""

from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from stepglass.base.language import tr
from stepglass.ui.approval.change_list import ItemList
from stepglass.ui.chat.source_chips import PassageDialog, SourceChips
from support.chats import until
from support.endpoint import says
from support.sales_job import SalesJob, write_pdf
from support.window import press


async def whole_job(stage, with_end=False):
    job = _granted_job(stage)
    await stage.ask(job.words["ask"], "approval", *job.replies(), attach=job.sheet)
    dialog = await _untick_last_file(stage)
    await stage.picture("window")
    if with_end:
        stage.play(says(job.words["done"]))
        await stage.run_until("answered", dialog.approve)
        await stage.picture("window-end")
        stage.window.toggle_loop()
        await stage.picture("window-loop")


async def worked_jobs(stage):
    job = _granted_job(stage)
    stage.window.toggle_sidebar()
    stage.window.toggle_inspector()
    for scene, height in (_table, 640), (_report, 920), (_search, 680), (_tidy, 770):
        stage.window.resize(860, height)
        await scene(stage, job, stage.words["jobs"])


async def _table(stage, job, words):
    replies = says("", job.query()), says(words["table_answer"])
    await stage.ask(words["ask_table"], "answered", *replies, attach=job.sheet)
    await stage.picture("job-table")


async def _report(stage, job, words):
    replies = says("", job.search()), says("", job.write_report()), says(words["report_answer"])
    await stage.ask(words["ask_report"], "approval", *replies)
    dialog = await stage.dialog()
    await stage.picture("job-report")
    await stage.run_until("answered", dialog.approve)


async def _search(stage, job, words):
    stage.new_chat()
    replies = says("", job.search()), says(words["search_answer"])
    await stage.ask(words["ask_search"], "answered", *replies)
    chips = await until(lambda: stage.window.findChild(SourceChips))
    await stage.click(chips.chips[0])
    passage = stage.window.findChild(PassageDialog)
    below = chips.mapToGlobal(chips.rect().bottomLeft())
    passage.move(below.x() + 60, below.y() + 44)
    await stage.picture("job-search")
    passage.close()


async def _tidy(stage, job, words):
    inbox, places = words["inbox"], words["tidy"]
    (job.folder / inbox).mkdir()
    for name in places:
        _write_sample(job.folder / inbox / name)
    moves = [{"path": f"{inbox}/{name}", "to": f"{to}/{name}"} for name, to in places.items()]
    listing, moving = ("list_files", {"path": inbox}), ("move_files", {"moves": moves})
    stage.new_chat()
    replies = says("", listing), says("", moving), says(words["tidy_answer"])
    await stage.ask(words["ask_tidy"], "approval", *replies)
    dialog = await _untick_last_file(stage)
    await stage.picture("job-tidy")
    await stage.run_until("answered", dialog.approve)
    await press(stage.window, tr("Undo"))
    await press(await until(lambda: stage.window.findChild(QMessageBox)), tr("Undo"))
    await until(lambda: stage.controller.chat.history.steps[1].calls[0].undone)
    stage.window.resize(860, 480)
    await stage.picture("job-undo")


def _granted_job(stage):
    job = SalesJob(stage.root, stage.language)
    stage.controller.change_settings({("files", "folders"): (str(job.folder),)})
    return job


async def _untick_last_file(stage):
    files = (await stage.dialog()).findChild(ItemList)
    files.item(files.count() - 1).setCheckState(Qt.CheckState.Unchecked)
    return await stage.dialog()


def _write_sample(path):
    match path.suffix:
        case ".pdf":
            write_pdf(path, [path.stem])
        case ".jpg":
            Image.new("RGB", (64, 48), "grey").save(path)
        case _:
            path.write_text(path.stem, encoding="utf-8")
