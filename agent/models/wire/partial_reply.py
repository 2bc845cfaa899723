"""Collect a reply while it arrives. The readers of all wire formats write to it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from ...base.language import tr
from ...base.nesting import nests_too_deeply
from ...base.records import Json
from ..compat.failures import RequestFailure
from ..messages import Channel, Problem, ProviderData, RawCall, Reply, ToolSpec, Usage
from ..repair.lenient_json import Unfinished, Unreadable, objects
from .extras import Extras
from .json_text import encode
from .special_tokens import SpecialTokens, split_stripped
from .strict_history import wire_name
from .think_tags import ThinkTags, split_unopened
from .written_calls import is_written_call

MAX_CHARACTERS = 4_000_000
MAX_CALLS = 512

_USAGE_FIELDS = {
    "input": ("prompt_tokens", "input_tokens", "prompt_eval_count"),
    "output": ("completion_tokens", "output_tokens", "eval_count"),
    "cached": ("cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens"),
    "reasoning": ("reasoning_tokens",),
}


def join_surrogates(text: str) -> str:
    """Join the halves of a character that came in two events, and replace a half left alone."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def _is_object(text: str) -> bool:
    try:
        return [end for _, end in objects(text)] == [len(text.rstrip())]
    except Unreadable:
        return False


def _is_unfinished(text: str) -> bool:
    with suppress(ValueError, RecursionError):  # most are valid, which is far quicker to check
        msgspec.json.decode(text, type=msgspec.Raw)
        return False
    try:
        list(objects(text) if text.lstrip().startswith("{") else ())
    except Unreadable as error:
        return isinstance(error, Unfinished)
    return False


@dataclass
class PartialCall:
    id: str = ""
    index: object = None
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    fields: Json = field(default_factory=dict)
    cut_off: bool = False

    @property
    def complete(self) -> bool:
        ends = self.pieces and self.pieces[-1].rstrip().endswith("}")
        return bool(ends) and _is_object("".join(self.pieces))

    def arguments(self, out_of_tokens: bool) -> str:
        pieces = self.pieces
        if len(pieces) > 1 and pieces[0] in ("{}", "null"):  # a placeholder before the real ones
            pieces = pieces[1:]
        joined = "".join(pieces)
        if len(pieces) > 1 and not out_of_tokens:
            # Some servers send all the arguments so far in each piece, or all again at the end.
            last = pieces[-1]
            again = joined == last * 2 or all(map(last.startswith, pieces))
            if again and _is_object(last):
                return last
        return joined


class PartialReply:
    def __init__(self, show: Callable[[Channel, str], None]) -> None:
        self.calls: list[PartialCall] = []
        self.fields: Json = {}  # provider data that the next request must send back
        self.api = ""  # the wire format, once a document has shown it
        self.finished = False  # the model said that it had ended
        self.out_of_tokens = False
        self.size = 0
        self.extras = Extras()
        self._show = show
        self._total_tokens = 0
        self._usage = Usage()
        self._parts: dict[Channel, list[str]] = {"text": [], "reasoning": []}
        self._pending_surrogates: dict[Channel, str] = {}
        self._tokens, self._tags = SpecialTokens(), ThinkTags()
        # Reasoning may come both in its own field and in tags. Only the first source is used.
        self._reasoning_in_field: bool | None = None

    def add_text(self, text: str) -> None:
        for channel, part in self._tokens.feed(text):
            self._add_tagged(channel, part)

    def _add_tagged(self, source: Channel, text: str) -> None:
        for channel, part in self._tags.feed(text) if source == "text" else [(source, text)]:
            if channel == "text":
                self._add(channel, part)
            else:
                self.add_reasoning(part, in_field=False)

    def add_reasoning(self, text: str, in_field: bool = True) -> None:
        if text and self._reasoning_in_field in (None, in_field):
            self._reasoning_in_field = in_field
            self._add("reasoning", text)

    def open_call(self, call: PartialCall) -> PartialCall:
        if len(self.calls) == MAX_CALLS:
            raise RequestFailure("too_large", tr("The limit is {count} calls.", count=MAX_CALLS))
        self.calls.append(call)
        return call

    def add_arguments(self, call: PartialCall, piece: str) -> None:
        if piece:
            call.pieces.append(piece)
            self._add_size(len(piece))

    def add_usage(self, usage: Any) -> None:
        """Record token usage. Each report is a total, so it replaces the one before."""
        if not isinstance(usage, dict):
            return
        if type(total := usage.get("total_tokens")) is int and 0 < total < 2**40:
            self._total_tokens = total
        details = [each for each in usage.values() if isinstance(each, dict)]
        for ours, theirs in _USAGE_FIELDS.items():
            places = [usage] if ours in ("input", "output") else [usage, *details]
            counts = [place.get(name) for place in places for name in theirs]
            known = [each for each in counts if type(each) is int and 0 <= each < 2**40]
            if known and (any(known) or getattr(self._usage, ours) is None):
                self._usage = replace(self._usage, **{ours: next(filter(None, known), 0)})

    def filtered(self, detail: str) -> RequestFailure:
        """A filter that acts before the model has written anything objects to the request."""
        return RequestFailure("filtered_reply" if self.size else "filtered", detail)

    def reply(self, tools: tuple[ToolSpec, ...], model: str) -> Reply:
        """Return the finished reply of `model`. `tools` are those that were offered natively."""
        self._add_tagged(*self._tokens.flush())
        self._add(*self._tags.flush())
        text, reasoning = (
            join_surrogates("".join(parts) + self._pending_surrogates.get(channel, ""))
            for channel, parts in self._parts.items()
        )
        if self._reasoning_in_field is False:
            reasoning = reasoning.strip()
        elif (split := split_unopened(text))[0] in ("", reasoning.strip()) or not reasoning:
            reasoning, text = reasoning or split[0], split[1]
        if not reasoning:
            reasoning, text = split_stripped(text)
        origin = f"{model} {self.api}"
        names = {wire_name(tool.name): tool.name for tool in tools}
        made = [call for call in self.calls if call.name or call.pieces]
        calls = tuple(self._finish_call(call, names, origin) for call in made)
        text = text if text.strip() else ""
        problem: Problem = ""
        if not (calls or text or self.extras.images or self.extras.image_links):
            problem = "empty"
        elif not calls and tools and is_written_call(text, names):
            problem = "markup"
        cut_off = self.out_of_tokens or any(call.cut_off for call in calls)
        opaque = _provider_data(origin, self.fields)
        if opaque and made:
            opaque = replace(opaque, call_ids=tuple(join_surrogates(call.id) for call in made))
        reply = Reply(text, reasoning, calls, self._final_usage(), cut_off, problem, opaque)
        return replace(reply, citations=self.extras.citations, images=tuple(self.extras.images))

    def _final_usage(self) -> Usage:
        usage = self._usage
        if usage.input is None or usage.output is None:
            return usage
        return replace(usage, unlisted=max(self._total_tokens - usage.input - usage.output, 0))

    def _finish_call(self, call: PartialCall, names: dict[str, str], origin: str) -> RawCall:
        raw = join_surrogates(call.arguments(self.out_of_tokens))
        was_interrupted = self.out_of_tokens and call is self.calls[-1]
        # At the token limit, "{}" may be a placeholder for arguments that never came.
        doubtful = was_interrupted and (raw.strip() == "{}" or not _is_object(raw))
        name = join_surrogates(call.name).strip()
        name = names.get(name) or names.get(name.removeprefix("functions."), name)
        cut_off = call.cut_off or doubtful or _is_unfinished(raw)
        return RawCall(name, raw, cut_off, _provider_data(origin, call.fields))

    def _add(self, channel: Channel, text: str) -> None:
        if not text:
            return
        self._add_size(len(text))
        text = self._pending_surrogates.pop(channel, "") + text
        if "\ud800" <= text[-1] <= "\udbff":
            text, self._pending_surrogates[channel] = text[:-1], text[-1]
        if text := join_surrogates(text):
            self._parts[channel].append(text)
            self._show(channel, text)

    def _add_size(self, characters: int) -> None:
        self.size += characters
        if self.size > MAX_CHARACTERS:
            detail = tr("The limit is {count} characters.", count=f"{MAX_CHARACTERS:,}")
            raise RequestFailure("too_large", detail)


def _provider_data(origin: str, fields: Json) -> ProviderData | None:
    if nests_too_deeply(fields):
        raise RequestFailure("too_large", tr("The reply's JSON is nested too deeply."))
    # The round trip removes lone surrogates, which the log could not store.
    return ProviderData(origin, msgspec.json.decode(encode(fields))) if fields else None
