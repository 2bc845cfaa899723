"""Fetches the plans that the dialog lists: those of queued calls, and those with fewer items."""

import asyncio
from functools import partial

from PySide6.QtCore import QObject, Signal

from ...base.errors import StepglassError
from ...chats import Change
from ...log import Call
from ..shell.controller import Controller
from .choices import Choice, Choices


class Listing(QObject):
    loaded = Signal()
    replanned = Signal()
    failed = Signal(object)  # the StepglassError that kept a smaller plan from being made

    def __init__(self, controller: Controller, parent: QObject) -> None:
        super().__init__(parent)
        self._controller = controller
        self.choices: Choices | None = None  # None if there is one plan, with nothing to tick
        self._state: object = None  # of the calls that were listed
        self._loading: asyncio.Future[tuple[list[Change], int]] | None = None
        self._replanning: asyncio.Future[None] | None = None
        self._earlier: dict[str, Choice] = {}  # by call, so that Later and Edit keep the ticks

    def load(self, waiting: Call) -> bool:
        """Whether `choices` is up to date for this call. If not, `loaded` follows."""
        chat = self._controller.chat
        calls = chat.history.step_of(waiting).open_calls
        state = [(each.id, each.effective_arguments, each.plan) for each in calls]
        if state != self._state:
            self._cancel()
            self._state = state
            alone = [Change.of(waiting)]
            if len(calls) == 1:
                self._set(alone, 0)
            else:
                self._loading = self._controller.spawn(chat.review.changes(waiting), failed=_ignore)
                self._loading.add_done_callback(partial(self._finish_loading, alone))
        return self.is_loaded

    @property
    def is_loaded(self) -> bool:
        return self._loading is None

    def replan(self) -> None:
        """Make the plans of just what is ticked, one at a time however fast the ticks change."""
        is_busy = self._replanning and not self._replanning.done()
        if self.choices and not is_busy and any(each.needs_plan for each in self.choices.all):
            self._replanning = self._controller.spawn(self._replan(self.choices), None, self._fail)

    def close(self) -> None:
        self._cancel()
        self._state = self.choices = None
        # When the dialog opens again, what cannot be undone starts unticked again.
        self._earlier = {
            id: each
            for id, each in self._earlier.items()
            if each.change.plan.undoable and each.unticked
        }

    async def _replan(self, choices: Choices) -> None:
        review = self._controller.chat.review
        while choice := next((each for each in choices.all if each.needs_plan), None):
            unticked = choice.unticked
            try:
                choice.smaller = {unticked: await review.without(choice.change, unticked)}
            except StepglassError:
                if unticked == choice.unticked:  # Otherwise the file at fault may be unticked now.
                    raise
        self.replanned.emit()

    def _fail(self, error: StepglassError) -> None:
        self.failed.emit(error)

    def _finish_loading(
        self, alone: list[Change], task: asyncio.Future[tuple[list[Change], int]]
    ) -> None:
        if task is self._loading and not task.cancelled():
            self._loading = None
            self._set(*((alone, 0) if task.exception() else task.result()))
            self.loaded.emit()

    def _set(self, changes: list[Change], left_out: int) -> None:
        selected = self.choices.selected.change.call if self.choices else ""
        self.choices = None
        if len(changes) > 1 or len(changes[0].plan.items) > 1:
            made = {x.call: Choice.of(x, self._earlier.get(x.call)) for x in changes}
            self._earlier |= made
            first = made.get(selected, made[changes[0].call])
            self.choices = Choices([*made.values()], first, left_out, keep_open=selected in made)
            self.replan()
        listed = {x.change.call: x.size for x in self.choices.all} if self.choices else {}
        if listed != self._controller.listed.get(id := self._controller.chat.id, {}):
            self._controller.listed[id] = listed
            self._controller.listed_changed.emit()

    def _cancel(self) -> None:
        for task in (self._loading, self._replanning):
            if task:
                task.cancel()
        self._loading = self._replanning = None


def _ignore(error: StepglassError) -> None:
    """The waiting call is then shown alone, and deciding it reports the same error."""
