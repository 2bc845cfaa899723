"""Our own sentences about what a write did. A small model would call a draft sent."""

import re
from collections import defaultdict
from collections.abc import Collection

from ...base.text import one_line
from ...log.entries import Call
from ...tools.functions import as_text
from .turns import Action, Turn
from .wording import Outcomes, wording

MAX_QUOTED_CHARS = 600
_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|[.](?=\w))+[.!?。！？]*\s*|\s+")
_QUESTION = re.compile(
    r"[?？]|\b(tell me|what|how|who|why|which)\b|告诉我|多少|什么|怎么|[哪谁几]", re.I
)


def is_reported(action: Action, turn: Turn, writes: Collection[str]) -> bool:
    """Whether our sentence says all about it. The result of a user's own tool may say more."""
    known = turn.built_in(action.name) in wording().outcomes["en"].done
    return action.name in writes and (known or not action.ok)


def with_outcomes(text: str, turn: Turn, writes: Collection[str]) -> tuple[str, str]:
    """The model's words, less any about a write, and our sentences that take their place."""
    words = wording().outcomes[turn.language]
    reported = [each for each in turn.actions if is_reported(each, turn, writes)]
    if len(reported) == len(turn.actions) and not _QUESTION.search(turn.request):
        text = ""  # nothing but the writes was asked for
    elif reported:
        sentences = _SENTENCE.findall(text)
        mentions = "|".join(each.mentions for each in wording().outcomes.values())
        text = "".join(each for each in sentences if not re.search(mentions, each, re.I))
    calls = [each.call for each in turn.actions if each.call and each.name in writes]
    return text.strip(), "\n\n".join(dict.fromkeys(_sentence(call, turn, words) for call in calls))


def _sentence(call: Call, turn: Turn, words: Outcomes) -> str:
    known_as = turn.built_in(call.name)
    values = defaultdict(str, tool=_plain(call.name), result=_plain(call.result))
    values |= {f"_{name}": _plain(each) for name, each in (call.effective_arguments or {}).items()}
    if call.status == "unknown":
        return words.unknown.format_map(values)
    if call.status != "ok":
        not_done = words.not_done.get(known_as, words.not_done["other"])
        return (not_done + words.why.get(call.status, words.why["skipped"])).format_map(values)
    if call.supplied:  # the user wrote this result, and the tool did not run
        return values["result"]
    is_draft = known_as == "send_email" and bool(call.outcome and call.outcome.file)
    done = words.draft if is_draft else words.done.get(known_as, words.done["other"])
    return done.format_map(values)


def _plain(value: object) -> str:
    """An answer is Markdown, and a quoted value must stay text in it."""
    text = ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value)
    return re.sub(r"[\\`*\[<$]|(?<!\w)_", r"\\\g<0>", one_line(text, MAX_QUOTED_CHARS))
