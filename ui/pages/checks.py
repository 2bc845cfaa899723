"""The Checks page: choose cases and profiles, run them, and compare."""

from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import (
    QApplication,
    QComboBox,
    QMenu,
    QProgressBar,
    QPushButton,
    QSpinBox,
    QWidget,
)

from ...base.errors import StepglassError
from ...base.language import LANGUAGES, tr
from ...base.text import one_line
from ...checks import (
    Case,
    Cell,
    Result,
    Trial,
    case_from,
    change_case,
    load_cases,
    own_file,
    passes,
    read_cases,
    starter_file,
    stored_runs,
)
from ..shell.controller import Controller
from ..widgets.basic import ElidedLabel, button, column, confirm, label, no_mnemonic, row, set_role
from ..widgets.file_dialogs import choose_file
from ..widgets.names import profile_name
from .check_state import CheckState
from .check_table import CheckTable


class ChecksPage(QWidget):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller, self._state = controller, CheckState.of(controller)
        self._own = own_file(controller.engine.home)
        self._cases: list[Case] = []
        self.files = QComboBox()
        self.files.setAccessibleName(tr("Set of checks"))
        self.files.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.files.activated.connect(self._file_chosen)
        self.profiles, self.profile_menu = QPushButton(), QMenu(self)
        self.profiles.setAccessibleName(tr("Profiles to compare"))
        self.profiles.setMenu(self.profile_menu)
        self.profile_menu.triggered.connect(self._profiles_chosen)
        self.agent = QComboBox()
        self.agent.setAccessibleName(tr("Agent"))
        self.agent.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.agent.activated.connect(self._agent_chosen)
        self.repeat = QSpinBox(minimum=1, maximum=100, value=self._state.repeat)
        self.repeat.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.repeat.setAccessibleName(tr("Runs of each case"))
        self.repeat.valueChanged.connect(self._repeat_chosen)
        self.run = button("", self._run_or_stop, "primary")
        self.bar = QProgressBar(textVisible=False)
        self.bar.setAccessibleName(tr("Progress"))
        self.status = ElidedLabel(role="muted")
        self.notice = label(role="muted", wrap=True)
        self.table = CheckTable()
        self.table.run_chosen.connect(self._open)
        self.table.currentCellChanged.connect(self._show_buttons)
        self.add = button(tr("New check…"), self._add)
        self.edit = button(tr("Edit…"), self._edit)
        self.remove = button(tr("Remove"), self._ask_to_remove)
        self.clear = button(tr("Clear runs"), self._ask_to_clear)
        about = tr(
            "Ask the same things several times, and see how often a model gets them right. "
            "A check ends at the plan: nothing that needs approval is done."
        )
        choices = row(
            self.files, self.agent, self.profiles, label(tr("Runs of each case"), "muted")
        )
        self.setLayout(
            column(
                label(tr("Checks"), "heading"),
                label(about, "muted", wrap=True),
                row(choices, self.repeat, None, self.run),
                self.status,
                self.bar,
                self.notice,
                self.table,
                row(self.add, self.edit, self.remove, None, self.clear),
                spacing=10,
            )
        )
        self.setContentsMargins(24, 18, 24, 18)
        self._state.changed.connect(self._refresh)
        self._state.progressed.connect(self._progressed)
        controller.settings_changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    # Showing

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        state, problem = self._state, ""
        try:
            self._cases = read_cases(state.file)
        except StepglassError as error:
            self._cases, problem = [], str(error)
        trial = state.trial if state.trial and state.trial.cases == self._cases else None
        if state.task and state.trial:  # show the running trial even if its file has changed
            trial, self._cases, problem = state.trial, state.trial.cases, ""
        self._show_choices()
        self.table.show_cases(self._cases, trial.profiles if trial else self._profiles(), trial)
        empty = tr("No checks here yet. Choose “New check…”, or “Save as check” in a chat's steps.")
        self.notice.setText(problem or ("" if self._cases else empty))
        self.notice.setVisible(not self._cases)
        set_role(self.notice, "bad" if problem else "muted")
        self._show_status(trial)
        self._show_buttons()
        self.clear.setEnabled(not state.task and bool(stored_runs(self._controller.engine)))

    def _show_choices(self) -> None:
        names = {
            starter_file(code): tr("Starter checks ({language})", language=name)
            for code, name in LANGUAGES.items()
        }
        names[self._own] = tr("My checks")
        names.setdefault(self._state.file, one_line(self._state.file.name, 30))
        self.files.clear()
        for path, name in names.items():
            self.files.addItem(name, str(path))
        self.files.addItem(tr("Another file…"))
        self.files.setCurrentIndex(list(names).index(self._state.file))
        self.agent.clear()
        self.agent.addItem(tr("Each case's agent"), None)
        for name in ["", *self._controller.engine.agents.names()]:
            self.agent.addItem(one_line(name, 24) or tr("No agent"), name)
        at = 0 if self._state.agent is None else self.agent.findData(self._state.agent)
        self.agent.setCurrentIndex(max(at, 0))
        chosen = self._profiles()
        self.profile_menu.clear()
        for name in self._controller.engine.settings.profiles:
            action = self.profile_menu.addAction(no_mnemonic(profile_name(name)))
            action.setData(name)
            action.setCheckable(True)
            action.setChecked(name in chosen)
        listed = ", ".join(map(profile_name, chosen))
        self.profiles.setText(no_mnemonic(one_line(listed, 28)) or tr("No model"))

    def _show_status(self, trial: Trial | None) -> None:
        self.bar.setVisible(bool(trial and self._state.task))
        self.status.setVisible(trial is not None)
        if trial:
            self.bar.setRange(0, trial.total)
            self.bar.setValue(trial.done)
            done, total, passed = trial.done, trial.total, passes(trial.results())
            if self._state.task:
                text = tr(
                    "{done} of {total} runs done, {passed} passed.",
                    done=done,
                    total=total,
                    passed=passed,
                )
            elif done < total:
                text = tr(
                    "Stopped after {done} of {total} runs; {passed} passed.",
                    done=done,
                    total=total,
                    passed=passed,
                )
            else:
                text = tr("{passed} of {total} runs passed.", total=total, passed=passed)
            hint = tr("Choose a result to open its run; right-click for the others.")
            self.status.setText(f"{text} {hint}" if trial.done else text)

    def _show_buttons(self) -> None:
        idle, own = self._state.task is None, self._state.file == self._own
        for widget in (self.files, self.agent, self.profiles, self.repeat, self.add):
            widget.setEnabled(idle)
        for widget in (self.edit, self.remove):
            widget.setVisible(own)
            widget.setEnabled(idle and self._selected() is not None)
        self.run.setText(tr("Run checks") if idle else tr("Stop"))
        self.run.setEnabled(bool(self._cases) or not idle)

    def _progressed(self, cell: Cell) -> None:
        if self.isVisible():
            self.table.show_progress(cell)
            self._show_status(self._state.trial)

    def _profiles(self) -> list[str]:
        settings = self._controller.engine.settings
        chosen = [name for name in settings.profiles if name in self._state.profiles]
        return chosen or [name for name in settings.profiles if name == settings.selected]

    def _selected(self) -> Case | None:
        at = self.table.currentRow()
        return self._cases[at] if 0 <= at < len(self._cases) else None

    # User actions

    def _file_chosen(self) -> None:
        if path := self.files.currentData():
            self._use_file(path)
        else:
            dialog = choose_file(self, tr("Set of checks"), "TOML (*.toml)", self._use_file)
            dialog.rejected.connect(self._refresh)

    def _use_file(self, path: str) -> None:
        self._state.file = Path(path)
        self._refresh()

    def _profiles_chosen(self) -> None:
        actions = self.profile_menu.actions()
        self._state.profiles = [action.data() for action in actions if action.isChecked()]
        QTimer.singleShot(0, self, self._refresh)  # the menu is still using its action

    def _agent_chosen(self) -> None:
        self._state.agent = self.agent.currentData()

    def _repeat_chosen(self, count: int) -> None:
        self._state.repeat = count

    def _run_or_stop(self) -> None:
        if self._state.task:
            self._state.task.cancel()
            return
        try:
            cases = load_cases(self._state.file)
            engine = self._controller.engine
            profiles = self._profiles() if self._state.profiles else []  # else the agent's holds
            agent = self.agent.currentData()
            self._state.start(Trial(engine, cases, profiles, self._state.repeat, agent))
        except StepglassError as error:
            self._controller.failed.emit(str(error))

    def _open(self, result: Result) -> None:
        step, call = (result.failure.step, result.failure.call) if result.failure else (0, "")
        controller = self._controller
        controller.open_stored(result.chat, lambda chat: controller.open(chat, step, call))

    def _add(self) -> None:
        self._state.write(self, Case(""))

    def _edit(self) -> None:
        if case := self._selected():
            self._state.write(self, case, case)

    def _ask_to_remove(self) -> None:
        if case := self._selected():
            question = tr("Remove the check “{name}”?", name=case.title)
            confirm(self, question, "", tr("Remove"), lambda: self._remove(case))

    def _remove(self, case: Case) -> None:
        try:
            change_case(self._own, case, None)
        except StepglassError as error:
            self._controller.failed.emit(str(error))
        self._refresh()

    def _ask_to_clear(self) -> None:
        question = tr("Delete the stored runs of all checks?")
        detail = tr("The checks themselves stay, and so do forks of their runs.")
        confirm(self, question, detail, tr("Clear runs"), self._clear)

    def _clear(self) -> None:
        if not self._controller.chat.history.options.listed:
            self._controller.open(self._controller.engine.new_chat())
        self._controller.page_requested.emit("checks")  # this also drops a run that is being opened
        self._state.clear()


def save_as_check(controller: Controller) -> None:
    """Offer the visible chat's first request as a case, and show it among the user's own."""
    try:
        case = case_from(controller.chat.history)
    except StepglassError as error:
        controller.failed.emit(str(error))
    else:
        CheckState.of(controller).write(QApplication.activeWindow(), case)
