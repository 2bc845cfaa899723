"""Pause, step and continue, and the menus of the inspector."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from ...base.language import tr
from ...tools import Tool
from ..shell.controller import Controller
from ..widgets.basic import button, icon_button, new_menu, no_mnemonic
from ..widgets.theme import icon

if TYPE_CHECKING:
    from .export import Suffix

RESUMABLE = ("paused", "stopped", "limit", "failed", "interrupted")


def pop_up(under: QPushButton, fill: Callable[[QMenu], object]) -> None:
    menu = new_menu(under)
    fill(menu)
    menu.popup(under.mapToGlobal(under.rect().bottomLeft()))


def with_icon(target: QPushButton, name: str) -> QPushButton:
    """The icon grows with the text."""
    target.setIcon(icon(name))
    target.setIconSize(QSize(1, 1) * round(target.fontMetrics().height() * 0.8))
    return target


class Controls(QObject):
    """Its owner places the buttons."""

    def __init__(self, controller: Controller, owner: QWidget) -> None:
        super().__init__(owner)
        self._controller, self._owner = controller, owner
        self.go, self.step = (
            button(tr("Pause"), self._pause_or_continue),
            button(tr("Step"), self._step),
        )
        self.step.setCheckable(True)
        for each in self.go, self.step:  # after a click, typing still goes to the composer
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.export = icon_button(
            "export", tr("Export"), lambda: pop_up(self.export, self._fill_export)
        )
        self.more = icon_button("more", tr("Breakpoints, compare and summary"), self._open_more)
        self.refresh()

    def refresh(self) -> None:
        chat = self._controller.chat
        status = chat.history.status
        running = status == "running" and chat.running  # here, and not in another process
        self.go.setText(tr("Continue") if status in RESUMABLE else tr("Pause"))
        self.go.setEnabled(running or status in RESUMABLE)
        self.go.setShortcut(QKeySequence("F8"))  # a button forgets it with each new text
        self.go.setToolTip(f"{self.go.text()} (F8)")
        self.step.setShortcut(QKeySequence("F10"))
        self.step.setChecked(self._controller.stepping)
        self.step.setToolTip(
            tr("Go one step further (F10)")
            if status in RESUMABLE
            else tr("Pause at every step from here on (F10)")
        )
        if chat.damage:  # it cannot go on
            self.go.setEnabled(False)
        self.step.setEnabled(not chat.damage)
        self.export.setEnabled(bool(chat.history.messages))

    def compare(self) -> None:
        from .compare_dialog import CompareDialog

        CompareDialog(self._controller, self._owner).open()

    def _pause_or_continue(self) -> None:
        if self._controller.chat.history.status in RESUMABLE:
            self._controller.resume()
        else:
            self._controller.chat.pause()
            self.go.setText(tr("Pausing…"))
            self.go.setEnabled(False)

    def _step(self) -> None:
        """Run one step. In an idle chat, toggle step mode for the next message or approval."""
        chat = self._controller.chat
        if chat.running:
            self._controller.stepping = True
            chat.pause()
        elif chat.history.status in RESUMABLE:
            self._controller.resume(step=True)
        else:
            self._controller.stepping = not self._controller.stepping
        self.refresh()

    def _fill_export(self, menu: QMenu) -> None:
        menu.addAction(tr("Web page with the timeline…"), partial(self._export, "html"))
        menu.addAction(tr("Markdown…"), partial(self._export, "md"))
        menu.addAction(
            tr("Markdown, only the conversation…"), partial(self._export, "conversation.md")
        )
        menu.addAction(tr("JSONL, complete and importable…"), partial(self._export, "jsonl"))

    def _export(self, suffix: "Suffix") -> None:
        from .export import choose_export_file

        choose_export_file(self._controller, self._owner, suffix)

    def _open_more(self) -> None:
        self._controller.spawn(self._controller.chat.tools(start_servers=False), self._show_more)

    def _show_more(self, tools: dict[str, Tool]) -> None:
        pop_up(self.more, partial(self._fill_more, list(tools)))

    def _fill_more(self, tools: list[str], menu: QMenu) -> None:
        chat = self._controller.chat
        history, idle = chat.history, not chat.running
        breakpoints = menu.addMenu(tr("Pause before a call to"))
        for name in dict.fromkeys([*tools, *history.options.breakpoints]):
            action = breakpoints.addAction(no_mnemonic(name), partial(self._toggle, name))
            action.setCheckable(True)
            action.setChecked(name in history.options.breakpoints)
        menu.addAction(tr("Compare…"), self.compare).setEnabled(bool(history.steps))
        menu.addSeparator()
        unsummarised = len(history.main.entries) > history.main.compaction.start
        summarise = menu.addAction(tr("Summarise the chat now"), self._summarise)
        summarise.setEnabled(idle and unsummarised and not history.open_calls)
        correct = menu.addAction(tr("Correct the summary…"), self._correct)
        correct.setEnabled(idle and bool(history.main.compaction.start))

    def _toggle(self, tool: str) -> None:
        chat = self._controller.chat
        chat.configure(breakpoints=tuple(sorted({*chat.history.options.breakpoints} ^ {tool})))

    def _summarise(self) -> None:
        self._controller.spawn(self._controller.chat.summarise())

    def _correct(self) -> None:
        from .edit_dialogs import correct_summary

        correct_summary(self._controller, self._owner)
