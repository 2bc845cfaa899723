"""Files that the user attaches to a message. Each is read once and stored in the log."""

from pathlib import Path

from ..log.events import Attachment, new_id

MAX_ATTACHMENTS = 20


async def attach_file(path: Path) -> Attachment:
    from ..documents.reading import read_document

    document = await read_document(path.expanduser())
    return Attachment(new_id(), document.name, document.text, document.image)


async def attach_data(name: str, data: bytes) -> Attachment:
    """Attach data that has no file, such as a pasted picture."""
    from ..documents.reading import parse_document

    document = await parse_document(name, data)
    return Attachment(new_id(), document.name, document.text, document.image)
