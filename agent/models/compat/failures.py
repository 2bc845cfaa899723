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


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


BAD_GENERATION = any_of(
    r"tool_use_failed|output_parse_failed|tool call validation failed",
    r"failed to (call a function|parse tool call)|error parsing tool call|malformed_function_call",
)
_CONTEXT = any_of(
    r"context[ _](length|size|window|limit)[^.]{0,40}(exceed|overflow|too (long|large|small))",
    r"(exceed|overflow|(longer|greater|larger) than).{0,60}context[ _](length|size|window|limit)",
    r"token limit exceeded|context too (long|large)|maximum allowed (input )?length",
    r"max(imum)? (context|prompt|model|input|sequence) (length|size|window)|max_model_len",
    r"(prompt|input|messages?|conversation) (is |are |length |was )?too (long|large)",
    r"(prompt|input)[ _](token count|tokens?|length|characters).{0,40}exceed",
    r"exceeds? (the )?max(imum)? (number of |message |input )?(tokens|length)|prompt exceeds",
    r"range of input length|exceeded model token limit|context (the )?overflows|>= ?n_ctx",
    r"too many (input )?tokens(?!,? (please wait|per))|reduce the length of the (messages|prompt)",
    r"context (is )?(full|overflow)|fit (in|into|within) .{0,20}context|request is too long",
    r"\d tokens.{0,12}(limit|maximum)( is| of|:)? \d|at most [\d,]+ (input |prompt )?tokens",
    r"\btokens exceeds? (the |this )?model",
    r"tokens \+ .max_new_tokens. must be|request[ _]too[ _]large|length of prompt_tokens",
    r"(上下文|输入|提示词?|prompt|token).{0,16}(超长|过长|太长|超[过出限])|超[过出].{0,12}(上下文|最大长度)",
)
_BILLING = any_of(
    r"insufficient[ _]?(\w+[ _])?(quota|balance|credits?|funds)|exceeded.(your.)?current.quota",
    r"(balance|credits?|quota) (is |are |has been )?(too low|insufficient|exhausted|not enough)",
    r"arrears|please (recharge|top.up)|(daily|weekly|monthly) (usage )?limit (reached|exhausted)",
    r"(out of|no|not enough|more|depleted.{0,30}|all available|have any) credits|credit limit",
    r"payment[ _]required|arrearage|overdue|in good standing|billing_(hard_limit|not_active|error)",
    r"(spend(ing)?|monthly|budget) (limit|cap)|budget.{0,12}exceeded|free tier.{0,30}exhausted",
    r"余额|欠费|充值|(额度|配额).{0,6}(不足|用[尽完]|耗尽)|套餐已到期",
)
_BRIEF = any_of(r"per.?(min|sec)|\b[rt]pm\b|(retry|try again) (in|after) \d")
_KEY = any_of(
    r"(valid|incorrect|missing|wrong|expired|\bno)[ _x-]+(api|access|auth\w*)[ _-]?(key|token)",
    r"api[ _-]?key.{0,20}(invalid|not valid|expired|missing|incorrect|required|revoked)",
    r"authentication[ _](error|fail)|invalid[ _]authentication|unauthenticated|login fail",
    r"(令牌|密钥|api.?key).{0,8}(无效|过期|错误|不正确)|无效的?(令牌|密钥)|(身份验证|鉴权|认证)失败",
)
_RATE = any_of(
    r"rate.?limit|too many requests|throttl|resource.exhausted|concurrency|tokens per min",
    r"频率|频繁|限流|并发|速率",
)
_MODEL = any_of(
    r"model[ _]?not[ _]?(found|exist|available)|(invalid|unknown|unsupported|no such)[ _]model\b",
    r"\bmodels?\b.{0,100}(does not exist|not found|decommissioned|no longer (available|supported))",
    r"not a valid model|supported (api )?model names|no models? (are )?loaded|deploymentnotfound",
    r"no endpoints found for|not found the model|model is required",
    r"模型.{0,40}(不存在|无可用渠道|已下线)",
)
_ADDRESS = any_of(r"unexpected endpoint|(invalid|unknown) (request )?url|cannot (post|get) /")
_BUSY = any_of(
    r"overload|server.?error|internal.{0,8}error|unavailable|timed? ?out|try again|繁忙|稍后|超时"
)
_BARRED = any_of(r"countr|region|location|cloudflare|blocked|地区")
_FILTERED = any_of(r"content.?(filter|policy)|inappropriate|sensitive|moderation|敏感|不安全")

_COUNT = r"(\d[\d,]{2,12})"
_LIMITS = any_of(
    rf"n_ctx[=:] ?{_COUNT}",
    r"(?:context|prompt|model|sequence|allowed|input) (?:length|size|window)"
    rf"(?: is| of)?(?: only)?:? \(?{_COUNT}",
    rf"{_COUNT} maximum|tokens allowed \(?{_COUNT}|should be \[1, ?{_COUNT}",
    rf"must be <= {_COUNT}",
    rf"(?<!exceeds )limit(?::| is| of)? {_COUNT}",
    rf"cannot exceed {_COUNT}|max_(?:model|seq)_len \(?{_COUNT}",
    rf"(?:最大|上限|限制)[^\d,，。]{{0,10}}{_COUNT}",
)
_PROMPT_TOKENS = any_of(
    rf"n_prompt_tokens={_COUNT}",
    rf"{_COUNT} (?:in the messages|of text input|.?inputs?.? tokens|tokens >)",
    rf"(?:resulted in|contains|your request has) {_COUNT}",
    rf"(?:received|current length is|keep the first|n_keep:|count of) {_COUNT}",
    rf"(?:request|input|token count|prompt) \((?:length )?{_COUNT}",
)
_REQUESTED = re.compile(rf"requested:?(?: about)? {_COUNT}")
_WAIT = re.compile(
    r"(?:retry|try again) (?:in|after) (?:(\d{1,4})m(?=\d))?(\d{1,6}(?:\.\d+)?) ?(ms|s)"
)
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
    if wait := _WAIT.search(failure.evidence):
        seconds = float(wait[2]) / (1000 if wait[3] == "ms" else 1)
        failure.retry_after = seconds + 60 * int(wait[1] or 0)
    return failure


def _kind(evidence: str, status: int) -> FaultKind | None:
    def says(pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(evidence))

    # A limit on tokens a minute reads like an overflow, and is one only if no wait would do.
    paced = (status == 429 or says(_RATE)) and "request too large" not in evidence
    verdicts: list[tuple[bool, FaultKind]] = [
        (says(BAD_GENERATION), "server"),
        (status == 402 or (says(_BILLING) and not says(_BRIEF)), "billing"),
        (status == 401 or (says(_KEY) and status != 429), "key"),
        (status == 413 or (says(_CONTEXT) and not paced), "context"),
        (status == 429 or says(_RATE), "rate"),
        (says(_MODEL), "model"),
        (says(_FILTERED), "refused"),
        (status in (404, 405) or 300 <= status < 400 or says(_ADDRESS), "address"),
        (status == 403 and not says(_BARRED), "key"),
        (status == 408, "timeout"),
        (status >= 500 or (not status and says(_BUSY)), "server"),
        (status >= 400 or "invalid_request" in evidence, "refused"),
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

    def number(pattern: re.Pattern[str]) -> int | None:
        found = pattern.search(failure.evidence)
        return int(found[found.lastindex or 0].replace(",", "")) if found else None

    limit = number(_LIMITS)
    return limit if limit and limit >= 256 else None, number(_PROMPT_TOKENS) or number(_REQUESTED)


def retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    date = parsedate_tz(value)
    return max(mktime_tz(date) - time.time(), 0) if date and date[0] < 10_000 else None
