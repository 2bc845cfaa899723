"""What can be done to a chat as a whole, from the chat list or from its header."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QMenu, QWidget

from ...base.language import tr
from ...base.text import one_line, storable
from ...chats import LiveChat
from ..shell.controller import Controller
from ..widgets.basic import confirm, new_menu


def chat_menu(parent: QWidget, controller: Controller, chat: LiveChat) -> QMenu:
    menu = new_menu(parent)
    menu.addAction(tr("Rename…"), partial(rename, parent, chat))
    summarise = menu.addAction(tr("Summarise now"), lambda: controller.spawn(chat.summarise()))
    summarise.setEnabled(chat.history.status != "running" and not chat.history.open_calls)
    private = menu.addAction(tr("Keep out of memory"))
    private.setCheckable(True)
    private.setChecked(not chat.history.options.remembered)
    private.toggled.connect(lambda out: chat.configure(remembered=not out))
    menu.addAction(tr("Export the conversation…"), partial(export, parent, controller, chat))
    menu.addSeparator()
    menu.addAction(tr("Delete…"), partial(delete, parent, controller, chat))
    return menu


def export(parent: QWidget, controller: Controller, chat: LiveChat) -> None:
    from ..inspector.export import choose_export_file

    choose_export_file(controller, parent.window(), "conversation.md", chat)


def rename(parent: QWidget, chat: LiveChat) -> None:
    def renamed(title: str) -> None:
        if title.strip():
            chat.configure(title=storable(one_line(title, 200)))

    dialog = QInputDialog(parent.window())
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(tr("Rename"))
    dialog.setLabelText(tr("Title"))
    dialog.setOkButtonText(tr("Rename"))
    dialog.setCancelButtonText(tr("Cancel"))
    dialog.setTextValue(chat.history.title)
    dialog.textValueSelected.connect(renamed)
    dialog.resize(420, 0)
    dialog.open()


def delete(parent: QWidget, controller: Controller, chat: LiveChat) -> None:
    confirm(
        parent.window(),
        tr("Delete “{title}”?", title=chat.history.title),
        tr(
            "Its text is removed for good. Its forks, passages quoted in other chats, "
            "notes and email drafts remain."
        ),
        tr("Delete"),
        lambda: controller.spawn(controller.delete(chat.id)),
    )
