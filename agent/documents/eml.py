"""Saved mail (.eml), and web pages that were saved in the same form (.mht)."""

import email
from collections.abc import Iterator
from email.header import decode_header
from email.message import Message

from ..base.language import tr
from ..base.text import decode
from . import limits
from .content import Content
from .omissions import Omission, notes_on
from .web_page import whole_page

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")


def read_mail(data: bytes) -> Content:
    if data.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):  # saved again by an editor
        data = decode(data).encode()
    reader = _Reader()
    text = "\n\n".join(filter(None, reader.message(email.message_from_bytes(data.lstrip()))))
    notes = notes_on(reader.omissions)
    if reader.files:
        names = ", ".join(reader.files)
        notes += (tr("The files attached to it are left out: {names}.", names=names),)
    return Content(text.replace("\r\n", "\n"), notes)


class _Reader:
    def __init__(self) -> None:
        self.omissions: set[Omission] = set()
        self.files: list[str] = []

    def message(self, message: Message) -> Iterator[str]:
        charset = next(filter(None, message.get_charsets()), "")
        yield "\n".join(
            f"{name}: {_header(value, charset)}"
            for name in _HEADERS
            for key, value in message.raw_items()
            if key.lower() == name.lower()
        )
        yield from self._part(message)

    def _part(self, part: Message) -> Iterator[str]:
        kind, payload = part.get_content_type(), part.get_payload()
        children = (
            [each for each in payload if isinstance(each, Message)] if part.is_multipart() else []
        )
        if kind == "multipart/encrypted" or kind.endswith("pkcs7-mime"):
            raise limits.encrypted()
        if kind == "multipart/alternative":  # the last one is what a mail program shows
            versions = (list(filter(None, self._part(child))) for child in reversed(children))
            yield from next(filter(None, versions), [])
        elif children:
            read = self.message if kind == "message/rfc822" else self._part
            for child in children:
                yield from read(child)
        elif kind in ("text/plain", "text/html") and part.get_content_disposition() != "attachment":
            if transfer := part["Content-Transfer-Encoding"]:  # the library minds spaces round it
                part.replace_header("Content-Transfer-Encoding", str(transfer).strip())
            data, charset = part.get_payload(decode=True), part.get_content_charset("")
            assert isinstance(data, bytes)
            is_html = kind == "text/html"
            yield (
                whole_page(data, charset, self.omissions)
                if is_html
                else decode(data, charset).strip()
            )
        elif kind.startswith("image/") and part.get_content_disposition() != "attachment":
            self.omissions.add(Omission.PICTURES)
        elif "Content-Location" not in part:  # else it is a style or a script of a saved page
            self.files.append(_header(part.get_filename() or kind, ""))


def _header(value: str, charset: str) -> str:
    """Chinese mail programs name GB2312 for GBK, or write bytes with no name, so we decode."""
    value = " ".join(decode(value.encode("utf-8", "surrogateescape"), charset).split())
    return "".join(
        piece
        if isinstance(piece, str)
        else decode(piece, named)
        if named
        else piece.decode("raw-unicode-escape")
        for piece, named in decode_header(value)
    )
