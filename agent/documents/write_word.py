"""Write Markdown as a Word document. HTML stays text, and no picture is loaded."""

import io
import itertools
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm, Pt, RGBColor, Twips
from docx.text.paragraph import Paragraph
from markdown_it.token import Token

from .markdown import is_safe_link, word_parser
from .write_excel import text_width

FONT, CHINESE_FONT, CODE_FONT = "Calibri", "Microsoft YaHei", "Consolas"
PAGE_MM, MARGIN_MM = (210, 297), 25
INDENT_TWIPS = 420  # for each level of a list or a quotation
MAX_LEVELS = 9  # Word's own limit for lists

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)  # Markdown has no other in a table's cell
_ALIGNMENTS = {
    "text-align:center": WD_ALIGN_PARAGRAPH.CENTER,
    "text-align:right": WD_ALIGN_PARAGRAPH.RIGHT,
}


def word_bytes(markdown: str) -> bytes:
    writer = _Writer()
    writer.write(word_parser().parse(_NOT_IN_XML.sub("\ufffd", markdown)))
    writer.document.save(saved := io.BytesIO())
    return saved.getvalue()


class _Writer:
    def __init__(self) -> None:
        self.document = _new_document()
        self._style_ids = {style.name: style.style_id for style in self.document.styles}
        self._end = self.document.add_paragraph()  # adding before it takes constant time
        self._numbering = self.document.part.numbering_part.element
        self._ids = itertools.count(100)  # python-docx takes longer for each id that it finds
        self._list_kinds = {kind: self._define_list(kind) for kind in ("bullet", "decimal")}
        self._lists: list[tuple[str, int]] = []  # the style and number of each open list
        self._quotes = 0
        self._starts_item = self._follows_table = False

    def write(self, tokens: Sequence[Token]) -> None:
        table: list[list[tuple[Token, Token]]] = []
        for at, token in enumerate(tokens):
            match token.type:
                case "heading_open":
                    self._add_text(self._paragraph(f"Heading {token.tag[1]}"), tokens[at + 1])
                case "paragraph_open":
                    self._add_text(self._paragraph("Quote" if self._quotes else ""), tokens[at + 1])
                case "fence" | "code_block":
                    self._paragraph("Code").add_run(token.content.rstrip("\n"))
                case "hr":
                    self._paragraph("Rule")
                case "blockquote_open" | "blockquote_close":
                    self._quotes += token.nesting
                case "bullet_list_open" | "ordered_list_open":
                    self._open_list(token)
                case "bullet_list_close" | "ordered_list_close":
                    self._lists.pop()
                case "list_item_open":
                    self._starts_item = True
                case "list_item_close" if self._starts_item:
                    self._paragraph("")
                case "tr_open":
                    table.append([])
                case "th_open" | "td_open":
                    table[-1].append((token, tokens[at + 1]))
                case "table_close":
                    self._add_table(table)
                    table = []
        if tokens and not self._follows_table:  # Word needs a paragraph after a table
            self.document.element.body.remove(self._end._p)

    def _paragraph(self, style: str) -> Paragraph:
        paragraph: Paragraph = self._end.insert_paragraph_before()
        if self._starts_item:
            list_style, number = self._lists[-1]
            style = style or list_style
            properties: Any = paragraph._p.get_or_add_pPr()
            numbering = properties.get_or_add_numPr()
            numbering.get_or_add_ilvl().val = min(len(self._lists), MAX_LEVELS) - 1
            numbering.get_or_add_numId().val = number
        elif depth := min(len(self._lists) + self._quotes, MAX_LEVELS):
            paragraph.paragraph_format.left_indent = Twips(INDENT_TWIPS * depth)
        if style:
            paragraph._p.style = self._style_ids[style]  # python-docx searches for it each time
        if self._follows_table:
            paragraph.paragraph_format.space_before = Pt(12)
        self._starts_item = self._follows_table = False
        return paragraph

    def _define_list(self, kind: str) -> int:
        id = next(self._ids)
        levels = "".join(
            f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
            f'<w:lvlText w:val="{"•–"[level % 2] if kind == "bullet" else f"%{level + 1}."}"/>'
            f'<w:pPr><w:ind w:left="{INDENT_TWIPS * (level + 1)}" w:hanging="{INDENT_TWIPS}"/>'
            "</w:pPr></w:lvl>"
            for level in range(MAX_LEVELS)
        )
        self._numbering.insert(0, _xml("abstractNum", f'w:abstractNumId="{id}"', levels))
        return id

    def _open_list(self, token: Token) -> None:
        """Each list has a numbering of its own, or it would go on from the last list's number."""
        if self._starts_item:
            self._paragraph("")
        is_ordered = token.type == "ordered_list_open"
        number, level = next(self._ids), min(len(self._lists), MAX_LEVELS - 1)
        content = (
            f'<w:abstractNumId w:val="{self._list_kinds["decimal" if is_ordered else "bullet"]}"/>'
            f'<w:lvlOverride w:ilvl="{level}">'
            f'<w:startOverride w:val="{int(token.attrs.get("start", 1))}"/></w:lvlOverride>'
        )
        self._numbering.append(_xml("num", f'w:numId="{number}"', content))
        self._lists.append(("List Number" if is_ordered else "List Bullet", number))

    def _add_table(self, rows: list[list[tuple[Token, Token]]]) -> None:
        if self._follows_table or self._starts_item:  # Word joins tables that touch
            self._paragraph("")
        table = self.document.add_table(len(rows), len(rows[0]), "Table Grid")
        self._end._p.addprevious(table._tbl)
        table.autofit = False
        sizes = [
            min(max(text_width(text.content) for _, text in column), 40) + 6
            for column in zip(*rows, strict=True)
        ]
        widths = [Mm((PAGE_MM[0] - 2 * MARGIN_MM) * size / sum(sizes)) for size in sizes]
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        for row, cells in zip(table.rows, rows, strict=True):
            is_header = cells is rows[0]
            if is_header:
                row._tr.get_or_add_trPr().append(_xml("tblHeader"))  # repeated on each page
            for cell, (opening, text), width in zip(row.cells, cells, widths, strict=True):
                cell.width = width
                paragraph = cell.paragraphs[0]
                paragraph._p.style = self._style_ids["Table Text"]
                paragraph.alignment = _ALIGNMENTS.get(str(opening.attrs.get("style")))
                self._add_text(paragraph, text, in_table=True, bold=is_header)
                if is_header:
                    cell._tc.get_or_add_tcPr().append(_shading("E8ECF4"))
        self._follows_table = True

    def _add_text(
        self, paragraph: Paragraph, inline: Token, *, in_table: bool = False, bold: bool = False
    ) -> None:
        depth = {"strong": int(bold), "em": 0, "s": 0}
        link, address = None, ""
        for token in inline.children or ():
            text = token.content
            if token.tag in depth:
                depth[token.tag] += token.nesting
            elif token.type == "link_open":
                address = str(token.attrs["href"])
                link = self._add_link(paragraph, address) if is_safe_link(address) else None
            elif token.type == "link_close":
                text, link = (f" ({address})" if link is None and address else ""), None
            elif token.type in ("softbreak", "hardbreak"):
                text = "\n"  # as in the lines of an address or a signature
            elif token.type == "image":
                text = f"{text} ({token.attrs['src']})".strip()
            elif token.type == "text" and in_table:
                text = _LINE_BREAK.sub("\n", text)
            if not text:
                continue
            run = paragraph.add_run(text)
            if any(depth.values()):
                run.bold, run.italic, run.font.strike = (x > 0 or None for x in depth.values())
            if token.type == "code_inline":
                run._r.style = self._style_ids["Inline Code"]
            if link is not None:
                run._r.style = self._style_ids["Hyperlink"]
                link.append(run._r)

    def _add_link(self, paragraph: Paragraph, address: str) -> Any:
        id, relations = f"rId{next(self._ids)}", self.document.part.rels
        relations.add_relationship(RELATIONSHIP_TYPE.HYPERLINK, address, id, is_external=True)
        paragraph._p.append(link := _xml("hyperlink", f'r:id="{id}"'))
        return link


def _new_document() -> Any:
    """python-docx's template, on A4, with fonts for Chinese and without its maker's name."""
    document: Any = docx.Document()
    about = document.core_properties
    about.author = about.comments = ""
    about.created = about.modified = datetime.now(UTC)
    relations = document.part.package.rels
    for id in [id for id, each in relations.items() if each.reltype == RELATIONSHIP_TYPE.THUMBNAIL]:
        del relations[id]
    for mode in document.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")
    page = document.sections[0]
    page.page_width, page.page_height = map(Mm, PAGE_MM)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Mm(MARGIN_MM)

    styles = document.styles
    fonts = {"ascii": FONT, "hAnsi": FONT, "eastAsia": CHINESE_FONT}
    for each in styles.element.xpath("//w:rFonts[@w:asciiTheme]"):  # the theme has no Chinese font
        each.attrib.clear()
        each.attrib.update({qn(f"w:{script}"): name for script, name in fonts.items()})
    for language in styles.element.xpath("//w:lang"):
        language.set(qn("w:eastAsia"), "zh-CN")
    styles["Normal"].paragraph_format.space_after = Pt(8)
    for level, size in enumerate((20, 15, 13, 11, 11, 11), 1):
        heading = styles[f"Heading {level}"]
        heading.font.size, heading.font.color.rgb = Pt(size), RGBColor(0x1F, 0x2F, 0x55)
        heading.paragraph_format.space_before = Pt(14)
        heading.paragraph_format.space_after = Pt(6)
    styles["Quote"].font.italic = False  # Chinese has no italics
    styles["Quote"].font.color.rgb = RGBColor(0x55, 0x5B, 0x68)

    def add(name: str, kind: WD_STYLE_TYPE = WD_STYLE_TYPE.PARAGRAPH) -> Any:
        style = styles.add_style(name, kind, builtin=name == "Hyperlink")
        style.base_style = styles["Normal"] if kind == WD_STYLE_TYPE.PARAGRAPH else None
        return style

    cell = add("Table Text").paragraph_format
    cell.space_before, cell.space_after, cell.line_spacing = Pt(3), Pt(3), 1
    code, inline_code = add("Code"), add("Inline Code", WD_STYLE_TYPE.CHARACTER)
    code.element.get_or_add_pPr().append(_shading("F4F5F7"))
    for style in (code, inline_code):
        style.font.name, style.font.size = CODE_FONT, Pt(10)
    line = '<w:bottom w:val="single" w:sz="6" w:space="1" w:color="BBBBBB"/>'
    add("Rule").element.get_or_add_pPr().append(_xml("pBdr", "", line))
    link = add("Hyperlink", WD_STYLE_TYPE.CHARACTER).font
    link.underline, link.color.rgb = True, RGBColor(0x05, 0x63, 0xC1)
    return document


def _shading(colour: str) -> Any:
    return _xml("shd", f'w:val="clear" w:color="auto" w:fill="{colour}"')


def _xml(tag: str, attributes: str = "", content: str = "") -> Any:
    return parse_xml(f"<w:{tag} {nsdecls('w', 'r')} {attributes}>{content}</w:{tag}>")
