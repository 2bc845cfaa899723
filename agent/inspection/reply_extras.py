"""A reply's sources and generated images. Both are checked, as an import may hold anything."""

import base64
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from ..base.language import tr
from ..base.records import Image
from ..base.text import one_line
from ..models.messages import Reply

# No SVG, since it can hold scripts and the names of files.
IMAGE_SUFFIXES = {
    "image/png": ".png",
    "image/jpeg": ".jpg",
    "image/gif": ".gif",
    "image/webp": ".webp",
}


class CitedSource(NamedTuple):
    number: int
    title: str
    url: str  # http or https, with no character that could end a link; else ""
    host: str  # shown beside the title, since a title can claim to be any site


def cited_sources(reply: Reply) -> list[CitedSource]:
    sources = []
    for number, each in enumerate(reply.citations, 1):
        host = _host(each.url)
        url = quote(each.url, safe="/:?#@!$&*+,;=%[]") if host else ""
        title = one_line(each.title or each.url, 200) or tr("A source with no name")
        sources.append(CitedSource(number, title, url, host))
    return sources


def generated_images(reply: Reply) -> list[Image]:
    return [each for each in reply.images if each.media_type in IMAGE_SUFFIXES]


def image_addresses(reply: Reply) -> list[str]:
    """Each image as an address that holds its bytes, so that an export loads nothing."""
    images = generated_images(reply)
    return [f"data:{x.media_type};base64,{base64.b64encode(x.data).decode()}" for x in images]


def _host(url: str) -> str:
    """The host of a web address that every program reads in the same way, and otherwise none."""
    if not url.lower().startswith(("http://", "https://")) or not url.isprintable():
        return ""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return "" if "\\" in parts.netloc else parts.hostname or ""
