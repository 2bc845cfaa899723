"""The messages, steps and tool calls that `history.py` builds from a chat's events."""

from dataclasses import dataclass, field
from typing import Literal

from ..base.records import Json
from ..config.agent import Agent
from ..models.messages import RawCall, Reply, Stage, Usage
from ..tools.plan import Outcome, Plan
from . import events as e

CallStatus = e.CallOutcomeStatus | Literal["queued", "waiting", "running"]
StepStatus = Literal["running", "ok", "failed", "stopped", "interrupted"]

_NO_REPLY = Reply()


@dataclass(slots=True)
class UserTurn:
    """A message from the user, or the task given to a sub-agent."""

    seq: int  # the position of its event in the log, from 1
    at: float
    id: str
    text: str
    attachments: tuple[e.Attachment, ...] = ()
    edited_at: int = 0  # the position of the event that changed its text
    withheld: Literal["", "attachments", "all"] = ""  # what the model is not sent of it

    @property
    def edited(self) -> bool:
        return bool(self.edited_at)


@dataclass(slots=True)
class SystemNote:
    """Something that the user and the model should both know, such as an undo."""

    seq: int
    event: e.Undone | e.Settled | e.Inherited


@dataclass(slots=True)
class Call:
    id: str
    name: str
    arguments: Json | None  # the model's, after repair; None if they were unreadable
    step: int = 0
    asked: RawCall | None = None  # as the model wrote it
    reading: e.ParsedCall | None = None  # what repair did to it
    edited: Json | None = None  # the user's arguments, if they changed them
    status: CallStatus = "queued"
    plan: Plan | None = None
    planned_at: float | None = None
    decision: e.ApprovalDecided | None = None
    approved_ahead: e.ApprovedAhead | None = None  # until its turn comes
    effect: bool = False  # its side effect was started
    started_at: float | None = None
    finished_at: float | None = None
    outcome: Outcome | None = None
    supplied: bool = False  # the user wrote or edited the result
    undone: e.Undone | None = None
    settled: e.Settled | None = None
    inherited: bool = False  # from the chat that this one was forked or imported from
    imported: bool = False  # from an export file, so it is not trusted
    restored: bool = False  # it was open in a backup, so it may have been done since
    withheld: bool = False  # a provider refused its result, so the model is not sent it

    @property
    def open(self) -> bool:
        return self.outcome is None

    @property
    def approved(self) -> bool:
        return self.decision is not None and self.decision.approved

    @property
    def effective_arguments(self) -> Json | None:
        return self.arguments if self.edited is None else self.edited

    @property
    def result(self) -> str:
        return self.outcome.text if self.outcome else ""

    @property
    def file(self) -> str:
        """The file that the call wrote on this computer, if the window may offer to open it."""
        return self.outcome.file if self.outcome and not self.undone and not self.imported else ""

    @property
    def can_undo(self) -> bool:
        has_receipt = self.outcome is not None and self.outcome.undo is not None
        return has_receipt and not self.undone and not self.inherited

    @property
    def took_effect(self) -> bool:
        """Whether its side effect happened, or may have happened, and has not been undone."""
        if self.settled:
            return self.settled.happened and not self.undone
        partly = self.outcome is not None and self.outcome.undo is not None  # a batch that failed
        done = self.status in ("ok", "unknown", "running") or partly
        return self.effect and done and not self.undone

    @property
    def needs_settling(self) -> bool:
        """Whether the user has yet to find out if it happened."""
        return self.status == "unknown" and not self.settled and not self.undone

    def apply(self, event: e.CallEvent) -> None:
        match event:
            case e.ToolStarted() | e.Delegated():
                self.status, self.started_at = "running", event.at
                self.effect = isinstance(event, e.ToolStarted) and event.effect
            case e.ToolFinished():
                self.status, self.outcome = event.status, event.outcome
                self.finished_at, self.supplied = self.finished_at or event.at, event.supplied
            case e.CallEdited():
                self.edited, self.status, self.plan = event.arguments, "queued", None
                self.decision = self.approved_ahead = None
            case e.CallRestored():
                self.status, self.plan, self.decision, self.restored = "queued", None, None, True
                self.approved_ahead = None
            case e.ApprovalRequested():
                self.status, self.plan, self.decision = "waiting", event.plan, None
                self.planned_at, self.approved_ahead = self.planned_at or event.at, None
            case e.ApprovedAhead():
                self.approved_ahead = event
            case e.ApprovalDecided():
                self.status, self.decision = "queued", event
            case e.Undone():
                self.undone = event
            case e.Settled():
                self.settled = event


@dataclass(slots=True)
class Attempt:
    requested: e.ModelRequested
    ended: e.ModelFailed | e.ModelReplied | None = None


@dataclass(slots=True)
class Step:
    """One model request with its retries, and the calls that its reply asked for."""

    seq: int
    at: float
    number: int
    purpose: e.Purpose
    parent: str  # the delegate call, for a sub-agent's step
    compaction: e.Compacted  # what had been trimmed when it was asked
    attempts: list[Attempt] = field(default_factory=list)  # none for a call made by hand
    status: StepStatus = "running"
    reply: Reply = _NO_REPLY
    calls: list[Call] = field(default_factory=list)
    first_token_at: float | None = None
    ended_at: float | None = None
    agent: Agent | None = None  # the values that it was asked with
    withheld: bool = False  # a provider refused its reply, so the model is not sent it

    @property
    def text(self) -> str:
        return self.reply.text

    @property
    def usage(self) -> Usage:
        return self.reply.usage

    @property
    def request(self) -> e.ModelRequested | None:
        return self.attempts[-1].requested if self.attempts else None

    @property
    def stage(self) -> Stage:
        return self.request.stage if self.request else ""

    @property
    def failure(self) -> e.ModelFailed | None:
        """How its latest attempt failed, if it did."""
        ended = self.attempts[-1].ended if self.attempts else None
        return ended if isinstance(ended, e.ModelFailed) else None

    @property
    def open_calls(self) -> list[Call]:
        return [call for call in self.calls if call.open]

    @property
    def is_answer(self) -> bool:
        asks_more = self.calls or self.reply.problem or self.stage == "plan"
        return self.status == "ok" and not asks_more


Entry = UserTurn | Step | SystemNote


@dataclass(slots=True)
class Branch:
    """One agent's messages and steps: the main agent's, or a sub-agent's."""

    parent: str = ""
    entries: list[Entry] = field(default_factory=list)  # summary steps are not among them
    goal: UserTurn | None = None  # the message that the agent is working on
    last: UserTurn | Step | None = None
    compaction: e.Compacted = field(default_factory=lambda: e.Compacted(at=0))
    counted: list[Step] = field(default_factory=list)  # replies since the limits were reset
