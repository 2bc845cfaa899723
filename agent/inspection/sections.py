"""The details of a row as titled plain text. The window and both exports show these."""

import json
from typing import NamedTuple

from ..base.language import tr
from ..base.records import Json
from ..base.text import one_line, storable
from ..log import events as e
from ..log.entries import Attempt, Call, Step, UserTurn
from ..models.messages import Reply
from .formatting import format_duration
from .rows import Row
from .totals import Totals


class Section(NamedTuple):
    title: str
    text: str
    code: bool = False


def sections_of(row: Row) -> list[Section]:
    match row.item:
        case UserTurn() as message:
            sections = _message_sections(message)
        case Step() as step:
            sections = [*reply_sections(step.reply), *_step_sections(step)]
        case Attempt() as attempt:
            sections = _attempt_sections(row.step, attempt)
        case Call() as call:
            sections = _call_sections(call)
    return [section for section in sections if section.text]


def reply_sections(reply: Reply) -> list[Section]:
    calls = "\n".join(f"{call.name} {call.raw}" for call in reply.calls)
    sections = [
        Section(tr("Reasoning"), reply.reasoning),
        Section(
            tr("Text"), reply.text.removesuffix(reply.added).rstrip() if reply.added else reply.text
        ),
        Section(tr("Written by Stepglass, in place of the model's own report"), reply.added),
        Section(tr("Tool calls, as the model wrote them"), calls, code=True),
    ]
    return [section for section in sections if section.text]


def format_arguments(arguments: Json | None, indent: int | None = 2) -> str:
    if arguments is None:
        return ""
    return storable(json.dumps(arguments, ensure_ascii=False, indent=indent))


def _message_sections(message: UserTurn) -> list[Section]:
    title = tr("Your message, as you edited it") if message.edited else tr("Your message")
    names = "\n".join(each.name for each in message.attachments)
    return [Section(title, message.text), Section(tr("Attached"), names)]


def _step_sections(step: Step) -> list[Section]:
    if (request := step.request) is None:
        return [Section(tr("By hand"), tr("You ran this tool yourself. No model was asked."))]
    repairs = [
        f"{call.name} {format_arguments(call.arguments, None)}"
        for call in step.calls
        if call.reading and call.reading.repaired and call.arguments is not None
    ]
    totals = Totals(seconds=step.ended_at - step.at if step.ended_at else 0)
    totals.count(step)
    facts = totals.parts()
    if step.first_token_at:
        facts.append(
            tr("first token after {time}", time=format_duration(step.first_token_at - request.at))
        )
    failed = step.failure if step.status != "ok" else None
    planned = " → ".join(step.reply.planned) or tr("None. It answers without a tool.")
    return [
        Section(tr("Tools chosen"), planned if (step.stage, step.status) == ("plan", "ok") else ""),
        Section(tr("Tool calls, after Stepglass fixed them"), "\n".join(repairs), code=True),
        Section(tr("Error"), failed.fault.message if failed else ""),
        Section(tr("Request"), f"{_describe_request(request)}\n{' · '.join(facts)}".strip()),
    ]


def _describe_request(request: e.ModelRequested) -> str:
    api = {"chat": "Chat Completions", "responses": "Responses"}.get(request.api, "")
    protocol = {
        "native": tr("native tool calls"),
        "json": tr("JSON action protocol"),
        "guided": tr("guided protocol"),
    }[request.protocol]
    return " · ".join(filter(None, [request.model or request.profile, api, protocol]))


def _attempt_sections(step: Step, attempt: Attempt) -> list[Section]:
    failed = attempt.ended
    if not isinstance(failed, e.ModelFailed):
        return []
    then = failed.change
    if failed.retry_in and not then:
        then = tr("Try again after {time}.", time=format_duration(failed.retry_in))
    title = tr("Attempt {number} failed", number=step.attempts.index(attempt) + 1)
    return [
        Section(title, failed.fault.message),
        Section(tr("What Stepglass did next"), then),
        Section(tr("Request"), _describe_request(attempt.requested)),
    ]


def _call_sections(call: Call) -> list[Section]:
    changed = call.arguments is None or bool(call.reading and call.reading.repaired)
    raw = call.asked.raw if call.asked and changed else ""
    arguments = tr("Arguments, after Stepglass fixed them") if raw else tr("Arguments")
    result = tr("Result, as you wrote it") if call.supplied else tr("Result")
    traceback = call.outcome.traceback if call.outcome else ""
    return [
        Section(tr("Arguments, as the model wrote them"), raw, code=True),
        Section(arguments, format_arguments(call.arguments), code=True),
        Section(tr("Arguments, as you edited them"), format_arguments(call.edited), code=True),
        Section(tr("Plan"), call.plan.text() if call.plan else ""),
        Section(tr("Decision"), _decision(call)),
        Section(tr("Undone"), call.undone.text if call.undone else ""),
        Section(tr("Error") if call.status == "error" else result, call.result, code=True),
        Section(tr("Traceback (the model is not sent this)"), traceback, code=True),
    ]


def _decision(call: Call) -> str:
    if call.decision is None:
        return tr("It waits for your approval.") if call.status == "waiting" else ""
    time = format_duration(call.decision.at - (call.planned_at or call.decision.at))
    if call.approved:
        return tr("You approved it after {time}.", time=time)
    reason = one_line(call.decision.reason, 2000)
    return f"{tr('You rejected it after {time}.', time=time)} {reason}".strip()
