"""Everything that can happen in a chat. A chat is a list of these, and nothing else.

They are stored as JSON under the names in `TYPES`. Fields are only ever added, each with a
default, and an event of a type that we do not know is kept as it is.
"""

import secrets
import string
import time
from typing import Literal

from msgspec import field

from ..base.records import Image, Json, Record
from ..config.agent import Agent
from ..documents.table_records import TableInfo
from ..models.messages import Api, Fault, Reply, Stage, ToolProtocol
from ..tools.plan import Outcome, Plan

ChatStatus = Literal[
    "answered", "approval", "paused", "stopped", "limit", "failed", "interrupted", "running"
]
CallOutcomeStatus = Literal["ok", "error", "rejected", "skipped", "cancelled", "unknown"]
Purpose = Literal["reply", "summary", "manual"]  # manual: the user ran a tool by hand

MAX_TIME = 32_000_000_000  # Windows knows no date after the year 3000


def new_id() -> str:
    """Nine letters and digits: the only form of call id that every provider accepts."""
    return "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(9))


class Attachment(Record, frozen=True):
    id: str
    name: str
    text: str = ""
    image: Image | None = None  # from an earlier release, which had no `pictures`
    notes: tuple[str, ...] = ()  # what the reader left out or is unsure of
    pictures: tuple[Image, ...] = ()  # an image or its parts, or scanned pages
    data: bytes | None = None  # the file's bytes, until the message is stored
    original: str = ""  # from then on, the id of the body that holds them
    tables: tuple[TableInfo, ...] = ()  # what `query_tables` finds in it
    overview: str = ""  # of those tables: the model gets it if the text is too long

    @property
    def images(self) -> tuple[Image, ...]:
        return (self.image,) if self.image else self.pictures

    @property
    def is_picture(self) -> bool:
        return bool(self.images) and not self.text

    @property
    def is_empty(self) -> bool:
        return not (self.images or self.overview) and (not self.text or self.text.isspace())


class Portion(Record, frozen=True):
    """How much of an attachment a request holds, counted from its start."""

    attachment: str  # its id
    characters: int
    pictures: int
    without_notes: bool = False
    pictures_refused: bool = False  # there was room for them, but the model takes no images
    overview: bool = False  # its tables' overview stands in for its text


class Options(Record, frozen=True):
    """What the user has chosen for one chat."""

    title: str = ""  # by default, the start of the first message
    profile: str = ""  # by default, the selected one
    instructions: str | None = None  # by default, the profile's
    tools_on: tuple[str, ...] = ()
    tools_off: tuple[str, ...] = ()
    breakpoints: tuple[str, ...] = ()  # pause before a call to one of these tools
    remembered: bool = True  # whether search_memory may find it
    listed: bool = True  # the runs of checks stay out of the chat list
    agent: Agent | None = None  # its values, as they were when the chat last read them

    @property
    def chosen_profile(self) -> str:
        """The chat's own choice, or else its agent's. "" stands for the selected profile."""
        return self.profile or (self.agent.profile if self.agent else "")


class Sizing(Record, frozen=True):
    """A request's size, compared with the model's context window."""

    estimate: int  # our count of its tokens, before correction
    scale: float  # the provider's count divided by ours, as known at the time
    window: int  # the context size that we assumed
    budget: int  # the part of the window that a request may fill
    configured: int  # the context size that the profile gave


class Prices(Record, frozen=True):
    """Per million tokens, as the profile had them at the time."""

    input: float
    cached: float
    output: float
    currency: str


class ParsedCall(Record, frozen=True):
    """One tool call in a reply, after its arguments were parsed and repaired."""

    id: str
    arguments: Json | None
    problem: str = ""
    dropped: tuple[str, ...] = ()
    repaired: bool = False
    unknown: bool = False  # no tool of that name was on offer


class Event(Record, frozen=True, kw_only=True):
    at: float = field(default_factory=time.time)


class Configured(Event, frozen=True):
    options: Options


class UserMessage(Event, frozen=True):
    id: str
    text: str
    attachments: tuple[Attachment, ...] = ()


class RunStarted(Event, frozen=True):
    fresh: bool = False  # the limits count from here


class RunEnded(Event, frozen=True):
    status: ChatStatus
    error: str = ""
    waiting: int = 0  # how many calls await approval
    seconds: float | None = None  # how long it ran, by a clock that cannot be set


class ModelRequested(Event, frozen=True):
    """One attempt. The first for a step number opens that step."""

    step: int
    profile: str
    model: str
    url: str
    api: Api
    protocol: ToolProtocol
    request: str  # the stored body's id
    sizing: Sizing
    purpose: Purpose = "reply"
    parent: str = ""  # a sub-agent's steps name their delegate call
    prices: Prices | None = None
    tools: int = 0  # how many the model was free to call
    stage: Stage = ""
    portions: tuple[Portion, ...] = ()  # those that differ from the last request that was answered
    without_images: bool = False  # the chat holds images, and this request leaves them out


class ModelFailed(Event, frozen=True):
    step: int
    fault: Fault
    response: str = ""  # the stored body's id, if anything came
    retry_in: float | None = None
    change: str = ""


class ModelReplied(Event, frozen=True):
    step: int
    reply: Reply
    calls: tuple[ParsedCall, ...] = ()  # one for each of `reply.calls`
    response: str = ""
    first_token: float | None = None  # when it came
    stopped: bool = False  # the reply is only what had come by then
    estimate: int = 0  # our count of its tokens, for where the provider gives none


class CalledByHand(Event, frozen=True):
    step: int
    id: str
    tool: str
    arguments: Json


class CallEvent(Event, frozen=True):
    call: str


class CallEdited(CallEvent, frozen=True):
    arguments: Json


class CallRestored(CallEvent, frozen=True):
    """The call was open in a backup. Its plan and its approval no longer count."""


class ApprovalRequested(CallEvent, frozen=True):
    tool: str
    arguments: Json
    plan: Plan


class ApprovalDecided(CallEvent, frozen=True):
    """The user's decision on the plan in the call's latest ApprovalRequested."""

    approved: bool
    reason: str = ""
    allow_host: str = ""


class ApprovedAhead(CallEvent, frozen=True):
    """The user approved a queued call. It holds only if the plan made in its turn is the same."""

    digest: str  # of the plan that was shown
    allow_host: str = ""


class ToolStarted(CallEvent, frozen=True):
    effect: bool = False  # stored with a claim, synced to disk


class Delegated(CallEvent, frozen=True):
    task: str


class ToolFinished(CallEvent, frozen=True):
    status: CallOutcomeStatus
    outcome: Outcome
    supplied: bool = False  # the user wrote this result


class Undone(CallEvent, frozen=True):
    text: str


class Settled(CallEvent, frozen=True):
    """The user found out whether a side effect with an unknown outcome happened."""

    happened: bool


class Compacted(Event, frozen=True):
    """From here on the model is shown less. Positions count a branch's entries."""

    parent: str = ""
    shortened: int = 0  # results before this position are cut short
    start: int = 0  # entries before this one are left out
    summary: str = ""  # what stands in for them
    dropped: int = 0  # how many of them the summary does not cover
    edited: bool = False  # the user corrected the summary
    quoted: tuple[str, ...] = ()  # the ids of short messages that stay beside it, word for word
    covered: int | None = None  # the summary covers the entries before this; None in old chats
    failures: int = 0  # how many summaries in a row have failed
    failed_at: int = 0  # how many entries the branch had at the latest failure
    since: int = 0  # the summary begins at this entry, since an agent's keep_turns hid the others


class Inherited(Event, frozen=True):
    """The events before this one came from a fork or an import. Open calls get new ids."""

    origin: str = ""  # the chat that was forked; "" for an import
    step: int = 0
    new_ids: dict[str, str] = field(default_factory=dict)
    later_effects: tuple[str, ...] = ()  # what the original did after the cut, which stays done
    of_import: bool = False  # the fork was cut from the part of a chat that a file had given

    @property
    def imported(self) -> bool:
        return self.of_import or not self.origin


class MessageEdited(Event, frozen=True):
    id: str
    text: str


class Withheld(Event, frozen=True):
    """A provider refused a request. Until the chat's model is changed, these are not sent."""

    items: tuple[str, ...] = ()  # the ids of calls, for results, and of messages, for attachments
    messages: tuple[str, ...] = ()  # left out whole, but only once another message follows
    replies: tuple[int, ...] = ()  # the numbers of steps, for their text and their calls' arguments


class Unknown(Event, frozen=True):
    """An event from a later release."""

    type: str


class Unreadable(Event, frozen=True):
    """Takes the place of a stored event that is damaged or missing. It is never stored itself."""

    newer: bool = False  # it holds a value that a later release may have added


TYPES: dict[str, type[Event]] = {
    "configured": Configured,
    "user_message": UserMessage,
    "run_started": RunStarted,
    "run_ended": RunEnded,
    "model_requested": ModelRequested,
    "model_failed": ModelFailed,
    "model_replied": ModelReplied,
    "called_by_hand": CalledByHand,
    "call_restored": CallRestored,
    "call_edited": CallEdited,
    "approval_requested": ApprovalRequested,
    "approval_decided": ApprovalDecided,
    "approved_ahead": ApprovedAhead,
    "tool_started": ToolStarted,
    "delegated": Delegated,
    "tool_finished": ToolFinished,
    "undone": Undone,
    "settled": Settled,
    "compacted": Compacted,
    "inherited": Inherited,
    "message_edited": MessageEdited,
    "withheld": Withheld,
}
NAMES = {kind: name for name, kind in TYPES.items()}
