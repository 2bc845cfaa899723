"""Lists the requested actions of all chats, each with its plan, decision and outcome."""

import asyncio
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QBoxLayout

from ...base.language import tr
from ...chats import LiveChat
from ...inspection import StatusMark, status_mark
from ...log import Action, Call
from ..approval.preview import Preview
from ..approval.text_views import text_view
from ..shell.controller import Controller
from ..widgets.basic import button, column, confirm, label, row
from ..widgets.desktop_open import open_file
from .list_page import Line, ListPage


class ActionsPage(ListPage[Action]):
    def __init__(self, controller: Controller) -> None:
        empty = tr(
            "Nothing yet. Whatever the assistant asks to send, save or change is listed here."
        )
        super().__init__(tr("Actions"), empty, lambda each: (each.chat, each.call.id), _line)
        self._controller, self._engine = controller, controller.engine
        self._shown_action: Action | None = None
        self._loading: asyncio.Future[list[Action]] | None = None
        self._refresh_timer = QTimer(self, singleShot=True, interval=100)
        self._refresh_timer.timeout.connect(self._refresh)
        controller.chats_changed.connect(self._changed)
        self.chosen_changed.connect(self._show_chosen)

    def showEvent(self, event: QShowEvent) -> None:
        self.status.show_text()
        self._refresh()

    def search_text(self, item: Action) -> str:
        fields = item.call.plan.fields if item.call.plan else ()
        return " ".join([super().search_text(item), item.call.name, *(each for _, each in fields)])

    def _changed(self) -> None:
        if self.isVisible() and not self._refresh_timer.isActive():
            self._refresh_timer.start()

    def _refresh(self) -> None:
        if self._loading:
            self._loading.cancel()  # so that an older list cannot come in last
        self._loading = self._controller.spawn(self._engine.actions(), self.set_items)

    def _show_chosen(self) -> None:
        if (action := self.chosen) is None or action == self._shown_action:
            return
        if self._shown_action and self._shown_action.call.id != action.call.id:
            self.status.show_text()  # it was about the action before
        self._shown_action = action
        self._show_action(action, None)
        if action.call.can_undo or action.call.needs_settling:
            self._controller.with_chat(action.chat, self._chat_read)

    def _chat_read(self, chat: LiveChat) -> None:
        if self._shown_action and self._shown_action.chat == chat.id:
            self._show_action(self._shown_action, chat)

    def _show_action(self, action: Action, chat: LiveChat | None) -> None:
        """A damaged chat can record nothing, and only reading it shows whether it is damaged."""
        call, state = action.call, _mark(action.call)
        can_record = chat is not None and not chat.damage
        heading = row(
            text_view(_name(call), "title"), label(f"{state.sign} {state.word}", state.tone)
        )
        heading.setStretch(0, 1)
        asked = tr("Asked {time} in “{chat}”", time=_time(call.planned_at), chat=action.title)
        parts = column(heading, text_view(asked, "muted"), self._buttons(call, can_record))
        if chat and chat.damage:
            parts.addWidget(label(chat.damage, "warn", wrap=True))
        if can_record and call.needs_settling:
            question = tr("Stepglass does not know whether this happened. Check, then record it.")
            parts.addWidget(label(question, "warn", wrap=True))
            yes = button(tr("It happened"), self._happened)
            parts.addLayout(row(yes, button(tr("It did not happen"), self._did_not_happen), None))
        outcome = f"{call.result}\n{call.undone.text}" if call.undone else call.result
        for name, text in ((tr("Decision"), _decision(call)), (tr("Outcome"), outcome)):
            if text:
                parts.addWidget(label(name, "section"))
                parts.addWidget(text_view(text))
        if call.plan:
            parts.addWidget(label(tr("Plan"), "section"))
            if call.plan.warnings:
                parts.addWidget(text_view("\n".join(call.plan.warnings), "warn"))
            parts.addWidget(Preview(call.plan), 1)
        self.show_details(parts)

    def _buttons(self, call: Call, can_record: bool) -> QBoxLayout:
        waiting = call.status == "waiting"
        go = tr("Review") if waiting else tr("Go to chat")
        buttons = [button(go, self._go_to_chat, "primary" if waiting else "")]
        if call.file:
            is_draft = call.file.endswith(".eml")
            buttons.append(button(tr("Open draft") if is_draft else tr("Open file"), self._open))
        if call.can_undo and can_record:
            buttons.append(button(tr("Undo"), self._confirm_undo))
        return row(*buttons, None)

    def _go_to_chat(self) -> None:
        assert self.chosen
        controller, id = self._controller, self.chosen.call.id

        def show_call(chat: LiveChat) -> None:
            if (call := chat.history.calls.get(id)) is None:
                return  # the chat is damaged before this call, and says so itself
            controller.selected.emit(call.step, call.id)
            if call.status == "waiting":
                controller.review_requested.emit(call.id)

        controller.open_stored(self.chosen.chat, show_call, self.status.show_error)

    def _open(self) -> None:
        assert self.chosen
        open_file(self._controller, self._controller.engine.file_of(self.chosen.call))

    def _confirm_undo(self) -> None:
        action = self.chosen
        assert action

        async def undo() -> str:
            chat = await self._engine.load_chat(action.chat)
            return await chat.undo(action.call.id)

        def begin() -> None:
            self._controller.spawn(undo(), self.status.show_success, self.status.show_error)

        detail = tr("The file is put back as it was before, or removed if this action made it.")
        if action.call.plan and action.call.plan.items:
            detail = tr("The files are put back where they were.")
        confirm(self, tr("Undo this action?"), detail, tr("Undo"), begin)

    def _happened(self) -> None:
        self._settle(True)

    def _did_not_happen(self) -> None:
        self._settle(False)

    def _settle(self, happened: bool) -> None:
        action = self.chosen
        assert action

        async def settle() -> None:
            chat = await self._engine.load_chat(action.chat)
            chat.settle(action.call.id, happened)

        self._controller.spawn(settle(), failed=self.status.show_error)


def _line(action: Action) -> Line:
    call, state = action.call, _mark(action.call)
    title = f"{_name(call)} · {_subject(call)}" if _subject(call) else _name(call)
    detail = f"{_time(call.planned_at)} · {action.title}"
    return Line(title, detail, f"{state.sign} {state.word}", state.tone)


def _name(call: Call) -> str:
    return call.plan.button if call.plan else call.name


def _subject(call: Call) -> str:
    """Who or what it was about, in a few words."""
    plan = call.plan
    if plan and plan.items:
        return ", ".join(plan.items[:3])[:1000]
    if plan is None or not plan.fields:
        return ""
    first = plan.fields[0][1][:1000]
    return ", ".join(plan.recipients) or (first if plan.view == "table" else Path(first).name)


def _mark(call: Call) -> StatusMark:
    if call.undone:
        return StatusMark("↶", tr("undone"), "muted")
    if call.settled and call.settled.happened:
        return StatusMark("✓", tr("happened"), "good")
    return (
        StatusMark("–", tr("did not happen"), "muted") if call.settled else status_mark(call.status)
    )


def _decision(call: Call) -> str:
    decision = call.decision
    if decision is None:
        return tr("Waiting for you.") if call.status == "waiting" else tr("None was made.")
    time = _time(decision.at)
    if not decision.approved:
        return f"{tr('Rejected {time}.', time=time)} {decision.reason}".strip()
    if call.edited is not None:
        return tr("Edited, then approved {time}.", time=time)
    return tr("Approved {time}.", time=time)


def _time(at: float | None) -> str:
    return f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}" if at else ""
