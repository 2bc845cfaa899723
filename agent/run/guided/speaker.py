"""The conversation in which the model answers the person. It holds no schema and no example."""

import re
from collections.abc import Collection, Sequence

from ...base.tokens import first_tokens
from ...models.messages import Message, ToolSpec
from ...tools.functions import as_text
from .outcomes import is_reported
from .turns import Action, Turn
from .wording import wording

MAX_LISTED_TOOLS = 8  # of the person's own, among what the assistant says that it can do
ARGUMENT_TOKENS = 30
# "Shall I take a coat?" asks for advice, which a small model would answer with the forecast.
_YES_OR_NO = re.compile(
    r"(?i)(^|[.,;!?] *)(should|shall|do|does|will|would|is|are|can|am)\b(?! you\b)(?!.* or )"
    r"|吗|是否|有没有|(\w)不\3"
)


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
        text, images = (
            "\n\n".join([*turn.notes, turn.message, *_results(turn, writes)]),
            turn.images,
        )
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


def _results(turn: Turn, writes: Collection[str]) -> list[str]:
    """What the tools found, and how to answer from it, in the language of the request."""
    words = wording().speaker[turn.language]
    if not (actions := turn.actions):
        planned = (turn.built_in(tool) for each in turn.rounds for tool in each.tools)
        return [words.no_address] if "send_email" in planned else []
    shown = [each for each in actions if not is_reported(each, turn, writes)]
    parts = [words.results.format(results="\n".join(map(_line, shown)))] if shown else []
    if len(shown) < len(actions):
        return ["\n".join([*parts, words.answer_rest])]
    if not all(each.ok for each in shown):
        return ["\n".join([*parts, words.answer_failed])]
    forecasts = sum(turn.built_in(each.name) == "get_weather" for each in shown)
    if forecasts > 1 and forecasts == len(shown):
        return ["\n".join([*parts, words.compare])]
    advises = forecasts == len(shown) and _YES_OR_NO.search(turn.request)
    return ["\n".join([*parts, words.advise if advises else words.answer])]


def _line(action: Action) -> str:
    values = ", ".join(
        first_tokens(as_text(each), ARGUMENT_TOKENS) for each in action.arguments.values()
    )
    result = re.sub(r"(?<=\d)\.0(?=°)", "", action.result)  # or the answer says "21.0°C" too
    return f"{action.name}({values}): {result}"
