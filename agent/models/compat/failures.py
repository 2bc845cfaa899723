"""What went wrong, judged by what the reply says and never by who sent it."""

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

MAX_WORDS = 1200


@dataclass(eq=False)
class RequestFailure(Exception):
    """An attempt's failure, before it is put into words for a person."""

    kind: FaultKind
    words: str = ""  # the provider's or the network's
    status: int | None = None
    labels: str = ""  # the error's code, type and parameter
    retry_after: float | None = None
    final: bool = False  # trying again cannot help, whatever the kind

    @property
    def evidence(self) -> str:
        return f"{self.words[: MAX_WORDS * 4]} | {self.labels}".lower()

    @property
    def passing(self) -> bool:
        kinds = ("unreachable", "timeout", "dropped", "rate", "server")
        return self.kind in kinds and not self.final


_WORD_KEYS = ("error", "errors", "message", "msg", "detail", "status_msg", "error_msg", "base_resp")
_LABEL_KEYS = ("code", "type", "param", "status", "status_code", "n_ctx", "n_prompt_tokens")


def holds_error(document: Mapping[str, Any]) -> bool:
    """Whether a document that came with HTTP 200 reports an error."""
    match document:
        case {"error": dict(error)} if any(error.values()):
            return True
        case {"error": str(error) | list(error)} if error:
            return True
        case {"base_resp": {"status_code": code}} if code:
            return True
    return "error" in (document.get("type"), document.get("object"))


def classify_error(body: Any, status: int | None, unknown: FaultKind = "refused") -> RequestFailure:
    """Read an error, parsed or as text. Inside a 200 there is no `status`, but the body may say."""
    labels: list[str] = []
    words = " ".join(dict.fromkeys(filter(None, _words(body, labels))))
    if not words and body and not isinstance(body, str):
        words = json.dumps(body, ensure_ascii=False)
    failure = RequestFailure(unknown, storable(words), status, " ".join(labels)[:MAX_WORDS])
    inner = re.search(r"(?:code|status)=([45]\d\d)\b", failure.labels)
    failure.kind = _kind(failure.evidence, status or (int(inner[1]) if inner else 0)) or unknown
    if wait := patterns("numbers")["wait"].search(failure.evidence):
        seconds = float(wait[2]) / (1000 if wait[3] == "ms" else 1)
        failure.retry_after = seconds + 60 * int(wait[1] or 0)
    return failure


def _kind(evidence: str, status: int) -> FaultKind | None:
    def says(name: str) -> bool:
        return bool(patterns("errors")[name].search(evidence))

    # A limit on tokens a minute reads like an overflow, and is one only if no wait would do.
    paced = (status == 429 or says("rate")) and not says("never_fits")
    verdicts: list[tuple[bool, FaultKind]] = [
        (says("bad_generation"), "server"),
        (status == 402 or (says("billing") and not says("short_wait")), "billing"),
        (status == 401 or (says("key") and status != 429), "key"),
        (status == 413 or (says("context") and not paced), "context"),
        (status == 429 or says("rate"), "rate"),
        (says("model"), "model"),
        (says("filtered"), "refused"),
        (status in (404, 405) or 300 <= status < 400 or says("address"), "address"),
        (status == 403 and not says("blocked"), "key"),
        (status == 408, "timeout"),
        (status >= 500 or (not status and says("busy")), "server"),
        (status >= 400 or says("invalid_request"), "refused"),
    ]
    return next((kind for holds, kind in verdicts if holds), None)


def _words(body: Any, labels: list[str], depth: int = 0) -> Iterator[str]:
    """The sentences in an error of any shape. Codes go to `labels`, and echoed input nowhere."""
    if depth > 8:
        return
    match body:
        case str() if body.lstrip()[:1] in ("{", "[", '"'):  # gateways quote the upstream's error
            try:
                yield from _words(json.loads(body), labels, depth + 1)
            except (ValueError, RecursionError):
                yield body
        case str():
            yield _page_text(body) if is_page(body) else body.strip()
        case list():
            for each in body[:5]:
                yield from _words(each, labels, depth + 1)
        case {"loc": list(place), "msg": str(message)}:
            yield f"{'.'.join(map(str, place))}: {message}"
        case dict():
            labels += [f"{key}={body[key]}" for key in _LABEL_KEYS if body.get(key)]
            for key in (*_WORD_KEYS, "error_description", "Message", "title", "metadata", "raw"):
                yield from _words(body.get(key), labels, depth + 1)


def is_page(text: str) -> bool:
    return bool(re.match(r"\s*<(!doctype|html|head|body|h1|\?xml|!--)", text[:200], re.IGNORECASE))


def _page_text(page: str) -> str:
    markup = r"(?is)<(script|style)\b.*?(</\1>|\Z)|<[^<>]*>"
    return one_line(html.unescape(re.sub(markup, " ", page[:50_000])), 200)


def context_sizes(failure: RequestFailure) -> tuple[int | None, int | None]:
    """The limit that an overflow names, and its count of the prompt."""

    def number(name: str) -> int | None:
        found = patterns("numbers")[name].search(failure.evidence)
        return int(found[found.lastindex or 0].replace(",", "")) if found else None

    limit = number("context_limit")
    return limit if limit and limit >= 256 else None, number("prompt_tokens") or number(
        "requested_tokens"
    )


def retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    date = parsedate_tz(value)
    return max(mktime_tz(date) - time.time(), 0) if date and date[0] < 10_000 else None
