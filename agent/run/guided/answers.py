"""How the model is told to answer, and how an answer in fields becomes sentences."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ...models.repair.lenient_json import find_object
from ...tools.functions import as_text
from .outcomes import is_reported
from .turns import Turn, without_quotes
from .wording import Speaker, wording

MAX_QUESTION_CHARS = 80
MAX_PHRASE_CHARS = 300  # a longer translation should stream, and an answer in fields does not
# "Shall I take a coat?" asks for advice, which a small model would answer with the forecast.
_YES_OR_NO = re.compile(
    r"(?i)^(should|shall|do|does|will|would|is|are|can|am)\b(?! you\b)"
    r"|good idea|吗|是否|有没有|(\w)不\2"
)
_WHICH = re.compile(r"(?i)\b(which|where|\w+er than)\b| or |哪|还是|谁|比")
_ASKS_TO_TRANSLATE = re.compile(
    r"(?i)\btranslate\b|\b(say|this) in (English|Chinese|Mandarin)\b"
    r"|翻译|[译翻]成|[英中日法德][文语].{0,2}(怎么|咋|如何).{0,6}[说讲写]"
)
_GIVES_A_PHRASE = re.compile(r"[\"“‘「:：]")


@dataclass(frozen=True)
class Instruction:
    """With `fields`, the answer is a JSON object. They give each field's name and first words."""

    text: str
    fields: Mapping[str, str] = field(default_factory=dict)


def instruction_for(turn: Turn, writes: Collection[str]) -> Instruction:
    words = wording().speaker[turn.language]
    if not turn.actions:
        return _without_results(turn, words)
    if any(is_reported(each, turn, writes) for each in turn.actions):
        return Instruction(words.answer_rest)
    if not all(each.ok for each in turn.actions):
        return Instruction(words.answer_failed)
    if all(turn.built_in(each.name) == "get_weather" for each in turn.actions):
        compares = len(turn.actions) > 1 and _WHICH.search(turn.request)
        asking = _WHICH if compares else _YES_OR_NO
        if question := _question(turn.request, asking):
            cities = (as_text(each.arguments.get("city", "")) for each in turn.actions)
            reasons = {city: words.at_place.format(place=city) for city in cities}
            return Instruction(words.advise, reasons | {question: words.therefore})
    return Instruction(words.answer)


def as_sentences(text: str, turn: Turn) -> str:
    """A server that does not enforce the schema may give plain sentences, which stay."""
    values = [as_text(value).strip() for value in (find_object(text) or {}).values() if value]
    if len(values) < 2:
        return "".join(values) or text
    full_stop = wording().speaker[turn.language].full_stop
    return "".join(each.rstrip(".。!！") + full_stop for each in values).strip()


def _without_results(turn: Turn, words: Speaker) -> Instruction:
    if any(turn.built_in(tool) == "send_email" for each in turn.rounds for tool in each.tools):
        return Instruction(words.no_address)
    request = turn.request
    if _ASKS_TO_TRANSLATE.search(without_quotes(request)):
        is_phrase = len(request) <= MAX_PHRASE_CHARS and _GIVES_A_PHRASE.search(request)
        if is_phrase and not turn.attachments:
            return Instruction(words.translate, {words.translation: ""})
        return Instruction("")
    if turn.attachments:
        return Instruction(words.from_file)
    quotes_english = re.search(r"[A-Za-z]+ [A-Za-z]+ [A-Za-z]", request[:2000])
    return Instruction(words.in_language if quotes_english and "英" not in request else "")


def _question(request: str, asking: re.Pattern[str]) -> str:
    """The last clause that asks so. As a field's name, it stands right before its answer."""
    clauses = re.findall(r"[^.,;!?，。；！？\n\"\\]+[?？]?", request[:2000])
    found = [each.strip() for each in clauses if asking.search(each.strip())]
    return found[-1][:MAX_QUESTION_CHARS] if found else ""
