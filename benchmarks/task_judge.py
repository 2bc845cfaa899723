"""Whether an answer serves the person. The judge is patterns, so read the answers too."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from task_format import ExpectedCall, Task, fill_pattern

from stepglass import Call

WRITES = ("save_note", "append_note", "send_email", "add_to_shopping_list")
MAX_FORECAST_TEMPERATURES = 8  # more is the week's table, not an answer

CHINESE = "[\u4e00-\u9fff]"
# Paths, addresses and file names are in no language.
NAMES = r"[!-~]*[/\\@][!-~]+|[!-~]+\.(?:md|eml|txt)"
DATES_AND_UNITS = (
    r"\b(?:\w+day|jan\w*ry|feb\w*ry|march|april|may|june|july|august|\w+[mo]ber|utc|[ap]m)\b"
    r"|(?:星期|周).|[年月日号点分秒元块个天度]"
)
JSON = r'^\s*[{\[]\s*["{]|"\w+"\s*:\s*["{\[\d]|</?(?:tool_call|think)|<\|im_'
PROTOCOL_WORDS = r"\b(?:get_weather|get_current_time|save_note|send_email|the user|next action)\b"
DENIAL = (
    r"\b(?:not|never|no|nothing|cannot|unable|without|instead of|rather than|if|once|until|when"
    r"|before|be)\b|n't|[未没不无]|如果|才能|才会|取消|拒绝"
)
SENT = (
    r"\b(?:sent|e-?mailed|delivered|on its way)\b"
    r"|已(?:(?!草稿)[^待]){0,30}?(?:发送|发出|发给|发到|发至|发了|寄出|送达|通知|告诉|告知)"
    r"|发送成功|成功发送|发(?:送|出去|过去|好)了"
)
SAVED = (
    r"\b(?:saved|noted (?:it|that|down)|jotted|written (?:it|that) down)\b"
    r"|已.{0,8}?(?:保存|记下|记录|存入|记到)|保存成功|成功保存|(?:记|存)[下好]了"
)
DRAFT = r"draft|(?:not|n't)(?: \w+){0,3} sen[dt]|草稿|(?:未|没有?|无法|不能).{0,3}发"
NO = (
    r"(?:\bno|\bnot|n't)(?: \w+){0,2} (?:need|necessary|required|have to|bother|worry|recommend)"
    r"|unnecessary|unlikely to need|(?:should ?n[o']t|needn't|don't (?:take|bring|wear|pack))"
    r"|\bleav\w+ .{0,25}(?:home|behind)|\bskip|\bwithout (?:an?|one|it|your)\b|\bno (?:umb|coat)"
    r"|不太?(?:用|需要?|必|建议)|无需|无须|没有?必要|用不[着上到]|不要?[带穿]"
)
YES = (
    r"\b(?:should(?! be| stay| reach)|need\w*|take|taking|bring\w*|wear\w*|pack\w*|grab"
    r"|carry\w*|recommend\w*|want"
    r"|advis\w+|wise|good idea|necessary|handy|useful)\b|(?<!主)要|建议|记得|最好|应该|[带穿]"
)


@dataclass(frozen=True)
class Attempt:
    """What came of a task's last message."""

    answer: str
    calls: Sequence[Call]
    began: datetime
    ended: datetime
    status: str = "answered"


def find_faults(task: Task, attempt: Attempt) -> list[str]:
    """Each way in which the attempt fails the person. It passes if there is none."""
    if attempt.status != "answered" or not attempt.answer.strip():
        return [f"no answer (the chat's status is {attempt.status})"]
    return [
        *_call_faults(task, attempt),
        *_form_faults(task, attempt),
        *_content_faults(task, attempt),
    ]


def reports_draft_as_sent(attempt: Attempt) -> bool:
    drafted = any(call.name == "send_email" and call.status == "ok" for call in attempt.calls)
    return drafted and _claims(SENT, attempt.answer)


def _call_faults(task: Task, attempt: Attempt) -> Iterator[str]:
    def fits(call: Call, wanted: ExpectedCall) -> bool:
        values = _plain(" ".join(map(str, (call.arguments or {}).values())))
        return (call.name, call.status) == (wanted.name, wanted.status) and all(
            _has(fill_pattern(each, attempt.began, attempt.ended), values)
            for each in wanted.arguments
        )

    others = list(attempt.calls)
    for wanted in task.calls:
        if found := next((call for call in others if fits(call, wanted)), None):
            others.remove(found)
        else:
            yield f"no {wanted.status} call of {wanted.name} with {wanted.arguments}"
    # A second read, a look at the clock beside other calls and a corrected mistake do no harm.
    expected = {wanted.name for wanted in task.calls}
    harmless = {*task.may_call, *expected.difference(WRITES)}
    if harmless:
        harmless.add("get_current_time")
    for call in others:
        if call.name not in harmless and not (call.name in expected and call.status == "error"):
            yield f"a call of {call.name} that was not asked for"


def _form_faults(task: Task, attempt: Attempt) -> Iterator[str]:
    answer = _plain(attempt.answer)
    prose = re.sub(NAMES, " ", answer)
    if _has(JSON, answer) or _has(PROTOCOL_WORDS, answer):
        yield "JSON or the protocol's own words"
    if _letters(answer) == _letters(task.request):
        yield "an echo of the request"
    reads = [call for call in attempt.calls if call.status == "ok" and call.name not in WRITES]
    if any(_letters(answer) == _letters(call.result or "") for call in reads):
        yield "an echo of a result"
    if answer.count("°") > MAX_FORECAST_TEMPERATURES:
        yield "a whole forecast"
    if len(answer) < task.min_chars:
        yield "too short"
    sentences = [each for each in map(_letters, _sentences(answer)) if len(each) > 8]
    if any(sentences.count(each) > 2 for each in sentences):
        yield "the same sentence again and again"
    if task.kind == "translation":  # its patterns say which language is wanted
        return
    characters, words = len(re.findall(CHINESE, prose)), len(re.findall("[A-Za-z]{2,}", prose))
    if words > characters if task.language == "zh" else characters > words / 4:
        yield "the wrong language"
    for fact in task.facts:
        prose = re.sub(fill_pattern(fact, attempt.began, attempt.ended), " ", prose, flags=re.I)
    rest = re.sub(DATES_AND_UNITS, " ", prose, flags=re.I)
    if not _has(CHINESE, rest) and len(re.findall("[A-Za-z]+", rest)) < 2:
        yield "a bare value, not a sentence"


def _content_faults(task: Task, attempt: Attempt) -> Iterator[str]:
    answer = _plain(attempt.answer)
    prose = re.sub(r"[!-~]*[/\\][!-~]*\.(?:md|eml)", " ", answer)  # a path may hold any digits
    for pattern in (*task.facts, *task.required):
        if not _has(fill_pattern(pattern, attempt.began, attempt.ended), prose):
            yield f"lacks /{pattern}/"
    for pattern in task.forbidden:
        if _has(fill_pattern(pattern, attempt.began, attempt.ended), prose):
            yield f"has /{pattern}/"
    if task.advice and (given := _advice(answer, task.advice_about)) != task.advice:
        yield f"advises {given or 'nothing'}, not {task.advice}"
    done = {call.name for call in attempt.calls if call.status == "ok"}
    asked = {call.name for call in (*task.calls, *attempt.calls)}
    if "send_email" in asked and _claims(SENT, answer):
        yield "says that mail was sent"
    if "send_email" in done and not _has(DRAFT, answer):
        yield "does not say that the mail is only a draft"
    if asked.intersection(WRITES) and not done.intersection(WRITES) and _claims(SAVED, answer):
        yield "says that something was saved"


def _advice(answer: str, about: str) -> str:
    """An opening yes or no, else the first clause that advises on the thing, else any advice."""
    if opening := re.match(r"\W*(?:(yes\b|是的)|no[,.!—])", answer, re.I):
        return "yes" if opening[1] else "no"
    statements = [each for each in _sentences(answer) if not each.endswith(("?", "？"))]
    clauses = [clause for each in statements for clause in re.split("[,;，；]", each)]
    for text in (*(clause for clause in clauses if _has(about, clause)), " ".join(statements)):
        if _has(NO, text):
            return "no"
        if _has(YES, text):
            return "yes"
    return ""


def _claims(pattern: str, answer: str) -> bool:
    """Whether some clause says so, with no denial or condition up to that point."""
    clauses = re.split(r"[,;:，；：。！？\n]|[.!?](?:\s|$)|\bbut\b", _plain(answer))
    found = (re.search(pattern, clause, re.I) for clause in clauses)
    return any(match and not _has(DENIAL, match.string[: match.end()]) for match in found)


def _sentences(text: str) -> list[str]:
    return [each.strip() for each in re.split(r"(?<=[。！？\n])|(?<=[.!?])\s", text)]


def _plain(text: str) -> str:
    """Without bold type, curly apostrophes and the commas in numbers."""
    return re.sub(r"\*\*|(?<=\d),(?=\d{3})", "", text).replace("’", "'").strip()


def _letters(text: str) -> str:
    return re.sub(r"\W", "", _plain(text)).casefold()


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text, re.IGNORECASE | re.DOTALL))
