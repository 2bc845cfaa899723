"""The readable text of what was downloaded."""

import re

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.processes import in_process
from ....base.threads import in_thread
from ....documents import limits
from ....documents.reading import explain_failures, parse_document
from ....documents.web_page import decode_page
from .article import read_article
from .download import Download
from .urls import Url

_HTML = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body)", re.IGNORECASE)


async def readable(url: Url, response: Download, links: bool) -> str:
    is_html = "html" in response.media_type or (
        response.media_type in ("", "application/octet-stream") and bool(_HTML.match(response.data))
    )
    is_text = re.search(r"^text/|[/+](json|xml|javascript|yaml)$", response.media_type)
    if not (is_html or is_text) or response.data.startswith(b"%PDF-"):
        name = url.target.partition("?")[0].rpartition("/")[2]
        document = await parse_document(name, response.data, text_only=True)
        if document.image:
            raise StepglassError(tr("{url} is an image, and has no text to read.", url=url))
        return document.text
    data, charset = response.data, response.charset or ""
    if not is_html:
        return await in_thread(decode_page, data, charset)
    with explain_failures(str(url)):
        base = str(url) if links else ""
        return await in_process(limits.budget(len(data)), read_article, data, charset, base)
