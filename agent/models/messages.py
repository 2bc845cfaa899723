"""The types that pass between the loop and a model. They are the same for every provider."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, Protocol

from ..base.errors import StepglassError
from ..base.records import Image, Json, Record
from ..config.settings import Profile
from .compat.dialect import Dialect

Api = Literal["chat", "responses", "function"]
ToolProtocol = Literal["native", "json", "guided"]
Stage = Literal["", "plan", "fill", "speak"]  # what a request of the guided protocol is for
Channel = Literal["text", "reasoning"]
FaultKind = Literal[
    "key",
    "billing",
    "cap",  # a usage limit that lasts hours or longer
    "plan",  # the account's plan lacks this model
    "account",  # a setting of the account forbids the request
    "model",  # no such model
    "address",  # something answers there, but not this API
    "unreachable",
    "timeout",
    "dropped",  # the connection or the stream broke off
    "rate",
    "server",
    "context",  # the prompt is too long
    "body_size",  # the request has too many bytes, whatever its tokens
    "filtered",  # a content filter refused the request
    "filtered_reply",  # a content filter stopped the reply
    "parameter",  # a part of the request is refused, and can be adapted
    "too_large",  # the reply passed our size limit
    "refused",  # any other refusal
]
# Why a reply is neither an answer nor calls: nothing in it, broken JSON, or a call written as text.
Problem = Literal["", "empty", "unreadable", "markup"]


class ToolSpec(Record, frozen=True):
    name: str
    description: str
    parameters: Json
    replaces_built_in: bool = False  # so our examples and rules for that name do not apply


class ProviderData(Record, frozen=True):
    """Fields, such as signatures, that are sent back unchanged and only to their own model."""

    origin: str
    fields: Json
    call_ids: tuple[str, ...] = ()  # the provider's ids of the reply's calls, which fields may name


class Usage(Record, frozen=True):
    """The provider's counts. `cached` is part of `input`, and `reasoning` of `output`."""

    input: int | None = None
    output: int | None = None
    cached: int | None = None
    reasoning: int | None = None
    unlisted: int = 0  # in the provider's total, but in neither `input` nor `output`: thinking


class Citation(Record, frozen=True):
    """A source that a reply names. The first is the text's [1]."""

    url: str  # http or https; "" if the provider gave no such address
    title: str = ""


class RawCall(Record, frozen=True):
    name: str  # the tool's real name, mapped back from the wire's
    raw: str  # the arguments as the model wrote them
    cut_off: bool = False
    opaque: ProviderData | None = None


class Reply(Record, frozen=True):
    text: str = ""
    reasoning: str = ""
    calls: tuple[RawCall, ...] = ()
    usage: Usage = Usage()
    cut_off: bool = False  # the model ran out of tokens
    problem: Problem = ""
    opaque: ProviderData | None = None
    planned: tuple[str, ...] = ()  # guided: the tools that a plan step chose
    added: str = ""  # guided: what we appended to `text` to report the result of a write
    citations: tuple[Citation, ...] = ()
    images: tuple[Image, ...] = ()  # those that the model generated


class Fault(Record, frozen=True):
    kind: FaultKind
    message: str  # the cause, the provider's message and the fix, in the user's language
    status: int | None = None
    context_limit: int | None = None  # if the provider named it
    prompt_tokens: int | None = None  # the size of the refused prompt, if the provider named it


class ModelError(StepglassError):
    """A model gave no reply, after every retry and adaptation that could help."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


@dataclass(frozen=True)
class ToolCall:
    id: str  # ours: nine letters and digits, which every provider accepts
    name: str
    arguments: Json  # {} where the model's were unreadable
    opaque: ProviderData | None = None


@dataclass(frozen=True, eq=False)
class Message:
    """One message. It is compared by identity, so that its bytes can be cached between steps."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    images: tuple[Image, ...] = ()  # user and tool
    calls: tuple[ToolCall, ...] = ()  # assistant; a tool message for each follows at once
    opaque: ProviderData | None = None  # assistant
    call: ToolCall | None = None  # tool: the call that this answers
    ok: bool = True  # tool
    correction: bool = False  # user: written by us, to tell the model that its reply was invalid
    # Its bytes for the latest recipient, since each request repeats the messages before it.
    encoded: dict[str, bytes] = field(default_factory=dict, init=False, repr=False)


@dataclass(frozen=True)
class Prompt:
    messages: tuple[Message, ...]  # a system message first
    tools: tuple[ToolSpec, ...] = ()
    plain: bool = False  # plain text is wanted, as for a summary: no tools and no action protocol
    first: bool = True  # the first request for the user's message: a named tool_choice applies
    must_answer: bool = False  # the model repeats itself, so forbid tool calls if possible
    max_reply_tokens: int | None = None  # a tighter limit than the profile's
    fixed: tuple[Message, ...] = ()  # the prefix that every chat shares, which may be cached
    stage: Stage = ""
    schema: Json | None = None  # the JSON Schema of a plain reply
    hidden: bool = False  # the reply's text is internal, so it is not streamed to the user
    slot: int | None = None  # which of a built-in model's conversations it continues
    stop: tuple[str, ...] = ()  # texts at which a built-in model's reply ends
    avoid_repeats: bool = False  # a built-in model is kept from writing the same passage again
    added_tools: frozenset[str] = frozenset()  # the names of the tools that are not built in
    after_refusal: bool = False  # the user asks again after a refusal, so more may be tried
    # The changes that this run's earlier requests needed. A model adds to it.
    adapted: dict[Profile, Dialect] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Request:
    url: str
    api: Api
    protocol: ToolProtocol
    # Joined, these are the body. One for all that precedes the messages, one for each message and
    # one to close, so that requests which begin alike are stored once.
    slices: tuple[bytes, ...]


class RequestObserver(Protocol):
    """Receives the events of each attempt as they happen. The loop's observer writes the log."""

    def requested(self, request: Request) -> None:
        """The request has left the queue, and is about to be sent."""

    def received(self, chunk: bytes) -> None:
        """More bytes of the response's body have arrived."""

    def reading(self, done: float) -> None:
        """The server has processed this share of the prompt's new tokens. Few servers say."""

    def streamed(self, channel: Channel, text: str) -> None:
        """More text has arrived that should be shown to the user."""

    def failed(self, fault: Fault, retry_in: float | None, change: str) -> None:
        """The attempt failed. Another follows after `retry_in` seconds, unless that is None.

        `change` says what the next attempt does differently, in the user's language.
        """


class Model(Protocol):
    @property
    def profile(self) -> Profile: ...

    @property
    def context_tokens(self) -> int:
        """The profile's context size, or a smaller one that the endpoint has named."""

    def overhead(self, tools: tuple[ToolSpec, ...]) -> str:
        """The text that offering these tools adds to every request, for the token budget."""

    async def ask(self, prompt: Prompt, observer: RequestObserver) -> Reply:
        """Get one reply, or raise ModelError. It can be cancelled at any moment."""


class NullObserver:
    """An observer for a request that belongs to no chat. It passes on only the progress."""

    def __init__(self, progress: Callable[[float], None] = lambda _: None) -> None:
        self._progress = progress

    def reading(self, done: float) -> None:
        self._progress(done)

    def requested(self, request: Request) -> None: ...

    def received(self, chunk: bytes) -> None: ...

    def streamed(self, channel: Channel, text: str) -> None: ...

    def failed(self, fault: Fault, retry_in: float | None, change: str) -> None: ...
