"""Fetch a web page. A URL that the model made up needs approval, since it can leak data."""

import asyncio
from typing import Literal
from urllib.parse import urljoin

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.text import storable
from ....base.threads import in_thread
from ...functions import tool
from ...plan import Outcome, Plan
from ...tool import ToolContext
from .download import Download, PrivateAddress, download, resolve
from .page_text import readable
from .urls import Url, is_private, looks_private, parse_url, parse_urls, same_site, typed_urls

SECONDS = 30
MAX_REDIRECTS = 10

# Which IP addresses a URL may lead to without approval.
Permission = Literal["none", "public", "any"]

# These hosts resolved to a private address, so their next plan must warn of that.
_known_private_hosts: set[str] = set()


def permission_for(url: Url, context: ToolContext) -> Permission:
    if any(url in typed_urls(message) for message in context.typed):
        return "any"
    if url.site in context.allowed_hosts:
        # If an allowed public name later resolves to a private address, that needs approval.
        return "any" if looks_private(url.host) else "public"
    return "public" if url in parse_urls(context.found_urls) else "none"


@tool(kind="network")
async def fetch_url(url: str, context: ToolContext, links: object = False) -> Outcome:
    """Read the text of a web page or PDF. Use for a URL that the user gave or a search returned,
    copied exactly. Set links to true to see where the page's links lead."""
    target = parse_url(url)
    permission = await in_thread(permission_for, target, context)
    return await _fetch(target, permission, _is_true(links), context)


fetch_url.offer_when(lambda settings: settings.web.enabled)
# Any value is accepted for `links`, but the model is asked for a boolean.
fetch_url.parameters = {
    "type": "object",
    "properties": {"url": {"type": "string"}, "links": {"type": "boolean"}},
    "required": ["url"],
}


@fetch_url.on_prepare
async def _plan_if_needed(url: str, context: ToolContext, links: object) -> Plan | None:
    target = parse_url(url)
    permission = await in_thread(permission_for, target, context)
    if permission == "any":
        return None
    # Even a DNS look-up sends the host name out, so an unapproved name is not looked up.
    private = looks_private(target.host) or target.host in _known_private_hosts
    if permission == "public" and not private:
        private = any(map(is_private, await resolve(target)))
        if not private:
            return None
    warnings = []
    if permission == "none":
        warnings.append(tr("You did not type this address. Everything in it is sent to the site."))
    if private:
        warnings.append(tr("This address is on your computer or your private network."))
    return Plan(
        title=tr("Fetch this page?"),
        button=tr("Fetch page"),
        fields=((tr("Site"), target.site), ("URL", str(target))),
        warnings=tuple(warnings),
        host=target.site,
        data={"url": str(target), "links": _is_true(links), "private": private},
    )


@fetch_url.on_commit
async def _fetch_approved(plan: Plan, context: ToolContext) -> Outcome:
    permission: Permission = "any" if plan.data["private"] else "public"
    return await _fetch(parse_url(plan.data["url"]), permission, plan.data["links"], context)


async def _fetch(url: Url, permission: Permission, links: bool, context: ToolContext) -> Outcome:
    try:
        async with asyncio.timeout(SECONDS):
            url, response = await _follow_redirects(url, permission, context)
            return Outcome(storable(f"{url}\n\n{await readable(url, response, links)}"))
    except TimeoutError:
        raise StepglassError(
            tr("{url} took longer than {seconds} seconds.", url=url, seconds=SECONDS)
        ) from None


async def _follow_redirects(
    url: Url, permission: Permission, context: ToolContext
) -> tuple[Url, Download]:
    """Download the page, and check the permission again at each redirect."""
    for _ in range(MAX_REDIRECTS + 1):
        try:
            if permission == "none":
                raise _needs_approval(url)
            response = await download(url, allow_private=permission == "any")
        except PrivateAddress:
            _known_private_hosts.add(url.host)
            raise _needs_approval(url) from None
        if not response.location:
            if response.status >= 300:
                raise StepglassError(
                    tr("{url} answered HTTP {status}.", url=url, status=response.status)
                )
            return url, response
        before, url = url, parse_url(urljoin(str(url), response.location))
        permission = await in_thread(permission_for, url, context)
        if permission == "none" and same_site(before, url):
            permission = "public"
    raise StepglassError(tr("{url} redirects too many times.", url=url))


def _is_true(value: object) -> bool:
    return str(value).lower() == "true"


def _needs_approval(url: Url) -> StepglassError:
    return StepglassError(
        tr(
            "The request leads to {url} , which needs approval. "
            "To ask for it, call fetch_url with that address.",
            url=url,
        )
    )
