"""Web search, through Tavily or Bocha."""

import asyncio
import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.records import Json
from ....base.text import one_line, storable
from ....config.addresses import clean_key
from ....config.masking import mask
from ...functions import tool
from ...plan import Outcome
from ...tool import ToolContext
from . import http
from .download import read_limited

SEARCH_PRESETS = {
    "Tavily": "https://api.tavily.com/search",
    "Bocha 博查": "https://api.bochaai.com/v1/web-search",
}
MAX_HITS = 5
SECONDS = 30


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    text: str


@tool(kind="network")
async def web_search(query: str, context: ToolContext) -> Outcome:
    """Search the web. Use for news, prices and other facts that may be recent or that you do not
    know. Gives titles, URLs and excerpts; read a whole page with fetch_url."""
    if not query.strip():
        raise StepglassError(tr("The query is empty. Say what to search for."))
    url = context.settings.web.search_url.strip()
    key = clean_key(await context.keys.get(f"search:{context.settings.web.search_url}"))
    bocha = urlsplit(url).path.rstrip("/").endswith("/web-search")
    if (bocha and not key) or not (key.isascii() and key.isprintable()):
        raise StepglassError(tr("The search service needs a valid key. Enter it in Settings."))
    headers = {"Authorization": f"Bearer {key}"} if key else {"X-Tavily-Access-Mode": "keyless"}
    size = {"count": MAX_HITS, "summary": True} if bocha else {"max_results": MAX_HITS}
    status, body = await _post(url, {"query": storable(query), **size}, headers)
    try:
        hits = (_bocha_hits if bocha else _tavily_hits)(json.loads(body))[:MAX_HITS]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        reply = body.decode(errors="replace")
        raise _search_error(status, mask(reply, [key])) from None
    text = "\n\n".join(f"{i}. {hit.title}\n{hit.url}\n{hit.text}" for i, hit in enumerate(hits, 1))
    return Outcome(text or tr("The search found nothing."), urls=tuple(hit.url for hit in hits))


web_search.fixed_service = True
web_search.offer_when(lambda settings: settings.web.enabled)


async def _post(url: str, body: Json, headers: dict[str, str]) -> tuple[int, bytes]:
    async with await http.client(url, SECONDS) as web:
        import httpx2

        try:
            async with (
                asyncio.timeout(SECONDS),
                web.stream("POST", url, json=body, headers=headers) as response,
            ):
                return response.status_code, await read_limited(response)
        except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
            raise StepglassError(
                tr(
                    "The search service at {url} cannot be reached: {cause}. "
                    "Check the network, or choose another service in Settings.",
                    url=url,
                    cause=str(error) or type(error).__name__,
                )
            ) from error


def _tavily_hits(reply: Any) -> list[Hit]:
    return [_hit(each.get("title"), each["url"], each.get("content")) for each in reply["results"]]


def _bocha_hits(reply: Any) -> list[Hit]:
    pages = (reply["data"].get("webPages") or {}).get("value") or []
    return [_hit(p.get("name"), p["url"], p.get("summary") or p.get("snippet")) for p in pages]


def _hit(title: str | None, url: str, text: str | None) -> Hit:
    return Hit(*map(storable, (one_line(title or "", 200), url, one_line(text or "", 800))))


def _search_error(status: int, reply: str) -> StepglassError:
    if status in (401, 403):
        remedy = tr("Check its key in Settings.")
    elif status in (402, 429, 432, 433):
        remedy = tr("Its quota is used up: wait, or enter a key with credit in Settings.")
    else:
        remedy = tr("Check its address in Settings, or try again later.")
    return StepglassError(
        tr(
            "The search service gave no results (HTTP {status}: {words}). {remedy}",
            status=status,
            words=one_line(reply, 300),
            remedy=remedy,
        )
    )
