"""The rows of the transcript: one for each user message, step and system note."""

from bisect import bisect
from functools import partial

from PySide6.QtCore import QMimeData, QSize, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QPushButton, QWidget

from ...base.language import tr
from ...base.text import one_line
from ...chats import AttachmentView, unseen_pictures, view_attachment
from ...inspection import citations, diagnose
from ...log import ChatRow, Delta, Entry, Step, SystemNote, UserTurn, versions
from ...log import events as e
from ..shell.controller import Controller
from ..widgets.basic import (
    ElidedLabel,
    button,
    clear,
    column,
    copy_button,
    flush_layouts,
    icon_button,
    label,
    row,
)
from .attachment_chip import AttachmentChip
from .calls import CallList
from .markdown import MarkdownView
from .markdown_html import clipboard_html
from .message_box import MAX_PASTE_CHARS, MessageBox
from .thumbnails import Thumbnail

FLUSH_MS = 50  # between two drawings of a streaming reply
THUMBNAILS_PER_LINE = 3
MAX_FORMATTED_COPY_CHARS = 100_000  # a longer answer is copied as Markdown alone


def row_for(controller: Controller, entry: Entry, index: int) -> QWidget:
    match entry:
        case UserTurn():
            return MessageRow(controller, entry, index)
        case Step():
            return StepRow(controller, entry, index)
        case SystemNote():
            return label(_system_note_text(entry), "remark", wrap=True)


def _system_note_text(note: SystemNote) -> str:
    match note.event:
        case e.Undone(text=text):
            return tr("You undid an action: {result}", result=one_line(text, 500))
        case e.Settled(happened=True):
            return tr("You found that it happened.")
        case e.Settled():
            return tr("You found that it did not happen.")
        case e.Inherited(later_effects=effects):
            head = tr("A fork does not undo actions. The original chat later did this:")
            return "\n".join([head, *(f"• {one_line(each, 400)}" for each in effects[:50])])


def _first_step(controller: Controller, turn: UserTurn) -> int:
    return bisect(controller.chat.history.steps, turn.seq, key=lambda step: step.seq) + 1


def _fork(controller: Controller, turn: UserTurn, message: str | None) -> None:
    step = _first_step(controller, turn)
    controller.spawn(controller.fork(controller.chat, step, run=True, message=message))


class MessageRow(QWidget):
    def __init__(self, controller: Controller, turn: UserTurn, index: int) -> None:
        super().__init__()
        self._controller, self._turn, self._index = controller, turn, index
        self._editor: QFrame | None = None
        self._versions: tuple[list[str], int] = [], 0
        self.view = MarkdownView(markdown=False, first_page=1)
        self.view.set_text(turn.text)
        lines = turn.text[:600].split("\n")
        self._width = max(map(self.fontMetrics().horizontalAdvance, lines)) + 30
        self._chips = column(spacing=4) if turn.attachments else None
        self._views: list[AttachmentView] = []
        self._bubble = QFrame()
        self._bubble.setProperty("role", "bubble")
        inside = column(self.view, spacing=2)
        if any(each.is_picture for each in turn.attachments):
            pictures = self._thumbnails()
            inside.insertLayout(0, pictures)
        inside.setContentsMargins(13, 9, 13, 7)
        self._bubble.setLayout(inside)
        if inside.count() > 1:  # a thumbnail has a size only once it has a parent
            self._width = max(self._width, pictures.sizeHint().width() + 26)
        self._has_bubble = bool(turn.text.strip()) or inside.count() > 1
        if not self._has_bubble:
            self._bubble.hide()
        self._version_switcher = row(spacing=0)
        self._edit = icon_button("edit", tr("Edit and resend"), self.edit)
        copy = copy_button(tr("Copy message"), lambda: turn.text)
        mark = [label(tr("edited by you"), "tag")] if turn.edited else []
        self._column = column(
            row(None, *mark, self._version_switcher, copy, self._edit, spacing=2), spacing=1
        )
        self._column.insertWidget(0, self._bubble, 0, Qt.AlignmentFlag.AlignRight)
        if self._chips is not None:
            self._chips.setContentsMargins(0, 3, 0, 0)
            self._column.insertLayout(1, self._chips)
        self.setLayout(self._column)
        self.refresh()

    def _thumbnails(self) -> QGridLayout:
        grid = QGridLayout()
        grid.setSpacing(4)
        grid.setContentsMargins(0, 3, 0, 4)
        grid.setAlignment(Qt.AlignmentFlag.AlignLeft)
        pictures = [(x.name, x.images[0]) for x in self._turn.attachments if x.is_picture]
        size = QSize(*(12, 8) if len(pictures) == 1 else (6, 4)) * self.fontMetrics().height()
        for at, (name, image) in enumerate(pictures):
            place = divmod(at, THUMBNAILS_PER_LINE)
            grid.addWidget(Thumbnail(self._controller, name, image, size), *place)
        return grid

    def refresh(self) -> None:
        """A fork cuts at a step, so a message that never got one of its own cannot be edited."""
        after = self._controller.chat.history.main.entries[self._index + 1 : self._index + 9]
        following = next((each for each in after if not isinstance(each, SystemNote)), None)
        self._forkable = not isinstance(following, UserTurn)
        editable = self._forkable and not self._controller.chat.damage
        self._edit.setVisible(editable and len(self._turn.text) <= 5 * MAX_PASTE_CHARS)
        self.show_attachments()

    def show_attachments(self) -> None:
        history = self._controller.chat.history
        views = [view_attachment(history, each) for each in self._turn.attachments]
        if self._chips is None or views == self._views:
            return
        self._views = views
        clear(self._chips)
        for view in views:
            if view.label or not view.file.is_picture:  # a picture has its thumbnail
                chip = AttachmentChip(self._controller, view)
                self._chips.addWidget(chip, 0, Qt.AlignmentFlag.AlignRight)

    def show_versions(self, family: list[ChatRow]) -> None:
        step = _first_step(self._controller, self._turn)
        chats, place = found = versions(family, self._controller.chat.id, step)
        if found == self._versions or not self._forkable:
            return
        self._versions = found
        clear(self._version_switcher)
        if len(chats) > 1:
            back = icon_button(
                "previous", tr("Previous version"), partial(self._switch_version, -1)
            )
            on = icon_button("next", tr("Next version"), partial(self._switch_version, 1))
            for widget in (back, label(f"{place + 1}/{len(chats)}", "muted"), on):
                self._version_switcher.addWidget(widget)

    def edit(self) -> None:
        if self._editor:
            return
        box, self._editor = MessageBox(tr("Edit and resend")), QFrame()
        box.set_text(self._turn.text)

        def resend() -> None:
            _fork(self._controller, self._turn, box.toPlainText())

        box.submitted.connect(resend)
        note = ElidedLabel(tr("This makes a fork. The original stays as it is."), "muted")
        buttons = row(
            note, button(tr("Cancel"), self._cancel), button(tr("Send"), resend, "primary")
        )
        buttons.setStretch(0, 1)
        self._editor.setProperty("role", "editor")
        self._editor.setLayout(column(box, buttons, margin=10))
        self._column.insertWidget(0, self._editor)
        self._bubble.hide()
        box.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._editor:
            self._cancel()
        else:
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._bubble.setFixedWidth(min(self._width, int(self.width() * 0.85)))

    def _cancel(self) -> None:
        if self._editor:
            self._edit.setFocus()
            self._editor.deleteLater()
        self._editor = None
        self._bubble.setVisible(self._has_bubble)

    def _switch_version(self, by: int) -> None:
        (chats, place), controller = self._versions, self._controller
        controller.open_at_entry(chats[(place + by) % len(chats)], self._turn.seq)


class StepRow(QWidget):
    """One step of the model. It is hidden, and has no widgets, until it has something to show."""

    def __init__(self, controller: Controller, step: Step, index: int) -> None:
        super().__init__()
        self._controller, self.step, self._index = controller, step, index
        self._text = self._reasoning = ""
        self.view: MarkdownView | None = None
        self.calls: CallList | None = None
        self._reasoning_toggle: QPushButton | None = None
        self._reasoning_view: MarkdownView | None = None
        self._footer_state: object = None
        self._timer = QTimer(self, singleShot=True, interval=FLUSH_MS)
        self._timer.timeout.connect(self._show_streamed)
        self._top, self._middle = column(spacing=4), column(spacing=0)
        self._footer = column(spacing=4)
        self._column = column(self._top, self._middle, self._footer, spacing=4)
        self.setLayout(self._column)
        self.refresh()

    def stream(self, delta: Delta) -> None:
        if delta.channel == "text":
            self._text += delta.text
        else:
            self._reasoning += delta.text
        if not self._timer.isActive():
            self._timer.start()

    def refresh(self) -> None:
        step = self.step
        running = step.status == "running"
        reply = self._controller.chat.partial_reply(step.number) if running else step.reply
        self._text, self._reasoning = reply.text, reply.reasoning
        self._flush()
        if step.calls and not self.calls:
            self.calls = CallList(self._controller)
            self._column.addWidget(self.calls)
        if self.calls:
            self.calls.show_calls(step)
        last = step is self._controller.chat.history.main.last
        # RunStatus reports on the last step.
        got_no_reply = step.status in ("failed", "interrupted") and not last
        revisions = self._controller.chat.history.revisions  # they can bear out a claim
        state = step.status, len(step.attempts), got_no_reply, revisions
        if state != self._footer_state:
            self._footer_state = state
            self._show_footer(got_no_reply)
        self._hide_if_empty()

    @property
    def empty(self) -> bool:
        return not (self.view or self.calls or self._reasoning_toggle or self._footer.count())

    def _hide_if_empty(self) -> None:
        """A step that only plans shows nothing, and must not leave a gap."""
        if self.empty:
            self.hide()
        elif self.parentWidget():
            self.show()

    def _show_streamed(self) -> None:
        if (chat := self.parentWidget()) and chat.isVisible():
            self._flush()
            self._hide_if_empty()
            flush_layouts()
        elif self.step.status == "running":  # another page is in front, and needs the time
            self._timer.start()

    def _flush(self) -> None:
        if self._reasoning.strip() and not self._reasoning_toggle:
            self._reasoning_toggle = button("", self._flush, "quiet")
            self._reasoning_toggle.setCheckable(True)
            self._top.addWidget(self._reasoning_toggle, 0, Qt.AlignmentFlag.AlignLeft)
        if self._reasoning_toggle:
            self._show_reasoning(self._reasoning_toggle)
        if not self.view and self._text.strip():
            self.view = MarkdownView()
            self.view.resize(self.width(), 0)
            self._middle.addWidget(self.view)
        if self.view:
            self.view.set_text(self._text)

    def _show_reasoning(self, toggle: QPushButton) -> None:
        thinking = self.step.status == "running" and not self._text
        word = tr("Thinking…") if thinking else tr("Reasoning")
        toggle.setText(f"{'▾' if toggle.isChecked() else '▸'} {word}")
        if toggle.isChecked() and not self._reasoning_view:
            self._reasoning_view, frame = MarkdownView(markdown=False), QFrame()
            frame.setProperty("role", "reasoning")
            frame.setLayout(column(self._reasoning_view))
            self._top.addWidget(frame)
        if self._reasoning_view and (around := self._reasoning_view.parentWidget()):
            around.setVisible(toggle.isChecked())
            if toggle.isChecked():
                self._reasoning_view.set_text(self._reasoning.strip())

    def _show_footer(self, got_no_reply: bool) -> None:
        clear(self._footer)
        if got_no_reply:
            text = tr("Step {number} got no reply", number=self.step.number)
            self._footer.addLayout(row(button(f"✕ {text}", self._select, "quiet"), None))
        if self.step.reply.citations or self.step.reply.images:
            from .reply_extras import ReplyExtras  # few replies have any

            self._footer.addWidget(ReplyExtras(self._controller, self.step))
        self._show_sources()
        self._mark_false_claim()
        if unseen := unseen_pictures(self._controller.chat.history, self.step):
            self._footer.addWidget(label(f"⚠ {unseen}", "left-out", wrap=True))
        for note in _notes(self.step):
            self._footer.addWidget(label(note, "note", wrap=True))
        has_answer = self._text.strip() or self.step.reply.images
        if self.step.status != "running" and has_answer and not self.step.calls:
            copy = copy_button(tr("Copy answer"), partial(getattr, self.step, "text"))
            copy.clicked.connect(self._copy_with_formatting)
            step = button(tr("Step {number}", number=self.step.number), self._select, "quiet")
            step.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            buttons = row(copy, step, None, spacing=2)
            if not self._controller.chat.damage:
                buttons.insertWidget(1, icon_button("again", tr("Try again"), self.try_again))
            self._footer.addLayout(buttons)

    def _show_sources(self) -> None:
        history = self._controller.chat.history
        if self.step.status != "running" and (found := citations(history, self._index)):
            from .source_chips import SourceChips

            self._footer.addWidget(SourceChips(self._controller, found))

    def _mark_false_claim(self) -> None:
        found = diagnose(self._controller.chat.history, self.step) if self.step.is_answer else []
        claim = next((each for each in found if each.kind == "false_claim"), None)
        if claim:
            text = f"⚠ {claim.title}\n{claim.cause}"
            self._footer.addWidget(label(text, "false-claim", wrap=True))

    def _copy_with_formatting(self) -> None:
        """A word processor pastes the HTML, and a plain editor the Markdown."""
        if len(text := self.step.text) <= MAX_FORMATTED_COPY_CHARS:
            data = QMimeData()
            data.setText(text)
            data.setHtml(f'<meta charset="utf-8">{clipboard_html(text)}')
            QGuiApplication.clipboard().setMimeData(data)

    def try_again(self) -> None:
        earlier = self._controller.chat.history.main.entries[: self._index]
        _fork(self._controller, next(x for x in reversed(earlier) if isinstance(x, UserTurn)), None)

    def _select(self) -> None:
        self._controller.selected.emit(self.step.number, "")


def _notes(step: Step) -> list[str]:
    failed = [each.ended for each in step.attempts if isinstance(each.ended, e.ModelFailed)]
    notes = [f"↻ {each.change}" for each in failed if each.change]
    if (tries := len(step.attempts) - len(notes)) > 1 and step.status != "running":
        notes.append("↻ " + tr("The model was asked {count} times.", count=tries))
    if step.reply.cut_off and step.text:
        notes.append("! " + tr("The reply was cut off at the token limit."))
    elif step.status == "stopped" and step.text:
        notes.append("■ " + tr("Stopped before the end."))
    elif step.reply.problem and step.text:
        notes.append("! " + tr("This reply could not be used, and nothing in it was run."))
    return notes
