"""Parse and classify URLs for `fetch_url`'s approval rule. Nothing here touches the network."""

import ipaddress
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.text import one_line

MAX_LENGTH = 4096
_PORTS = {"http": 80, "https": 443}
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
# A scheme, or a host that does not stand inside a longer word, a mail address or a path.
_URL_START = re.compile(
    r"https?://|(?<![\w@./\\-])(?:localhost\b|(?:[a-z0-9-]+\.)+[a-z0-9-]+)(?P<mail>@)?",
    re.IGNORECASE | re.ASCII,
)
_URL_REST = re.compile(rf"[^\s<>\"`，。；：！？、（）【】「」『』《》“”‘’…]{{1,{MAX_LENGTH}}}")
_ASCII = re.compile(r"[!-~]+")
_LOCAL_NAME = re.compile(r"[^.]+|.*\.(localhost|local|internal|lan|home|corp|home\.arpa)")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Clash and Surge answer every look-up from this range, and connect to the real host themselves.
_PROXY_FAKE_IPS = ipaddress.ip_network("198.18.0.0/15")


@dataclass(frozen=True)
class Url:
    """One spelling for each address, so that what is compared, shown and sent is the same."""

    scheme: str
    host: str
    port: int
    target: str  # the path and the query

    @property
    def site(self) -> str:
        """The host, with its port if that is not the usual one. This is what a user allows."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.site}{self.target}"


def parse_url(written: str) -> Url:
    text = written.strip()
    try:
        parts = urlsplit(text if _SCHEME.match(text) else f"//{text}")
        host = _ascii_host(parts.hostname or "")
        scheme = parts.scheme or ("http" if looks_private(host) else "https")
        if len(text) > MAX_LENGTH or "@" in parts.netloc or not re.fullmatch(r"[\w.:-]+", host):
            raise ValueError
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        target = quote(target, safe="%/?=&:;,+@!$'()*[]")
        target = re.sub("%[0-9a-fA-F]{2}", lambda escape: escape[0].upper(), target)
        usual_port = _PORTS[scheme]
        return Url(scheme, host, parts.port or usual_port, target)
    except (ValueError, KeyError):
        raise StepglassError(
            tr(
                "“{url}” cannot be fetched. Give an http:// or https:// address "
                "with no password in it, of at most {limit} characters.",
                url=one_line(written, 200),
                limit=MAX_LENGTH,
            )
        ) from None


def _ascii_host(host: str) -> str:
    if host.isascii():
        return host
    import idna  # the standard codec follows older rules, and reads faß.de as fass.de

    return idna.encode(host, uts46=True).decode()


def parse_urls(written: Iterable[str]) -> set[Url]:
    urls = set()
    for each in written:
        with suppress(StepglassError):
            urls.add(parse_url(each))
    return urls


def typed_urls(text: str) -> set[Url]:
    """Find the URLs in a user's message. Where one's end is unclear, each variant counts."""
    return parse_urls(_url_candidates(text))


def _url_candidates(text: str) -> Iterator[str]:
    position = 0
    while start := _URL_START.search(text, position):
        if start["mail"]:
            position = start.end()
            continue
        whole = next(_URL_REST.finditer(text, start.start()))[0]
        plain = next(_ASCII.finditer(whole))[0]
        plain = re.split(r"\]\(|[,;](?=https?://)", plain)[0]  # a Markdown link, or a list
        position = start.start() + len(plain)
        schemes = [""] if start[0].endswith("//") else ["https://", "http://"]
        for candidate in {whole, plain}:
            bare = candidate.rstrip(".,;:!?'*")
            for ending in {candidate, bare, bare.removesuffix(")"), bare.rstrip(".,;:!?'*)]}")}:
                yield from (scheme + ending for scheme in schemes)


def looks_private(host: str) -> bool:
    """Whether the name alone says that it is this computer or its network."""
    try:
        return is_private(host)
    except ValueError:
        return bool(_LOCAL_NAME.fullmatch(host.rstrip(".")))


def is_private(address: str) -> bool:
    """Whether an IP address is anything but one computer on the public internet."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip in _NAT64 or ip.ipv4_mapped:
            return is_private(str(ipaddress.IPv4Address(ip.packed[-4:])))
        if ip.sixtofour or ip.is_site_local or ip.is_reserved:
            return True
    return ip.is_multicast or not (ip.is_global or ip in _PROXY_FAKE_IPS)


def same_site(before: Url, after: Url) -> bool:
    """Whether a redirect stays on its site: only `www.` may change, and http to https."""
    sites = {url.site.removeprefix("www.") for url in (before, after)}
    return len(sites) == 1 and after.scheme in (before.scheme, "https")
