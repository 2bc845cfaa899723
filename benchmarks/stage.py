"""The real window in this process, with a wordy endpoint in another, and chats of any length."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import rig
from msgspec.structs import replace

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from stepglass.chats.engine import Engine
from stepglass.config.home import Home
from stepglass.log import events as e
from support.endpoint import DONE, Endpoint, Raw, calls, event

SIZE = 50_000  # bytes in a long answer
TOKEN = 4  # characters
RATE = 500  # tokens a second
SHORT = "Tomorrow is **cloudy**, at 16–24 °C.\n\n- Run before `7:00`.\n- 明天适合跑步。"
_PARAGRAPH = "The **loop** asks the model, runs its `calls` and records each step. 每一步都看得见。"
_LONG = {
    "prose": ("", f"{_PARAGRAPH * 4}\n\n- Item {{0}}, with *stress*\n- And another\n\n"),
    "code": ("```python\n", 'def f{0}(x):\n    return x * {0} + len("text")  # a remark\n'),
    "table": ("| No. | City | Note |\n|--:|---|---|\n", "| {0} | 杭州 | **Fine** for a run |\n"),
}


def in_window(work: Callable[..., Awaitable[list[rig.Line]]]) -> list[rig.Line]:
    """Run `work(desktop)` once the window is up and has loaded what it loads ahead."""
    import qasync

    from stepglass.ui.shell.app import Application
    from stepglass.ui.shell.desktop import Desktop

    async def main() -> list[rig.Line]:
        engine = Engine(Home.find())
        desktop = Desktop(app, engine)
        try:
            while desktop.loading is None:
                await asyncio.sleep(0.01)
            await desktop.loading
            return await work(desktop)
        finally:
            await desktop.close()
            await engine.close()

    with (
        rig.started(sys.executable, __file__) as server,
        rig.home(server.stdout.readline().strip()),
    ):
        app = Application()
        with asyncio.Runner(loop_factory=lambda: qasync.QEventLoop(app)) as runner:
            return runner.run(main())


async def long_chat(engine: Engine, message: str, turns: int) -> str:
    """A real turn, copied until there are that many, and a real last one. Returns the id."""
    chat = engine.new_chat()
    await chat.send(message)
    turn, steps = engine.store.events(chat.id), len(chat.history.steps)
    events = []
    for number in range(1, turns - 1):
        call = f"c{number:08}"
        for each in turn:
            changes: dict[str, object] = {}
            if isinstance(each, e.UserMessage):
                changes["id"] = f"m{number:08}"
            elif isinstance(each, e.CallEvent):
                changes["call"] = call
            elif isinstance(each, e.ModelRequested | e.ModelReplied):
                changes["step"] = each.step + number * steps
            if isinstance(each, e.ModelReplied):
                changes["calls"] = tuple(replace(new, id=call) for new in each.calls)
            events.append(replace(each, **changes))
    if turns > 50:
        events.append(e.Compacted(start=(turns - 50) * (steps + 1), summary=SHORT))
    engine.store.append(chat.id, len(turn), events)
    await chat.send(message)
    return chat.id


def long_answer(kind: str) -> str:
    text, part = _LONG[kind]
    while len(text.encode()) < SIZE:
        text += part.format(len(text))
    return text + ("```" if kind == "code" else "")


def _reply(request: dict) -> object:
    last = request["messages"][-1]
    if last["role"] == "user" and "sum" in last["content"]:
        return calls("calculate", expression="(87+15)*4")
    kind = next((kind for kind in _LONG if kind in str(last["content"])), None)
    return Raw(_paced(long_answer(kind))) if kind else SHORT


def _paced(text: str):
    began = time.monotonic()
    for count, at in enumerate(range(0, len(text), TOKEN)):
        time.sleep(max(began + count / RATE - time.monotonic(), 0))
        yield event({"content": text[at : at + TOKEN]})
    yield event(finish="stop") + DONE


if __name__ == "__main__":
    endpoint = Endpoint()
    endpoint.otherwise = _reply
    print(endpoint.url, flush=True)
    time.sleep(3600)
