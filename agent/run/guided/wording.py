"""The protocol's words and examples, from `resources/prompts/guided.toml`."""

import tomllib
from functools import cache

import msgspec
from msgspec import Struct

from ... import resources
from .turns import Action, Round, Turn, language_of


class ExampleCall(Struct, frozen=True):
    name: str
    arguments: dict[str, object]
    result: str = ""
    ok: bool = True


class Example(Struct, frozen=True):
    request: str
    attachments: tuple[str, ...] = ()
    tables: dict[str, str] = {}
    calls: tuple[ExampleCall, ...] = ()
    answer: str = ""  # if given, the next example follows up on this one

    def as_turn(self) -> Turn:
        rounds = [Round(())]
        for call in self.calls:
            if rounds[-1].actions and not rounds[-1].actions[-1].ok:
                rounds.append(Round(()))
            rounds[-1].tools += (call.name,)
            rounds[-1].actions.append(Action(call.name, call.arguments, call.result, call.ok))
        if rounds[-1].actions and not rounds[-1].actions[-1].ok:
            rounds.append(Round(()))
        return Turn(
            self.request,
            language_of(self.request),
            (*self.attachments, *self.tables),
            tables=self.tables,
            material="\n".join(self.tables.values()),
            rounds=rounds,
            answer=self.answer,
        )


class Planner(Struct, frozen=True):
    system: str
    tools: dict[str, str]  # the tools that the examples teach, each with its line
    later_tools: dict[str, str]
    more_tools: str
    new_chat: str
    request: str
    attached: str
    attached_table: str
    answered: str
    material: str
    fill: dict[str, str]  # by language
    fill_another: str
    labels: str
    result: str
    plan_again: str
    examples: tuple[Example, ...]


class Speaker(Struct, frozen=True):
    """In one language."""

    results: str
    answer: str
    from_file: str
    in_language: str
    answer_failed: str
    no_address: str
    answer_rest: str
    advise: str
    translate: str
    translation: str  # the name of its field
    at_place: str  # the first words of a sentence about the weather
    therefore: str  # and those of the conclusion
    full_stop: str


class Outcomes(Struct, frozen=True):
    """In one language: our own sentences about a write."""

    done: dict[str, str]  # by tool, with "other" for the rest
    not_done: dict[str, str]  # likewise
    why: dict[str, str]  # by the call's status
    draft: str
    unknown: str
    mentions: str  # a pattern for a sentence in which the model speaks of a write


class Wording(Struct, frozen=True):
    planner: Planner
    speaker_system: str
    abilities: dict[str, str]
    speaker: dict[str, Speaker]
    outcomes: dict[str, Outcomes]


@cache
def wording() -> Wording:
    return msgspec.convert(tomllib.loads(resources.read("prompts/guided.toml")), Wording)
