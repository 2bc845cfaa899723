import asyncio

import pytest

from stepglass.chats.engine import Engine
from stepglass.log.journal import Waiting
from stepglass.models.local import runtime
from stepglass.models.local.prompt_cache import cache_folder
from support.chats import until
from support.real_model import FOLDER, use_real_models

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(600)]


@pytest.fixture
async def start(home, monkeypatch, tmp_path):
    """Starts the program anew, on the real model and a prompt cache of this test's own."""
    use_real_models(monkeypatch, "smollm2-1.7b")
    monkeypatch.setenv("STEPGLASS_MODELS", str(tmp_path))
    engines = []

    async def restart():
        if engines:
            await engines.pop().close()
        engines.append(engine := Engine(home))
        name = engine.use_builtin(str(FOLDER / "smollm2-1.7b.gguf"))
        # With no tool to choose, only the short prompt of the last stage is read.
        table = {"protocol": "guided", "tool_choice": "none", "max_reply_tokens": 4}
        engine.change_settings({("profiles", name, key): value for key, value in table.items()})
        return engine

    yield restart
    await engines.pop().close()


async def ask(engine):
    """The first step, and the progress that was told of reading the fixed prompt."""
    chat, updates = engine.new_chat(), []
    chat.listen(updates.append)
    await chat.send("My password is swordfish. " * 3)
    told = [x.done for x in updates if isinstance(x, Waiting) and "this once" in x.text]
    return chat.history.steps[0], told


async def test_the_fixed_prompt_is_read_once_and_a_damaged_cache_only_costs_time(start):
    step, progress = await ask(await start())
    assert progress == sorted(progress) and any(0 < each < 1 for each in progress)
    (file,) = cache_folder().iterdir()
    saved = file.read_bytes()
    # The file begins with the tokens that it holds, which are too few to include the message.
    assert int.from_bytes(saved[8:12], "little") < step.usage.input - 10

    step, progress = await ask(await start())
    assert progress == [] and step.usage.input - step.usage.cached < 40
    assert file.read_bytes() == saved

    file.write_bytes(saved[:5000])
    step, progress = await ask(await start())
    (file,) = cache_folder().iterdir()
    assert step.status == "ok" and progress and file.stat().st_size == len(saved)


async def test_an_idle_model_leaves_memory_and_returns_when_needed(monkeypatch):
    use_real_models(monkeypatch, "minilm")
    monkeypatch.setattr(runtime, "IDLE_SECONDS", 0.05)
    runtimes, profile = runtime.Runtimes(), runtime.Profile(builtin="minilm")
    server = await runtimes.start(profile)
    async with server.in_use():
        await server.ready()
        await asyncio.sleep(0.2)
        assert server.child.alive
    await until(lambda: not server.child.alive)
    assert (await runtimes.start(profile)).child.alive
    await runtimes.close()
