"""Read the body of a successful response into a reply, as it arrives."""

from collections.abc import Callable, Iterable
from typing import Any

from ...base.language import tr
from ...base.records import Json
from ..compat.failures import RequestFailure, classify_error, reports_error
from ..http.framing import DONE, JsonSplitter
from ..messages import Channel, Reply, ToolSpec
from .formats import FORMATS
from .partial_reply import PartialReply

MAX_BYTES = 64 * 2**20


class ReplyReader:
    """Picks the format by each document's shape, because a gateway may answer in another one."""

    def __init__(
        self,
        show: Callable[[Channel, str], None],
        reading: Callable[[float], None] = lambda _: None,
    ) -> None:
        self.partial, self._on_progress = PartialReply(show), reading
        self.ended = False  # nothing more will come, not even the usage
        self._bytes = 0
        self._splitter = JsonSplitter()
        self._readers = {api: each.reader(self.partial) for api, each in FORMATS.items()}
        self._unrecognised: Any = None

    def feed(self, chunk: bytes) -> None:
        self._bytes += len(chunk)
        if self._bytes > MAX_BYTES:
            raise RequestFailure(
                "too_large", tr("The limit is {count} MB.", count=MAX_BYTES // 2**20)
            )
        if not self.ended:
            self._read(self._splitter.feed(chunk))

    def finish(self, tools: tuple[ToolSpec, ...], model: str) -> Reply:
        if not self.ended:
            self._read(self._splitter.close())
        if not self.partial.api and self._unrecognised is not None:
            raise classify_error(self._unrecognised, None, "address")
        if not self.ended and not self.partial.finished:
            if self._splitter.streaming or self.partial.api:
                raise RequestFailure("dropped")
            raise RequestFailure("server", tr("The response was empty. Check the address."), 200)
        for reader in self._readers.values():
            reader.close()
        return self.partial.reply(tools, model)

    def _read(self, documents: Iterable[Any]) -> None:
        for document in documents:
            for each in document if isinstance(document, list) and document else [document]:
                try:
                    self._read_one(each)
                except RecursionError:
                    raise RequestFailure(
                        "too_large", tr("The reply's JSON is nested too deeply.")
                    ) from None
                if self.ended:
                    return

    def _read_one(self, document: Any) -> None:
        match document:  # llama.cpp tells how much of the prompt it has read
            case {
                "prompt_progress": {"total": int(total), "cache": int(old), "processed": int(done)}
            }:
                to_read = max(total - old, 1)
                self._on_progress(min(max(done - old, 0), to_read) / to_read)
        match document:
            case dict() if reports_error(document):
                raise classify_error(
                    document, None, "server" if self._splitter.streaming else "refused"
                )
            case {"data": {"choices": list()} as wrapped} if not isinstance(
                document.get("choices"), list
            ):
                self._read_one(wrapped)
            case dict() if api := self._format_of(document):
                self.partial.api, reader = api, self._readers[api]
                reader.read(document)
                self.ended = reader.ended
            case {"code": code, "message": str()} | {"code": code, "msg": str()} if code:
                raise classify_error(
                    document, None, "server" if self._splitter.streaming else "refused"
                )
            case {"type": "ping" | "keepalive"}:
                pass
            case _ if document is DONE:
                self.ended = True
            case _ if document or not self._splitter.streaming:
                self._unrecognised = document

    def _format_of(self, document: Json) -> str:
        """Return the name of the format that the document belongs to, or "" if there is none."""
        for api, reader in self._readers.items():
            if reader.recognises(document):
                return api
        current = self._readers.get(self.partial.api)
        return self.partial.api if current and current.is_trailer(document) else ""
