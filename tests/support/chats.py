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
    home.settings.write_text(f"{home.settings.read_text()}\n{text}\n")


def statuses(chat):
    return [call.status for call in chat.history.calls.values()]
