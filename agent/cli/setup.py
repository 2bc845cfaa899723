"""The commands about what is installed: tools, built-in models and the menu entry."""

import sys
from argparse import Namespace

from ..base.language import tr
from ..chats.engine import Engine
from ..models.local.catalogue import catalogue, size_text
from ..tools.plan import Plan
from .plan_text import plan_text
from .terminal import keep_stdout_for_json, print_json, say, warn


async def tool(engine: Engine, arguments: Namespace) -> int:
    with keep_stdout_for_json(arguments.json):
        done = await engine.try_tool(arguments.name, arguments.arguments)
    if isinstance(done, Plan):
        status, result, preview = "waiting", None, done.text()
    else:
        status, result, preview = "ok" if done.ok else "error", done.text, None
    if arguments.json:
        print_json({"status": status, "result": result, "preview": preview})
    elif isinstance(done, Plan):
        say(plan_text(done))
    else:
        (say if done.ok else warn)(done.text)
    if preview:
        warn(tr("That is only the plan. Nothing was done."))
    return int(status == "error")


async def models(engine: Engine, arguments: Namespace) -> int:
    if arguments.verb:
        await _download(engine, arguments.name)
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


async def _download(engine: Engine, name: str | None) -> None:
    from ..models.local.download import Progress, download, prepare

    engine.require_settings()
    shown: set[str] = set()
    step = 1 if sys.stderr.isatty() else 10

    def progress(now: Progress) -> None:
        stage = {
            "find": tr("Asking what can be downloaded…"),
            "download": tr("Downloading {name} ({size})", name=now.name, size=size_text(now.total)),
            "convert": tr("Converting"),
            "prepare": tr("Preparing for a quick first answer"),
        }[now.stage]
        line = f"{stage} {now.percent // step * step}%" if now.total else stage
        if line not in shown:
            if step == 1 and shown:
                print(end="\r" if stage in shown else "\n", file=sys.stderr)
            shown.update((stage, line))
            print(line, end="" if step == 1 else "\n", file=sys.stderr, flush=True)

    try:
        model = await download(name, progress)
        if model.role == "embedding":
            engine.change_settings(
                {("memory", "embedding"): model.name, ("memory", "embedding_profile"): None}
            )
            problem = ""
        else:
            engine.use_builtin(model.name)
            problem = await prepare(engine.prepare_builtin, model.name, progress)
    finally:
        if step == 1 and shown:
            print(file=sys.stderr)
    if problem:
        warn(problem)
    warn(tr("{name} is ready, and selected.", name=model.name))


async def add_to_menu(engine: Engine, arguments: Namespace) -> int:
    from . import menu_entry

    say(str(menu_entry.add_to_menu()))
    return 0
