"""A plan as a terminal shows it. No text in the plan can pass for one of our own lines."""

import os
import sys
import unicodedata
from collections.abc import Iterator

from ..base.invisible import reveal_invisible
from ..base.language import tr
from ..base.text import one_line
from ..tools.plan import Plan

MARGIN = "│ "
MAX_LINES_IN_VIEW = 15  # the top of a longer plan may have scrolled away
MAX_REPEATED_FIELDS = 6


def plan_text(plan: Plan) -> str:
    """The whole plan. Its body, and each further line of a field, stand behind a margin."""
    head = [plan.title, *plan.warnings, *(f"{label}: {value}" for label, value in plan.fields)]
    lines = [f"\n  {MARGIN}".join(_rows(each)) for each in head]
    if plan.body:
        lines += ["", *(MARGIN + each for each in _rows(plan.body))]
    return "\n".join(lines)


def reminder(plan: Plan) -> str:
    """What to repeat beside the question: every recipient, or what a long plan acts on."""
    if plan.recipients:
        addresses = reveal_invisible(", ".join(plan.recipients))
        return tr("This goes to {addresses}.", addresses=addresses) + " "
    if plan_text(plan).count("\n") < MAX_LINES_IN_VIEW:
        return ""
    fields = (f"{label}: {value}" for label, value in plan.fields[:MAX_REPEATED_FIELDS])
    return "".join(f"{reveal_invisible(one_line(x, 300))}\n" for x in (plan.title, *fields))


def _rows(text: str) -> Iterator[str]:
    """Wrap long lines here, since a line that the terminal wraps would have no margin."""
    lines = reveal_invisible(text).split("\n")
    if not sys.stderr.isatty():
        yield from lines
        return
    room = max((os.get_terminal_size(sys.stderr.fileno()).columns or 80) - len(MARGIN) - 3, 10)
    for line in (each.expandtabs(4) for each in lines):
        start = used = 0
        for at, char in enumerate(line):
            width = 2 if unicodedata.east_asian_width(char) in "WF" else 1
            if used + width > room:
                yield line[start:at]
                start, used = at, 0
            used += width
        yield line[start:]
