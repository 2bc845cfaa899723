"""Shorthands for tests that drive an engine."""

import asyncio


async def until(condition, seconds=20):
    """Let the event loop run until `condition()` holds, and return what it gave."""
    async with asyncio.timeout(seconds):
        while not (value := condition()):
            await asyncio.sleep(0.005)
    return value


def configure(home, text):
    """Add tables to the home's settings."""
    home.settings.write_text(f"{home.settings.read_text('utf-8')}\n{text}\n", "utf-8")


def statuses(chat):
    return [call.status for call in chat.history.calls.values()]


def notes(home):
    return sorted(path.read_text("utf-8") for path in home.notes.glob("*.md"))


async def asked(engine, text="Go on.", **how):
    """A new chat, after its first run."""
    chat = engine.new_chat()
    await chat.send(text, **how)
    return chat


def told(endpoint):
    """The last message of the last request: usually a result."""
    return endpoint.requests[-1]["messages"][-1]["content"]


def write_agent(home, name, text):
    path = home.root / "agents" / f"{name}.toml"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path
