"""The body of a successful response, read into a reply as it arrives."""

from collections.abc import Callable, Iterable
from typing import Any

from ...base.language import tr
from ..compat.failures import RequestFailure, classify_error, holds_error
from ..http.framing import DONE, JsonSplitter
from ..messages import Channel, Reply, ToolSpec
from .chat_completions import ChatReader
from .partial_reply import PartialReply
from .responses import ResponsesReader

MAX_BYTES = 64 * 2**20


class ReplyReader:
    """Goes by the shape of each document: gateways answer in the format that they please."""

    def __init__(
        self,
        show: Callable[[Channel, str], None],
        reading: Callable[[float], None] = lambda _: None,
    ) -> None:
        self.draft, self._reading = PartialReply(show), reading
        self.ended = False  # nothing more is to come, not even counts
        self._bytes = 0
        self._frames = JsonSplitter()
        self._chat = ChatReader(self.draft)
        self._responses = ResponsesReader(self.draft)
        self._stray: Any = None

    def feed(self, chunk: bytes) -> None:
        self._bytes += len(chunk)
        if self._bytes > MAX_BYTES:
            raise RequestFailure(
                "too_large", tr("The limit is {count} MB.", count=MAX_BYTES // 2**20)
            )
        if not self.ended:
            self._read(self._frames.feed(chunk))

    def finish(self, tools: tuple[ToolSpec, ...], model: str) -> Reply:
        if not self.ended:
            self._read(self._frames.close())
        if not self.draft.api and self._stray is not None:
            raise classify_error(self._stray, None, "address")
        if not self.ended and not self.draft.finished:
            if self._frames.streaming or self.draft.api:
                raise RequestFailure("dropped")
            raise RequestFailure("server", tr("The body was empty. Is the address right?"), 200)
        self._chat.close()
        return self.draft.reply(tools, model)

    def _read(self, documents: Iterable[Any]) -> None:
        for document in documents:
            for each in document if isinstance(document, list) and document else [document]:
                try:
                    self._read_one(each)
                except RecursionError:
                    raise RequestFailure(
                        "too_large", tr("Its JSON is nested too deeply.")
                    ) from None
                if self.ended:
                    return

    def _read_one(self, document: Any) -> None:
        draft = self.draft
        match document:  # llama.cpp tells how much of the prompt it has read
            case {
                "prompt_progress": {"total": int(total), "cache": int(old), "processed": int(done)}
            }:
                self._reading(min(max((done - old) / max(total - old, 1), 0), 1))
        match document:
            case dict() if holds_error(document):
                raise classify_error(
                    document, None, "server" if self._frames.streaming else "refused"
                )
            case {"choices": list()} | {"message": dict(), "done": _}:
                draft.api = "chat"
                self._chat.read(document)
            case {"data": {"choices": list()} as wrapped}:
                self._read_one(wrapped)
            case {"type": str(kind)} if kind.startswith("response."):
                draft.api = "responses"
                self._responses.read(document)
            case {"output": list()}:
                draft.api = "responses"
                self._responses.read(document)
            case {"usage": dict()} | {"x_groq": dict()} if draft.api == "chat":
                self._chat.read(document)
            case {"code": code, "message": str()} | {"code": code, "msg": str()} if code:
                raise classify_error(
                    document, None, "server" if self._frames.streaming else "refused"
                )
            case {"type": "ping" | "keepalive"}:
                pass
            case _ if document is not DONE and (document or not self._frames.streaming):
                self._stray = document
        self.ended = document is DONE or self._responses.ended
