"""Save a chat to a file of the person's choice."""

import asyncio
import re
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QStandardPaths, Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from ...base.atomic import write_atomically
from ...base.errors import StepglassError
from ...base.language import tr
from ...base.threads import in_thread
from ...chats import Engine, LiveChat
from ...inspection import as_html, as_markdown
from ..shell.controller import Controller

Suffix = Literal["html", "md", "jsonl"]


def choose_export_file(controller: Controller, parent: QWidget, suffix: Suffix) -> None:
    chat = controller.chat
    folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    dialog = QFileDialog(parent, tr("Export"), folder, f"*.{suffix}")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suffix)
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
        data = (await in_thread(as_html if suffix == "html" else as_markdown, chat)).encode()
    try:
        await in_thread(write_atomically, path, data)
    except OSError as error:
        raise StepglassError(
            tr(
                "{path} could not be written: {cause}. Choose another folder.",
                path=path,
                cause=error.strerror or error,
            )
        ) from error
