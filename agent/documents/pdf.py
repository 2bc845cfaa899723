"""The text of a PDF, page by page."""

import io

import pypdf

from ..base.language import tr
from . import limits


def read_pdf(data: bytes) -> str:
    reader = pypdf.PdfReader(io.BytesIO(data))
    # Many PDFs are encrypted only to forbid printing, and open with no password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise limits.encrypted()
    if len(reader.pages) > limits.MAX_PAGES:
        raise limits.Unreadable(
            tr("It has over {limit:,} pages. Split it into parts.", limit=limits.MAX_PAGES)
        )
    pages, characters = [], 0
    for page in reader.pages:
        pages.append(page.extract_text().strip())
        characters += len(pages[-1])
        limits.check_characters(characters)
    filled = [
        f"{name}: {value}"
        for name, field in (reader.get_fields() or {}).items()
        if (value := field.get("/V")) and isinstance(value, str)
    ]
    if not characters and not filled:
        raise limits.Unreadable(
            tr("It has no text, so it is probably scanned. Run text recognition (OCR) on it first.")
        )
    blank = tr("(This page has no text. It is empty or scanned.)")
    blocks = [
        f"## {tr('Page {number}', number=number)}\n{text or blank}"
        for number, text in enumerate(pages, 1)
    ]
    if filled:
        blocks.append("\n".join([f"## {tr('Form fields')}", *filled]))
    return "\n\n".join(blocks)
