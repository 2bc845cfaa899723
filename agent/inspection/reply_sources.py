"""The sources of a reply. They come from what tools returned, never from what the model says."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..base.invisible import reveal_invisible
from ..base.language import tr
from ..base.text import one_line
from ..log.entries import Call, Step, UserTurn
from ..log.history import History

LOOKBACK_ENTRIES = 200

_PAGE = re.compile(r"\b(?:pages?|pp?\.|slide) ?(\d{1,5})|第 ?(\d{1,5}) ?页")


@dataclass
class Citation:
    """The passages that were returned from one file, or from one page of it."""

    path: str
    page: int
    at: float  # when they were returned
    passages: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return re.split(r"[/\\]", self.path)[-1]  # a backup may come from another system

    @property
    def title(self) -> str:
        name = reveal_invisible(one_line(self.name, 255))
        return tr("{name}, p. {page}", name=name, page=self.page) if self.page else name


def citations(history: History, index: int) -> list[Citation]:
    """The sources of the step at this place in the chat. Those that its text names come first.

    An answer gets all that was found since the user's message. Otherwise a file must be named.
    """
    step, found = history.main.entries[index], dict[tuple[str, int], Citation]()
    if not isinstance(step, Step) or not step.text.strip():
        return []
    text, takes_all = step.text.casefold(), step.is_answer
    for entry in reversed(history.main.entries[max(index - LOOKBACK_ENTRIES, 0) : index]):
        takes_all = takes_all and not isinstance(entry, UserTurn)
        for call in _calls(history, entry) if isinstance(entry, Step) else ():
            # An export file could claim any source.
            for source in call.outcome.sources if call.outcome and not call.imported else ():
                new = Citation(source.path, source.page, call.finished_at or 0)
                if takes_all or new.name.casefold() in text:
                    passages = found.setdefault((source.path, source.page), new).passages
                    passages += [source.text] * (source.text not in passages)
    pages = {int(before or after) for before, after in _PAGE.findall(text)}
    return sorted(
        found.values(), key=lambda x: (x.name.casefold() not in text, x.page not in pages)
    )


def _calls(history: History, step: Step) -> Iterator[Call]:
    for call in step.calls:
        yield call
        for entry in history.branches[call.id].entries if call.id in history.branches else ():
            yield from entry.calls if isinstance(entry, Step) else ()
