"""Work out a chat's current state from its events. No input or output happens here."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..base.text import one_line
from . import events as e
from .entries import Attempt, Branch, Call, Step, SystemNote, UserTurn

MAX_TITLE_CHARS = 48


@dataclass(slots=True)
class RunUsage:
    """What counts against the limits. Time passes only while the chat runs."""

    steps: int = 0
    tokens: int = 0
    seconds: float = 0


@dataclass
class History:
    length: int = 0  # how many events have been applied
    options: e.Options = field(default_factory=e.Options)
    status: e.ChatStatus = "answered"  # a chat with no message yet has nothing to do either
    error: str = ""
    branches: dict[str, Branch] = field(default_factory=lambda: {"": Branch()})
    steps: list[Step] = field(default_factory=list)  # step N is at index N - 1
    calls: dict[str, Call] = field(default_factory=dict)
    open_calls: dict[str, Call] = field(default_factory=dict)
    messages: dict[str, UserTurn] = field(default_factory=dict)
    attachments: list[e.Attachment] = field(default_factory=list)  # of all messages, in order
    # By attachment: each step at which the model was sent another portion of it.
    portions: dict[str, list[tuple[int, e.Portion]]] = field(default_factory=dict)
    spent: RunUsage = field(default_factory=RunUsage)
    inherited: e.Inherited | None = None
    revisions: int = 0  # goes up when something already finished is changed
    # These decide which URLs may be fetched without approval. An import clears them.
    typed: list[str] = field(default_factory=list)
    found_urls: frozenset[str] = frozenset()
    allowed_hosts: frozenset[str] = frozenset()
    offers_to_withhold: bool = False  # the run failed, and going on leaves a result or file out
    _refused_messages: list[UserTurn] = field(default_factory=list)
    _run_started_at: float = 0
    _last_event_at: float = 0
    _running_steps: dict[int, Step] = field(default_factory=dict)

    @classmethod
    def of(cls, events: Iterable[e.Event]) -> "History":
        history = cls()
        for event in events:
            history.apply(event)
        return history

    @property
    def main(self) -> Branch:
        return self.branches[""]

    @property
    def title(self) -> str:
        first = next(iter(self.messages.values()), None)
        return self.options.title or (title_of(first.text, first.attachments) if first else "")

    @property
    def waiting(self) -> list[Call]:
        return [call for call in self.open_calls.values() if call.status == "waiting"]

    @property
    def running_effects(self) -> list[Call]:
        """The approved calls that have started and have no result yet."""
        return [call for call in self.open_calls.values() if call.effect]

    @property
    def answer(self) -> str | None:
        last = self.main.last
        if self.status != "answered" or not isinstance(last, Step):
            return None
        return last.calls[0].result if last.purpose == "manual" else last.text

    @property
    def has_table(self) -> bool:
        return any(each.tables for each in self.attachments)

    def step_of(self, call: Call) -> Step:
        return self.steps[call.step - 1]

    def stored_text(self, id: str) -> str | None:
        """The whole of a result, message or attachment that the model saw only the start of."""
        if id in self.calls:
            return None if self.calls[id].withheld else self.calls[id].result
        if id in self.messages:
            return self.messages[id].text
        return next((each.text for each in self.attachments if each.id == id), None)

    def attachment(self, name_or_id: str) -> e.Attachment | None:
        """Of several attachments with one name, the latest."""
        found = (each for each in reversed(self.attachments) if name_or_id in (each.id, each.name))
        return next(found, None)

    def apply(self, event: e.Event) -> None:
        self.length += 1
        match event:
            case e.CallEvent():
                self._call_changed(self.calls[event.call], event)
            case e.ModelRequested():
                self._requested(event)
            case e.ModelReplied():
                self._replied(self._running_steps.pop(event.step), event)
            case e.UserMessage():
                while self._refused_messages:
                    self._refused_messages.pop().withheld = "all"
                    self.revisions += 1
                turn = UserTurn(self.length, event.at, event.id, event.text, event.attachments)
                self.messages[event.id] = turn
                self.attachments += event.attachments
                self.typed.append(event.text)
                self._set_goal(self.main, turn)
            case e.RunStarted():
                self.offers_to_withhold = False
                self.status, self.error, self._run_started_at = "running", "", event.at
                if event.fresh:
                    self._reset_limits()
            case e.RunEnded():
                self._ended(event)
            case e.ModelFailed():
                step = self._running_steps[event.step]
                step.attempts[-1].ended = event
                if event.retry_in is None:
                    step.status, step.ended_at = "failed", event.at
                    del self._running_steps[event.step]
            case e.CalledByHand():
                step = self._open_step(event.step, event.at, "manual", "")
                step.status, step.ended_at = "ok", event.at
                self._add_call(step, Call(event.id, event.tool, event.arguments))
            case e.Compacted():
                if not 0 <= event.start <= len(self.branches[event.parent].entries):
                    raise LookupError(f"there is no entry {event.start}")
                if not self.messages.keys() >= set(event.quoted):
                    raise LookupError("a quoted message is missing")
                self.branches[event.parent].compaction = event
            case e.Withheld():
                self._withhold(event)
            case e.Configured():
                if event.options.chosen_profile != self.options.chosen_profile:
                    self._withhold_nothing()
                self.options = event.options
            case e.Inherited():
                self._inherit(event)
            case e.MessageEdited():
                turn = self.messages[event.id]
                turn.text, turn.edited_at = event.text, self.length
                self.typed.append(event.text)
                self.revisions += 1
        self._last_event_at = event.at

    def _withhold(self, event: e.Withheld) -> None:
        for id in event.items:
            if id in self.calls:
                self.calls[id].withheld = True
            else:
                self.messages[id].withheld = "attachments"
        self._refused_messages += [self.messages[id] for id in event.messages]
        for number in event.replies:
            self.steps[number - 1].withheld = True
        self.offers_to_withhold = bool(event.items or event.replies)
        self.revisions += 1

    def _withhold_nothing(self) -> None:
        """Another model may well accept what this one refused."""
        for call in self.calls.values():
            call.withheld = False
        for step in self.steps:
            step.withheld = False
        for turn in self.messages.values():
            turn.withheld = ""
        self._refused_messages, self.offers_to_withhold = [], False
        self.revisions += 1

    def _set_goal(self, branch: Branch, turn: UserTurn) -> None:
        branch.entries.append(turn)
        branch.goal = branch.last = turn

    def _reset_limits(self) -> None:
        self.spent = RunUsage()
        self.main.counted = []
        for id in self.open_calls:
            if id in self.branches:
                self.branches[id].counted = []

    def _open_step(self, number: int, at: float, purpose: e.Purpose, parent: str) -> Step:
        if number != len(self.steps) + 1:
            raise LookupError(f"step {number} is out of order")
        branch = self.branches[parent]
        step = Step(self.length, at, number, purpose, parent, branch.compaction)
        step.agent = self.options.agent
        self.steps.append(step)
        if purpose != "summary":
            branch.entries.append(step)
            branch.last = step
        return step

    def _requested(self, event: e.ModelRequested) -> None:
        if event.step not in self._running_steps:
            step = self._open_step(event.step, event.at, event.purpose, event.parent)
            self._running_steps[event.step] = step
            self.spent.steps += event.purpose == "reply"
        self._running_steps[event.step].attempts.append(Attempt(event))

    def _replied(self, step: Step, event: e.ModelReplied) -> None:
        attempt, reply = step.attempts[-1], event.reply
        attempt.ended = attempt.ended or event  # Stop may come in the wait after a failure
        step.reply, step.status = reply, "stopped" if event.stopped else "ok"
        step.first_token_at, step.ended_at = event.first_token, event.at
        for portion in attempt.requested.portions:
            self.portions.setdefault(portion.attachment, []).append((step.number, portion))
        for asked, new in zip(reply.calls, event.calls, strict=True):
            self._add_call(step, Call(new.id, asked.name, new.arguments, asked=asked, reading=new))
        if step.purpose == "reply":
            self._refused_messages.clear()  # they were accepted after all
            self.branches[step.parent].counted.append(step)
        self.spent.tokens += reply.usage.input or attempt.requested.sizing.estimate
        self.spent.tokens += (reply.usage.output or event.estimate) + reply.usage.unlisted

    def _add_call(self, step: Step, call: Call) -> None:
        if call.id in self.calls:
            raise LookupError(f"call {call.id} appears twice")
        call.step = step.number
        step.calls.append(call)
        self.calls[call.id] = self.open_calls[call.id] = call

    def _call_changed(self, call: Call, event: e.CallEvent) -> None:
        self.revisions += not call.open
        call.apply(event)
        match event:
            case e.ToolFinished():
                self.open_calls.pop(call.id, None)
                if event.outcome.urls:
                    self.found_urls |= set(event.outcome.urls)
            case e.ApprovalDecided(approved=True) if event.allow_host:
                self.allowed_hosts |= {event.allow_host}
            case e.Delegated():
                branch = self.branches[call.id] = Branch(call.id)
                self._set_goal(branch, UserTurn(self.length, event.at, call.id, event.task))
            case e.Undone() | e.Settled():
                self.main.entries.append(SystemNote(self.length, event))

    def _ended(self, event: e.RunEnded) -> None:
        if event.seconds is not None:
            self.spent.seconds += max(event.seconds, 0)
        elif self.status == "running":  # An earlier release stored only the time of day.
            end = self._last_event_at if event.status == "interrupted" else event.at
            self.spent.seconds += max(end - self._run_started_at, 0)
        self.status, self.error = event.status, event.error
        for step in self._running_steps.values():
            step.status, step.ended_at = "interrupted", self._last_event_at
        self._running_steps.clear()

    def _inherit(self, event: e.Inherited) -> None:
        for call in self.calls.values():
            call.inherited = not call.open
            call.imported |= event.imported
        for old in list(self.open_calls.values()):
            step = self.step_of(old)
            fresh = Call(event.new_ids[old.id], old.name, old.arguments, old.step, old.asked)
            fresh.reading, fresh.edited, fresh.restored = old.reading, old.edited, old.restored
            step.calls[step.calls.index(old)] = fresh
            del self.calls[old.id], self.open_calls[old.id]
            self.calls[fresh.id] = self.open_calls[fresh.id] = fresh
        self.inherited, self.allowed_hosts = event, frozenset()
        if event.imported:
            self.typed, self.found_urls = [], frozenset()
        if event.later_effects:
            self.main.entries.append(SystemNote(self.length, event))
        self._reset_limits()


def title_of(text: str, attachments: tuple[e.Attachment, ...]) -> str:
    return one_line(text.strip() or " ".join(each.name for each in attachments), MAX_TITLE_CHARS)
