"""The composer holds the message box, the attached files and the queued messages."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QMimeData, Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QFrame, QWidget

from ...base.language import tr
from ...base.text import one_line, storable
from ...chats import MAX_ATTACHMENTS, LiveChat, attach_data, attach_file
from ...inspection import format_tokens, request_size
from ...log import Delta, Update
from ...log import events as e
from ..shell.controller import Controller
from ..shell.drafts import Draft
from ..widgets.basic import ElidedLabel, button, clear, column, icon_button, label, row
from ..widgets.file_dialogs import choose_files
from .menus import ToolsButton
from .message_box import MessageBox


class Composer(QFrame):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller, self._drafts = controller, controller.drafts
        self._loading: list[tuple[LiveChat, str]] = []  # the files that are still being read
        self._warmed = False
        self.box = MessageBox(tr("Message"), attaches=True)
        self.send_button = button(tr("Send"), self.send, "primary")
        self.stop_button = button(tr("Stop"), self.stop)
        self.tools = ToolsButton(controller)
        self.context = ElidedLabel("", "muted")
        self.context.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self._chips = column(spacing=4)
        buttons = row(button(tr("Attach"), self.choose_files), self.tools)
        buttons.addWidget(self.context, 1)
        buttons.addWidget(self.stop_button)
        buttons.addWidget(self.send_button)
        self.setLayout(column(self._chips, self.box, buttons, spacing=6, margin=10))
        self.setFocusProxy(self.box)
        self._show_draft()
        self.box.textChanged.connect(self._text_changed)
        self.box.submitted.connect(self.send)
        self.box.attachable_pasted.connect(self.attach)
        self._drafts.changed.connect(self._show_draft)
        controller.chat_opened.connect(self._show_draft)
        controller.updated.connect(self._updated)
        controller.settings_changed.connect(self._show_draft)

    def is_empty(self) -> bool:
        return not self._drafts.of(self._controller.chat)

    def send(self) -> None:
        if self._controller.engine.profile() is None:
            self._controller.failed.emit(tr("Choose a model first. Your message is kept."))
        elif not self._files_loading():
            self._drafts.send(self._controller.chat)
        self.box.setFocus()

    def stop(self) -> None:
        self._controller.spawn(self._controller.chat.stop())
        self.box.setFocus()

    def choose_files(self) -> None:
        choose_files(self, tr("Attach files"), self.attach_files, _file_filters())

    def attach_files(self, paths: list[str]) -> None:
        from .folder_drop import offer_folders

        paths = offer_folders(self, self._controller, paths)
        if self._has_room(len(paths)):
            for path in map(Path, paths):
                self._read(path.name, partial(attach_file, path))

    def attach(self, data: QMimeData) -> None:
        """Attach what was pasted or dropped: files, a picture, or a long text."""
        if paths := [url.toLocalFile() for url in data.urls() if url.isLocalFile()]:
            self.attach_files(paths)
        elif self._has_room(1):
            if data.hasImage() and (data.hasUrls() or not data.text()):
                name, content = tr("Pasted picture.png"), _png(QImage(data.imageData()))
            else:
                name, content = tr("Pasted text.txt"), storable(data.text()).encode()
            self._read(name, partial(attach_data, name, content))

    def _has_room(self, count: int) -> bool:
        count += len(self._drafts.of(self._controller.chat).attachments) + len(
            self._files_loading()
        )
        if count > MAX_ATTACHMENTS:
            self._controller.failed.emit(
                tr(
                    "A message can carry {most} files. Send the rest in another.",
                    most=MAX_ATTACHMENTS,
                )
            )
        return count <= MAX_ATTACHMENTS

    def _files_loading(self) -> list[str]:
        return [name for chat, name in self._loading if chat is self._controller.chat]

    def _read(self, name: str, reader: Callable[[], Awaitable[e.Attachment]]) -> None:
        chat, drafts, reading = self._controller.chat, self._drafts, self._loading

        async def read() -> None:
            try:
                drafts.attach(chat, await reader())
            finally:
                reading.remove((chat, name))
                drafts.changed.emit()

        reading.append((chat, name))
        self._controller.spawn(read())
        self._show_draft()

    def _detach(self, attachment: e.Attachment) -> None:
        chat = self._controller.chat
        draft = self._drafts.of(chat)
        left = tuple(each for each in draft.attachments if each is not attachment)
        self._drafts.set_draft(chat, Draft(draft.text, left))
        self._show_draft()
        self.box.setFocus()

    def _text_changed(self) -> None:
        chat, text = self._controller.chat, self.box.toPlainText()
        draft = self._drafts.of(chat)
        if text == draft.text:
            return
        self._drafts.set_draft(chat, Draft(text, draft.attachments))
        self._show_state()
        if not self._warmed and chat.profile and chat.profile.builtin:
            self._warmed = True
            self._controller.warm()

    def _show_draft(self) -> None:
        chat = self._controller.chat
        draft = self._drafts.of(chat)
        self._warmed = self._warmed and bool(draft.text)
        self.box.set_text(draft.text)
        clear(self._chips)
        held = chat.history.status in ("approval", "paused")
        for index, queued in enumerate(self._drafts.queued(chat)):
            text = one_line(queued.text, 200) or queued.attachments[0].name
            withdraw = button(tr("Withdraw"), partial(self._drafts.withdraw, chat, index), "link")
            kind = tr("Held until the run continues") if held else tr("Queued")
            self._add_chip(label(kind, "muted"), text, withdraw)
        if draft.attachments:
            self._add_attachments(chat, draft)
        for name in self._files_loading():
            self._add_chip(label(tr("Reading…"), "muted"), name, None)
        self._show_state()

    def _add_attachments(self, chat: LiveChat, draft: Draft) -> None:
        from ...chats import preview_attachments  # imported late, for a faster start
        from .attachment_chip import AttachmentChip

        for view in preview_attachments(chat.history, chat.profile, draft.text, draft.attachments):
            remove = icon_button("close", tr("Remove this file"), partial(self._detach, view.file))
            self._chips.addWidget(AttachmentChip(self._controller, view, remove))

    def _add_chip(self, kind: QWidget, text: str, action: QWidget | None) -> None:
        chip, line = QFrame(), row(kind, ElidedLabel(text), action)
        chip.setProperty("role", "chip")
        line.setStretch(1, 100)
        line.setContentsMargins(8, 2, 4, 2)
        chip.setLayout(line)
        self._chips.addWidget(chip)

    def _updated(self, update: Update) -> None:
        if isinstance(update, e.Configured):  # another model has room for more or less of a file
            self._show_draft()
        elif not isinstance(update, Delta):
            self._show_state()

    def _show_state(self) -> None:
        chat = self._controller.chat
        running = chat.history.status == "running"
        self.stop_button.setVisible(running and chat.running)
        self.send_button.setText(tr("Queue") if running else tr("Send"))
        self.send_button.setEnabled(not self.is_empty() and not self._files_loading())
        skips = bool(chat.history.waiting) and not running
        self.box.setPlaceholderText(
            tr("A new message skips the waiting tool call") if skips else tr("Message…")
        )
        self.context.setText(_context_usage(chat))


def _file_filters() -> list[str]:
    """All files come first, since text and source code have too many endings to list."""
    kinds = {
        tr("Documents"): "pdf docx doc odt rtf pptx eml html htm txt md",
        tr("Tables"): "xlsx xlsm xls ods csv tsv db db3 sqlite sqlite3",
        tr("Pictures"): "png jpg jpeg gif webp heic heif bmp tif tiff",
    }
    named = (f"{kind} (*.{' *.'.join(endings.split())})" for kind, endings in kinds.items())
    return [f"{tr('All files')} (*)", *named]


def _context_usage(chat: LiveChat) -> str:
    """How full the model's context was at the last reply. A tilde marks our own estimate."""
    for step in reversed(chat.history.steps[-50:]):
        if step.purpose == "reply" and not step.parent and step.request and step.status == "ok":
            used = format_tokens(*request_size(step))
            return tr("context {used} of {size}", used=used, size=f"{step.request.sizing.budget:,}")
    return ""


def _png(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG", 90)  # type: ignore[call-overload]  # little compression, for speed
    return bytes(buffer.data().data())
