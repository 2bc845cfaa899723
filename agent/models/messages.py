"""What passes between the loop and a model, in no provider's dialect."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from ..base.errors import StepglassError
from ..base.records import Image, Json, Record
from ..config.settings import Profile

Api = Literal["chat", "responses", "function"]
ToolProtocol = Literal["native", "json", "guided"]
Stage = Literal["", "plan", "fill", "speak"]  # what a request of the guided protocol is for
Channel = Literal["text", "reasoning"]
FaultKind = Literal[
    "key",
    "billing",
    "model",  # no such model
    "address",  # something answers there, but not this API
    "unreachable",
    "timeout",
    "dropped",  # the connection or the stream broke off
    "rate",
    "server",
    "context",  # the prompt is too long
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


class ProviderData(Record, frozen=True):
    """Fields that only the model that made them may get back, unchanged."""

    origin: str
    fields: Json


class Usage(Record, frozen=True):
    """The provider's counts. `cached` is part of `input`, and `reasoning` of `output`."""

    input: int | None = None
    output: int | None = None
    cached: int | None = None
    reasoning: int | None = None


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
    added: str = ""  # guided: the end of `text` that is ours, about what a write did


class Fault(Record, frozen=True):
    kind: FaultKind
    message: str  # our reading, the provider's words and the remedy, in the person's language
    status: int | None = None
    context_limit: int | None = None  # if the provider named it
    prompt_tokens: int | None = None  # likewise: its count of the prompt that it refused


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
    """Compared by identity: the same object comes back at each step, so its bytes can be cached."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    images: tuple[Image, ...] = ()  # user and tool
    calls: tuple[ToolCall, ...] = ()  # assistant; a tool message for each follows at once
    opaque: ProviderData | None = None  # assistant
    call: ToolCall | None = None  # tool: the call that this answers
    ok: bool = True  # tool
    correction: bool = False  # user: our words about a reply that went wrong, not the person's


@dataclass(frozen=True)
class Prompt:
    messages: tuple[Message, ...]  # a system message first
    tools: tuple[ToolSpec, ...] = ()
    plain: bool = False  # plain text is wanted, as for a summary: no tools and no action protocol
    first: bool = True  # the first request for the person's message: a named tool_choice applies
    must_answer: bool = False  # the model repeats itself, so leave it only the answer if possible
    max_reply_tokens: int | None = None  # a tighter limit than the profile's
    fixed: tuple[Message, ...] = ()  # the start that it has in every chat, which may be cached
    stage: Stage = ""
    schema: Json | None = None  # the JSON Schema of a plain reply
    hidden: bool = False  # its text is not for the person as it stands, so it is not streamed
    slot: int | None = None  # which of a built-in model's conversations it continues


@dataclass(frozen=True)
class Request:
    url: str
    api: Api
    protocol: ToolProtocol
    # Joined, these are the body. One for all that precedes the messages, one for each message and
    # one to close, so that requests which begin alike are stored once.
    slices: tuple[bytes, ...]


class RequestObserver(Protocol):
    """Told of each attempt as it happens. The loop's watcher writes the log."""

    def requested(self, request: Request) -> None:
        """The request is about to leave, its turn in the queue having come."""

    def received(self, chunk: bytes) -> None:
        """Bytes of the reply's body, as they came."""

    def reading(self, done: float) -> None:
        """The share of the prompt's new tokens that the server has read, if it tells."""

    def streamed(self, channel: Channel, text: str) -> None:
        """More of what a person should read."""

    def failed(self, fault: Fault, retry_in: float | None, change: str) -> None:
        """The attempt failed. Another follows after `retry_in` seconds, unless that is None.

        `change` says what the next attempt does differently, in the person's language.
        """


class Model(Protocol):
    @property
    def profile(self) -> Profile: ...

    @property
    def context_tokens(self) -> int:
        """The profile's context size, or a smaller one that the endpoint has named."""

    def overhead(self, tools: tuple[ToolSpec, ...]) -> str:
        """The text that offering these tools adds to every request, for the token budget."""

    async def ask(self, prompt: Prompt, watcher: RequestObserver) -> Reply:
        """Get one reply, or raise ModelError. It can be cancelled at any moment."""


class NullObserver:
    """A Watcher for a request that belongs to no chat."""

    def __init__(self, progress: Callable[[float], None] = lambda _: None) -> None:
        self._progress = progress

    def reading(self, done: float) -> None:
        self._progress(done)

    def requested(self, request: Request) -> None: ...

    def received(self, chunk: bytes) -> None: ...

    def streamed(self, channel: Channel, text: str) -> None: ...

    def failed(self, fault: Fault, retry_in: float | None, change: str) -> None: ...
