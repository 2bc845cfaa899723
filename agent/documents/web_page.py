"""The text of a web page, as a reader sees it."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import urljoin

from ..base.language import tr
from ..base.text import decode
from . import limits
from .content import Content
from .looks import Look, write_out
from .numerals import numeral
from .omissions import Omission, notes_on
from .style_sheets import StyleSheets
from .symbols import box

_INVISIBLE_TAG = re.compile(
    "script|style|template|noscript|svg|iframe|datalist|dialog|rp|annotation(-xml)?"
)
_BLOCK_TAG = re.compile(
    "p|div|br|hr|li|[uod]l|d[dt]|tr|table|h[1-6]|pre|blockquote|section|article|main|header"
    "|footer|nav|aside|figure|figcaption|form|details|summary|address|caption"
)
# What stands before, between and after the parts of a MathML element.
_MATH = {
    "mfrac": ("(", ")/(", ")"),
    "msup": ("", "^(", ")"),
    "msub": ("", "_(", ")"),
    "msubsup": ("", "_(", ")^(", ")"),
    "munderover": ("", "_(", ")^(", ")"),
    "msqrt": ("√(", ")"),
    "mroot": ("(", ")^(1/", ")"),
}
_UNTYPED_INPUT = re.compile("hidden|password|submit|button|reset|image|file")
_DECLARED = re.compile(rb"<(?:meta|\?xml)[^<>]*?(?:charset|encoding)\s*=[\s\"']*([\w-]+)", re.I)
_HEAD_BYTES = 16_384
MAX_SPAN = 30  # columns; pages write colspan=1000 for a whole row
_JOIN = "\ufddf"  # stands between two cells of a row
_LIST_STYLES = {"a": "lower_alpha", "A": "upper_alpha", "i": "lower_roman", "I": "upper_roman"}
# React sends the slow parts of a page hidden, under such ids, and a script then shows them.
_STREAMED_ID = re.compile(r".*S:[0-9a-f]+")


@dataclass(frozen=True)
class Page:
    title: str
    whole: str
    marked: str  # what the page itself marks as <main> or <article>
    articles: int
    unmarked_chars: int  # of the other text, apart from links, headers and side notes

    def titled(self, body: str) -> str:
        body = body or tr("The page has no readable text. It may need JavaScript or a login.")
        return f"# {self.title}\n\n{body}" if self.title else body


def decode_page(data: bytes, charset: str) -> str:
    """`charset` is the one that the server named, if any. The page may name its own."""
    declared = _DECLARED.search(data[:_HEAD_BYTES])
    return decode(data, charset or (declared[1].decode() if declared else ""))


def read_saved_page(data: bytes) -> Content:
    omissions: set[Omission] = set()
    page = _parse(data, "", _TextExtractor("", omissions))
    note = tr("It is read as the page's text. To send its HTML source, rename it to end in .txt.")
    text = page.titled(page.whole) if page.whole or page.title else ""
    return Content(text, (note, *notes_on(omissions)))


def whole_page(data: bytes, charset: str, omissions: set[Omission]) -> str:
    """The text of a mail's HTML."""
    return _parse(data, charset, _TextExtractor("", omissions)).whole


def parse_page(data: bytes, charset: str, base: str) -> Page:
    return _parse(data, charset, _TextExtractor(base))


def _parse(data: bytes, charset: str, extractor: "_TextExtractor") -> Page:
    from lxml import etree

    parser = etree.HTMLParser(target=extractor, encoding="utf-8", huge_tree=True)  # type: ignore[arg-type]
    parser.feed(decode_page(data, charset).encode(errors="replace") or b" ")
    parser.close()
    page = extractor.page()
    limits.check_characters(len(page.title) + len(page.whole))
    return page


class _TextExtractor:
    """Collects text from the parser's callbacks. It builds no tree, so deep nesting is cheap."""

    def __init__(self, base: str, omissions: set[Omission] | None = None) -> None:
        self._has_menus = bool(base) or omissions is not None  # a user's file is read whole
        self._omissions = set() if omissions is None else omissions
        self._looks = [Look()]  # one for each open tag
        self._lists: list[tuple[str, int]] = []  # each open list's style and next number
        self._grids = [_Grid()]  # one for each open table
        self._is_cell_empty = False
        self._base = base  # for links, if they are wanted
        self._depth: Counter[str] = Counter()
        self._hidden = 0  # how many tags deep inside something that a reader does not see
        self._title: list[str] = []
        self._all: list[str] = []
        self._main: list[str] = []
        self._link = ""
        self._sheets = StyleSheets()
        self._css: list[str] | None = None  # of the open <style>
        self._marks: list[list[str]] = [[]]  # for each open tag, those of `_MATH` that are to come
        self._articles = self._unmarked_chars = 0

    def page(self) -> Page:
        title = " ".join("".join(self._title).split())
        return Page(
            title, _tidy(self._all), _tidy(self._main), self._articles, self._unmarked_chars
        )

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        unseen = _INVISIBLE_TAG.fullmatch(tag) or (tag in ("nav", "footer") and not self._has_menus)
        unseen = unseen or (tag == "option" and "selected" not in attributes)
        if tag == "style" and not self._hidden:
            self._css = []
        if self._hidden or unseen or _is_hidden(tag, attributes):
            if not (self._hidden or unseen):
                self._omissions.add(Omission.HIDDEN_TEXT)
            self._hidden += 1
            return
        style = self._sheets.style(tag, attributes)
        self._looks.append(_look(tag, attributes, style, self._looks[-1]))
        if len(self._marks[-1]) > 1:
            self._write(self._marks[-1].pop(0))
        self._marks.append([*_MATH.get(tag, ())])
        self._depth[tag] += 1
        self._articles += tag == "article"
        if _BLOCK_TAG.fullmatch(tag) and (tag == "tr" or not self._is_cell_empty):
            self._write("\n")
        if re.fullmatch("h[1-6]", tag):
            self._write("#" * int(tag[1]) + " ")
        elif tag in ("li", "td", "th"):
            self._write(
                self._label(attributes) if tag == "li" else self._grids[-1].cell(attributes)
            )
            self._is_cell_empty = True  # so a paragraph in it starts no new line
        elif tag == "table":
            self._grids.append(_Grid())
        elif tag == "tr":
            self._grids[-1].next_row()
        elif tag in ("ol", "ul"):
            style = _LIST_STYLES.get(attributes.get("type", ""), "decimal") if tag == "ol" else ""
            self._lists.append((style, _number(attributes.get("start", ""), 1)))
        elif tag == "input" and attributes.get("type", "").lower() in ("checkbox", "radio"):
            self.data(f"{box('checked' in attributes)} ")
        elif tag == "input" and not _UNTYPED_INPUT.fullmatch(attributes.get("type", "").lower()):
            self.data(f" {attributes.get('value', '')} ")
        elif tag in ("option", "math"):
            self._write(" ")
        elif tag == "rt":
            self._write("(")
        elif tag == "img":
            self._omissions.add(Omission.PICTURES)
        elif tag == "a" and self._base and "href" in attributes:
            with suppress(ValueError):
                self._link = urljoin(self._base, attributes["href"])

    def end(self, tag: str) -> None:
        if self._css is not None:
            self._sheets.add("".join(self._css))
            self._css = None
        if self._hidden:
            self._hidden -= 1
            return
        if marks := self._marks.pop():
            self._write(marks[-1])
        if tag == "a" and self._link.startswith("http"):
            self._write(f" <{self._link}>")
            self._link = ""
        elif _BLOCK_TAG.fullmatch(tag):
            self._write("\n")
        elif tag == "rt":
            self._write(")")
        if tag in ("ol", "ul"):
            self._lists.pop()
        elif tag == "table":
            self._grids.pop()
        self._depth[tag] -= 1
        self._looks.pop()

    def data(self, text: str) -> None:
        if self._css is not None:
            self._css.append(text)
        if self._hidden:
            return
        if self._depth["title"]:
            self._title.append(text)
        elif self._depth["pre"]:
            self._write(text.replace(" ", "\0"))  # kept from `_tidy`, since code needs its indents
        else:
            self._write(self._looks[-1].marked(re.sub(r"\s+", " ", text), self._omissions))
        self._is_cell_empty &= not text.strip()

    def close(self) -> None:
        """lxml requires this method."""

    def _label(self, attributes: Mapping[str, str]) -> str:
        if not self._lists or not self._lists[-1][0]:
            return "- "
        style, number = self._lists.pop()
        number = _number(attributes.get("value", ""), number)
        self._lists.append((style, number + 1))
        return f"{numeral(number, style)}. "

    def _write(self, text: str) -> None:
        self._all.append(text)
        if self._depth["main"] or self._depth["article"]:
            self._main.append(text)
        elif not any(self._depth[tag] for tag in ("a", "header", "aside")):
            self._unmarked_chars += len(text.strip())


class _Grid:
    """Keeps each cell of a table in its column, beside cells that span several."""

    def __init__(self) -> None:
        self._row = self._bars = self._column = 0
        self._last_rows: dict[int, int] = {}  # by column, the row that its latest cell reaches

    def next_row(self) -> None:
        self._row, self._bars, self._column = self._row + 1, 0, 0

    def cell(self, attributes: Mapping[str, str]) -> str:
        while self._last_rows.get(self._column, -1) >= self._row:
            self._column += 1
        text = _JOIN * bool(self._bars) + " | " * (self._column + 1 - self._bars)
        self._bars = self._column + 1
        for _ in range(min(_number(attributes.get("colspan", ""), 1) or 1, MAX_SPAN)):
            self._last_rows[self._column] = (
                self._row + _number(attributes.get("rowspan", ""), 1) - 1
            )
            self._column += 1
        return text


def _look(tag: str, attributes: Mapping[str, str], style: str, look: Look) -> Look:
    if tag in ("s", "strike", "del") or "line-through" in style:
        look = replace(look, is_struck=True)
    if tag == "sup" or "vertical-align:super" in style:
        look = replace(look, shift=1)
    if tag == "sub" or "vertical-align:sub" in style:
        look = replace(look, shift=-1)
    return replace(look, font=attributes["face"]) if "face" in attributes else look


def _number(text: str, default: int) -> int:
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else default


def _is_hidden(tag: str, attributes: Mapping[str, str]) -> bool:
    if tag in ("html", "body") or _STREAMED_ID.fullmatch(attributes.get("id", "")):
        return False  # a script shows it once the page has loaded
    if "display:none" in attributes.get("style", "").replace(" ", "").lower():
        return True
    return attributes.get("hidden", "until-found") != "until-found"  # that is a folded section


def _tidy(pieces: list[str]) -> str:
    cells = write_out("".join(pieces)).split(_JOIN)
    # A cell that ends with a paragraph does not end its row.
    text = "".join(cell.rstrip("\n ") if cell.strip() else cell for cell in cells[:-1]) + cells[-1]
    lines = (re.sub(" +", " ", line).strip(" \r") for line in text.split("\n"))
    return "\n".join(line for line in lines if line not in ("", "-")).replace("\0", " ")
