"""Shows, below the last row, what a run is waiting for, or why it ended."""

import time
from math import ceil

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from ...base.language import tr
from ...base.text import one_line
from ...chats import GIVE_UP_SECONDS, LiveChat
from ...inspection import status_mark
from ..shell.controller import Controller
from ..widgets.basic import button, clear, column, label, row


class RunStatus(QWidget):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._shown: object = None
        self.streaming = False  # while a reply streams in, no activity text is needed
        self.activity = label("", "muted", wrap=True)
        self.progress = QProgressBar(maximum=100, textVisible=False)
        self.progress.hide()
        self.progress.setMaximumWidth(240)
        self.give_up = button(tr("Give up"), self._give_up)
        self.give_up.hide()
        self._card = column()
        self._refresh_timer = QTimer(self, interval=500)
        self._refresh_timer.timeout.connect(self.refresh)
        activity = row(self.activity, self.give_up)
        activity.setStretch(0, 1)
        self.setLayout(column(activity, self.progress, self._card, spacing=0))

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._refresh_timer.stop()

    def refresh(self) -> None:
        chat = self._controller.chat
        status, error = chat.history.status, chat.history.error
        text = _activity(chat) if status == "running" and not self.streaming else ""
        self.activity.setText(text)
        self.activity.setVisible(bool(text))
        self.give_up.setVisible(bool(text) and _write_is_slow(chat))
        done = chat.waiting_for.done if text else None
        self.progress.setVisible(done is not None)
        self.progress.setAccessibleName(text)
        self.progress.setValue(int((done or 0) * 100))
        if text and self.isVisible():
            self._refresh_timer.start()
        else:
            self._refresh_timer.stop()
        if (shown := (status, error, chat.history.offers_to_withhold)) != self._shown:
            self._shown = shown
            clear(self._card)
            if heading := tr("This chat is damaged") if chat.damage else _heading(status):
                self._card.addWidget(self._new_card(status, heading, error))

    def _new_card(self, status: str, heading: str, error: str) -> QFrame:
        sign, damage = status_mark(status), self._controller.chat.damage
        head = row(label(sign.sign, sign.tone), label(heading, "heading"), None)
        card, inside = QFrame(), column(head, margin=12)
        buttons = row(None) if error else head
        if error:
            inside.addWidget(label(_breakable(error[:3000]), wrap=True))
            inside.addLayout(buttons)
        if status in ("failed", "limit") and not damage:
            buttons.addWidget(button(tr("Settings"), self._open_settings))
        if not damage:
            verb = tr("Retry") if status == "failed" else tr("Continue")
            if self._controller.chat.history.offers_to_withhold:
                verb = tr("Go on without it")
            buttons.addWidget(button(verb, self._resume, "primary"))
        card.setProperty("role", "failure" if status == "failed" else "run-status")
        card.setLayout(inside)
        return card

    def _resume(self) -> None:
        if not self._controller.chat.running:
            self._controller.resume()

    def _give_up(self) -> None:
        self._controller.chat.give_up()

    def _open_settings(self) -> None:
        self._controller.page_requested.emit("settings")


def _heading(status: str) -> str:
    return {
        "failed": tr("The run failed"),
        "limit": tr("The run reached a limit"),
        "stopped": tr("Stopped"),
        "interrupted": tr("Stepglass closed during this run"),
        "paused": tr("Paused"),
    }.get(status, "")


def _breakable(text: str) -> str:
    """A label wraps only at spaces, and a provider's words may hold a very long address."""
    words = text.split(" ")
    return " ".join("\u200b".join(x[at : at + 40] for at in range(0, len(x), 40)) for x in words)


def _write_is_slow(chat: LiveChat) -> bool:
    starts = (call.started_at or 0 for call in chat.history.running_effects)
    return chat.running and any(abs(time.time() - at) >= GIVE_UP_SECONDS for at in starts)


def _activity(chat: LiveChat) -> str:
    if chat.end_is_unsaved:
        return tr("This run has ended, but that could not be saved. Make room on the disk.")
    if not chat.running:
        return tr("Running in another program…")
    if effects := chat.history.running_effects:
        waiting = tr("Waiting for {tool} to finish…", tool=one_line(effects[0].name, 64))
        warning = tr("If you give up, it is marked “may have happened”.")
        return f"{waiting} {warning}" if _write_is_slow(chat) else waiting
    if chat.waiting_for.text:
        return chat.waiting_for.line
    step = next((x for x in reversed(chat.history.steps[-20:]) if x.status == "running"), None)
    if step is None or step.request is None:
        return "" if chat.history.open_calls else tr("Getting ready…")
    if (failure := step.failure) and failure.retry_in is not None:
        left = max(ceil(failure.at + failure.retry_in - time.time()), 0)
        cause = _breakable(one_line(failure.fault.message, 400))
        return f"↻ {tr('Trying again in {seconds} s.', seconds=left)} {cause}"
    if step.purpose == "summary":
        doing = tr("Summarising the chat…")
    elif step.stage in ("plan", "fill"):
        doing = tr("Choosing tools…") if step.stage == "plan" else tr("Filling in the tool call…")
    else:
        doing = tr("A sub-agent is working…") if step.parent else tr("Waiting for the model…")
    waited = max(int(time.time() - step.request.at), 0)
    return f"{doing} {tr('{count} s', count=waited)}" if waited else doing
