"""The commands about what is installed: tools, built-in models and the menu entry."""

import sys
from argparse import Namespace

from ..engine import Engine
from ..errors import UsageError
from ..language import tr
from ..models.builtin.catalogue import catalogue
from ..tools.plan import Plan
from .terminal import only_json, print_json, say, warn


async def tool(engine: Engine, arguments: Namespace) -> int:
    with only_json(arguments.json):
        done = await engine.try_tool(arguments.name, arguments.arguments)
    if isinstance(done, Plan):
        status, result, preview = "waiting", None, done.text()
    else:
        status, result, preview = "ok" if done.ok else "error", done.text, None
    if arguments.json:
        print_json({"status": status, "result": result, "preview": preview})
    else:
        (warn if status == "error" else say)(preview or result or "")
    if preview:
        warn(tr("That is only the plan. Nothing was done."))
    return int(status == "error")


async def models(engine: Engine, arguments: Namespace) -> int:
    if arguments.verb:
        await _get(engine, arguments.name)
    selected = (profile := engine.profile()) and profile.builtin
    rows = [
        {"name": each.name, "downloaded": each.downloaded, "selected": each.name == selected}
        for each in catalogue()
    ]
    if arguments.json:
        print_json(rows)
    for each in () if arguments.json or arguments.verb else catalogue():
        state = tr("downloaded") if each.downloaded else f"{each.download_size / 1e9:.1f} GB"
        say(f"{'*' if each.name == selected else ' '} {each.name:<14}{state:<12}{each.description}")
    return 0


async def _get(engine: Engine, name: str | None) -> None:
    from ..models.builtin.download import Progress, download

    known = {each.name: each for each in catalogue()}
    if name not in known:
        raise UsageError(tr("Name a built-in model: {names}.", names=", ".join(known)))
    engine.require_settings()
    shown: set[str] = set()

    def progress(now: Progress) -> None:
        stage = tr("Downloading") if now.stage == "download" else tr("Converting")
        step = 1 if sys.stderr.isatty() else 10
        line = f"{stage} {now.done * 100 // max(now.total, 1) // step * step}%"
        if line not in shown:
            shown.add(line)
            print(line.ljust(24), end="\r" if step == 1 else "\n", file=sys.stderr, flush=True)

    await download(name, progress)
    if known[name].role == "embedding":
        engine.change_settings(
            {("memory", "embedding"): name, ("memory", "embedding_profile"): None}
        )
    else:
        engine.use_builtin(name)
    warn(tr("{name} is ready, and selected.", name=name))


async def add_to_menu(engine: Engine, arguments: Namespace) -> int:
    from .. import desktop

    say(str(desktop.add_to_menu()))
    return 0
