"""Two runs side by side, from the first step where they differ."""

from time import time
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFrame, QGridLayout, QSizePolicy, QWidget

from ...base.errors import StepglassError
from ...base.language import tr
from ...base.text import one_line
from ...base.threads import in_thread
from ...chats import LiveChat
from ...inspection import (
    Row,
    Section,
    differing_excerpts,
    first_difference,
    overview,
    side_by_side,
    step_at,
)
from ...log import ChatRow, History
from ..shell.controller import Controller
from ..widgets.basic import ElidedLabel, button, column, label, row
from ..widgets.theme import code_font
from .edit_dialogs import scrolling

STEPS_PER_PAGE = 10


class _Comparison(NamedTuple):
    left: History
    first: int | None
    overviews: list[str]


def _compare_chats(left: History, right: History) -> _Comparison:
    """This walks both chats whole, so it runs in a thread."""
    return _Comparison(left, first_difference(left, right), [overview(left), overview(right)])


class CompareDialog(QDialog):
    """The visible chat is on the right, since the other is usually its original."""

    def __init__(self, controller: Controller, parent: QWidget) -> None:
        super().__init__(parent)
        self._controller, self._engine, self._chat = controller, controller.engine, controller.chat
        self._left, self._next = History(), 0
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(tr("Compare"))
        self.other = QComboBox()
        self.other.setAccessibleName(tr("The chat to compare with"))
        self.other.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        chats = self._engine.chats()
        for each in _nearest_first(chats, self._chat.id):
            self.other.addItem(_name(each), each.id)
        self.other.currentIndexChanged.connect(self._compare)
        own = next((_name(each) for each in chats if each.id == self._chat.id), "")
        self.verdict = label(wrap=True)
        self._totals = [label(role="muted", wrap=True) for _ in range(2)]
        self._area = scrolling(QWidget())
        self._area.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._grid = QGridLayout()
        self.more = button(tr("Show more steps"), self._show_more)
        head = _two_columns()
        head.addWidget(self.other, 0, 0)
        head.addWidget(ElidedLabel(own or self._chat.history.title, "heading"), 0, 1)
        for side, totals in enumerate(self._totals):
            head.addWidget(totals, 1, side)
        buttons = row(self.more, None, button(tr("Close"), self.accept))
        self.setLayout(column(head, self.verdict, self._area, buttons, margin=16))
        self.resize(parent.window().size() * 0.8)
        self._compare()

    def _compare(self) -> None:
        page, self._grid = QWidget(), _two_columns()
        page.setLayout(column(self._grid, None))
        self._area.setWidget(page)
        self.more.hide()
        if not self.other.count():
            self.verdict.setText(tr("There is no other chat yet. Fork this one first."))
            return
        self.verdict.setText("…")
        self._left = History()
        loading = self._engine.load_chat(self.other.currentData())
        self._controller.spawn(loading, self._compare_with, self._show_error)

    def _show_error(self, error: StepglassError) -> None:
        self.verdict.setText(str(error))

    def _compare_with(self, chat: LiveChat) -> None:
        if chat.id != self.other.currentData():
            return  # the user has chosen again meanwhile
        self._left = chat.history
        self._controller.spawn(
            in_thread(_compare_chats, self._left, self._chat.history), self._show
        )

    def _show(self, comparison: _Comparison) -> None:
        if comparison.left is not self._left or self._grid.count():
            return  # the user has chosen again meanwhile
        for totals, text in zip(self._totals, comparison.overviews, strict=True):
            totals.setText(text)
        first = comparison.first
        self.verdict.setText(
            tr("They first differ at step {step}. ≠ marks each difference.", step=first)
            if first
            else tr("The two runs said and did the same at every step.")
        )
        given = [run.options.instructions for run in (self._left, self._chat.history)]
        if given[0] != given[1]:
            texts = (tr("(the profile's)") if text is None else text or "—" for text in given)
            self._add_pair(*(Section(tr("System prompt"), text) for text in texts))
        if first:
            self._next = first
            self._show_more()

    def _show_more(self) -> None:
        runs = self._left, self._chat.history
        last = max(len(run.steps) for run in runs)
        start, self._next = self._next, min(self._next + STEPS_PER_PAGE, last + 1)
        for number in range(start, self._next):
            line = self._grid.rowCount()
            for side, run in enumerate(runs):
                heading = label(_step_heading(run, number), "heading")
                heading.setContentsMargins(0, 10, 0, 0)
                self._grid.addWidget(heading, line, side)
            for pair in side_by_side(*runs, number):
                self._add_pair(*pair)
        self.more.setVisible(self._next <= last)

    def _add_pair(self, left: Section | None, right: Section | None) -> None:
        line = self._grid.rowCount()
        texts = differing_excerpts(left.text if left else "", right.text if right else "")
        for side, (section, text) in enumerate(zip((left, right), texts, strict=True)):
            if section and left == right:
                brief = ElidedLabel(f"{section.title}: {one_line(text, 200)}", "muted")
                self._grid.addWidget(brief, line, side)
            elif section:
                self._grid.addWidget(_card(section._replace(text=text)), line, side)


def _two_columns() -> QGridLayout:
    grid = QGridLayout()
    grid.setHorizontalSpacing(14)
    grid.setColumnStretch(0, 1)
    grid.setColumnStretch(1, 1)
    return grid


def _card(section: Section) -> QFrame:
    card, text = QFrame(), label(section.text, wrap=True)
    card.setProperty("role", "finding")
    policy = text.sizePolicy()
    policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
    text.setSizePolicy(policy)
    if section.code:
        text.setFont(code_font())
    title = label(f"≠ {section.title}", "muted")
    card.setLayout(column(title, text, None, spacing=2, margin=8))
    return card


def _step_heading(run: History, number: int) -> str:
    if (step := step_at(run, number)) is None:
        return ""
    shown = Row(step, step)
    return " · ".join(filter(None, [shown.title, shown.time(time()), shown.tokens]))


def _name(chat: ChatRow) -> str:
    fork = tr("Fork at step {step}", step=chat.fork_step) if chat.origin else ""
    return " · ".join(filter(None, [chat.title, fork]))


def _nearest_first(chats: list[ChatRow], own: str) -> list[ChatRow]:
    """Sort the other chats: the original, its forks, sibling forks, and then the rest."""
    origin = next((each.origin for each in chats if each.id == own), "") or None
    others = [each for each in reversed(chats) if each.id != own]
    return sorted(others, key=lambda c: (c.id != origin, c.origin != own, c.origin != origin))
