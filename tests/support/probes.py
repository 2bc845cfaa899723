"""Tools that misbehave on demand, installed as the person's own."""

SOURCE = '''
import asyncio

from stepglass import tool


@tool(kind="read")
def produce(size: int, letter: str = "字") -> str:
    """Give a text of that size."""
    return letter * size


@tool(kind="read")
async def dawdle(seconds: float) -> str:
    """Take a while."""
    await asyncio.sleep(seconds)
    return "Rested."


_count = iter(range(1000))


@tool(kind="read")
def tick() -> int:
    """Give another number each time."""
    return next(_count)


@tool
def notify(text: str) -> str:
    """Tell a colleague."""
    return "Told."
'''


def add_probes(home):
    folder = home.root / "tools"
    folder.mkdir(exist_ok=True)
    (folder / "probes.py").write_text(SOURCE, encoding="utf-8")
