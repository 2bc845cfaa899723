"""How statuses and amounts are written, wherever they are shown."""

from dataclasses import dataclass
from typing import Literal

from ..base.language import tr

Tone = Literal["good", "warn", "bad", "muted", "accent"]


@dataclass(frozen=True)
class StatusMark:
    """A status has a symbol and a word, so that it never depends on colour alone."""

    sign: str
    word: str
    tone: Tone


def status_mark(status: str) -> StatusMark:
    """Return the mark for the status of a chat, a step or a tool call."""
    match status:
        case "ok" | "answered":
            return StatusMark("✓", tr("done"), "good")
        case "waiting" | "approval":
            return StatusMark("●", tr("waiting"), "warn")
        case "running":
            return StatusMark("…", tr("running"), "accent")
        case "error" | "failed":
            return StatusMark("✕", tr("failed"), "bad")
        case "unknown":
            return StatusMark("?", tr("may have happened"), "warn")
        case "rejected":
            return StatusMark("⊘", tr("rejected"), "muted")
        case "queued":
            return StatusMark("○", tr("queued"), "muted")
        case "paused":
            return StatusMark("‖", tr("paused"), "accent")
        case "limit":
            return StatusMark("!", tr("at a limit"), "warn")
        case "interrupted":
            return StatusMark("!", tr("interrupted"), "warn")
        case "skipped":
            return StatusMark("–", tr("skipped"), "muted")
        case "cancelled":
            return StatusMark("–", tr("cancelled"), "muted")
    return StatusMark("■", tr("stopped"), "muted")


def stage_name(stage: str) -> str:
    """What a step of the guided protocol is for; "" for any other step."""
    return {"plan": tr("Choose tools"), "fill": tr("Fill in tool call"), "speak": tr("Answer")}.get(
        stage, ""
    )


def format_duration(seconds: float) -> str:
    if seconds < 0.1:
        return tr("{count} ms", count=max(round(seconds * 1000), 1))
    if seconds < 120:
        return tr("{count:.1f} s", count=seconds)
    return tr("{count} min", count=round(seconds / 60))
