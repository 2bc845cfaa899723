"""Clean the addresses and keys that people paste."""

import ipaddress
import re
import unicodedata
from urllib.parse import urlsplit

from ..base.errors import UsageError
from ..base.language import tr

_ROUTE = re.compile(r"/(chat/completions|responses|completions|models|embeddings)/*$")
_QUOTES = "\"'`“”‘’<>"


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def without_login(url: str) -> str:
    """Return the address without the `user:password@` that some gateways want in it."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def clean_value(pasted: str) -> str:
    """Drop the spaces, quotes and invisible characters that come along with a paste."""
    visible = "".join(char for char in pasted if unicodedata.category(char) != "Cf")
    return visible.strip().strip(_QUOTES).strip()


def clean_key(pasted: str) -> str:
    return re.sub(r"^bearer\s+", "", clean_value(pasted), flags=re.IGNORECASE)


def clean_url(pasted: str) -> str:
    """Return an endpoint's base address. `/v1` is never added: not every provider has it."""
    url = unicodedata.normalize("NFKC", clean_value(pasted))
    if not url:
        return ""
    try:
        if "://" not in url:
            url = f"{'http' if is_loopback(f'//{url}') else 'https'}://{url}"
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or re.search(r"\s", url):
        raise UsageError(
            tr(
                "“{url}” is not a web address. Write it like https://api.example.com/v1.",
                url=pasted.strip(),
            )
        )
    return parts._replace(path=_ROUTE.sub("", parts.path).rstrip("/"), fragment="").geturl()
