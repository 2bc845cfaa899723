"""The one result object: the command line, the HTTP service and the Python API all give this."""

import base64
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from ..chats.attachment_view import view_attachment
from ..log import entries, events
from ..log.history import History


@dataclass(frozen=True, kw_only=True)
class Call:
    id: str
    name: str
    arguments: dict[str, Any] | None  # the model's, after repair; None if unreadable
    status: str
    result: str | None
    preview: str | None  # the plan as text


@dataclass(frozen=True, kw_only=True)
class Step:
    number: int
    purpose: str
    parent: str | None  # the delegate call, for a sub-agent's step
    text: str
    reasoning: str
    input_tokens: int | None
    output_tokens: int | None
    calls: tuple[Call, ...]
    stage: str | None = None  # "plan", "fill" or "speak", under the guided protocol
    agent: dict[str, Any] | None = None  # the agent's name, and the values that this step used
    cut_off: bool = False  # the model ran out of tokens, so the reply is incomplete
    citations: tuple[dict[str, str], ...] = ()  # each has "url" and "title"
    images: tuple[dict[str, str], ...] = ()  # each has "media_type" and "data", in base64
    changes: tuple[str, ...] = ()  # what was changed in its request after a refusal


@dataclass(frozen=True, kw_only=True)
class Attachment:
    name: str
    characters: int
    sent_characters: int | None  # None until a model has answered
    warnings: tuple[str, ...]  # what the model did not get of it


@dataclass(frozen=True, kw_only=True)
class Report:
    """A whole chat, as it stands."""

    chat: str
    status: str
    answer: str | None
    error: str | None
    steps: tuple[Step, ...]
    attachments: tuple[Attachment, ...] = ()

    @property
    def waiting(self) -> tuple[Call, ...]:
        """The calls that await approval."""
        return tuple(call for step in self.steps for call in step.calls if call.status == "waiting")


def report_of(chat: str, history: History) -> Report:
    return Report(
        chat=chat,
        status=history.status,
        answer=history.answer,
        error=history.error or None,
        steps=tuple(map(_step, history.steps)),
        attachments=tuple(_attachment(history, each) for each in history.attachments),
    )


def as_json(report: Report) -> dict[str, Any]:
    steps = [{**vars(step), "calls": [vars(call) for call in step.calls]} for step in report.steps]
    for step in steps:
        for optional in ("parent", "stage", "agent"):
            if step[optional] is None:
                del step[optional]
        for optional in ("cut_off", "citations", "images", "changes"):
            if not step[optional]:
                del step[optional]
    whole = {**vars(report), "steps": steps, "attachments": list(map(vars, report.attachments))}
    if not report.attachments:
        del whole["attachments"]
    return whole


def _attachment(history: History, file: events.Attachment) -> Attachment:
    view = view_attachment(history, file)
    return Attachment(
        name=file.name,
        characters=len(file.text),
        sent_characters=view.portion.characters if view.portion else None,
        warnings=view.warnings,
    )


def _step(step: entries.Step) -> Step:
    ends = (attempt.ended for attempt in step.attempts)
    return Step(
        number=step.number,
        purpose=step.purpose,
        parent=step.parent or None,
        text=step.text,
        reasoning=step.reply.reasoning,
        input_tokens=step.usage.input,
        output_tokens=step.usage.output,
        calls=tuple(map(_call, step.calls)),
        stage=step.stage or None,
        agent=step.agent.values() if step.agent else None,
        changes=tuple(x.change for x in ends if isinstance(x, events.ModelFailed) and x.change),
        cut_off=step.reply.cut_off,
        citations=tuple({"url": each.url, "title": each.title} for each in step.reply.citations),
        images=tuple(
            {"media_type": each.media_type, "data": base64.b64encode(each.data).decode()}
            for each in step.reply.images
        ),
    )


def _call(call: entries.Call) -> Call:
    return Call(
        id=call.id,
        name=call.name,
        arguments=deepcopy(call.arguments),
        status=call.status,
        result=None if call.open else call.result,
        preview=call.plan.text() if call.plan else None,
    )
