"""Shows a plan or a list of changes to approve, edit or reject. `flow.py` decides when."""

from PySide6.QtCore import QEvent, QObject, QPoint, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QInputMethodEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QCheckBox, QFrame, QLayout, QLineEdit, QScrollArea, QWidget

from ...base.errors import StepglassError
from ...base.invisible import reveal_invisible
from ...base.language import tr
from ...base.records import Json
from ...base.text import one_line
from ...tools import Plan
from ..widgets.basic import button, column, flush_layouts, label, no_mnemonic, row
from ..widgets.tab_order import move_focus
from .change_list import ChangeList
from .choices import Choices
from .form import SchemaForm
from .preview import Preview
from .text_views import LongText, text_view

DECISION_DELAY_MS = 500  # a key or click meant for something else must not approve
_MARGIN = 18


class ApprovalDialog(QFrame):
    approved = Signal(object, bool)  # the plan that was shown, and whether to allow its host
    rejected = Signal(str)  # the reason
    edit_requested = Signal()
    edited = Signal(object)  # the new arguments
    postponed = Signal()
    ticks_changed = Signal()
    content_changed = Signal()  # another preview is open, so the dialog wants another size

    def __init__(self, window: QWidget) -> None:
        super().__init__(window, Qt.WindowType.Dialog)
        self.setObjectName("approval")
        self.plan: Plan | None = None
        self.choices: Choices | None = None  # set if a list is shown, which `plan` then begins
        self.form: SchemaForm | None = None
        self._changes: ChangeList | None = None
        self._busy = False
        self._composing = False  # an input method holds text that is not yet in the reason box
        self._last_release = 0, 0  # the last key to be released, and the window system's time of it
        self._delay_timer = QTimer(self, singleShot=True, interval=DECISION_DELAY_MS)
        self._delay_timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._delay_timer.timeout.connect(self._update_buttons)
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll.setAccessibleName(tr("Plan"))
        self.count = label(role="muted")
        self.error = label(role="bad", wrap=True)
        self.allow_host = QCheckBox()
        self.reason = QLineEdit(placeholderText=tr("Tell the assistant why not (optional)"))
        self.reason.setAccessibleName(self.reason.placeholderText())
        self.edit = button(tr("Edit"), self.edit_requested.emit)
        self.later = button(tr("Later"), self.close)
        self.later.setToolTip(_key_name("Esc"))
        self.reject = button(tr("Reject"), self._reject)
        self.approve = button("", self._approve, "primary")
        self.reason.textChanged.connect(self._choose_main_button)
        self.reason.installEventFilter(self)
        self.approve.installEventFilter(self)
        self._choose_main_button()
        self.discard = button(tr("Cancel"), self.show_plan)
        self.apply = button(tr("Preview the change"), self._apply, "primary")
        deciding = (self.later, self.reject, self.approve)
        buttons = row(self.edit, self.count, None, *deciding, self.discard, self.apply)
        parts = (self._scroll, self.error, self.allow_host, self.reason, buttons)
        self.setLayout(column(*parts, spacing=10, margin=_MARGIN))

    def present(self, plan: Plan, choices: Choices | None = None) -> None:
        self.plan, self.choices = plan, choices
        self.setWindowTitle(
            tr("Approve: {action}", action=one_line(reveal_invisible(self._question()), 80))
        )
        self.reject.setText(tr("Reject all") if choices else tr("Reject"))
        self.count.clear()
        self.approve.setText(no_mnemonic(one_line(reveal_invisible(plan.button), 36)))
        allow = tr("Allow {host} for the rest of this chat", host=reveal_invisible(plan.host))
        self.allow_host.setText(no_mnemonic(allow))
        self.allow_host.setChecked(False)
        self.reason.clear()
        self.show_plan()

    def show_plan(self) -> None:
        assert self.plan
        self._show(self._list(self.choices) if self.choices else _single(self.plan), None)
        self.delay_decision()
        self.show_ticks()
        self.reason.setFocus()

    def show_ticks(self) -> None:
        """Name on the button just what it would approve."""
        if choices := self.choices:
            count, total = choices.ticked, sum(each.size for each in choices.all)
            ticked = tr("{count:,} of {total:,} ticked", count=count, total=total)
            is_planning = count and not choices.can_approve and self.error.isHidden()
            self.count.setText(tr("Making the new plan…") if is_planning else ticked)
            words = tr("Make {count:,} changes", count=count) if count != 1 else tr("Make 1 change")
            self.approve.setText(words)
        self._update_buttons()

    def delay_decision(self) -> None:
        """Disable Approve and Reject for a moment."""
        self._delay_timer.start()
        self._update_buttons()

    def show_form(self, schema: Json, arguments: Json) -> None:
        form = SchemaForm(schema, arguments)
        hint = label(tr("You will see the new plan before anything is done."), "muted", wrap=True)
        content = column(text_view(tr("Edit before approving"), "title"), hint, form, None)
        self._show(content, form)
        form.setFocus()

    def show_error(self, error: StepglassError) -> None:
        self.error.setText(reveal_invisible(one_line(str(error), 600)))
        self.error.show()
        self.show_ticks()

    def set_busy(self, busy: bool) -> None:
        """Nothing can be decided while the chat runs."""
        if self._busy and not busy:
            self._delay_timer.start()
        self._busy = busy
        self._update_buttons()

    def open_change(self, call: str) -> None:
        if self._changes:
            self._changes.open_change(call)

    def make_room(self, room: QSize) -> None:
        """To see all that is ticked matters more than to see the first change's preview."""
        choices = None if self.form else self.choices
        if choices and choices.can_fold and self.wanted_size(room).height() >= room.height():
            choices.is_folded = True
            self._show(self._list(choices), None)

    def wanted_size(self, max_size: QSize) -> QSize:
        content, layout = self._scroll.widget(), self.layout()
        assert content and layout and self.plan
        layout.invalidate()  # before the dialog is shown, it still counts the hidden buttons
        is_wide = self.choices or self.plan.view in ("diff", "document")
        width = self.fontMetrics().height() * (40 if is_wide else 32)
        width = max(min(width, max_size.width()), layout.minimumSize().width())
        is_long = not self.choices and any(x.is_long for x in content.findChildren(LongText))
        if self.form or is_long:
            return QSize(width, max_size.height())
        content.ensurePolished()
        layout.activate()
        around = layout.sizeHint().height() - self._scroll.sizeHint().height()
        height = around + content.heightForWidth(width - 2 * _MARGIN - 2) + 4
        return QSize(width, min(height, max_size.height()))

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self, forward)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QInputMethodEvent):
            self._composing = bool(event.preeditString())
            self._choose_main_button()
        elif isinstance(event, QKeyEvent) and watched is self.approve:
            return event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Select) and self._has_reason()
        return False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        held = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        # On X11 a repeat may come unmarked, as a release and a press at the same instant.
        key, at = self._last_release
        if event.isAutoRepeat() or (event.key() == key and 0 < event.timestamp() <= at + 2):
            return  # a key that is still down was meant for the plan before
        if is_enter and held == Qt.KeyboardModifier.ControlModifier:
            if self.form:
                self.apply.click()
            elif not self._has_reason():
                self.approve.click()
        elif event.key() == Qt.Key.Key_Escape:
            (self.discard if self.form else self.later).click()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        self._last_release = event.key(), event.timestamp()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.postponed.emit()

    def _question(self) -> str:
        assert self.plan
        several = self.choices and len(self.choices.all) > 1
        return tr("Make these changes?") if several else self.plan.title

    def _list(self, choices: Choices) -> QLayout:
        changes = self._changes = ChangeList(choices)
        changes.ticks_changed.connect(self._ticks_changed)
        changes.selection_changed.connect(self._selection_changed)
        note = tr("What you leave unticked is rejected.")
        if all(each.change.plan.undoable for each in choices.all):
            note = tr("You can undo this. What you leave unticked is rejected.")
        if len(choices.all) > 1:
            note = tr("{note} Click a change to see it.", note=note)
        content = column(
            text_view(self._question(), "title"), label(note, "muted", wrap=True), spacing=4
        )
        content.addSpacing(6)
        content.addWidget(changes, 1)
        return content

    def _ticks_changed(self) -> None:
        self.error.hide()
        self.show_ticks()
        self.ticks_changed.emit()

    def _selection_changed(self, opened: QWidget) -> None:
        def bring_into_view() -> None:
            flush_layouts()
            self.content_changed.emit()
            flush_layouts()
            top = opened.mapTo(self._scroll.widget() or self, QPoint()).y()
            self._scroll.ensureVisible(0, top + opened.height(), 0, 0)
            self._scroll.ensureVisible(0, top, 0, 0)

        QTimer.singleShot(0, opened, bring_into_view)  # once its new widgets are shown

    def _show(self, content: QLayout, form: SchemaForm | None) -> None:
        self.form = form
        self._changes = None if form or not self.choices else self._changes
        for each in (self.edit, self.count, self.later, self.reject, self.approve, self.reason):
            each.setVisible(form is None)
        has_host = bool(self.plan and self.plan.host and not self.choices)
        self.allow_host.setVisible(form is None and has_host)
        self.discard.setVisible(form is not None)
        self.apply.setVisible(form is not None)
        self.error.hide()
        holder = QWidget()
        holder.setLayout(content)
        self._scroll.setWidget(holder)
        self._scroll.updateGeometry()  # otherwise the layout keeps the previous plan's size

    def _has_reason(self) -> bool:
        """A user who says why not means to reject, so no key may approve."""
        return self._composing or bool(self.reason.text().strip())

    def _choose_main_button(self) -> None:
        main = self.reject if self._has_reason() else self.approve
        self.approve.setToolTip(_key_name("Ctrl+Enter") if main is self.approve else "")
        for each in (self.reject, self.approve):
            each.setProperty("role", "primary" if each is main else "")
            each.style().unpolish(each)  # the style sheet does not notice a changed property
            each.style().polish(each)
            each.update()

    def _update_buttons(self) -> None:
        can_decide = not self._busy and not self._delay_timer.isActive()
        self.approve.setEnabled(can_decide and (not self.choices or self.choices.can_approve))
        self.reject.setEnabled(can_decide)  # a double click must not reject the next plan too
        self.edit.setEnabled(not self._busy)
        self.apply.setEnabled(not self._busy)

    def _approve(self) -> None:
        self.reason.setFocus()
        self.approved.emit(self.plan, self.allow_host.isChecked())

    def _reject(self) -> None:
        self.reason.setFocus()
        self.rejected.emit(self.reason.text())

    def _apply(self) -> None:
        assert self.form
        try:
            self.edited.emit(self.form.values())
        except StepglassError as error:
            self.show_error(error)


def _single(plan: Plan) -> QLayout:
    undoing = tr("You can undo this.") if plan.undoable else tr("This cannot be undone.")
    notes = column(label(undoing, "muted" if plan.undoable else "warn"), spacing=2)
    if plan.warnings:
        notes.addWidget(text_view("\n".join(f"⚠ {each}" for each in plan.warnings), "warn"))
    content = column(text_view(plan.title, "title"), notes, spacing=4)
    content.addSpacing(6)
    content.addWidget(Preview(plan), 1)
    return content


def _key_name(keys: str) -> str:
    """Return the shortcut's name on this system. On macOS, Ctrl is ⌘."""
    return QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)
