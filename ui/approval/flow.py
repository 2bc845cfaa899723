"""Opens the approval dialog for the visible chat, and passes each decision to the chat."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QPoint, QRect, QSize, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QWidget

from ...base.errors import StepglassError
from ...base.records import Json
from ...chats import Change, LiveChat
from ...log import Call, Update
from ...log import events as e
from ...tools import Plan, Tool
from ..shell.controller import Controller
from ..widgets.input_guard import is_composing
from .listing import Listing
from .notifications import Notifier

if TYPE_CHECKING:
    from .dialog import ApprovalDialog


class ApprovalFlow(QObject):
    covering = Signal(QRect)  # the part of the screen under the dialog; empty once it has closed

    def __init__(
        self,
        controller: Controller,
        window: QWidget,
        nothing_typed: Callable[[], bool],
        anchor: QWidget,
    ) -> None:
        super().__init__(window)
        self._controller, self._window, self._anchor = controller, window, anchor
        self._nothing_typed: Callable[[], bool] = lambda: nothing_typed() and not is_composing()
        self._notifier = Notifier(controller, window)
        self.dialog: ApprovalDialog | None = None
        self._call: Call | None = None  # the one in the dialog
        self._requested: Call | None = None  # the user asked for it, and its list is on its way
        self._requested_change = ""  # the call to open in that list
        self._listing = Listing(controller, self)
        self._listing.loaded.connect(self._sync_dialog)
        self._listing.replanned.connect(self._replanned)
        self._listing.failed.connect(self._show_error)
        self._postponed = controller.postponed
        self._tools: dict[str, Tool] = {}
        self._opened_in_background = (
            False  # the dialog opened while the user was in another program
        )
        self._deciding = False  # a decision is on its way to the log
        self._sync_timer = QTimer(self, singleShot=True, interval=0)
        self._sync_timer.timeout.connect(self._sync_dialog)
        controller.updated.connect(self._updated)
        controller.chat_opened.connect(self._chat_opened)
        controller.approval_needed.connect(self._approval_needed)
        controller.review_requested.connect(self._review)
        anchor.installEventFilter(self)
        self._sync_timer.start()

    def move_to(self, anchor: QWidget) -> None:
        """Show the dialog over another part of the window from now on."""
        self._anchor.removeEventFilter(self)
        self._anchor = anchor
        anchor.installEventFilter(self)
        if self.dialog:
            self._place(self.dialog)
        self._sync_timer.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if watched is not self._anchor:
            self._opened_in_background &= kind != QEvent.Type.WindowActivate
            if self.dialog and kind in (QEvent.Type.Move, QEvent.Type.Resize):
                self.covering.emit(self.dialog.frameGeometry())
        elif kind in (QEvent.Type.Show, QEvent.Type.Hide):
            self._sync_timer.start()
        elif self._opened_in_background and kind == QEvent.Type.WindowActivate:
            QTimer.singleShot(0, self, self._window_reactivated)
        elif self.dialog and kind == QEvent.Type.Resize:  # as when the composer grows
            self._place(self.dialog)
        return False

    def _has_focus(self) -> bool:
        return bool(self.dialog and self.dialog.isActiveWindow())

    def _window_reactivated(self) -> None:
        self._opened_in_background = False
        if self.dialog and self._nothing_typed():
            self.dialog.delay_decision()
            self.dialog.activateWindow()

    def _updated(self, update: Update) -> None:
        if isinstance(update, e.Event):
            self._deciding &= not isinstance(update, e.RunStarted | e.RunEnded)
            self._sync_timer.start()

    def _chat_opened(self) -> None:
        self._close()
        self._sync_timer.start()

    def _approval_needed(self, chat: LiveChat) -> None:
        waiting = chat.history.waiting
        if waiting and waiting[0].plan and QApplication.activeWindow() is None:
            self._notifier.notify(chat, waiting[0].plan)

    def _review(self, id: str) -> None:
        chat = self._controller.chat
        call, listed = chat.history.calls.get(id), self._controller.listed.get(chat.id, {})
        if id in listed:  # the list belongs to its first call
            call = chat.history.calls[next(iter(listed))]
        if call and call.status == "waiting":
            self._postponed.discard(call.id)
            self._requested, self._requested_change = call, id
            self._open(call, take_focus=True)

    def _sync_dialog(self) -> None:
        """Show the tool call that is waiting, or close the dialog.

        Every state change calls this.
        """
        history, shown = self._controller.chat.history, self._call
        running = history.status == "running"
        waiting = [call for call in history.waiting if call.id not in self._postponed]
        if not self._anchor.isVisible():
            self._close()
        elif self._requested and self._requested.status == "waiting":
            self._open(self._requested, take_focus=True)
        elif shown and shown.status == "waiting":
            self._open(shown, take_focus=False)
        elif waiting and not running:
            # A Ctrl+Enter that was meant for another program must never land here.
            self._opened_in_background = not (self._window.isActiveWindow() or self._has_focus())
            self._open(
                waiting[0], take_focus=self._nothing_typed() and not self._opened_in_background
            )
        else:
            self._close()

    def _open(self, call: Call, take_focus: bool) -> None:
        assert call.plan
        if not self._listing.load(call):
            if self.dialog:
                self.dialog.set_busy(True)
            return
        dialog = self.dialog = self.dialog or self._new_dialog()
        choices, self._requested = self._listing.choices, None
        if call is not self._call or call.plan is not dialog.plan or choices is not dialog.choices:
            self._call = call
            dialog.present(call.plan, choices)
            self._place(dialog)
            tools = self._controller.engine.toolbox.tools(start_servers=False)
            self._controller.spawn(tools, self._set_tools)
        dialog.set_busy(self._deciding or self._controller.chat.history.status == "running")
        if not dialog.isVisible():
            dialog.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating, not take_focus)
            dialog.show()
        if take_focus:
            dialog.activateWindow()
        dialog.open_change(self._requested_change)
        self._requested_change = ""

    def _new_dialog(self) -> "ApprovalDialog":
        from .dialog import ApprovalDialog

        dialog = ApprovalDialog(self._window)
        dialog.approved.connect(self._approve)
        dialog.rejected.connect(self._reject)
        dialog.edit_requested.connect(self._begin_edit)
        dialog.edited.connect(self._edit)
        dialog.postponed.connect(self._postpone)
        dialog.ticks_changed.connect(self._listing.replan)
        dialog.content_changed.connect(self._fit)
        dialog.installEventFilter(self)
        return dialog

    def _place(self, dialog: "ApprovalDialog") -> None:
        """Place the dialog low over the chat, so that the messages and the composer stay
        visible.
        """
        pane = self._anchor.size()
        room = QSize(pane.width() - 32, max(pane.height() * 3 // 4, 400))
        dialog.make_room(room)
        size = dialog.wanted_size(room)
        top = max(pane.height() - size.height() - 8, -self._anchor.y())
        corner = self._anchor.mapToGlobal(QPoint((pane.width() - size.width()) // 2, top))
        edge = self._window.mapToGlobal(QPoint(self._window.width() - 8, 0)).x()
        left = min(corner.x(), edge - size.width())  # it can be wider than a side pane
        dialog.setGeometry(left, corner.y(), size.width(), size.height())

    def _set_tools(self, tools: dict[str, Tool]) -> None:
        self._tools = tools

    def _fit(self) -> None:
        if self.dialog:
            self._place(self.dialog)

    def _replanned(self) -> None:
        if self.dialog:
            self.dialog.show_ticks()

    def _close(self) -> None:
        dialog, self.dialog, self._call, self._deciding = self.dialog, None, None, False
        self._requested, self._requested_change = None, ""
        self._listing.close()
        if dialog:
            if dialog.isActiveWindow():  # without a window manager, focus does not return by itself
                self._window.activateWindow()
            dialog.hide()
            dialog.deleteLater()
            self.covering.emit(QRect())

    def _postpone(self) -> None:
        self._postponed.update(call.id for call in self._controller.chat.history.waiting)
        self._close()

    def _approve(self, plan: Plan, allow_host: bool) -> None:
        assert self.dialog and self._call
        chat, step = self._controller.chat, self._controller.stepping
        if choices := self.dialog.choices:
            self._decide(chat.decide(choices.decisions(True), self.dialog.reason.text(), step=step))
        else:
            self._decide(chat.approve(self._call.id, shown=plan, allow_host=allow_host, step=step))

    def _reject(self, reason: str) -> None:
        assert self.dialog and self._call
        chat, step = self._controller.chat, self._controller.stepping
        if choices := self.dialog.choices:
            self._decide(chat.decide(choices.decisions(False), reason, step=step))
        else:
            self._decide(chat.reject(self._call.id, reason, step=step))

    def _selected(self) -> Change:
        assert self.dialog and self.dialog.plan and self._call
        if choices := self.dialog.choices:
            return choices.selected.change
        call = self._call
        return Change(call.id, call.name, call.effective_arguments or {}, self.dialog.plan)

    def _begin_edit(self) -> None:
        assert self.dialog
        change = self._selected()
        tool = self._tools.get(change.tool)
        self.dialog.show_form(tool.spec.parameters if tool else {}, change.arguments)
        self._place(self.dialog)

    def _edit(self, arguments: Json) -> None:
        assert self.dialog
        chat, change = self._controller.chat, self._selected()

        async def edit() -> None:
            if (
                chat.call(change.call).status == "queued"
            ):  # A bad edit must fail now, and not later.
                await chat.review.replan(change, arguments)
            await chat.edit_call(change.call, arguments)

        if arguments == change.arguments:
            self.dialog.show_plan()
            self._place(self.dialog)
        else:
            self._decide(edit())

    def _decide(self, work: Awaitable[None]) -> None:
        assert self.dialog
        self._deciding = True
        self.dialog.set_busy(True)
        self._controller.spawn(work, failed=self._decision_failed)

    def _decision_failed(self, error: StepglassError) -> None:
        self._deciding = False
        self._sync_dialog()
        self._show_error(error)

    def _show_error(self, error: StepglassError) -> None:
        if self.dialog and self._listing.is_loaded:  # A new list would replace the message.
            self.dialog.show_error(error)
        else:
            self._controller.failed.emit(str(error))
