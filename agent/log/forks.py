"""Copy a chat up to a step. The copy inherits the messages, but no approvals."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from ..base.errors import NotFound, UsageError
from ..base.language import tr
from ..base.text import one_line
from ..tools.plan import Outcome
from . import events as e
from .bodies import Chain
from .entries import Call
from .history import History, title_of
from .recovery import close_call
from .store import Store, decode, encode, no_such_chat


def fork(
    store: Store,
    origin: str,
    length: int,
    step: int,
    options: e.Options,
    results: Mapping[str, str],
    message: str | None,
    retried: Sequence[e.Event] = (),
    retried_bodies: Sequence[Chain] = (),
) -> str:
    """Store a paused copy of the chat before `step`, with the user's edits. Return its id.

    Only the first `length` events count, since the chat may run on while it is copied.
    `retried` holds the events of the step, asked again. They take the original step's place.
    """
    rows = store.rows(origin)[:length]
    if len(rows) < length:
        raise no_such_chat(origin)
    events = [decode(*row) for row in rows]
    whole = History.of(events)
    cut = _events_before(whole, step)
    copy = History.of([*events[:cut], *retried])
    of_import = any(isinstance(each, e.Inherited) and each.imported for each in events[cut:])
    added = inherit(copy, origin, step, _later_effects(whole, copy, events[cut:]), of_import)
    new_ids = next(each.new_ids for each in added if isinstance(each, e.Inherited))
    for id, text in results.items():
        if id not in copy.calls:
            raise NotFound(tr("There is no call {call} before step {step}.", call=id, step=step))
        if copy.step_of(copy.calls[id]).parent:
            raise UsageError(
                tr("Only a sub-agent read that result. Edit the result of its delegate call.")
            )
        outcome = Outcome(text)
        added.append(e.ToolFinished(new_ids.get(id, id), "ok", outcome, supplied=True))
    added += _restore_earlier_summary(copy, events[:cut], results)
    if message is not None and (goal := copy.main.goal):
        if not message.strip() and not goal.attachments:
            raise UsageError(tr("The message is empty. Type something first."))
        added.append(e.MessageEdited(goal.id, message))
        if len(copy.messages) == 1:
            options = replace(options, title=title_of(message, goal.attachments))
    answered = retried and copy.steps[-1].is_answer
    added += [e.Configured(options), e.RunEnded("answered" if answered else "paused", seconds=0)]
    chat = e.new_id()
    links = [*store.bodies.links(origin, body_ids(events[:cut]))]
    links += [link for body in retried_bodies for link in body.links]
    slices = [data for body in retried_bodies for data in body.slices]
    store.create(chat, [*rows[:cut], *map(encode, [*retried, *added])], links, slices)
    return chat


def inherit(
    copy: History,
    origin: str = "",
    step: int = 0,
    later_effects: tuple[str, ...] = (),
    of_import: bool = False,
) -> list[e.Event]:
    """The events that make a copy independent: started calls are closed, the rest get new ids."""
    calls = copy.open_calls.values()
    begun = [call for call in calls if call.status == "running" or copy.step_of(call).parent]
    new_ids = {call.id: e.new_id() for call in calls if call not in begun}
    return [*map(close_call, begun), e.Inherited(origin, step, new_ids, later_effects, of_import)]


def body_ids(events: Iterable[e.Event]) -> Iterator[str]:
    for event in events:
        match event:
            case e.ModelRequested():
                yield event.request
            case e.ModelReplied() | e.ModelFailed() if event.response:
                yield event.response
            case e.UserMessage():
                yield from (each.original for each in event.attachments if each.original)


def _events_before(history: History, step: int) -> int:
    if step == len(history.steps) + 1:
        return history.length
    if not 1 <= step <= len(history.steps):
        raise no_such_step(history, step)
    if history.steps[step - 1].parent:
        raise UsageError(
            tr("Step {step} belongs to a sub-agent. Fork at a step of the chat itself.", step=step)
        )
    return history.steps[step - 1].seq - 1


def _restore_earlier_summary(
    copy: History, events: list[e.Event], edited: Iterable[str]
) -> list[e.Event]:
    """Go back to before an edited result was summarised, or the model would never read the edit."""
    steps = {copy.step_of(copy.calls[id]).seq for id in edited}
    first = next((at for at, entry in enumerate(copy.main.entries) if entry.seq in steps), None)
    if first is None or first >= copy.main.compaction.start:
        return []
    own = (each for each in reversed(events) if isinstance(each, e.Compacted) and not each.parent)
    earlier = next((each for each in own if each.start <= first), e.Compacted())
    return [replace(earlier, at=time.time())]


def no_such_step(history: History, step: int) -> NotFound:
    return NotFound(
        tr("There is no step {step}: this chat has {count}.", step=step, count=len(history.steps))
    )


def _later_effects(whole: History, copy: History, after: list[e.Event]) -> tuple[str, ...]:
    effects = [x for each in after if isinstance(each, e.Inherited) for x in each.later_effects]
    later = (call for id, call in whole.calls.items() if id not in copy.calls)
    return tuple(
        dict.fromkeys([*effects, *(_describe_effect(call) for call in later if call.took_effect)])
    )


def _describe_effect(call: Call) -> str:
    return f"{call.name}: {one_line(call.result, 300)}"
