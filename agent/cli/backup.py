"""The commands that back a home up, restore it, and switch restored tools on."""

from argparse import Namespace
from dataclasses import asdict, replace

from ..backup.contents import Summary
from ..base.language import tr
from ..chats.engine import Engine
from .terminal import print_json, say, warn


async def backup(engine: Engine, arguments: Namespace) -> int:
    summary = await engine.back_up(arguments.file)
    done = tr(
        "Saved the backup as {path}. Chats: {count}.", path=arguments.file, count=summary.chats
    )
    return _report(summary, done, arguments)


async def restore(engine: Engine, arguments: Namespace) -> int:
    summary = await engine.restore(arguments.file)
    summary = replace(summary, notices=(*summary.notices, *engine.toolbox.switched_off.notices()))
    return _report(
        summary, tr("Restored the backup. Chats: {count}.", count=summary.chats), arguments
    )


async def enable(engine: Engine, arguments: Namespace) -> int:
    switched_off = engine.toolbox.switched_off
    chosen = switched_off.names() if arguments.all else arguments.names
    switched_off.switch_on(chosen)
    if chosen and not arguments.json:
        warn(tr("Switched on: {names}.", names=", ".join(chosen)))
    names = switched_off.names()
    if arguments.json:
        print_json({"off": names})
    elif names:
        say("\n".join(names))
        warn(tr("These are off. To run their code, use: stepglass enable NAME, or --all"))
    else:
        say(tr("Nothing from a backup is switched off."))
    return 0


def _report(summary: Summary, done: str, arguments: Namespace) -> int:
    if arguments.json:
        print_json(asdict(summary))
    else:
        say(done)
    for notice in summary.notices:
        warn(notice)
    return 0
