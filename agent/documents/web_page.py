"""The text of a web page, as a reader sees it."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin

from ..base.language import tr
from ..base.text import decode
from . import limits

_INVISIBLE_TAG = re.compile("script|style|template|noscript|svg|iframe|select|dialog")
_BLOCK_TAG = re.compile(
    "p|div|br|hr|li|[uod]l|d[dt]|tr|table|h[1-6]|pre|blockquote|section|article|main|header"
    "|aside|figure|figcaption|form|details|summary|address|caption"
)
_DECLARED = re.compile(rb"<(?:meta|\?xml)[^<>]*?(?:charset|encoding)\s*=[\s\"']*([\w-]+)", re.I)
_HEAD_BYTES = 16_384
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


def read_page(data: bytes, charset: str, base: str) -> str:
    """All the text of a page. With `base`, its own address, its links are written out."""
    page = parse_page(data, charset, base)
    return page.titled(page.whole)


def parse_page(data: bytes, charset: str, base: str) -> Page:
    from lxml import etree

    extractor = _TextExtractor(base)
    parser = etree.HTMLParser(target=extractor, encoding="utf-8", huge_tree=True)  # type: ignore[arg-type]
    parser.feed(decode_page(data, charset).encode(errors="replace") or b" ")
    parser.close()
    page = extractor.page()
    limits.check_characters(len(page.title) + len(page.whole))
    return page


class _TextExtractor:
    """Collects text from the parser's callbacks. It builds no tree, so deep nesting is cheap."""

    def __init__(self, base: str) -> None:
        self._base = base  # for links, if they are wanted
        self._depth: Counter[str] = Counter()
        self._hidden = 0  # how many tags deep inside something that a reader does not see
        self._title: list[str] = []
        self._all: list[str] = []
        self._main: list[str] = []
        self._link = ""
        self._articles = self._unmarked_chars = 0

    def page(self) -> Page:
        title = " ".join("".join(self._title).split())
        return Page(
            title, _tidy(self._all), _tidy(self._main), self._articles, self._unmarked_chars
        )

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        unseen = _INVISIBLE_TAG.fullmatch(tag) or (tag in ("nav", "footer") and not self._base)
        if self._hidden or unseen or _is_hidden(tag, attributes):
            self._hidden += 1
            return
        self._depth[tag] += 1
        self._articles += tag == "article"
        if _BLOCK_TAG.fullmatch(tag):
            self._write("\n")
        if re.fullmatch("h[1-6]", tag):
            self._write("#" * int(tag[1]) + " ")
        elif tag in ("li", "td", "th"):
            self._write("- " if tag == "li" else " | ")
        elif tag == "a" and self._base and "href" in attributes:
            with suppress(ValueError):
                self._link = urljoin(self._base, attributes["href"])

    def end(self, tag: str) -> None:
        if self._hidden:
            self._hidden -= 1
            return
        if tag == "a" and self._link.startswith("http"):
            self._write(f" <{self._link}>")
            self._link = ""
        elif _BLOCK_TAG.fullmatch(tag):
            self._write("\n")
        self._depth[tag] -= 1

    def data(self, text: str) -> None:
        if self._hidden:
            return
        if self._depth["title"]:
            self._title.append(text)
        elif self._depth["pre"]:
            self._write(text.replace(" ", "\0"))  # kept from `_tidy`, since code needs its indents
        else:
            self._write(re.sub(r"\s+", " ", text))

    def close(self) -> None:
        """lxml requires this method."""

    def _write(self, text: str) -> None:
        self._all.append(text)
        if self._depth["main"] or self._depth["article"]:
            self._main.append(text)
        elif not any(self._depth[tag] for tag in ("a", "header", "aside")):
            self._unmarked_chars += len(text.strip())


def _is_hidden(tag: str, attributes: Mapping[str, str]) -> bool:
    if tag in ("html", "body") or _STREAMED_ID.fullmatch(attributes.get("id", "")):
        return False  # a script shows it once the page has loaded
    if "display:none" in attributes.get("style", "").replace(" ", "").lower():
        return True
    return attributes.get("hidden", "until-found") != "until-found"  # that is a folded section


def _tidy(pieces: list[str]) -> str:
    lines = (re.sub(" +", " ", line).strip(" \r") for line in "".join(pieces).split("\n"))
    return "\n".join(line for line in lines if line not in ("", "-")).replace("\0", " ")
