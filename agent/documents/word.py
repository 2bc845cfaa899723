"""Word documents, as Markdown.

python-docx opens the package. Its own `text` leaves out tracked insertions, content controls, text
boxes and footnotes, so the elements are walked here.
"""

import io
import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from ..base.language import tr
from .limits import Unreadable

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_SHOWN = ("del", "moveFrom", "pPr", "rPr", "Fallback")  # a Fallback repeats its text box
_EXTRA_PARTS = ("header", "footer", "footnotes", "endnotes", "comments")


def read_word(data: bytes) -> str:
    document = docx.Document(io.BytesIO(data))
    styles = {style.style_id: (style.name or "").lower() for style in document.styles}
    blocks = list(_MarkdownWriter(document.part, styles).blocks(document.element.body))
    extras = []
    for link in document.part.rels.values():
        if (kind := link.reltype.rpartition("/")[2]) in _EXTRA_PARTS and not link.is_external:
            writer, root = (
                _MarkdownWriter(link.target_part, styles),
                parse_xml(link.target_part.blob),
            )
            for each in [root] if kind in ("header", "footer") else root:
                if text := " ".join(writer.blocks(each)).strip():
                    extras.append(
                        f"{_note_label(each) if each is not root else f'[{kind}]'}: {text}"
                    )
    if not blocks and document.element.xpath("//w:drawing | //w:pict"):
        raise Unreadable(
            tr("It holds only pictures, as a scan does. Run text recognition (OCR) on it first.")
        )
    return "\n\n".join([*blocks, *dict.fromkeys(extras)])


class _MarkdownWriter:
    def __init__(self, part: Any, styles: dict[str, str]) -> None:
        self._links, self._styles = part.rels, styles

    def blocks(self, parent: Any) -> Iterator[str]:
        for element in _find_nearest(parent, "p", "tbl"):
            if _name(element) == "tbl":
                yield self._table(element)
            elif (text := self._text(element)).strip():
                yield self._prefix(element) + text

    def _table(self, table: Any) -> str:
        rows = []
        for row in _find_nearest(table, "tr"):
            cells = [""] * _int_property(row, "trPr", "gridBefore")
            for cell in _find_nearest(row, "tc"):
                text = "\n".join(self.blocks(cell)).replace("\n", "<br>")
                cells += [re.sub(r"(?<!\\)\|", r"\\|", text)]
                cells += [""] * (_int_property(cell, "tcPr", "gridSpan") - 1)
            rows.append(f"| {' | '.join(cells)} |")
        return "\n".join(rows)

    def _prefix(self, paragraph: Any) -> str:
        style = self._styles.get(_property(paragraph, "pPr", "pStyle"), "")
        if heading := re.fullmatch(r"title|heading (\d)", style):
            return "#" * int(heading[1] or 1) + " "
        is_listed = _property(paragraph, "pPr", "numPr", "numId") not in ("", "0")
        if is_listed or style.startswith(("list bullet", "list number")):
            return "  " * _int_property(paragraph, "pPr", "numPr", "ilvl") + "- "
        return ""

    def _text(self, element: Any) -> str:
        name = _name(element)
        if name == "t":
            return element.text or ""
        if name in _CHARACTERS or name in _NOT_SHOWN:
            return _CHARACTERS.get(name, "")
        if name in ("footnoteReference", "endnoteReference", "commentReference"):
            return _note_label(element)
        if name == "txbxContent":
            return "".join(f"\n{block}\n" for block in self.blocks(element))
        text = "".join(map(self._text, element))
        if name == "hyperlink" and (link := self._links.get(element.get(qn("r:id")))):
            return text if text == link.target_ref else f"[{text}]({link.target_ref})"
        return text


def _find_nearest(parent: Any, *names: str) -> Iterator[Any]:
    """The nearest elements of those names, through any wrappers."""
    for child in parent:
        if _name(child) in names:
            yield child
        elif _name(child) not in _NOT_SHOWN:
            yield from _find_nearest(child, *names)


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _note_label(element: Any) -> str:
    return f"[{_name(element).removesuffix('Reference')} {element.get(qn('w:id'))}]"


def _property(element: Any, *path: str) -> str:
    found = element.find("/".join(qn(f"w:{name}") for name in path))
    return "" if found is None else str(found.get(qn("w:val"), ""))


def _int_property(element: Any, *path: str) -> int:
    return min(int(_property(element, *path) or 0), 63)  # Word allows at most 63 columns
