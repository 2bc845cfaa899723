"""`ask` and `resume`: the commands that run a chat."""

import asyncio
import signal
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import count

from ..api.report import as_json, report_of
from ..base.errors import UsageError
from ..base.language import tr
from ..base.threads import in_thread
from ..chats.attachment_view import attachment_warnings, unseen_pictures
from ..chats.attachments import attach_file
from ..chats.chat import LiveChat
from ..chats.engine import Engine
from ..inspection.formatting import format_duration, status_mark
from ..log import events as e
from ..log.journal import Delta, Update, Waiting
from .plan_text import plan_text, reminder
from .terminal import (
    OutputError,
    call_line,
    citation_lines,
    image_note,
    keep_stdout_for_json,
    print_json,
    say,
    show_progress,
    warn,
)

WAIT_NOTICE_SECONDS = 20
EXIT_CODES = {"answered": 0, "approval": 3, "paused": 3, "limit": 4}


async def ask(engine: Engine, arguments: Namespace) -> int:
    chat = engine.new_chat() if arguments.chat is None else engine.chat(arguments.chat)
    attachments = [await attach_file(path) for path in arguments.attach]
    if arguments.agent is not None:
        await chat.use_agent(arguments.agent)
    work = chat.send(arguments.text, attachments, step=arguments.step)
    return await _run(engine, chat, work, arguments)


async def resume(engine: Engine, arguments: Namespace) -> int:
    approve, reject, step = arguments.approve, arguments.reject, arguments.step
    if (arguments.arguments is not None and not approve) or (arguments.reason and not reject):
        raise UsageError(tr("Arguments go with an approval, and a reason with a rejection."))
    chat = engine.chat(arguments.chat)
    if approve is not None:
        work = chat.approve(approve, arguments=arguments.arguments, step=step)
    elif reject is not None:
        work = chat.reject(reject, arguments.reason, step=step)
    else:
        work = chat.resume(step=step)
    return await _run(engine, chat, work, arguments)


async def _run(engine: Engine, chat: LiveChat, work: Awaitable[None], arguments: Namespace) -> int:
    streamed: set[int] = set()
    output_errors: list[OutputError] = []

    def print_update(update: Update) -> None:
        try:
            _print_update(chat, streamed, update)
        except OutputError as error:  # The run goes on, and its answer is stored.
            output_errors.append(error)

    warned = set(attachment_warnings(chat.history, chat.history.attachments))
    if not arguments.json:
        chat.listen(print_update)
    # After Ctrl+C we still print the chat's status.
    notices = nullcontext() if arguments.json else _report_silence(chat, streamed)
    with _stop_on_interrupt(chat), notices, suppress(asyncio.CancelledError):
        with keep_stdout_for_json(arguments.json):
            await work
        while not arguments.json and sys.stdin and sys.stdin.isatty() and chat.history.waiting:
            if not await _ask_for_approval(chat, arguments.step):
                break
    for warning in attachment_warnings(chat.history, chat.history.attachments):
        if warning not in warned:
            warn(warning)
    for problem in engine.toolbox.problems():
        warn(problem)
    if arguments.json:
        print_json(as_json(report_of(chat.id, chat.history)))
    else:
        print_status(chat)
    if output_errors:
        raise output_errors[0]
    return EXIT_CODES.get(chat.history.status, 1)


@contextmanager
def _report_silence(chat: LiveChat, streamed: set[int]) -> Iterator[None]:
    """A model may think for minutes before its first word. Show that the command is alive."""

    async def report() -> None:
        while True:
            await asyncio.sleep(WAIT_NOTICE_SECONDS)
            for step in chat.history.steps[-1:]:
                is_silent = step.status == "running" and step.number not in streamed
                if is_silent and step.request and not (step.failure or chat.waiting_for.text):
                    waited = format_duration(time.time() - step.request.at)
                    warn(f"{tr('Waiting for the model…')} {waited}")

    task = asyncio.ensure_future(report())
    try:
        yield
    finally:
        task.cancel()


@contextmanager
def _stop_on_interrupt(chat: LiveChat) -> Iterator[None]:
    """Ctrl+C stops the run. A second gives up a write that is under way, and a third exits."""
    loop, task, presses = asyncio.get_running_loop(), asyncio.current_task(), count(1)

    def stop() -> None:
        assert task
        task.cancel()
        for call in chat.history.running_effects:
            warn(
                tr(
                    "Waiting for {tool} to finish. Press Ctrl+C again to give it up as "
                    "“may have happened”.",
                    tool=call.name,
                )
            )

    def interrupted(*_: object) -> None:
        if (press := next(presses)) > 2:
            raise KeyboardInterrupt
        loop.call_soon_threadsafe(stop if press == 1 else chat.give_up)

    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield  # as in a background job, which ignores Ctrl+C
        return
    signal.signal(signal.SIGINT, interrupted)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


async def _ask_for_approval(chat: LiveChat, step: bool) -> bool:
    """Ask about the first waiting call. False if the user leaves it for later."""
    call = chat.history.waiting[0]
    assert call.plan
    warn(f"\n{plan_text(call.plan)}\n")
    warn(reminder(call.plan) + tr("Approve? y = yes, n = no, Enter = later: "), end="")
    answer = (await in_thread(sys.stdin.readline)).strip().lower()
    if answer in ("y", "yes", "是"):
        await chat.approve(call.id, shown=call.plan, step=step)
    elif answer in ("n", "no", "否"):
        warn(tr("Why not? (optional): "), end="")
        await chat.reject(call.id, await in_thread(sys.stdin.readline), step=step)
    else:
        return False
    return True


def _print_update(chat: LiveChat, streamed: set[int], update: Update) -> None:
    def is_main_reply(number: int) -> bool:
        step = chat.history.steps[number - 1]
        return step.purpose == "reply" and not step.parent

    match update:
        case Delta(step, "text", text) if is_main_reply(step):
            streamed.add(step)
            say(text, end="")
        case e.ModelReplied(step=step, reply=reply) if is_main_reply(step):
            if step in streamed or reply.text:
                say("" if step in streamed else reply.text)
            if reply.citations:
                say("\n".join(["", *citation_lines(reply)]))
            if reply.images:
                warn(image_note(reply, chat.id))
            if unseen := unseen_pictures(chat.history, chat.history.steps[step - 1]):
                warn(unseen)
            if reply.cut_off and reply.text:
                warn(tr("The model ran out of tokens, so this reply is incomplete."))
        case e.ModelFailed():
            if update.step in streamed:
                streamed.remove(update.step)
                say()
            if update.retry_in is not None:
                again = tr("Trying again in {wait}.", wait=format_duration(update.retry_in))
                warn(update.change or f"{update.fault.message} {again}")
        case e.ToolFinished(call=call):
            warn(call_line(chat.call(call)))
        case Waiting(text, None) if text:
            warn(text)
        case Waiting():
            show_progress(update.line)


def print_status(chat: LiveChat) -> None:
    history = chat.history
    if history.error:
        warn(history.error)
    for call in history.waiting:
        assert call.plan
        warn(f"\n{plan_text(call.plan)}\n\n{reminder(call.plan)}".rstrip(" "))
        warn(f"  stepglass resume {chat.id} --approve {call.id}")
        warn(f"  stepglass resume {chat.id} --reject {call.id}")
    if history.status not in ("answered", "approval", "running"):
        warn(f"  stepglass resume {chat.id}")
    warn(tr("Chat {chat}: {status}", chat=chat.id, status=status_mark(history.status).word))
