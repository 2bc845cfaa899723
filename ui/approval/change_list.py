"""The changes of one reply as a list: a tick for each, and the preview of the selected one."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFocusEvent, QMouseEvent
from PySide6.QtWidgets import QCheckBox, QFrame, QLayout, QListWidget, QListWidgetItem, QWidget

from ...base.invisible import reveal_invisible
from ...base.language import tr
from ...base.text import one_line
from ...inspection import CallSentence, call_sentence
from ..chat.calls import SentenceLabel
from ..widgets.basic import ElidedLabel, clear, column, label, no_mnemonic, row, set_role
from ..widgets.theme import icon
from .choices import Choice, Choices
from .preview import Preview
from .text_views import text_view

MAX_ITEMS_ALWAYS_SHOWN = 5  # a longer batch shows its files only while it is selected
MAX_ITEMS_IN_VIEW = 10
PREVIEW_LINES = 8
_State = Qt.CheckState


class ChangeList(QWidget):
    ticks_changed = Signal()
    selection_changed = Signal(QWidget)  # the row that is now open

    def __init__(self, choices: Choices) -> None:
        super().__init__()
        self._choices = choices
        self.rows = [ChangeRow(each) for each in choices.all]
        box = column(*self.rows, spacing=2)
        if choices.left_out:
            more = tr(
                "Further changes in this reply: {count}. They cannot be shown yet, and none is "
                "made without your approval.",
                count=choices.left_out,
            )
            box.addWidget(label(more, "muted", wrap=True))
        box.addStretch()
        self.setLayout(box)
        for each in self.rows:
            each.ticks_changed.connect(self.ticks_changed)
            each.chosen.connect(partial(self._select, each))
            each.set_open(each.choice is choices.selected and not choices.is_folded)
        if choices.is_folded:
            set_role(self.rows[0].head, "open")  # Edit still acts on it

    def open_change(self, call: str) -> None:
        for each in self.rows:
            if each.choice.change.call == call:
                self._select(each)

    def _select(self, chosen: "ChangeRow") -> None:
        self._choices.keep_open, self._choices.is_folded = True, False
        if not chosen.is_open:
            self._choices.selected = chosen.choice
            for each in self.rows:
                each.set_open(each is chosen)
                set_role(each.head, "open" if each is chosen else "")
            self.selection_changed.emit(chosen)


class ChangeRow(QWidget):
    ticks_changed = Signal()
    chosen = Signal()

    def __init__(self, choice: Choice) -> None:
        super().__init__()
        self.choice, self.is_open = choice, False
        change, plan = choice.change, choice.change.plan
        sentence = call_sentence(change.tool, change.arguments)
        action = one_line(reveal_invisible(plan.button), 36)
        if plan.items:
            sentence = CallSentence(sentence.icon, sentence.title, ((action, False),))
        self.tick = _Tick(self._toggle, self.chosen.emit)
        self.tick.setAccessibleName(sentence.text)
        picture, words = label(), SentenceLabel()
        picture.setPixmap(icon(sentence.icon).pixmap(self.fontMetrics().height()))
        words.show_sentence(sentence)
        note = ElidedLabel("" if plan.items else action, "muted")
        if not plan.undoable:
            note = ElidedLabel(tr("Cannot be undone"), "warn")
        note.setMinimumWidth(min(note.sizeHint().width(), self.fontMetrics().height() * 8))
        self.head = _Head(self.chosen.emit)
        self.head.setLayout(row(self.tick, picture, words, None, note, spacing=6, margin=5))
        self._preview = column(spacing=4)
        self.items: ItemList | None = None
        below = column(spacing=4)
        below.setContentsMargins(self.tick.sizeHint().width() + 11, 0, 4, 0)
        if plan.warnings:  # always in view, since a ticked change can be approved unopened
            below.addWidget(text_view("\n".join(f"⚠ {each}" for each in plan.warnings), "warn"))
        below.addLayout(self._preview)
        self.setLayout(column(self.head, below, spacing=4))
        self._show_ticks()

    def set_open(self, is_open: bool) -> None:
        plan = self.choice.change.plan
        if is_open == self.is_open and self._preview.count():
            return
        self.is_open, self.items = is_open, None
        set_role(self.head, "open" if is_open else "")
        clear(self._preview)
        if is_open:
            self._fill(self._preview)
        if plan.items and (is_open or len(plan.items) <= MAX_ITEMS_ALWAYS_SHOWN):
            self.items = ItemList(self.choice)
            self.items.itemChanged.connect(self._item_ticked)
            self._preview.addWidget(self.items)

    def _fill(self, box: QLayout) -> None:
        plan = self.choice.change.plan
        if not plan.undoable:
            box.addWidget(
                label(tr("Read it, and tick it if you want it done."), "muted", wrap=True)
            )
        preview = Preview(plan, with_body=not plan.items)
        preview.limit_body(self.fontMetrics().lineSpacing() * PREVIEW_LINES)
        box.addWidget(preview)
        if plan.host:
            words = tr("Allow {host} for the rest of this chat", host=reveal_invisible(plan.host))
            allow = QCheckBox(no_mnemonic(words))
            allow.setChecked(self.choice.allow_host)
            allow.toggled.connect(partial(setattr, self.choice, "allow_host"))
            box.addWidget(allow)

    def _toggle(self) -> None:
        choice = self.choice
        if not (choice.ticked or choice.change.plan.undoable or self.is_open):
            self.chosen.emit()  # What cannot be undone is ticked only with its preview open.
            return
        choice.tick_all(not choice.ticked)
        if self.items:
            self.items.show_ticks()
        self._show_ticks()

    def _item_ticked(self, item: QListWidgetItem) -> None:
        index, unticked = {item.listWidget().row(item)}, self.choice.unticked
        is_ticked = item.checkState() == _State.Checked
        self.choice.unticked = unticked - index if is_ticked else unticked | index
        self._show_ticks()

    def _show_ticks(self) -> None:
        some = _State.PartiallyChecked if self.choice.ticked else _State.Unchecked
        self.tick.setCheckState(some if self.choice.unticked else _State.Checked)
        self.ticks_changed.emit()


class ItemList(QListWidget):
    """The files of a batch. A long path scrolls sideways, so nothing is cut off."""

    def __init__(self, choice: Choice) -> None:
        super().__init__()
        self._choice = choice
        self.setAccessibleName(tr("Files"))
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setHorizontalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.addItems([reveal_invisible(each) for each in choice.change.plan.items])
        self.show_ticks()
        self.horizontalScrollBar().rangeChanged.connect(self._fit)
        self._fit()

    def show_ticks(self) -> None:
        self.blockSignals(True)
        for index in range(self.count()):
            is_ticked = index not in self._choice.unticked
            self.item(index).setCheckState(_State.Checked if is_ticked else _State.Unchecked)
        self.blockSignals(False)

    def _fit(self) -> None:
        self.ensurePolished()
        bar = self.horizontalScrollBar()
        rows = sum(map(self.sizeHintForRow, range(min(self.count(), MAX_ITEMS_IN_VIEW))))
        self.setFixedHeight(
            rows + 2 * self.frameWidth() + bar.sizeHint().height() * bool(bar.maximum())
        )


class _Head(QFrame):
    def __init__(self, pressed: Callable[[], object]) -> None:
        super().__init__()
        self._pressed = pressed
        self.setObjectName("change")
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed()


class _Tick(QCheckBox):
    """Asks to be toggled, and leaves the answer to its row. Tab opens the row."""

    def __init__(self, toggle: Callable[[], object], reached: Callable[[], object]) -> None:
        super().__init__()
        self._toggle, self._reached = toggle, reached

    def nextCheckState(self) -> None:
        self._toggle()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            self._reached()
