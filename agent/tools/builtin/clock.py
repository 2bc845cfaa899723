"""The date and time."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from ...base.errors import StepglassError
from ...base.language import tr
from ..functions import tool

_OFFSET = re.compile(r"(?:utc|gmt)?_*([+-])([01]?\d)(?::?([0-5]\d))?")
# China has one zone, which people name after Beijing and the database after Shanghai.
_BEIJING = ("beijing", "china", "北京", "北京时间", "中国", "上海")


@tool(kind="read")
def get_current_time(timezone: str = "") -> str:
    """Get today's date, weekday and time, local by default. Use whenever you need them."""
    now = datetime.now(UTC).astimezone(_zone(timezone))
    offset = f"UTC{now.isoformat()[-6:]}"
    zone = offset if offset.startswith(str(now.tzinfo)) else f"{now.tzinfo}, {offset}"
    return f"{now:%Y-%m-%d %H:%M:%S} {weekday(now)} ({zone})"


def weekday(day: date) -> str:
    return (
        tr("Monday"),
        tr("Tuesday"),
        tr("Wednesday"),
        tr("Thursday"),
        tr("Friday"),
        tr("Saturday"),
        tr("Sunday"),
    )[day.weekday()]


def _zone(requested: str) -> tzinfo | None:
    """Parse a time zone's name. None means the computer's own zone."""
    name = "_".join(requested.lower().split())
    if name in ("", "local"):
        return None
    if name.rpartition("/")[2] in _BEIJING:
        return ZoneInfo("Asia/Shanghai")
    if offset := _OFFSET.fullmatch(name):
        span = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-span if offset[1] == "-" else span)
    for known in sorted(available_timezones(), key=lambda known: (len(known), known)):
        if name in (known.lower(), known.lower().rpartition("/")[2]):
            return ZoneInfo(known)
    raise StepglassError(
        tr(
            "There is no time zone “{name}”. Write it like Asia/Tokyo or UTC+9, "
            "or leave it out for local time.",
            name=requested,
        )
    )
