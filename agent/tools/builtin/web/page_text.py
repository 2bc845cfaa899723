"""The readable text of what was downloaded. It is slow to import and to run: use a thread."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urljoin

from bs4.dammit import EncodingDetector, UnicodeDammit
from lxml import etree

from ....base.errors import StepglassError
from ....base.language import tr
from ....documents.reading import parse_document
from .download import Download
from .urls import Url

_HTML = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body)", re.IGNORECASE)
_INVISIBLE_TAG = re.compile("script|style|template|noscript|svg|iframe|select|dialog")
_BLOCK_TAG = re.compile(
    "p|div|br|hr|li|[uod]l|d[dt]|tr|table|h[1-6]|pre|blockquote|section|article|main|header"
    "|aside|figure|figcaption|form|details|summary|address|caption"
)
_SUPERSET_ENCODINGS = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "windows-1252"}


def readable(url: Url, response: Download, links: bool) -> str:
    is_html = "html" in response.media_type or (
        response.media_type in ("", "application/octet-stream") and bool(_HTML.match(response.data))
    )
    is_text = re.search(r"^text/|[/+](json|xml|javascript|yaml)$", response.media_type)
    if not (is_html or is_text) or response.data.startswith(b"%PDF-"):
        document = parse_document(url.target.partition("?")[0].rpartition("/")[2], response.data)
        if document.image:
            raise StepglassError(tr("{url} is an image, and has no text to read.", url=url))
        return document.text
    declared = (
        response.charset
        or EncodingDetector.find_declared_encoding(response.data, is_html)
        or "utf-8"
    )
    # UTF-8 first: other text is hardly ever valid as that, and servers often name it wrongly.
    likely = ["utf-8", _SUPERSET_ENCODINGS.get(declared, declared), "gb18030"]
    text = UnicodeDammit(response.data, user_encodings=likely).unicode_markup or ""
    if not is_html:
        return text
    page = _TextExtractor(str(url) if links else "")
    parser = etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True)  # type: ignore[arg-type]
    parser.feed(text.encode(errors="replace") or b" ")
    parser.close()
    return page.text()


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

    def text(self) -> str:
        main = _tidy(self._main)
        body = main if len(main) > 200 and not self._base else _tidy(self._all)
        title = " ".join("".join(self._title).split())
        body = body or tr("The page has no readable text. It may need JavaScript or a login.")
        return f"# {title}\n\n{body}" if title else body

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        unseen = _INVISIBLE_TAG.fullmatch(tag) or (tag in ("nav", "footer") and not self._base)
        style = attributes.get("style", "").replace(" ", "")
        if self._hidden or unseen or "hidden" in attributes or "display:none" in style:
            self._hidden += 1
            return
        self._depth[tag] += 1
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


def _tidy(pieces: list[str]) -> str:
    lines = (re.sub(" +", " ", line).strip(" \r") for line in "".join(pieces).split("\n"))
    return "\n".join(line for line in lines if line not in ("", "-")).replace("\0", " ")
