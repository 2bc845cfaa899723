"""Follow a chat from outside. These events are public, so they say less than the log's own."""

import asyncio
import weakref
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from ..chats.chat import LiveChat
from ..log import events as e
from ..log.journal import Delta, Update

MAX_QUEUED_EVENTS = 10_000  # a reader this far behind misses streamed text, but not the reply
POLL_SECONDS = 1  # how often to look for other processes' events


@dataclass(frozen=True, kw_only=True)
class Event:
    type: str
    seq: int | None = None  # its place in the log; pieces of text have none
    step: int | None = None
    call: str | None = None
    status: str | None = None
    text: str = ""


def follow(chat: LiveChat, after: int | None) -> AsyncIterator[Event]:
    """Start listening now, not at the first `anext`, so that no event is missed."""
    chat.refresh()
    queue: asyncio.Queue[Event] = asyncio.Queue()
    seq = chat.history.length if after is None else min(max(after, 0), chat.history.length)

    def on_update(update: Update) -> None:
        nonlocal seq
        if isinstance(update, e.Event):
            seq += 1
            if event := _public_event(update, seq):
                queue.put_nowait(event)
        elif isinstance(update, Delta) and queue.qsize() < MAX_QUEUED_EVENTS:
            queue.put_nowait(Event(type=update.channel, step=update.step, text=update.text))

    for stored in chat.events(seq)[: chat.history.length - seq]:
        on_update(stored)
    stream = _drain(queue, chat.refresh)
    weakref.finalize(stream, chat.listen(on_update))
    return stream


async def _drain(queue: asyncio.Queue[Event], refresh: Callable[[], None]) -> AsyncIterator[Event]:
    while True:
        try:
            async with asyncio.timeout(POLL_SECONDS):
                event = await queue.get()
        except TimeoutError:
            refresh()
        else:
            yield event


def _public_event(event: e.Event, seq: int) -> Event | None:
    match event:
        case e.UserMessage():
            return Event(type="message", seq=seq, text=event.text)
        case e.ModelRequested():
            return Event(type="request", seq=seq, step=event.step)
        case e.ModelFailed():
            return Event(type="fault", seq=seq, step=event.step, text=event.fault.message)
        case e.ModelReplied():
            return Event(type="reply", seq=seq, step=event.step, text=event.reply.text)
        case e.ApprovalRequested():
            return Event(type="approval", seq=seq, call=event.call, text=event.plan.text())
        case e.ToolStarted() | e.Delegated():
            return Event(type="call", seq=seq, call=event.call)
        case e.ToolFinished(call=call, status=status):
            return Event(type="result", seq=seq, call=call, status=status, text=event.outcome.text)
        case e.RunEnded():
            return Event(type="end", seq=seq, status=event.status, text=event.error)
    return None
