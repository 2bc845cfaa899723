"""Collect what a reply holds beside its text: the sources that it cites, and generated images."""

import base64
import re
from typing import Any

from ...base.language import tr
from ...base.records import Image
from ...base.text import one_line, storable
from ..compat.failures import RequestFailure
from ..messages import Citation

MAX_CITATIONS = 200
MAX_IMAGES = 32
MAX_URL_CHARS = 4000
MAX_TITLE_CHARS = 200

_WEB_ADDRESS = re.compile(r"(?i)https?://[^\s\x00-\x1f]+")
# An image's own bytes give its type. SVG is not here, because it can hold a script.
_IMAGE_TYPES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"(?s)RIFF....WEBP",
}


class Extras:
    def __init__(self) -> None:
        self.images: list[Image] = []
        self.image_links: list[str] = []  # they are listed, and never fetched
        self._numbered: list[Citation] = []
        self._titles: dict[str, str] = {}  # every source's title, by its address

    def add_sources(self, entries: Any, *, numbered: bool = False) -> None:
        """A `numbered` list is whole, and the text's [1] and [2] count its entries."""
        found = list(map(_citation, entries[:MAX_CITATIONS])) if isinstance(entries, list) else []
        for each in found:
            if each.url and not self._titles.get(each.url):
                self._titles[each.url] = each.title
        if numbered and any(each.url for each in found):
            self._numbered = found

    def add_image(self, entry: Any) -> None:
        match entry:
            case {"image_url": {"url": str(text)} | str(text)} | {"url": str(text)} | str(text):
                pass
            case {"b64_json": str(text)} | {"result": str(text)} | {"data": str(text)}:
                pass
            case _:
                return
        if _is_web_address(text):
            self.image_links += [] if text in self.image_links else [storable(text)]
        elif (image := _decode_image(text)) and image not in self.images:
            self.images.append(image)
        if len(self.images) + len(self.image_links) > MAX_IMAGES:
            raise RequestFailure("too_large", tr("The limit is {count} images.", count=MAX_IMAGES))

    @property
    def citations(self) -> tuple[Citation, ...]:
        listed = [Citation(x.url, x.title or self._titles.get(x.url, "")) for x in self._numbered]
        known = {each.url for each in listed}
        listed += [Citation(url, title) for url, title in self._titles.items() if url not in known]
        links = (Citation(url, tr("Generated image")) for url in self.image_links)
        return (*listed[:MAX_CITATIONS], *links)


def _is_web_address(text: str) -> bool:
    return len(text) <= MAX_URL_CHARS and bool(_WEB_ADDRESS.fullmatch(text))


def _citation(entry: Any) -> Citation:
    match entry:
        case {"url_citation": dict(inner)}:
            entry = inner
    fields = entry if isinstance(entry, dict) else {"url": entry}
    url, title = (
        next((fields[key].strip() for key in keys if isinstance(fields.get(key), str)), "")
        for keys in (("url", "link", "uri"), ("title", "name"))
    )
    if not _is_web_address(url):
        url, title = "", title or url
    return Citation(storable(url), storable(one_line(title, MAX_TITLE_CHARS)))


def _decode_image(text: str) -> Image | None:
    try:
        data = base64.b64decode(text.rpartition(",")[2] + "==")
    except ValueError:
        return None
    kinds = (kind for kind, start in _IMAGE_TYPES.items() if re.match(start, data))
    return Image(kind, data) if (kind := next(kinds, None)) else None
