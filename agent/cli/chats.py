"""The commands that read, copy and remove stored chats."""

from argparse import Namespace

from ..api.report import as_json, report_of
from ..base.errors import NotFound
from ..base.language import tr
from ..chats.chat import LiveChat
from ..chats.engine import Engine
from ..inspection.formatting import status_mark
from ..log.entries import Step, UserTurn
from ..log.forks import no_such_step
from .ask import print_status
from .terminal import (
    call_line,
    citation_lines,
    image_note,
    keep_stdout_for_json,
    print_body,
    print_bytes,
    print_json,
    print_json_lines,
    say,
)


async def show(engine: Engine, arguments: Namespace) -> int:
    from ..chats.attachment_view import attachment_warnings
    from ..inspection.diagnosis import diagnose

    chat = engine.chat(arguments.chat)
    history = chat.history
    if arguments.json:
        return _print_chat(chat, arguments)
    entries: list[UserTurn | Step] = [*history.messages.values(), *history.steps]
    for entry in sorted(entries, key=lambda each: each.seq):
        if isinstance(entry, UserTurn):
            say(" ".join(["\n>", entry.text, *(f"[{each.name}]" for each in entry.attachments)]))
            for warning in attachment_warnings(history, entry.attachments):
                say(f"    ! {warning}")
            continue
        indent = "    " if entry.parent else ""
        say(f"{indent}{status_mark(entry.status).sign} {entry.number}. {entry.text}".rstrip())
        for line in citation_lines(entry.reply):
            say(f"{indent}    {line}")
        if entry.reply.images:
            say(f"{indent}    {image_note(entry.reply, chat.id)}")
        if entry.reply.cut_off and entry.text:
            say(f"{indent}    ! {tr('The reply was cut off at the token limit.')}")
        for call in entry.calls:
            say(f"{indent}    {call_line(call)}")
        for found in diagnose(history, entry):
            say(f"{indent}    ! {found.title} {found.cause} {found.remedy}")
    print_status(chat)
    return 0


async def list_chats(engine: Engine, arguments: Namespace) -> int:
    rows = sorted(engine.chats(), key=lambda row: -row.updated)
    if arguments.search and arguments.search.strip():
        by_id = {row.id: row for row in rows}
        hits = await engine.recall.search_chats(arguments.search)
        rows = [by_id[hit.chat] for hit in hits if hit.chat in by_id]
    if arguments.json:
        print_json([{"chat": row.id, "title": row.title, "status": row.status} for row in rows])
    for row in () if arguments.json else rows:
        say(f"{row.id}  {row.status:<11}  {row.title}")
    return 0


async def body(engine: Engine, arguments: Namespace) -> int:
    chat = engine.chat(arguments.chat)
    if arguments.step > len(chat.history.steps):
        raise no_such_step(chat.history, arguments.step)
    id = ""
    for last in chat.history.steps[arguments.step - 1].attempts[-1:]:
        response = last.ended.response if last.ended else ""
        id = last.requested.request if arguments.command == "request" else response
    if not id:
        raise NotFound(
            tr("Step {step} has no stored request or reply to print.", step=arguments.step)
        )
    print_body(chat.body(id))
    return 0


async def fork(engine: Engine, arguments: Namespace) -> int:
    chat, results = engine.chat(arguments.chat), dict(arguments.result)
    agent = {} if arguments.agent is None else {"agent": arguments.agent}
    return _print_chat(await engine.fork(chat, arguments.step, results=results, **agent), arguments)


async def undo(engine: Engine, arguments: Namespace) -> int:
    with keep_stdout_for_json(arguments.json):
        result = await engine.chat(arguments.chat).undo(arguments.call)
    if arguments.json:
        print_json({"result": result})
    else:
        say(result)
    return 0


async def export(engine: Engine, arguments: Namespace) -> int:
    if arguments.format == "jsonl":
        print_json_lines(engine.export_lines(arguments.chat))
        return 0
    from ..inspection.export import as_html, as_markdown

    text = (as_html if arguments.format == "html" else as_markdown)(engine.chat(arguments.chat))
    print_bytes([text.encode()])
    return 0


async def import_chat(engine: Engine, arguments: Namespace) -> int:
    return _print_chat(await engine.import_chat(arguments.file), arguments)


async def delete(engine: Engine, arguments: Namespace) -> int:
    await engine.delete(arguments.chat)
    if arguments.json:
        print_json({"deleted": arguments.chat})
    else:
        say(tr("Deleted. Its forks, passages quoted in other chats, notes and drafts remain."))
    return 0


def _print_chat(chat: LiveChat, arguments: Namespace) -> int:
    if arguments.json:
        print_json(as_json(report_of(chat.id, chat.history)))
    else:
        say(chat.id)
    return 0
