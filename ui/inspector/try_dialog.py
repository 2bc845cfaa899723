"""Try a step again, with the agent or model changed, and see how the replies differ.

Show it with `show()`. It is not modal, so the user can edit the agent between two tries.
"""

import asyncio

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QComboBox, QDialog, QWidget
from shiboken6 import isValid

from ...base.errors import StepglassError
from ...base.language import tr
from ...chats import MAX_TRIES, StepReply, StepRetry, why_not_fork, why_not_try
from ...inspection import reply_as_text
from ...log import Step, Update, Waiting
from ...log import events as e
from ..approval.text_views import LongText
from ..settings.status import Status
from ..shell.controller import Controller
from ..widgets.basic import button, column, label, row
from ..widgets.names import profile_name
from ..widgets.tab_order import move_focus
from .reply_tree import Batch, ReplyTree

DEFAULT_TRIES = 5
MAX_BATCHES = 3  # the earlier ones stay in view, to compare with
NOW, THEN = "/now", "/then"  # no agent's name holds a slash
TIMES = (1, 2, 3, 5, 10, 20, 50, MAX_TRIES)
TEMPERATURES = (0.0, 0.2, 0.5, 0.7, 1.0, 1.3, 1.5, 2.0)


class TryDialog(QDialog):
    def __init__(self, controller: Controller, parent: QWidget, step: Step) -> None:
        super().__init__(parent.window())
        self._controller, self._engine, self._chat = controller, controller.engine, controller.chat
        self._retry, self.step = StepRetry(self._engine, self._chat, step.number), step
        self._batches: list[Batch] = []
        self._task: asyncio.Future[None] | None = None
        self._forking = self._has_chosen = False
        self._texts = "", ""  # the original and the selected reply, as shown
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(tr("Try step {step} again", step=step.number))
        self.agent, self.profile = QComboBox(), QComboBox()
        self.temperature, self.times = QComboBox(), QComboBox()
        self.temperature.addItem(tr("As set"), None)
        for temperature in TEMPERATURES:
            self.temperature.addItem(f"{temperature:g}", temperature)
        for times in TIMES:
            self.times.addItem(str(times), times)
        self.times.setCurrentIndex(TIMES.index(DEFAULT_TRIES))
        self.go = button("", self._start_or_stop, "primary")
        self.status, self.note, self.replies = Status(), Status(), ReplyTree()
        self.original, self.chosen = LongText(), LongText()
        self.fork = button(tr("Fork with this reply"), self._fork)
        self._lay_out()
        self._list_choices()
        self.times.currentIndexChanged.connect(self._refresh)
        self.replies.currentItemChanged.connect(self._choose)
        controller.settings_changed.connect(self._list_choices)
        controller.updated.connect(self._chat_updated)
        controller.chats_changed.connect(self._close_if_deleted)
        QShortcut(QKeySequence("Ctrl+Return"), self, self.go.click)
        self.status.show_warning(why_not_try(step))
        self._refresh()
        self.go.setFocus()

    def _lay_out(self) -> None:
        about = tr(
            "Change the agent, the model or its temperature, and see how the replies differ. "
            "No tool runs, and the chat stays as it is. Each try is a request to the model."
        )
        choices = row(spacing=10)
        for name, field in (
            (tr("Agent"), self.agent),
            (tr("Model"), self.profile),
            (tr("Temperature"), self.temperature),
            (tr("Tries"), self.times),
        ):
            field.setAccessibleName(name)
            choices.addLayout(column(label(name, "muted"), field, spacing=2))
            if field in (self.agent, self.profile):
                field.setMinimumContentsLength(14)
                field.setSizeAdjustPolicy(
                    QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
                )
                choices.setStretch(choices.count() - 1, 1)
        choices.addWidget(self.go, 0, Qt.AlignmentFlag.AlignBottom)
        sides = row(spacing=10)
        for name, text in (
            (tr("The original reply"), self.original),
            (tr("The selected reply"), self.chosen),
        ):
            text.setAccessibleName(name)
            sides.addLayout(column(label(name, "muted"), text, spacing=4), 1)
        heading = label(self.windowTitle(), "heading"), label(about, "muted", wrap=True)
        box = column(*heading, choices, self.status, self.note, margin=16)
        box.addWidget(self.replies, 3)
        box.addLayout(sides, 2)
        box.addLayout(row(None, button(tr("Close"), self.reject), self.fork))
        self.setLayout(box)
        line, room = self.fontMetrics().height(), self.screen().availableSize()
        self.resize(min(line * 44, room.width()), min(line * 32, room.height() - line * 3))

    def _list_choices(self) -> None:
        agents = [
            (tr("This chat's, as it is now"), NOW),
            (tr("As it was at this step"), THEN),
            (tr("No agent"), ""),
            *((name, name) for name in self._engine.agents.names()),
        ]
        profiles = [
            (" · ".join(dict.fromkeys(filter(None, [profile_name(name), each.model]))), name)
            for name, each in self._engine.settings.profiles.items()
        ]
        for box, choices in ((self.agent, agents), (self.profile, [(tr("As set"), ""), *profiles])):
            before = box.currentData()
            box.clear()
            for text, value in choices:
                box.addItem(text, value)
            box.setCurrentIndex(max(box.findData(before), 0))

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self, forward)

    def done(self, result: int) -> None:
        if self._task:
            self._task.cancel()
            self._task = None
        super().done(result)

    def _start_or_stop(self) -> None:
        if self._task:
            self._task.cancel()
            self._ended(tr("Stopped."))
            return
        batch = Batch(self.times.currentData(), self._batches[0].number + 1 if self._batches else 1)
        self._task = self._controller.spawn(self._ask(batch))
        self.destroyed.connect(lambda _=None, task=self._task: task.cancel())  # by a new window
        self._show_progress(batch)
        self._refresh()

    async def _ask(self, batch: Batch) -> None:
        task = asyncio.current_task()

        def is_current() -> bool:  # a stopped request still reports that its wait is over
            return self._task is task and isValid(self)

        def report_wait(text: str, done: float | None) -> None:
            if is_current():
                self._show_progress(batch, Waiting(text, done).line if text else "")

        def replied(reply: StepReply) -> None:
            if is_current():
                self._add_reply(batch, reply)

        outcome: str | StepglassError = ""
        try:
            options = await self._options()
            batch.title = self._describe(batch.number, options)
            await self._retry.ask(options, batch.times, replied, report_wait)
        except StepglassError as error:
            outcome = error
        finally:
            if is_current():
                self._ended(outcome)

    async def _options(self) -> e.Options:
        agent, profile = self.agent.currentData(), self.profile.currentData()
        retry = self._retry
        return await retry.changed(
            await (retry.options_now() if agent == NOW else retry.options_then()),
            None if agent in (NOW, THEN) else agent,
            profile,
            self.temperature.currentData(),
        )

    def _describe(self, number: int, options: e.Options) -> str:
        agent, profile = options.agent, self._engine.profile(options.chosen_profile)
        parts = [agent.name if agent else "", (profile.model or profile.name) if profile else ""]
        if agent and agent.temperature is not None:
            parts.append(tr("temperature {value:g}", value=agent.temperature))
        return " · ".join(filter(None, [tr("Round {number}", number=number), *parts]))

    def _add_reply(self, batch: Batch, reply: StepReply) -> None:
        if not batch.replies:
            self._batches, self._has_chosen = [batch, *self._batches][:MAX_BATCHES], False
        batch.replies.append(reply)
        original = StepReply.of(self.step)
        self.replies.show_batches(self._batches, original, keep_choice=self._has_chosen)
        self._show_progress(batch)
        self._refresh()

    def _show_progress(self, batch: Batch, waiting: str = "") -> None:
        count = tr("{done} of {times} tries are done.", done=len(batch.replies), times=batch.times)
        self.status.show_text(f"{count} {waiting}".strip())

    def _ended(self, outcome: str | StepglassError) -> None:
        self._task = None
        if isinstance(outcome, StepglassError):
            self.status.show_error(outcome)
        else:
            self.status.show_text(f"{outcome} {self.status.text()}".strip())
        self._refresh()

    def _choose(self) -> None:
        self._has_chosen = True
        self._refresh()

    def _chat_updated(self, update: Update) -> None:
        if isinstance(update, e.ModelReplied | e.RunEnded):  # the original may have been running
            self._refresh()

    def _close_if_deleted(self) -> None:
        if not self._engine.exists(self._chat.id):
            self.reject()

    def _refresh(self) -> None:
        times, chosen = self.times.currentData(), self.replies.chosen
        verb = tr("Try once") if times == 1 else tr("Try {times} times", times=times)
        self.go.setText(tr("Stop") if self._task else verb)
        self.go.setEnabled(not why_not_try(self.step))
        for field in (self.agent, self.profile, self.temperature, self.times):
            field.setEnabled(self.go.isEnabled() and not self._task)
        can_fork = bool(chosen and not chosen.error and not why_not_fork(self.step))
        self.fork.setEnabled(can_fork and not self._forking)
        self.note.show_text(" ".join(filter(None, self._notes())))
        texts = reply_as_text(StepReply.of(self.step)), reply_as_text(chosen) if chosen else ""
        for view, text, before in zip(
            (self.original, self.chosen), texts, self._texts, strict=True
        ):
            if text != before:  # else keep the place that the user has scrolled to
                view.set_text(text)
        self._texts = texts

    def _notes(self) -> list[str]:
        stage = self._batches[0].replies[0].stage if self._batches else self.step.stage
        notes = [why_not_fork(self.step)]
        if stage == "plan":
            notes.append(tr("In this step the model only chooses tools."))
        if stage in ("plan", "fill"):
            notes.append(
                tr(
                    "The guided protocol asks it at temperature 0, so the replies seldom differ "
                    "until you change the agent or the model."
                )
            )
        return notes

    def _fork(self) -> None:
        if (chosen := self.replies.chosen) and not self._forking:
            self._forking = True  # a second click must not make a second fork
            self._refresh()
            opening = self._controller.open_when_made(self._retry.fork(chosen))
            self._controller.spawn(opening, self._forked, self._fork_failed)

    def _forked(self, _: object) -> None:
        self.accept()

    def _fork_failed(self, error: StepglassError) -> None:
        self._forking = False
        self.status.show_error(error)
        self._refresh()
