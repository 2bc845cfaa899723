"""How statuses and amounts are written, wherever they are shown."""

from dataclasses import dataclass
from typing import Literal

from ..base.language import tr

Tone = Literal["good", "warn", "bad", "muted", "accent"]


@dataclass(frozen=True)
class Mark:
    """A status is told by its sign and its word, never by colour alone."""

    sign: str
    word: str
    tone: Tone


def mark(status: str) -> Mark:
    """For the status of a chat, a step or a call."""
    match status:
        case "ok" | "answered":
            return Mark("✓", tr("done"), "good")
        case "waiting" | "approval":
            return Mark("●", tr("waiting"), "warn")
        case "running":
            return Mark("…", tr("running"), "accent")
        case "error" | "failed":
            return Mark("✕", tr("failed"), "bad")
        case "unknown":
            return Mark("?", tr("may have happened"), "warn")
        case "rejected":
            return Mark("⊘", tr("rejected"), "muted")
        case "queued":
            return Mark("○", tr("queued"), "muted")
        case "paused":
            return Mark("‖", tr("paused"), "accent")
        case "limit":
            return Mark("!", tr("at a limit"), "warn")
        case "interrupted":
            return Mark("!", tr("interrupted"), "warn")
        case "skipped":
            return Mark("–", tr("skipped"), "muted")
        case "cancelled":
            return Mark("–", tr("cancelled"), "muted")
    return Mark("■", tr("stopped"), "muted")


def stage_name(stage: str) -> str:
    """What a step of the guided protocol is for; "" for any other step."""
    return {"plan": tr("Choose tools"), "fill": tr("Fill in call"), "speak": tr("Answer")}.get(
        stage, ""
    )


def duration(seconds: float) -> str:
    if seconds < 0.1:
        return tr("{count} ms", count=max(round(seconds * 1000), 1))
    if seconds < 120:
        return tr("{count:.1f} s", count=seconds)
    return tr("{count} min", count=round(seconds / 60))
