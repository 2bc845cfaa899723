"""Write one step into the log as it happens: each attempt, its bytes, and how it ended."""

import asyncio
import time
from typing import Self

import msgspec
from msgspec.structs import replace

from ..base.language import tr
from ..base.tokens import estimate_tokens
from ..config.addresses import without_login
from ..config.settings import Profile
from ..context.builder import PromptParts
from ..log import events as e
from ..log.bodies import Chain
from ..log.journal import Delta
from ..models.messages import Channel, Fault, RawCall, Reply, Request, Stage
from .state import Run


class StepRecorder:
    """The `RequestObserver` that the loop gives to a model."""

    def __init__(
        self,
        run: Run,
        profile: Profile,
        parts: PromptParts,
        tokens: int,
        stage: Stage,
        purpose: e.Purpose = "reply",
    ) -> None:
        self._run, self._journal, self._keys = run, run.journal, run.keys
        self._profile, self._parts, self._tokens, self._purpose = profile, parts, tokens, purpose
        self._stage = stage
        self._step = 0  # numbered when its first request leaves
        self._received: list[bytes] = []
        self._first_token: float | None = None
        self._first_bytes: float | None = None  # used if a reply holds only tool calls

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        """If the user stopped the run, keep the part of the reply that had arrived."""
        try:
            if isinstance(error, asyncio.CancelledError) and self._step:
                self.replied(self._journal.partial_reply(self._step), stopped=True)
        finally:
            self._run.report_wait("", None)
            self._journal.partial.pop(self._step, None)

    def requested(self, request: Request) -> None:
        if self._purpose == "reply":
            self._run.release_step(self._parts.branch)  # From here on, the log counts it.
        self._step = self._step or len(self._run.history.steps) + 1
        self._received, self._first_token, self._first_bytes = [], None, None
        self._journal.partial[self._step] = []
        profile = self._profile
        may_call = self._purpose == "reply" and profile.tool_choice != "none"
        may_call &= self._stage in ("", "plan")
        holds_chat = self._purpose == "reply" and self._stage in ("", "speak")
        without_images = holds_chat and self._parts.holds_images() and not _has_images(request)
        portions = self._parts.changed_portions(without_images) if holds_chat else ()
        self._journal.record_request(
            request.slices,
            lambda body: e.ModelRequested(
                self._step,
                profile.name,
                profile.model,
                self._keys.mask(without_login(request.url)),
                request.api,
                request.protocol,
                body,
                self._parts.budget.sizing(self._tokens),
                self._purpose,
                self._parts.branch.parent,
                _prices(profile),
                len(self._parts.tools) if may_call else 0,
                self._stage,
                portions=portions,
                without_images=without_images,
            ),
        )

    def received(self, chunk: bytes) -> None:
        self._first_bytes = self._first_bytes or time.time()
        self._received.append(chunk)

    def reading(self, done: float) -> None:
        self._first_bytes = None  # progress reports are not part of the reply
        self._run.report_wait(tr("The model is reading…") if done < 1 else "", done)

    def streamed(self, channel: Channel, text: str) -> None:
        self._first_token = self._first_token or time.time()
        delta = Delta(self._step, channel, self._keys.mask(text))
        self._journal.partial[self._step].append(delta)
        self._journal.notify(delta)

    def failed(self, fault: Fault, retry_in: float | None, change: str) -> None:
        if not self._step:  # nothing was sent, so there is no step: RunEnded gives the cause
            return
        body, fault = (
            self._take_response_body(),
            replace(fault, message=self._keys.mask(fault.message)),
        )
        self._journal.partial[self._step] = []
        self._journal.record(e.ModelFailed(self._step, fault, body.id, retry_in, change), body=body)

    def replied(self, reply: Reply, *, stopped: bool = False) -> Reply:
        written = msgspec.json.encode(reply).decode()
        if (masked := self._keys.mask(written)) != written:
            reply = msgspec.json.decode(masked, type=Reply)
        if self._purpose == "summary":
            reply = replace(reply, calls=())
        calls, body = tuple(map(self._parse_call, reply.calls)), self._take_response_body()
        first = self._first_token or self._first_bytes
        tokens = sum(
            map(estimate_tokens, [reply.text, reply.reasoning, *(c.raw for c in reply.calls)])
        )
        event = e.ModelReplied(self._step, reply, calls, body.id, first, stopped, tokens)
        self._journal.record(event, body=body)
        return reply

    def _parse_call(self, asked: RawCall) -> e.ParsedCall:
        from ..models.repair.arguments import read_arguments  # imported late, for a faster start

        tool = self._run.tools.get(asked.name)
        read = read_arguments(asked.raw, tool.spec.parameters if tool else None, asked.cut_off)
        reading = read.values, read.problem, read.dropped, read.repaired
        return e.ParsedCall(e.new_id(), *reading, unknown=tool is None)

    def _take_response_body(self) -> Chain:
        data, self._received = b"".join(self._received), []
        masked = self._keys.mask(data.decode(errors="surrogateescape"))
        return Chain().followed_by([masked.encode(errors="surrogateescape")] if data else [])


def _has_images(request: Request) -> bool:
    """Both wire formats use this key. Within a text, its quotes would be escaped."""
    return any(b'"image_url":' in message for message in request.slices[1:-1])


def _prices(profile: Profile) -> e.Prices | None:
    if profile.input_price is None or profile.output_price is None:
        return None
    cached = profile.input_price if profile.cached_price is None else profile.cached_price
    return e.Prices(profile.input_price, cached, profile.output_price, profile.currency)
