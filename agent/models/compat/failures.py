"""Classify a provider's error by its content, and never by which provider sent it.

The patterns are in `resources/provider_errors.toml`.
"""

import html
import json
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...base.text import one_line, storable
from ..messages import FaultKind
from .patterns import patterns

MAX_DETAIL_CHARS = 1200
MAX_WAIT_SECONDS = 120

_SECONDS_IN = {"ms": 0.001, "mil": 0.001, "m": 60, "分": 60, "h": 3600, "小": 3600, "d": 86_400}


@dataclass(eq=False)
class RequestFailure(Exception):
    """The failure of one attempt. `explain` turns it into a message for the user."""

    kind: FaultKind
    detail: str = ""  # the error message of the provider or the network
    status: int | None = None
    labels: str = ""  # the error's code, type and parameter
    retry_after: float | None = None
    final: bool = False  # trying again cannot help, whatever the kind

    def __post_init__(self) -> None:
        self.detail = storable(self.detail)  # it may quote any part of a reply

    @property
    def error_text(self) -> str:
        """The text that the patterns are matched against."""
        return f"{self.detail[: MAX_DETAIL_CHARS * 4]} | {self.labels}".lower()

    def says(self, name: str) -> bool:
        return bool(patterns("errors")[name].search(self.error_text))

    @property
    def retryable(self) -> bool:
        kinds = ("unreachable", "timeout", "dropped", "rate", "server")
        return self.kind in kinds and not self.final


_MESSAGE_KEYS = (
    "error",
    "errors",
    "message",
    "msg",
    "detail",
    "status_msg",
    "error_msg",
    "base_resp",
)
_LABEL_KEYS = ("code", "type", "param", "status", "status_code", "n_ctx", "n_prompt_tokens")
_DETAIL_LABEL = re.compile(r"(?:quotaId|retryDelay): [\w.-]+")


def reports_error(document: Mapping[str, Any]) -> bool:
    """Return whether a document that came with HTTP 200 reports an error."""
    match document:
        case {"error": dict(error)} if any(error.values()):
            return True
        case {"error": str(error) | list(error)} if error:
            return True
        case {"base_resp": {"status_code": code}} if code:
            return True
    return "error" in (document.get("type"), document.get("object"))


def classify_error(body: Any, status: int | None, unknown: FaultKind = "refused") -> RequestFailure:
    """Classify an error body, parsed or as text. `status` is None for an error inside a 200."""
    labels: list[str] = []
    detail = " ".join(dict.fromkeys(filter(None, _messages(body, labels))))
    if not detail and body and not isinstance(body, str):
        detail = json.dumps(body, ensure_ascii=False)
    failure = RequestFailure(unknown, detail, status, " ".join(labels)[:MAX_DETAIL_CHARS])
    inner = re.search(r"(?:code|status)=([45]\d\d)\b", failure.labels)
    failure.retry_after = _stated_wait(failure.error_text)
    failure.kind = _classify(failure, status or (int(inner[1]) if inner else 0)) or unknown
    return failure


def _stated_wait(error_text: str) -> float | None:
    if not (wait := patterns("numbers")["wait"].search(error_text)):
        return None
    amounts = re.findall(r"([\d.]+) ?(ms|mil|\D)", wait[wait.lastindex or 0])
    return sum(float(amount) * _SECONDS_IN.get(unit, 1) for amount, unit in amounts)


def _classify(failure: RequestFailure, status: int) -> FaultKind | None:
    says, wait = failure.says, failure.retry_after
    # A tokens-per-minute limit looks like a context overflow. It is one only if no wait can help.
    rate_limited = (status == 429 or says("rate")) and not says("never_fits")
    is_limit = status in (403, 429) or says("rate") or says("billing") or says("usage_limit")
    lifts_soon = says("by_the_minute") or (wait is not None and wait <= MAX_WAIT_SECONDS)
    is_cap = says("daily_quota") or (says("cap") and not lifts_soon and not says("never_fits"))
    is_billing = says("billing") and not (lifts_soon or says("passing_quota"))
    is_too_large = status == 413 or says("body_size")
    rules: list[tuple[bool, FaultKind]] = [
        (says("bad_generation"), "server"),
        (says("plan") or (is_limit and says("zero_limit")), "plan"),
        (is_limit and is_cap and status != 402, "cap"),
        (status == 402 or is_billing, "billing"),
        (status == 401 or (says("key") and status != 429), "key"),
        (says("too_many_tools") and status != 429 and not says("in_tokens"), "refused"),
        (is_too_large and not says("in_tokens"), "body_size"),
        (status == 413 or (says("context") and not rate_limited), "context"),
        (status == 429 or says("rate"), "rate"),
        (says("billing"), "rate"),
        (says("account") and status < 500, "account"),
        (says("model"), "model"),
        (says("filtered"), "filtered"),
        (status in (404, 405) or 300 <= status < 400 or says("address"), "address"),
        (status == 403 and not (says("region") or says("firewall")), "key"),
        (status == 408, "timeout"),
        (status >= 500 or (not status and says("busy")), "server"),
        (status >= 400 or says("invalid_request"), "refused"),
    ]
    return next((kind for matches, kind in rules if matches), None)


def _messages(body: Any, labels: list[str], depth: int = 0) -> Iterator[str]:
    """Yield the messages in an error of any shape. Add codes to `labels`, and skip echoed input."""
    if depth > 8:
        return
    match body:
        case str() if body.lstrip()[:1] in ("{", "[", '"'):  # gateways quote the upstream's error
            try:
                yield from _messages(json.loads(body), labels, depth + 1)
            except (ValueError, RecursionError):
                yield body
        case str() if is_html(body):
            labels.append("body=html")
            yield _html_text(body)
        case str():
            yield body.strip()
        case list():
            for each in body[:5]:
                yield from _messages(each, labels, depth + 1)
        case {"loc": list(place), "msg": str(message)}:
            yield f"{'.'.join(map(str, place))}: {message}"
        case dict():
            labels += [f"{key}={body[key]}" for key in _LABEL_KEYS if body.get(key)]
            if isinstance(details := body.get("details"), list):
                labels += _DETAIL_LABEL.findall(str(details[:10]).replace("'", ""))
            for key in (*_MESSAGE_KEYS, "error_description", "Message", "title", "metadata", "raw"):
                yield from _messages(body.get(key), labels, depth + 1)


def is_html(text: str) -> bool:
    return bool(re.match(r"\s*<(!doctype|html|head|body|h1|\?xml|!--)", text[:200], re.IGNORECASE))


def _html_text(page: str) -> str:
    markup = r"(?is)<(script|style)\b.*?(</\1>|\Z)|<[^<>]*>"
    return one_line(html.unescape(re.sub(markup, " ", page[:50_000])), 200)


def stated_number(failure: RequestFailure, name: str) -> int | None:
    found = patterns("numbers")[name].search(failure.error_text)
    return int(found[found.lastindex or 0].replace(",", "")) if found else None


def context_sizes(failure: RequestFailure) -> tuple[int | None, int | None]:
    """Return the context size and the prompt size that an overflow error states, if any."""
    limit = stated_number(failure, "context_limit")
    size = stated_number(failure, "prompt_tokens") or stated_number(failure, "requested_tokens")
    return limit if limit and limit >= 256 else None, size


def retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    date = parsedate_tz(value)
    return max(mktime_tz(date) - time.time(), 0) if date and date[0] < 10_000 else None
