"""The conversation in which the model answers the user. It holds no schema and no example."""

import re
from collections.abc import Collection, Sequence

from ...base.tokens import first_tokens
from ...models.messages import Message, ToolSpec
from ...tools.functions import as_text
from .answers import instruction_for
from .outcomes import is_reported
from .turns import Action, Turn
from .wording import wording

MAX_LISTED_TOOLS = 8  # of the user's own, among what the assistant says that it can do
ARGUMENT_TOKENS = 30
MAX_BARE_CHARS = 120  # a longer request may hold a text to correct


def system_message(tools: Sequence[ToolSpec], instructions: str = "") -> Message:
    replaced = {tool.name for tool in tools if tool.replaces_built_in}
    known = {name: text for name, text in wording().abilities.items() if name not in replaced}
    abilities = [known[tool.name] for tool in tools if known.get(tool.name)]
    others = [tool.name.replace("_", " ") for tool in tools if tool.name not in known]
    listed = ", ".join([known["without_tools"], *abilities, *others[:MAX_LISTED_TOOLS]])
    text = wording().speaker_system.format(abilities=listed)
    return Message("system", f"{text}\n\n{instructions}".strip())


def speak_messages(
    system: Message, turns: list[Turn], writes: Collection[str]
) -> tuple[Message, ...]:
    messages = [system]
    for turn in turns:
        text = "\n\n".join([*turn.notes, _message(turn), *_results(turn, writes)])
        images = turn.images
        if messages[-1].role == "user":  # the request before it got no answer
            unanswered = messages.pop()
            text, images = f"{unanswered.text}\n\n{text}", unanswered.images + images
        messages.append(Message("user", text, images))
        if turn.answer and turn is not turns[-1]:
            messages.append(Message("assistant", turn.answer))
    return tuple(messages)


def stop_texts(turn: Turn) -> tuple[str, ...]:
    """The smallest model may go on to write results of its own, until its tokens run out."""
    heading = wording().speaker[turn.language].results.partition("\n")[0]
    return (f"\n{heading}",) if turn.actions else ()


def has_nothing_to_copy(turns: list[Turn]) -> bool:
    """Only then may repeated words be penalised. Free writing can go round in circles."""
    return len(turns) == 1 and not turns[0].actions and len(turns[0].message) <= MAX_BARE_CHARS


def _message(turn: Turn) -> str:
    """Beside a query's result, a table's rows would only cost time and mislead."""
    queried = any(x.ok and turn.built_in(x.name) == "query_tables" for x in turn.actions)
    return (
        turn.request if queried and len(turn.tables) == len(turn.attachments) > 0 else turn.message
    )


def _results(turn: Turn, writes: Collection[str]) -> list[str]:
    """What the tools found, and how to answer from it, in the language of the request."""
    shown = [each for each in turn.actions if not is_reported(each, turn, writes)]
    results = wording().speaker[turn.language].results.format(results="\n".join(map(_line, shown)))
    lines = [results if shown else "", instruction_for(turn, writes).text]
    return ["\n".join(filter(None, lines))] if any(lines) else []


def _line(action: Action) -> str:
    values = ", ".join(
        first_tokens(as_text(each), ARGUMENT_TOKENS) for each in action.arguments.values()
    )
    result = re.sub(r"(?<=\d)\.0(?=°)", "", action.result)  # or the answer says "21.0°C" too
    return f"{action.name}({values}): {result}"
