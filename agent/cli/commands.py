"""Run one command, and turn its result into an exit code."""

import asyncio
import io
import os
import sys
from argparse import Namespace

from ..base.errors import StepglassError, UsageError
from ..base.language import set_language
from ..chats.engine import Engine
from ..config.home import Home
from . import ask, chats, setup
from .parser import build_parser
from .terminal import print_json, warn


async def _check(engine: Engine, arguments: Namespace) -> int:
    from .check import check

    return await check(engine, arguments)


COMMANDS = {
    "ask": ask.ask,
    "resume": ask.resume,
    "show": chats.show,
    "list": chats.list_chats,
    "request": chats.body,
    "response": chats.body,
    "fork": chats.fork,
    "undo": chats.undo,
    "export": chats.export,
    "import": chats.import_chat,
    "delete": chats.delete,
    "tool": setup.tool,
    "models": setup.models,
    "add-to-menu": setup.add_to_menu,
    "check": _check,
}


def run_command(words: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    set_language("")
    arguments = build_parser().parse_args(words)
    arguments.json = "json" in arguments
    try:
        return asyncio.run(_run(arguments))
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
    except KeyboardInterrupt:
        return 1
    except BrokenPipeError:  # as with `| head`; without this, Python fails again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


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
