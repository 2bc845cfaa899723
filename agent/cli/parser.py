"""The commands and their flags."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ..base.language import tr
from ..base.text import storable
from ..chats.try_step import MAX_TRIES


def build_parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument(
        "--json",
        action="store_true",
        default=argparse.SUPPRESS,
        help=tr("print JSON; never prompt"),
    )
    parser = argparse.ArgumentParser(
        "stepglass",
        description=tr("With no command, Stepglass opens its window."),
        parents=[common],
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help=tr("print the version"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    kinds: dict[str, Callable[[str], Any]] = {"step": _int_between(1), "file": Path}

    def command(name: str, about: str, *positionals: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(
            name, help=about, description=about, parents=[common], allow_abbrev=False
        )
        for positional in positionals:
            kind = kinds.get(positional, storable)
            subparser.add_argument(positional, metavar=positional.upper(), type=kind)
        return subparser

    stepwise = tr("pause after each reply and after its calls")
    ask = command("ask", tr("send a message"), "text")
    ask.add_argument("--chat", type=storable, help=tr("send the message in this chat"))
    ask.add_argument("--attach", metavar="FILE", type=Path, action="append", default=[])
    ask.add_argument("--step", action="store_true", help=stepwise)

    resume = command(
        "resume", tr("continue a chat, or approve or reject its waiting tool call"), "chat"
    )
    decision = resume.add_mutually_exclusive_group()
    decision.add_argument("--approve", metavar="CALL")
    decision.add_argument("--reject", metavar="CALL")
    resume.add_argument("--arguments", metavar="JSON", type=_json_object)
    resume.add_argument("--reason", metavar="TEXT", default="")
    resume.add_argument("--step", action="store_true", help=stepwise)

    command("show", tr("print a chat with its steps"), "chat")
    command("list", tr("list the chats")).add_argument("--search", metavar="TEXT", type=storable)
    command("request", tr("print a step's request, byte for byte"), "chat", "step")
    command("response", tr("print a step's reply, byte for byte"), "chat", "step")
    fork = command("fork", tr("make a paused copy of a chat, up to a step"), "chat", "step")
    fork.add_argument("--result", metavar="CALL=TEXT", type=_result, action="append", default=[])
    again = command(
        "try", tr("ask a step again; no tool runs, and the chat stays as it is"), "chat", "step"
    )
    again.add_argument(
        "--times",
        metavar="N",
        type=_int_between(1, MAX_TRIES),
        default=1,
        help=tr("how often to ask, from 1 (the default) to {most}", most=MAX_TRIES),
    )
    again.add_argument(
        "--agent",
        metavar="NAME",
        type=storable,
        help=tr("by default, the agent as it was at that step"),
    )
    again.add_argument("--profile", metavar="NAME", type=storable, default="")
    again.add_argument("--temperature", metavar="T", type=_temperature)
    command("undo", tr("undo an action"), "chat", "call")
    export = command("export", tr("write a chat to standard output"), "chat")
    export.add_argument("--format", choices=("jsonl", "markdown", "html"), default="jsonl")
    command("import", tr("read a chat from a JSONL export"), "file")
    command("delete", tr("delete a chat permanently"), "chat")
    command("backup", tr("save the home as one zip file, without keys"), "file")
    command("restore", tr("restore a backup into a home that holds no chats"), "file")
    enable = command("enable", tr("list or switch on the tools and servers from a backup"))
    enable.add_argument("names", metavar="NAME", nargs="*", type=storable)
    enable.add_argument("--all", action="store_true")
    tool = command("tool", tr("run a read tool, or print a write tool's plan"), "name")
    tool.add_argument("arguments", metavar="JSON", type=_json_object, nargs="?", default={})

    models = command("models", tr("list the built-in models, or download one and select it"))
    models.add_argument("verb", choices=("get",), nargs="?")
    models.add_argument(
        "name", metavar="NAME", nargs="?", help=tr("by default, the best one for this computer")
    )
    check = command("check", tr("run a file of checks"), "file")
    check.add_argument("--repeat", metavar="N", type=_int_between(1, 1000), default=1)
    check.add_argument("--profile", metavar="NAME", action="append")
    for each in (ask, fork, check):
        each.add_argument("--agent", metavar="NAME", type=storable, help=tr("use this agent"))
    serve = command("serve", tr("serve chats over HTTP, on this computer only"))
    serve.add_argument("--port", metavar="N", type=_int_between(0, 65535), default=8765)
    command("add-to-menu", tr("add Stepglass to the applications menu"))
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"Stepglass {version('stepglass')}")
        parser.exit()


def _int_between(least: int, most: int = 10**9) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(
                tr("give a whole number from {least} to {most}", least=least, most=most)
            )
        return int(text)

    return number


def _temperature(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 2:
            return float(text)
    raise argparse.ArgumentTypeError(tr("give a number from 0 to 2"))


def _json_object(text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(storable(text), type=dict[str, Any])
    except (msgspec.MsgspecError, RecursionError) as error:
        raise argparse.ArgumentTypeError(tr("give a JSON object: {cause}", cause=error)) from error


def _result(text: str) -> tuple[str, str]:
    call, equals, result = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(tr("write it as CALL=TEXT"))
    return call, result
