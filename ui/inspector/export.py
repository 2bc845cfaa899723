"""Save a chat to a file of the user's choice."""

import asyncio
import re
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from ...base.atomic import save_as
from ...base.language import tr
from ...base.threads import in_thread
from ...chats import Engine, LiveChat
from ...inspection import as_conversation, as_html, as_markdown
from ..shell.controller import Controller
from ..widgets.file_dialogs import FileDialog

Suffix = Literal["html", "md", "conversation.md", "jsonl"]


def choose_export_file(
    controller: Controller, parent: QWidget, suffix: Suffix, chat: LiveChat | None = None
) -> None:
    chat = chat or controller.chat
    folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    extension = suffix.rpartition(".")[2]
    dialog = FileDialog(parent, tr("Export"), folder, f"*.{extension}")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(extension)
    stem = re.sub(r"\W+", " ", chat.history.title).strip() or chat.id
    dialog.selectFile(f"{stem}.{suffix}")
    dialog.fileSelected.connect(
        lambda name: controller.spawn(save(controller.engine, chat, Path(name), suffix))
    )
    dialog.open()


async def save(engine: Engine, chat: LiveChat, path: Path, suffix: Suffix) -> None:
    if suffix == "jsonl":
        lines = []
        for line in engine.export_lines(chat.id):  # the database belongs to this thread
            lines.append(line)
            if len(lines) % 200 == 0:
                await asyncio.sleep(0)
        data = b"".join(lines)
    else:
        write = {"html": as_html, "md": as_markdown, "conversation.md": as_conversation}[suffix]
        data = (await in_thread(write, chat)).encode()
    await in_thread(save_as, path, data)
