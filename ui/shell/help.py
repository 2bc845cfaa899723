"""Help: the way to the manual, the shortcuts that the window really has, and the version."""

import platform
from importlib.metadata import version

from PySide6.QtCore import QSize, Qt, qVersion
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QAbstractButton, QDialog, QGridLayout, QTabWidget, QWidget

from ...base.language import tr
from ..inspector.edit_dialogs import scrolling
from ..widgets.basic import button, column, copy_button, label, row
from ..widgets.theme import icon
from .controller import Controller
from .manual import ManualWindow

Shortcut = tuple[list[QKeySequence], str]  # the keys, and what they do


class HelpDialog(QDialog):
    def __init__(self, controller: Controller, window: QWidget) -> None:
        super().__init__(window)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(tr("Help"))
        self.tabs = QTabWidget()
        self.tabs.setAccessibleName(tr("Help"))
        keys = scrolling(_shortcut_list(window))
        keys.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        keys.setAccessibleName(tr("Shortcuts"))
        self.tabs.addTab(keys, tr("Shortcuts"))
        self.tabs.addTab(_about(controller), tr("About"))
        manual = button(tr("Open the manual"), lambda: self._open_manual(window), "primary")
        buttons = row(manual, None, button(tr("Close"), self.accept))
        self.setLayout(column(self.tabs, buttons, margin=16))
        wanted = QSize(32, 36) * self.fontMetrics().height()
        self.resize(wanted.boundedTo(self.screen().availableSize() * 0.9))

    def _open_manual(self, window: QWidget) -> None:
        self.accept()
        manual = window.findChild(ManualWindow) or ManualWindow(window)
        manual.showNormal()
        manual.activateWindow()


def shortcuts_of(window: QWidget) -> list[Shortcut]:
    """Describe a new shortcut with `setWhatsThis`, or in `_meanings`."""
    found = [(x.keys(), x.whatsThis()) for x in window.findChildren(QShortcut)]
    found += [
        ([x.shortcut()], x.whatsThis() or x.accessibleName() or x.text())
        for x in window.findChildren(QAbstractButton)
        if not x.shortcut().isEmpty()
    ]
    meanings, listed = _meanings(), dict[str, Shortcut]()
    for keys, meaning in found:
        if keys:
            name = keys[0].toString()
            listed.setdefault(name, (keys, meanings.get(name, meaning)))
    order = {name: index for index, name in enumerate(meanings)}
    return [listed[name] for name in sorted(listed, key=lambda x: order.get(x, len(order)))]


def _meanings() -> dict[str, str]:
    """By each shortcut's first key."""
    return {
        "Ctrl+N": tr("New chat"),
        "Ctrl+F": tr("Search chats"),
        "Ctrl+Tab": tr("Next chat"),
        "Ctrl+Shift+Tab": tr("Previous chat"),
        "Ctrl+L": tr("Go to the message box"),
        "Ctrl+Shift+L": tr("Open or close the loop view"),
        "Ctrl+O": tr("Attach files"),
        "Ctrl+.": tr("Stop the run"),
        "F8": tr("Pause or continue the run"),
        "F10": tr("Run one step"),
        "Ctrl+B": tr("Show or hide the chats"),
        "Ctrl+I": tr("Show or hide the steps"),
        "Ctrl++": tr("Larger text"),
        "Ctrl+-": tr("Smaller text"),
        "Ctrl+0": tr("Default text size"),
        "Ctrl+Return": tr("Save the open form"),
        "Ctrl+,": tr("Settings"),
        "F1": tr("Help"),
        "Ctrl+Q": tr("Quit Stepglass"),
    }


def _shortcut_list(window: QWidget) -> QWidget:
    # Widgets read these keys themselves, so there is no QShortcut to find.
    keys = QKeySequence.listFromString
    sections = {
        tr("Everywhere"): [
            *shortcuts_of(window),
            (keys("Esc"), tr("Dismiss a notice, go back, or stop the run")),
        ],
        tr("In the message box"): [
            (keys("Enter"), tr("Send")),
            (keys("Shift+Enter"), tr("Start a new line")),
            (keys("PgUp; PgDown"), tr("Scroll the chat")),
        ],
        tr("In the chat list"): [(keys("F2"), tr("Rename")), (keys("Del"), tr("Delete"))],
        tr("In the approval dialog"): [
            (keys("Ctrl+Enter"), tr("Approve")),
            (keys("Esc"), tr("Later")),
        ],
    }
    holder, grid = QWidget(), QGridLayout()
    grid.setContentsMargins(8, 4, 12, 4)
    grid.setVerticalSpacing(5)
    grid.setColumnStretch(0, 1)
    for heading, shortcuts in sections.items():
        grid.addWidget(label(heading, "section"), grid.rowCount(), 0, 1, 2)
        for sequences, meaning in shortcuts:
            names = (x.toString(QKeySequence.SequenceFormat.NativeText) for x in sequences)
            line = grid.rowCount()
            grid.addWidget(label(meaning, wrap=True), line, 0)
            grid.addLayout(row(None, *(label(x, "keys") for x in names), spacing=4), line, 1)
    holder.setLayout(column(grid, None))
    return holder


def _about(controller: Controller) -> QWidget:
    name = f"Stepglass {version('stepglass')}"
    system = f"Python {platform.python_version()} · Qt {qVersion()} · {platform.system()}"
    picture, holder = label(), QWidget()
    picture.setPixmap(icon("stepglass").pixmap(QSize(3, 3) * holder.fontMetrics().height()))
    copy = copy_button(tr("Copy the versions"), lambda: f"{name}\n{system}")
    versions = column(label(name, "heading"), label(system, "muted", wrap=True), spacing=2)
    head = row(picture, versions, copy, spacing=12)
    head.setStretch(1, 1)
    about = tr("A desktop assistant whose every step you can see, stop and rewind.")
    data = tr("Your chats, notes and settings are in {path}", path=controller.engine.home.root)
    texts = label(about, wrap=True), label(data, "muted", wrap=True)
    holder.setLayout(column(head, *texts, None, spacing=12, margin=12))
    return holder
