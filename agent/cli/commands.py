"""Run one command, and turn its result into an exit code."""

import asyncio
import io
import sys
from argparse import Namespace
from contextlib import redirect_stdout

from ..base.errors import StepglassError, UsageError
from ..base.language import set_language, tr
from ..chats.engine import Engine
from ..config.home import Home
from . import ask, backup, chats, setup
from .parser import build_parser
from .terminal import OutputError, print_json, say, warn, write_utf8


async def _check(engine: Engine, arguments: Namespace) -> int:
    from .check import check

    return await check(engine, arguments)


async def _try_step(engine: Engine, arguments: Namespace) -> int:
    from .try_step import try_step

    return await try_step(engine, arguments)


COMMANDS = {
    "ask": ask.ask,
    "resume": ask.resume,
    "show": chats.show,
    "list": chats.list_chats,
    "request": chats.body,
    "response": chats.body,
    "fork": chats.fork,
    "try": _try_step,
    "undo": chats.undo,
    "export": chats.export,
    "import": chats.import_chat,
    "delete": chats.delete,
    "backup": backup.backup,
    "restore": backup.restore,
    "enable": backup.enable,
    "tool": setup.tool,
    "models": setup.models,
    "add-to-menu": setup.add_to_menu,
    "check": _check,
}


def run_command(words: list[str]) -> int:
    sys.stderr = sys.stderr or io.StringIO()  # if it is closed, `print` would use standard output
    write_utf8()
    set_language("")
    if not sys.stdout:
        warn(tr("Standard output is closed, so nothing was done. Send it to a file instead."))
        return 1
    try:
        return _run_and_report(_parse(words))
    except OutputError as error:
        if not error.reader_has_left:
            warn(str(error))
        return 1
    except KeyboardInterrupt:
        return 1


def _parse(words: list[str]) -> Namespace:
    printed = io.StringIO()  # argparse would ignore a failure to print its help
    try:
        with redirect_stdout(printed):
            arguments = build_parser().parse_args(words)
    finally:
        if printed.getvalue():
            say(printed.getvalue(), end="")
    arguments.json = "json" in arguments
    return arguments


def _run_and_report(arguments: Namespace) -> int:
    try:
        return asyncio.run(_run(arguments))
    except OutputError:
        raise
    except StepglassError as error:
        warn(str(error))
        if arguments.json:
            no_chat: dict[str, object] = {
                "chat": None,
                "status": "failed",
                "answer": None,
                "steps": [],
            }
            creates_chat = arguments.command in ("ask", "import")
            print_json({**(no_chat if creates_chat else {}), "error": str(error)})
        return 2 if isinstance(error, UsageError) else 1


async def _run(arguments: Namespace) -> int:
    if arguments.command == "serve":
        from .serve import serve

        return await serve(arguments.port)
    engine = Engine(Home.find())
    try:
        if engine.settings_error and arguments.command in ("list", "show"):
            warn(engine.settings_error)
        return await COMMANDS[arguments.command](engine, arguments)
    finally:
        await engine.close()
