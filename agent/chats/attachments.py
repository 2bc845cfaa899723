"""Files that the user attaches to a message. Each is read once and stored in the log."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePath

from msgspec.structs import replace

from ..base.text import storable
from ..base.threads import in_thread
from ..log.bodies import Chain
from ..log.events import Attachment, new_id
from ..log.originals import set_originals_apart

MAX_ATTACHMENTS = 20


async def attach_file(path: Path) -> Attachment:
    from ..documents.reading import read_bytes
    from ..tools.builtin.tables.overview import is_table, read_table_bytes

    read = read_table_bytes if is_table(path.name) else read_bytes
    return await attach_data(path.name, await in_thread(read, path.expanduser()))


async def attach_data(name: str, data: bytes) -> Attachment:
    """Attach data that has no file, such as a pasted picture."""
    from ..documents.reading import parse_document
    from ..tools.builtin.tables.overview import is_table, read_attached_table

    id, overview = new_id(), None
    if is_table(name):
        document, overview = await read_attached_table(id, name, data)
    else:
        document = await parse_document(name, data)
    file = Attachment(
        id, document.name, document.text, None, document.notes, document.pictures, data
    )
    return replace(file, tables=overview.tables, overview=overview.text) if overview else file


async def storable_attachments(
    files: Sequence[Attachment], mask: Callable[[str], str]
) -> tuple[tuple[Attachment, ...], list[Chain]]:
    """The attachments as their message stores them, and the bodies that hold their bytes."""

    def without_keys(file: Attachment) -> Attachment:
        text, raw = storable(file.text), (file.data or b"").decode("latin-1")
        masked = mask(text)
        # A file that holds a key is not kept: masking would damage it, and keys are never stored.
        holds_key = masked != text or mask(raw) != raw
        notes = tuple(mask(storable(note)) for note in file.notes)
        described = repr(file.tables) + file.overview
        if holds_key or mask(described) != described:
            file = replace(file, data=None, tables=(), overview="")
        return replace(file, text=masked, notes=notes)

    if not files:
        return (), []
    return await in_thread(lambda: set_originals_apart(_named_apart(map(without_keys, files))))


def _named_apart(files: Iterable[Attachment]) -> list[Attachment]:
    """Tools find an attachment by its name, so no two in one message may share one."""
    named: dict[str, Attachment] = {}
    for file in files:
        name, path, number = file.name, PurePath(file.name), 1
        while name in named:
            number += 1
            name = f"{path.stem} ({number}){path.suffix}"
        named[name] = replace(file, name=name)
    return list(named.values())
