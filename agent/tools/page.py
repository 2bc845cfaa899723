"""The readable text of what was downloaded. It is slow to import and to run: use a thread."""

import re
from collections import Counter
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

from bs4.dammit import EncodingDetector, UnicodeDammit

from ..documents.reading import parse_document
from ..errors import StepglassError
from ..language import tr
from .download import Download
from .urls import Url

_HTML = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body)", re.IGNORECASE)
_UNSEEN = re.compile("script|style|template|noscript|svg|iframe|select|nav|footer|dialog")
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")
_BLOCK = re.compile(
    "p|div|br|hr|li|[uod]l|d[dt]|tr|table|h[1-6]|pre|blockquote|section|article|main|header"
    "|aside|figure|figcaption|form|details|summary|address|caption"
)
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "windows-1252"}


def readable(url: Url, got: Download, links: bool) -> str:
    is_html = "html" in got.media_type or (
        got.media_type in ("", "application/octet-stream") and bool(_HTML.match(got.data))
    )
    is_text = re.search(r"^text/|[/+](json|xml|javascript|yaml)$", got.media_type)
    if not (is_html or is_text) or got.data.startswith(b"%PDF-"):
        document = parse_document(url.target.partition("?")[0].rpartition("/")[2], got.data)
        if document.image:
            raise StepglassError(tr("{url} is an image, and has no text to read.", url=url))
        return document.text
    declared = got.charset or EncodingDetector.find_declared_encoding(got.data, is_html) or "utf-8"
    # UTF-8 first: other text is hardly ever valid as that, and servers often name it wrongly.
    likely = ["utf-8", _SUPERSETS.get(declared, declared), "gb18030"]
    text = UnicodeDammit(got.data, user_encodings=likely).unicode_markup or ""
    if not is_html:
        return text
    page = _Page(str(url) if links else "")
    page.feed(text)
    page.close()
    return page.text()


class _Page(HTMLParser):
    """Reads in one pass and builds no tree, so a page's nesting costs nothing."""

    def __init__(self, base: str) -> None:
        super().__init__()
        self._base = base  # for links, if they are wanted
        self._open: list[tuple[str, bool]] = []  # each tag, and whether it is hidden
        self._depth: Counter[str] = Counter()
        self._title: list[str] = []
        self._all: list[str] = []
        self._main: list[str] = []
        self._link = ""

    def text(self) -> str:
        main = _tidy(self._main)
        body = main if len(main) > 200 and not self._base else _tidy(self._all)
        title = " ".join("".join(self._title).split())
        body = body or tr("The page has no readable text. It may need JavaScript or a login.")
        return f"# {title}\n\n{body}" if title else body

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = dict(attrs)
        if not _VOID.fullmatch(tag):
            if tag in ("p", "li", "td", "tr") and self._open and self._open[-1][0] == tag:
                self.handle_endtag(tag)  # HTML lets the next one end these
            style = (values.get("style") or "").replace(" ", "")
            hidden = "hidden" in values or "display:none" in style or bool(_UNSEEN.fullmatch(tag))
            hidden &= not (self._base and tag in ("nav", "footer"))
            self._open.append((tag, hidden or self._hidden))
            self._depth[tag] += 1
        if _BLOCK.fullmatch(tag):
            self._write("\n")
        if re.fullmatch("h[1-6]", tag):
            self._write("#" * int(tag[1]) + " ")
        elif tag in ("li", "td", "th"):
            self._write("- " if tag == "li" else "| ")
        elif tag == "a" and self._base:
            with suppress(ValueError):
                self._link = urljoin(self._base, values.get("href") or "")

    def handle_endtag(self, tag: str) -> None:
        if tag == "a" and self._link.startswith("http"):
            self._write(f" <{self._link}>")
            self._link = ""
        elif tag in ("td", "th") or _BLOCK.fullmatch(tag):
            self._write(" " if tag in ("td", "th") else "\n")
        while self._depth[tag]:
            closed, _ = self._open.pop()
            self._depth[closed] -= 1
            if closed == tag:
                break

    def handle_data(self, data: str) -> None:
        if self._depth["title"] and not self._hidden:
            self._title.append(data)
        elif self._depth["pre"]:
            self._write(data.replace(" ", "\0"))  # kept from `_tidy`, since code needs its indents
        else:
            self._write(re.sub(r"\s+", " ", data))

    def parse_marked_section(self, i: int, report: object = 1) -> int:
        """Browsers read `<![…` as a comment; the standard library can raise on it."""
        return self.parse_bogus_comment(i)

    @property
    def _hidden(self) -> bool:
        return bool(self._open) and self._open[-1][1]

    def _write(self, text: str) -> None:
        if not self._hidden:
            self._all.append(text)
            if self._depth["main"] or self._depth["article"]:
                self._main.append(text)


def _tidy(pieces: list[str]) -> str:
    lines = (re.sub(" +", " ", line).strip(" \r") for line in "".join(pieces).split("\n"))
    return "\n".join(line for line in lines if line not in ("", "-")).replace("\0", " ")
