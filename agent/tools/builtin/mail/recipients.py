"""Mail addresses as people and models write them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.text import one_line

MAX_FIELD_CHARS = 20_000

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_ADDRESS = re.compile(rf"({_ATOM}(?:\.{_ATOM})*)@([\w-]+(?:\.[\w-]+)*)")
_ENTRY = re.compile(r'(?:"[^"]*"|[^,;、\r\n])+')
_NAMED = re.compile(r"([^<>]*)<([^<>]*)>|([^()@]*)\(([^()@]*@[^()]*)\)")


class Mailbox(NamedTuple):
    name: str
    address: str

    def __str__(self) -> str:
        return f"{self.name} <{self.address}>" if self.name else self.address


def mailboxes(written: str | Sequence[str]) -> list[Mailbox]:
    """Parse a list of addresses, without duplicates. An invalid entry raises an error."""
    text = written if isinstance(written, str) else ",".join(written)
    if len(text) > MAX_FIELD_CHARS:
        raise StepglassError(
            tr("The list of addresses is over {limit} characters long.", limit=MAX_FIELD_CHARS)
        )
    text = unicodedata.normalize("NFKC", text).strip()
    if text.startswith("[") and text.endswith("]"):  # a list, written out as text
        text = text[1:-1]
    found: dict[str, Mailbox] = {}
    for entry in filter(None, map(str.strip, _ENTRY.findall(text))):
        for mailbox in _parse_entry(entry):
            found.setdefault(mailbox.address.lower(), mailbox)
    return list(found.values())


def _parse_entry(entry: str) -> list[Mailbox]:
    entry = entry.rstrip(".。")
    if entry[:1] == entry[-1:] and entry[:1] in "'\"":
        entry = entry[1:-1]
    if named := _NAMED.fullmatch(entry):
        name = " ".join((named[1] or named[3] or "").strip(" \"'“”").split())
        address = _address(named[2] or named[4] or "", entry)
        if "@" in name and name.lower() != address.lower():  # two addresses, or a disguise
            raise _not_an_address(entry)
        return [Mailbox("".join(filter(str.isprintable, name)), address)]
    words = [word for word in entry.split() if word not in ("and", "和", "&")]
    return [Mailbox("", _address(word, entry)) for word in words or [entry]]


def _address(word: str, entry: str) -> str:
    parts = _ADDRESS.fullmatch(word.strip().removeprefix("mailto:"))
    # Mail programs decode =?...?= even in an address, which would then not be the one shown.
    if not parts or "=?" in word:
        raise _not_an_address(entry)
    try:
        return f"{parts[1]}@{parts[2].encode('idna').decode()}"
    except UnicodeError:
        raise _not_an_address(entry) from None


def _not_an_address(entry: str) -> StepglassError:
    return StepglassError(
        tr(
            "“{entry}” is not an email address. Write name@example.com or "
            "Name <name@example.com>, with commas between several.",
            entry=one_line(entry, 100),
        )
    )
