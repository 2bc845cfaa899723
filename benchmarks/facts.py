"""Does a fact survive a compaction? Five tries on the real smollm2-1.7b, with a small context."""

import asyncio
import sys
import tempfile
from pathlib import Path

from stepglass.chats.engine import Engine
from stepglass.config.home import Home

CONTEXT_TOKENS = 1280
FACTS = [
    ("My locker number is 4417.", "What is my locker number?", "4417"),
    ("My dog is called Biscuit.", "What is my dog called?", "biscuit"),
    ("I moved to Tromsø last spring.", "Which city did I move to?", "troms"),
    ("The project's code name is Heron.", "What is the project's code name?", "heron"),
    ("I am allergic to walnuts.", "What am I allergic to?", "walnut"),
]
TOPICS = ["tides", "yeast", "rainbows", "glaciers", "magnets", "echoes", "rust", "thunder", "soap"]
# Long questions with short answers fill the context quickly, and hold no fact worth keeping.
FILLER = (
    "Here is a general question, and nothing depends on it. It is the kind of thing that comes up "
    "over dinner, where everybody has an opinion and nobody is quite sure, and the usual "
    "explanations are either far too long or leave out the one part that matters. There is no "
    "need for detail, history, examples or further reading. In one short sentence, explain {}."
)


async def one_try(engine: Engine, fact: str, question: str, wanted: str) -> bool:
    chat = engine.new_chat()
    chat.configure(tools_off=tuple(await chat.tools()))
    await chat.send(f"Just so you know: {fact}")
    for topic in TOPICS * 2:
        if chat.history.main.compaction.start >= 2:  # the fact and its reply are out of sight
            break
        await chat.send(FILLER.format(topic))
    else:
        sys.exit(f"The chat was never compacted. {chat.history.error}")
    await chat.send(question)
    answer, summary = chat.history.answer or "", chat.history.main.compaction.summary
    print(f"{fact}\n  summary: {summary!r}\n  answer: {answer!r}", flush=True)
    return wanted in answer.lower()


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        engine = Engine(Home(Path(folder)))
        name = engine.use_builtin("smollm2-1.7b")
        engine.change_settings({("profiles", name, "protocol"): "json"})
        engine.change_settings({("profiles", name, "context_tokens"): CONTEXT_TOKENS})
        try:
            kept = [await one_try(engine, *fact) for fact in FACTS]
        finally:
            await engine.close()
    print(f"{sum(kept)} of {len(kept)} facts were answered after a compaction.")


if __name__ == "__main__":
    asyncio.run(main())
