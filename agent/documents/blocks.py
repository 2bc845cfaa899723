"""A document as anydoc reads it, written as Markdown.

anydoc's own Markdown escapes the text (`C:\\\\a`, `2\\*3`), and we send text as it was written.
"""

import re
from collections.abc import Callable, Iterable, Iterator

import anydoc

from ..base.language import tr
from . import limits
from .content import Content
from .looks import write_out
from .numerals import numeral, write_numerals
from .omissions import Omission, notes_on

_AMOUNT = re.compile(r"[-(]?[$€£¥￥]? ?\d[\d.,' ]*[万亿]?[$€元%)]?")


def read_blocks(
    data: bytes,
    kind: anydoc.Format,
    omissions: set[Omission],
    extras: Iterable[str] = (),
    restore: Callable[[str], str] = str,
) -> Content:
    """`extras` are lines for the end, such as headers. `restore` is given each piece of text."""
    try:
        document = anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise limits.encrypted() from None
    except anydoc.ResourceLimitError as error:
        raise limits.Unreadable(
            tr("It is too large or too complex ({limit}). Split it into parts.", limit=error.limit)
        ) from None
    writer = _Writer(omissions, restore, "[speaker notes]: " if kind == "pptx" else "> ")
    blocks = writer.document(document)
    if not blocks and Omission.PICTURES in omissions:
        raise limits.Unreadable(
            tr("It holds only pictures, as a scan does. Run text recognition (OCR) on it first.")
        )
    lines = dict.fromkeys(write_out(extra) for extra in extras)
    return Content("\n\n".join([*blocks, *lines]), notes_on(omissions))


def labelled(label: str, paragraphs: Iterable[str]) -> list[str]:
    """The line of `extras` for a header or a comment, if it has any text."""
    text = " ".join(filter(None, (paragraph.strip() for paragraph in paragraphs)))
    return [f"[{label}]: {text}"] if text else []


class _Writer:
    def __init__(self, omissions: set[Omission], restore: Callable[[str], str], quote: str) -> None:
        self._omissions, self._restore, self._quote = omissions, restore, quote
        self._kinds: dict[str, str] = {}  # of each note: footnote or endnote
        self._numbers: dict[str, dict[str, int]] = {"footnote": {}, "endnote": {}}

    def document(self, document: anydoc.Document) -> list[str]:
        self._kinds = {note.id: note.kind for note in document.notes}
        blocks = list(self._blocks(document.blocks))
        for note in document.notes:
            text = list(self._blocks(note.blocks))
            if number := self._numbers[note.kind].get(note.id):  # else its place is not shown
                blocks += labelled(f"{note.kind} {number}", text)
        return blocks

    def _blocks(self, blocks: Iterable[anydoc.Block]) -> Iterator[str]:
        return (text for text in map(self._block, blocks) if text.strip())

    def _block(self, block: anydoc.Block) -> str:
        match block.kind:
            case "paragraph" | "heading":
                text = write_numerals(write_out(self._inlines(block.content or []))).rstrip(" ")
                return f"{'#' * block.level} {text.lstrip()}" if block.level and text else text
            case "list" if items := block.list:
                return "\n".join(self._items(items))
            case "table" if table := block.table:
                return self._table(table)
            case "block_quote":
                text = "\n".join(self._blocks(block.blocks or []))
                return text and self._quote + text
            case "math":
                return f"$${block.text}$$"
        return write_out(self._restore(block.text or ""))

    def _items(self, items: anydoc.List) -> Iterator[str]:
        for number, item in enumerate(items.items, items.start):
            label = "-" if items.marker == "bullet" else f"{numeral(number, items.marker)}."
            label = write_numerals(item.marker_label or label)
            blocks = item.blocks
            if text := "\n".join(self._blocks(blocks)).replace("\n", "\n  "):
                is_wrapper = blocks[0].kind == "list" and not item.marker_label
                yield f"  {text}" if is_wrapper else f"{label} {text}"

    def _table(self, table: anydoc.Table) -> str:
        rows: list[list[str]] = []
        for slots in table.grid:
            rows.append(row := [])
            for column, slot in enumerate(slots):
                if cell := slot.cell:
                    text = "\n".join(self._blocks(cell.blocks)).replace("\n", "<br>")
                    row.append(re.sub(r"(?<!\\)\|", r"\\|", text))
                elif slot.origin_col != column:
                    row.append("")
                else:  # a label belongs to each of its rows, but an amount would be added twice
                    text = rows[slot.origin_row or 0][column]
                    is_amount = _AMOUNT.fullmatch(text)
                    row.append(tr("(merged with the cell above)") if is_amount else text)
        if table.kind == "layout" and len(rows) == 1 == len(rows[0]):
            return rows[0][0].replace("<br>", "\n").replace("\\|", "|")
        return "\n".join(f"| {' | '.join(row)} |" for row in rows if any(row))

    def _inlines(self, inlines: Iterable[anydoc.Inline]) -> str:
        return "".join(map(self._inline, inlines))

    def _inline(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "text":
                return self._restore(inline.text or "")
            case "line_break":
                return "\n"
            case "math":
                return f"${inline.text}$"
            case "checkbox":
                return "☒" if inline.checked else "☐"
            case "link":
                text, target = self._inlines(inline.content or []), inline.target
                if not text or not target or target.kind == "anchor" or target.value == text:
                    return text
                return f"[{text}]({target.value})"
            case "image":
                self._omissions.add(Omission.PICTURES)
            case "note_ref" if kind := self._kinds.get(note := inline.note_id or ""):
                numbers = self._numbers[kind]
                return f"[{kind} {numbers.setdefault(note, len(numbers) + 1)}]"
        return ""
