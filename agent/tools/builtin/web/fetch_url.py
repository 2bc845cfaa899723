"""fetch_url, and the rule for when it asks: a URL that a model made up can carry data out."""

import asyncio
from typing import Literal
from urllib.parse import urljoin

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.records import Json
from ....base.text import storable
from ....base.threads import in_thread
from ....config.settings import Settings
from ....models.messages import ToolSpec
from ...plan import Outcome, Plan
from ...tool import Tool, ToolContext
from .download import Download, PrivateAddress, download, resolve
from .urls import Url, is_private, looks_private, parse_url, parse_urls, same_site, typed_urls

SECONDS = 30
MAX_REDIRECTS = 10

Permission = Literal["none", "public", "private too"]  # how far a URL may be followed unasked


def permission_for(url: Url, workspace: ToolContext) -> Permission:
    if any(url in typed_urls(message) for message in workspace.typed):
        return "private too"
    if url.site in workspace.allowed_hosts:
        # Allowing a public name does not cover its turning to a private address later.
        return "private too" if looks_private(url.host) else "public"
    return "public" if url in parse_urls(workspace.found_urls) else "none"


class FetchUrl(Tool):
    name = "fetch_url"
    kind = "network"

    def __init__(self) -> None:
        self._turned_out_private: set[str] = set()  # hosts whose next plan must say so

    @property
    def spec(self) -> ToolSpec:
        return ToolSpec(
            self.name,
            "Read the text of a web page or PDF. Use for a URL that the user gave or a search "
            "returned, copied exactly. Set links to true to see where the page's links lead.",
            {
                "type": "object",
                "properties": {"url": {"type": "string"}, "links": {"type": "boolean"}},
                "required": ["url"],
            },
        )

    def is_set_up(self, settings: Settings) -> bool:
        return settings.web.enabled

    async def prepare(self, arguments: Json, workspace: ToolContext) -> Plan | None:
        url = _url(arguments)
        leave = await in_thread(permission_for, url, workspace)
        if leave == "private too":
            return None
        # Even a look-up carries the name out, so an unapproved one is not looked up.
        private = looks_private(url.host) or url.host in self._turned_out_private
        if leave == "public" and not private:
            private = any(map(is_private, await resolve(url)))
            if not private:
                return None
        warnings = []
        if leave == "none":
            warnings.append(
                tr("You did not type this address. All that is in it goes to the site.")
            )
        if private:
            warnings.append(tr("This address is on your computer or your private network."))
        return Plan(
            title=tr("Fetch this page?"),
            button=tr("Fetch page"),
            fields=((tr("Site"), url.site), ("URL", str(url))),
            warnings=tuple(warnings),
            host=url.site,
            data={"url": str(url), "links": _wants_links(arguments), "private": private},
        )

    async def run(self, arguments: Json, workspace: ToolContext) -> Outcome:
        url = _url(arguments)
        leave = await in_thread(permission_for, url, workspace)
        return await self._fetch(url, leave, _wants_links(arguments), workspace)

    async def commit(self, plan: Plan, workspace: ToolContext) -> Outcome:
        leave: Permission = "private too" if plan.data["private"] else "public"
        return await self._fetch(parse_url(plan.data["url"]), leave, plan.data["links"], workspace)

    async def _fetch(
        self, url: Url, leave: Permission, links: bool, workspace: ToolContext
    ) -> Outcome:
        try:
            async with asyncio.timeout(SECONDS):
                url, got = await self._follow(url, leave, workspace)
                return Outcome(storable(f"{url}\n\n{await in_thread(_readable, url, got, links)}"))
        except TimeoutError:
            raise StepglassError(
                tr("{url} took longer than {seconds} seconds.", url=url, seconds=SECONDS)
            ) from None

    async def _follow(
        self, url: Url, leave: Permission, workspace: ToolContext
    ) -> tuple[Url, Download]:
        """Download, and hold each redirect to the rule again."""
        for _ in range(MAX_REDIRECTS + 1):
            try:
                if leave == "none":
                    raise _needs_approval(url)
                got = await download(url, private_too=leave == "private too")
            except PrivateAddress:
                self._turned_out_private.add(url.host)
                raise _needs_approval(url) from None
            if not got.location:
                if got.status >= 300:
                    raise StepglassError(
                        tr("{url} answered HTTP {status}.", url=url, status=got.status)
                    )
                return url, got
            before, url = url, parse_url(urljoin(str(url), got.location))
            leave = await in_thread(permission_for, url, workspace)
            if leave == "none" and same_site(before, url):
                leave = "public"
        raise StepglassError(tr("{url} redirects too many times.", url=url))


def _url(arguments: Json) -> Url:
    if not isinstance(url := arguments.get("url"), str):
        raise StepglassError(tr("{tool} also needs: {names}.", tool=FetchUrl.name, names="url"))
    return parse_url(url)


def _wants_links(arguments: Json) -> bool:
    return str(arguments.get("links")).lower() == "true"


def _readable(url: Url, got: Download, links: bool) -> str:
    from .page_text import readable

    return readable(url, got, links)


def _needs_approval(url: Url) -> StepglassError:
    return StepglassError(
        tr(
            "The request leads to {url} , which needs approval. "
            "To ask for it, call fetch_url with that address.",
            url=url,
        )
    )


fetch_url = FetchUrl()
