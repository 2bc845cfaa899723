import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu, QMessageBox

from stepglass.checks.cases import Case, own_file, read_cases
from stepglass.checks.trial import stored_runs
from stepglass.ui.pages.check_form import CaseForm
from stepglass.ui.pages.checks import ChecksPage, save_as_check
from support.chats import configure, until
from support.endpoint import calls


@pytest.fixture
def page(controller, home, qtbot):
    own_file(home).write_text('[[case]]\nask = "<b>Sum</b>"\nanswer_contains = ["408"]')
    made = ChecksPage(controller)
    qtbot.addWidget(made)
    made.show()
    return made


def choose_own(page):
    page.files.setCurrentText("My checks")
    page.files.activated.emit(page.files.currentIndex())


async def run(page, repeat):
    choose_own(page)
    page.repeat.setValue(repeat)
    page.run.click()
    await until(lambda: page.run.text() == "Run checks")


def shown(kind):
    return next(x for x in QApplication.topLevelWidgets() if isinstance(x, kind) and x.isVisible())


def agree():
    box = shown(QMessageBox)
    next(x for x in box.buttons() if box.buttonRole(x) == box.ButtonRole.AcceptRole).click()


async def test_it_opens_on_the_starter_checks(page):
    assert page.table.rowCount() == 5
    assert page.run.isEnabled()
    assert not page.edit.isVisible()


async def test_a_failed_cell_opens_its_failed_run_at_the_step(page, controller, endpoint):
    endpoint.play("408", calls("calculate", expression="1"), "409")
    await run(page, 2)
    text = page.table.item(0, 1).text()
    assert "✕ 1/2" in text
    assert "1.5 steps" in text
    assert "lacks “408”" in text
    selected = []
    controller.selected.connect(lambda step, _: selected.append(step))
    page.table.setCurrentCell(0, 1)
    QTest.keyClick(page.table, Qt.Key.Key_Return)
    await until(lambda: not controller.opening)
    assert (controller.chat.history.answer, selected) == ("409", [2])


async def test_every_run_of_a_cell_can_be_opened(page, controller, endpoint):
    endpoint.play("408", "409")
    await run(page, 2)
    page.table.setCurrentCell(0, 1)
    page.table.customContextMenuRequested.emit(page.table.rect().center())
    menu = shown(QMenu)
    menu.actions()[1].trigger()
    menu.close()
    await until(lambda: not controller.opening)
    assert controller.chat.history.answer == "408"


async def test_profiles_stand_side_by_side(page, controller, endpoint, home):
    configure(home, f'[profiles.other]\nurl = "{endpoint.url}"\nmodel = "408"')
    controller.settings_changed.emit()
    page.profile_menu.actions()[0].trigger()
    endpoint.otherwise = lambda request: request["model"]
    await run(page, 1)
    assert [page.table.item(0, at).text()[:5] for at in (1, 2)] == ["✓ 1/1", "✕ 0/1"]


async def test_a_plan_in_a_check_asks_nobody_for_approval(page, controller, endpoint):
    asked = []
    controller.approval_needed.connect(asked.append)
    endpoint.play(calls("save_note", title="Sum", content="408"))
    await run(page, 1)
    assert "✓ 1/1" in page.table.item(0, 1).text()
    assert asked == []


async def test_a_trial_outlives_its_page_and_stops_from_the_next(page, controller, endpoint, qtbot):
    release = threading.Event()
    endpoint.play("408", lambda _: release.wait(20) and "408")
    choose_own(page)
    page.run.click()
    await until(lambda: len(endpoint.bodies) == 2)
    page.close()
    again = ChecksPage(controller)
    qtbot.addWidget(again)
    again.show()
    assert (again.run.text(), again.bar.value()) == ("Stop", 1)
    again.run.click()
    await until(lambda: "Stopped after 1 of 3" in again.status.text())
    release.set()


async def test_a_chat_is_saved_as_a_check(page, controller, endpoint, home):
    endpoint.play(calls("calculate", expression="6*7"), "42")
    await controller.chat.send("6*7?")
    save_as_check(controller)
    form = shown(CaseForm)
    form.every.setPlainText("42\n")
    form.save()
    assert read_cases(own_file(home))[1] == Case("6*7?", "", ("calculate",), ("42",))
    assert page.table.item(1, 0).text().startswith("6*7?")


async def test_a_case_is_edited_and_removed(page, home):
    choose_own(page)
    page.table.setCurrentCell(0, 0)
    page.edit.click()
    form = shown(CaseForm)
    form.ask.setPlainText(" ")
    form.save()
    assert "empty" in form.problem.text()
    form.ask.setPlainText("Add up")
    form.save()
    assert read_cases(own_file(home)) == [Case("Add up", answer_contains=("408",))]
    page.remove.click()
    agree()
    assert read_cases(own_file(home)) == []
    assert "No checks here yet" in page.notice.text()


async def test_a_broken_file_is_explained_and_cannot_be_run(page, home):
    own_file(home).write_text("[[case]]\nask = oops")
    choose_own(page)
    assert "line 2" in page.notice.text()
    assert not page.run.isEnabled()


@pytest.mark.parametrize("still_opening", [False, True])
async def test_runs_are_cleared_even_the_one_on_show(page, controller, engine, still_opening):
    await run(page, 2)
    page.table.cellClicked.emit(0, 1)
    if not still_opening:
        await until(lambda: controller.chat.history.messages)
    page.clear.click()
    agree()
    await until(lambda: page.run.text() == "Run checks")
    assert stored_runs(engine) == []
    assert not controller.chat.history.messages
