"""A chat as turns: a request, the plans and calls that it led to, and the answer."""

import re
from dataclasses import dataclass, field

from ...base.language import current_language
from ...base.notices import notice
from ...base.records import Image, Json
from ...context.builder import PromptParts
from ...log.entries import Call, Step, UserTurn
from ...log.history import History
from .labels import without_labels

_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|‘[^’]*’|「[^」]*」|\S+@[\w.-]+|https?://\S+', re.ASCII)
_HAN, _KANA, _WORD = "[\u4e00-\u9fff]", "[\u3040-\u30ff]", "[A-Za-z]{2,}"


@dataclass(frozen=True)
class Action:
    """A finished call, as the model is shown it."""

    name: str
    arguments: Json
    result: str
    ok: bool = True
    call: Call | None = None  # an example has none


@dataclass
class Round:
    """One plan, and the calls made under it so far."""

    tools: tuple[str, ...]
    actions: list[Action] = field(default_factory=list)
    planned: bool = True  # False for calls made by hand or under another protocol


@dataclass
class Turn:
    request: str  # the user's own words
    language: str = "en"
    attachments: tuple[str, ...] = ()  # their names
    message: str = ""  # the request with the text of its attachments
    images: tuple[Image, ...] = ()
    notes: list[str] = field(default_factory=list)  # what came before it: a summary, an undo
    rounds: list[Round] = field(default_factory=list)
    answer: str = ""
    tables: dict[str, str] = field(default_factory=dict)  # each attached table's overview
    material: str = ""  # what a call's arguments may need, if the planner saw it only in brief
    replaced: frozenset[str] = frozenset()  # the built-in tools that the user has replaced

    def built_in(self, tool: str) -> str:
        """The name to look our own rules and words up by. None apply to a replacement."""
        return "" if tool in self.replaced else tool

    @property
    def actions(self) -> list[Action]:
        return [action for each in self.rounds for action in each.actions]


def turns_of(parts: PromptParts) -> list[Turn]:
    """The turns that the model may see. The last one is the current request."""
    turns: list[Turn] = []
    notes: list[str] = []
    edited_at = 0
    for entry, shown in parts.rendered_entries(parts.branch.compaction):
        if isinstance(entry, UserTurn):
            message, names = shown.messages[0], tuple(each.name for each in entry.attachments)
            language = language_of(entry.text) or (turns[-1].language if turns else "")
            language = language or current_language()
            request = message.text if entry.withheld == "all" else entry.text
            turns.append(Turn(request, language, names, message.text, message.images, notes))
            turns[-1].tables = {x.name: x.overview for x in entry.attachments if x.overview}
            turns[-1].material = _material(turns[-1])
            notes, edited_at = [], entry.edited_at
        elif not isinstance(entry, Step):
            notes += [message.text for message in shown.messages]
        elif turns:
            results = [message for message in shown.messages if message.call]
            actions = [
                Action(call.name, each.call.arguments, each.text, each.ok, call)
                for call, each in zip(entry.calls, results, strict=True)
                if each.call
            ]
            _add_step(turns[-1], entry, actions, outdated=entry.seq < edited_at)
            turns[-1].images += tuple(image for each in results for image in each.images)
    if turns:
        turns[-1].notes += notes
    replaced = frozenset(tool.name for tool in parts.tools if tool.replaces_built_in)
    for turn in turns:
        turn.replaced = replaced
    return turns


def _material(turn: Turn) -> str:
    """A query needs a table's columns, and not its rows."""
    if turn.tables and len(turn.tables) == len(turn.attachments):
        return "\n".join(map(without_labels, turn.tables.values()))
    material = turn.message
    for overview in turn.tables.values():
        brief = without_labels(overview)
        is_shown = overview in material
        material = material.replace(overview, brief) if is_shown else f"{material}\n{brief}"
    return material


def _add_step(turn: Turn, step: Step, actions: list[Action], outdated: bool) -> None:
    """A step is `outdated` if the user has edited the request since, so its plan is void."""
    if step.stage == "plan":
        if step.status == "ok" and not outdated:
            turn.rounds.append(Round(step.reply.planned))
    elif actions and step.stage == "fill" and turn.rounds and not outdated:
        turn.rounds[-1].actions += actions
    elif actions:
        turn.rounds.append(Round(tuple(each.name for each in actions), actions, planned=False))
    elif not step.reply.problem:
        turn.answer = notice("withheld_reply") if step.withheld else step.text


def result_language(history: History, call: Call) -> str:
    """A small model translates a result badly, so it gets one in the language of the request."""
    step = history.step_of(call)
    goal = history.branches[step.parent].goal
    return language_of(goal.text) if step.stage and goal else ""


def without_quotes(request: str) -> str:
    """The start of a request, less the addresses and the words that it quotes."""
    return _QUOTED.sub(" ", request[:2000])


def language_of(request: str) -> str:
    """Gives "zh" for Chinese, "en" for any other language, and "" if there are no words.

    What is quoted, or follows a colon, is often in another language than the request itself.
    """
    for text in (re.split("[:：\n]", without_quotes(request))[0], request[:2000]):
        han, words = len(re.findall(_HAN, text)), len(re.findall(_WORD, text))
        if han or words:
            return "zh" if han > words and not re.search(_KANA, text) else "en"
    return ""
