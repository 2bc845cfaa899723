"""Readings of a chat for people: what the model saw, what went wrong, how two runs differ."""

from typing import TYPE_CHECKING

from ..base.exports import lazy_exports

# The window imports these names from here. Add a new one to both lists.
if TYPE_CHECKING:
    from .compare import first_difference, side_by_side, step_at, where_they_part
    from .curl import as_curl
    from .diagnosis import Diagnosis, diagnose
    from .export import as_html, as_markdown
    from .formatting import Mark, duration, mark
    from .lookback import fork_point
    from .request_view import PARTS, Item, Part, RequestView, changes, forgotten, view_request
    from .rows import Row
    from .sections import Section, format_arguments, reply_sections, sections_of
    from .spans import Axis, Kind
    from .stored_bodies import SentMessage, readable, structure
    from .timeline import Timeline, overview
    from .totals import amount, request_size
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            ".compare": ["first_difference", "side_by_side", "step_at", "where_they_part"],
            ".curl": ["as_curl"],
            ".diagnosis": ["Diagnosis", "diagnose"],
            ".export": ["as_html", "as_markdown"],
            ".formatting": ["Mark", "duration", "mark"],
            ".lookback": ["fork_point"],
            ".request_view": [
                "PARTS",
                "Item",
                "Part",
                "RequestView",
                "changes",
                "forgotten",
                "view_request",
            ],
            ".rows": ["Row"],
            ".sections": ["Section", "format_arguments", "reply_sections", "sections_of"],
            ".spans": ["Axis", "Kind"],
            ".stored_bodies": ["SentMessage", "readable", "structure"],
            ".timeline": ["Timeline", "overview"],
            ".totals": ["amount", "request_size"],
        },
    )
