"""Write one step into the log as it happens: each attempt, its bytes, and how it ended."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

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
    """The Watcher that the loop hands to a model."""

    def __init__(
        self,
        run: Run,
        profile: Profile,
        frame: PromptParts,
        size: int,
        purpose: e.Purpose,
        stage: Stage,
    ) -> None:
        self._run, self._journal, self._keys = run, run.journal, run.base.keys
        self._profile, self._frame, self._size, self._purpose = profile, frame, size, purpose
        self._stage = stage
        self._step = 0  # numbered when its first request leaves
        self._counts_as_queued = False
        self._received: list[bytes] = []
        self._first_token: float | None = None
        self._first_bytes: float | None = None  # stands in where a reply holds only calls

    @contextmanager
    def queued(self) -> Iterator[None]:
        """Count against the step limit while waiting for a turn at the endpoint."""
        self._set_queued(self._purpose == "reply")
        try:
            yield
        finally:
            self._set_queued(False)
            self._run.waiting("", None)
            self._journal.partial.pop(self._step, None)

    def requested(self, request: Request) -> None:
        self._set_queued(False)
        self._step = self._step or len(self._run.history.steps) + 1
        self._received, self._first_token, self._first_bytes = [], None, None
        self._journal.partial[self._step] = []
        profile = self._profile
        may_call = self._purpose == "reply" and profile.tool_choice != "none"
        may_call &= self._stage in ("", "plan")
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
                self._frame.budget.sizing(self._size),
                self._purpose,
                self._frame.branch.parent,
                _prices(profile),
                len(self._frame.tools) if may_call else 0,
                self._stage,
            ),
        )

    def received(self, chunk: bytes) -> None:
        self._first_bytes = self._first_bytes or time.time()
        self._received.append(chunk)

    def reading(self, done: float) -> None:
        self._first_bytes = None  # those were no part of the reply
        self._run.waiting(tr("The model is reading…") if done < 1 else "", done)

    def streamed(self, channel: Channel, text: str) -> None:
        self._first_token = self._first_token or time.time()
        delta = Delta(self._step, channel, self._keys.mask(text))
        self._journal.partial[self._step].append(delta)
        self._journal.tell(delta)

    def failed(self, fault: Fault, retry_in: float | None, change: str) -> None:
        if not self._step:  # nothing was sent, so there is no step: the run's end tells the cause
            return
        body, fault = self._response(), replace(fault, message=self._keys.mask(fault.message))
        self._journal.partial[self._step] = []
        self._journal.record(e.ModelFailed(self._step, fault, body.id, retry_in, change), body=body)

    def replied(self, reply: Reply, *, stopped: bool = False) -> Reply:
        written = msgspec.json.encode(reply).decode()
        if (masked := self._keys.mask(written)) != written:
            reply = msgspec.json.decode(masked, type=Reply)
        if self._purpose == "summary":
            reply = replace(reply, calls=())
        calls, body = tuple(map(self._read, reply.calls)), self._response()
        first = self._first_token or self._first_bytes
        size = sum(
            map(estimate_tokens, [reply.text, reply.reasoning, *(c.raw for c in reply.calls)])
        )
        event = e.ModelReplied(self._step, reply, calls, body.id, first, stopped, size)
        self._journal.record(event, body=body)
        return reply

    def stopped(self) -> None:
        """Keep what had come."""
        if self._step:
            self.replied(self._journal.so_far(self._step), stopped=True)

    def _set_queued(self, queued: bool) -> None:
        self._run.about_to_ask += queued - self._counts_as_queued
        self._counts_as_queued = queued

    def _read(self, asked: RawCall) -> e.ParsedCall:
        from ..models.repair.arguments import read_arguments  # not before the window's first paint

        tool = self._run.tools.get(asked.name)
        read = read_arguments(asked.raw, tool.spec.parameters if tool else None, asked.cut_off)
        reading = read.values, read.problem, read.dropped, read.repaired
        return e.ParsedCall(e.new_id(), *reading, unknown=tool is None)

    def _response(self) -> Chain:
        data, self._received = b"".join(self._received), []
        masked = self._keys.mask(data.decode(errors="surrogateescape"))
        return Chain().followed_by([masked.encode(errors="surrogateescape")] if data else [])


def _prices(profile: Profile) -> e.Prices | None:
    if profile.input_price is None or profile.output_price is None:
        return None
    cached = profile.input_price if profile.cached_price is None else profile.cached_price
    return e.Prices(profile.input_price, cached, profile.output_price, profile.currency)
