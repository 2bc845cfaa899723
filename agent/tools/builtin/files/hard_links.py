"""Hard links. A change replaces a file, so its other names keep the earlier content.

Writing in place would keep the link. But it would not be atomic, and it would change a file that
may be outside the granted folders.
"""

from pathlib import Path

from ....base.language import tr
from . import changes


def is_linked(path: Path) -> bool:
    with changes.explain_os_errors(path):
        return path.exists() and path.stat().st_nlink > 1


def warning() -> str:
    return tr(
        "This file has another name too (a hard link). The change breaks that link: the other "
        "name keeps the earlier content, and Undo does not link them again."
    )


def check(path: Path, warned: bool) -> str:
    """Refuse to break a link that the preview did not mention. Returns what to add to a result."""
    if not is_linked(path):
        return ""
    if not warned:
        raise changes.changed_since_preview(path)
    return " " + tr("Its other names (hard links) keep the earlier content.")
