"""The card beside or below the steps, with the selected row's details and actions."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QGuiApplication, QResizeEvent
from PySide6.QtWidgets import (
    QFrame,
    QSizePolicy,
    QTabBar,
    QWidget,
)

from ...base.errors import NotFound, StepglassError
from ...base.language import tr
from ...inspection import (
    Diagnosis,
    Row,
    Section,
    as_curl,
    diagnose,
    reply_sections,
    sections_of,
    view_request,
)
from ...log import Attempt
from ..shell.controller import Controller
from ..widgets.basic import button, column, label, row
from .agent_tab import AgentTab
from .diagnoses import DiagnosisBox
from .edit_dialogs import correct_summary, edit_arguments, scrolling, supply_result
from .fork_dialog import ForkDialog
from .raw_body import RawBody
from .request_view import RequestViewTab
from .text_pager import TextPager

INPUT_TAB, OUTPUT_TAB, RAW_REQUEST_TAB, RAW_REPLY_TAB, AGENT_TAB = range(5)


class _Content(QWidget):
    def heightForWidth(self, width: int) -> int:
        """Its lists and texts shrink as far as they can before the whole of it scrolls."""
        box = self.layout()
        return box.minimumHeightForWidth(width) if box else 0


class Detail(QFrame):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._row: Row | None = None
        self._tab = INPUT_TAB
        self._drawn: tuple[object, ...] = ()  # what the visible page was made from
        self.setProperty("role", "card")
        self.diagnoses = DiagnosisBox()
        self.tabs = QTabBar(expanding=False, usesScrollButtons=True)
        self.tabs.setAccessibleName(tr("Details"))
        for name in _tab_names(narrow=False):
            self.tabs.addTab(name)
        self.tabs.currentChanged.connect(self._tab_changed)
        self._heading = label(role="heading")
        self._heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.request_view, self.reader = RequestViewTab(), TextPager(tr("Details"))
        self.raw = RawBody(tr("Raw body"))
        self.agent = AgentTab(controller)
        self._pages = self.request_view, self.reader, self.raw, self.agent
        self.edit = button(tr("Edit arguments…"), self._edit)
        self.supply = button(tr("Supply result…"), self._supply)
        self.correct = button(tr("Correct the summary…"), lambda: correct_summary(controller, self))
        self.retry = button(tr("Try this step again…"), self._try_again)
        self.offers_retry = True  # the loop view may offer it in a box of its own
        self.fork = button(tr("Fork from here…"), self._fork)
        self.curl = button(tr("Copy as curl"), self._copy_curl)
        self.curl.setAccessibleName(tr("Copy as curl"))
        self.curl.setToolTip(tr("Copy as curl"))
        self.check = button(tr("Save as check"), self._save_as_check)
        self._edit_buttons = QWidget()
        self._edit_buttons.setLayout(
            row(self.retry, self.edit, self.supply, self.correct, None, spacing=6)
        )
        actions = row(self.fork, self.curl, self.check, None, spacing=6)
        box, content = column(self.diagnoses, self.tabs, self._heading, spacing=6), _Content()
        for page in self._pages:
            box.addWidget(page, 1)
            page.hide()  # until its tab is chosen: showing them all once would lay them all out
        content.setLayout(box)
        content.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setLayout(
            column(scrolling(content), self._edit_buttons, actions, spacing=6, margin=10)
        )
        self._wide_width = max(self.tabs.sizeHint().width(), actions.sizeHint().width()) + 22
        self._narrow = False
        self.setMinimumWidth(self.fontMetrics().horizontalAdvance("0") * 32)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._narrow = self.width() < self._wide_width
        self._update_labels()

    def _update_labels(self) -> None:
        """In a narrow pane the names are short, so that the chat keeps its room."""
        for at, name in enumerate(_tab_names(self._narrow)):
            self.tabs.setTabText(at, name)
        self.fork.setText(tr("Fork…") if self._narrow else tr("Fork from here…"))
        self.retry.setText(tr("Try…") if self._narrow else tr("Try this step again…"))
        self.curl.setText("curl" if self._narrow else tr("Copy as curl"))

    def show_row(self, shown: Row) -> None:
        """Call it again whenever the chat changes: only what differs is drawn anew."""
        before, self._row = self._row, shown
        if not before or before.step is not shown.step:  # a summary opens on its text
            self.tabs.setCurrentIndex(OUTPUT_TAB if shown.step.purpose == "summary" else self._tab)
        chat, attempt = self._controller.chat, self._attempt
        self.diagnoses.show_all(self._diagnoses(shown))
        self.tabs.setVisible(attempt is not None)
        self._heading.setVisible(shown.call is not None)
        self._heading.setText(f"{shown.title} · {shown.mark.word}")
        editable = bool(shown.call and shown.call.status in ("queued", "waiting"))
        now = chat.history.main.compaction
        summarised = shown.step.purpose == "summary" or shown.step.compaction is now
        correctable = bool(attempt and now.start and summarised and not shown.step.parent)
        offered = {self.edit: editable, self.supply: editable, self.correct: correctable}
        for each, wanted in offered.items():
            each.setVisible(wanted)
            each.setEnabled(not chat.running)
        self.retry.setVisible(self.offers_retry and not editable)  # there is no room for all three
        self.curl.setVisible(attempt is not None and attempt.requested.api != "function")
        self._draw()

    def find_words(self, words: str) -> None:
        """Show where the selected row holds what the user searched for."""
        if self._attempt:
            self.tabs.setCurrentIndex(OUTPUT_TAB)
        self.reader.find_words(words)

    @property
    def _attempt(self) -> Attempt | None:
        if not self._row:
            return None
        step, item = self._row.step, self._row.item
        if item is step and step.attempts:
            return step.attempts[-1]
        return item if isinstance(item, Attempt) else None

    def _diagnoses(self, shown: Row) -> list[Diagnosis]:
        found = diagnose(self._controller.chat.history, shown.step)
        if shown.call:
            return [each for each in found if each.call == shown.call.id]
        return found if shown.item is shown.step else []

    def _tab_changed(self, tab: int) -> None:
        if self._row and self._row.step.purpose != "summary":
            self._tab = tab
        self._draw()

    def _draw(self) -> None:
        try:
            self._draw_tab()
        except NotFound:  # the chat has just been deleted, and is about to close
            pass
        except StepglassError as error:  # the stored body is damaged
            self._drawn = ()
            for at, page in enumerate(self._pages):
                page.setVisible(at == OUTPUT_TAB)
            self.reader.show_sections([Section(tr("Error"), str(error))])

    def _draw_tab(self) -> None:
        if not (shown := self._row):
            return
        chat, attempt = self._controller.chat, self._attempt
        tab = self.tabs.currentIndex() if attempt else OUTPUT_TAB
        ended = attempt.ended if attempt and tab != RAW_REQUEST_TAB else None
        before, self._drawn = self._drawn, (chat.id, id(shown.item), tab, id(attempt), id(ended))
        visible = self.agent if tab == AGENT_TAB else self._pages[min(tab, RAW_REQUEST_TAB)]
        for page in self._pages:
            page.setVisible(page is visible)
        if tab == AGENT_TAB:
            self.agent.show_step(shown.step)
        elif tab == OUTPUT_TAB or not attempt:
            sections = sections_of(shown)
            if shown.item is shown.step and shown.step.status == "running":
                sections = [*reply_sections(chat.partial_reply(shown.step.number)), *sections]
            self.reader.show_sections(sections, same_subject=before[:3] == self._drawn[:3])
        elif before == self._drawn:
            return
        elif tab == INPUT_TAB:
            view = view_request(chat.history, shown.step, attempt, chat.body)
            self.request_view.show_request(chat.history, shown.step, view)
        elif tab == RAW_REQUEST_TAB:
            self.raw.show_body(chat.body(attempt.requested.request))
        else:
            self.raw.show_body(chat.body(ended.response) if ended else b"")

    def _edit(self) -> None:
        if self._row and self._row.call:
            edit_arguments(self._controller, self, self._row.call)

    def _supply(self) -> None:
        if self._row and self._row.call:
            supply_result(self._controller, self, self._row.call)

    def _fork(self) -> None:
        if self._row:
            ForkDialog(self._controller, self, self._row).open()

    def _try_again(self) -> None:
        from .try_dialog import TryDialog

        if self._row:
            TryDialog(self._controller, self, self._row.step).show()

    def _copy_curl(self) -> None:
        if attempt := self._attempt:
            try:
                body = self._controller.chat.body(attempt.requested.request)
            except StepglassError as error:
                self._controller.failed.emit(str(error))
                return
            QGuiApplication.clipboard().setText(as_curl(attempt.requested, body))
            self.curl.setText(tr("Copied"))
            QTimer.singleShot(1200, self, self._update_labels)

    def _save_as_check(self) -> None:
        from ..pages.checks import save_as_check

        save_as_check(self._controller)


def _tab_names(narrow: bool) -> list[str]:
    if narrow:
        return [tr("Saw"), tr("Said"), tr("Request"), tr("Reply"), tr("Agent")]
    return [tr("What it saw"), tr("What it said"), tr("Raw request"), tr("Raw reply"), tr("Agent")]
