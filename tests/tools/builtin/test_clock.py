from datetime import UTC, datetime, timedelta

import pytest

from stepglass.base.errors import StepglassError
from stepglass.tools.builtin.clock import get_current_time


@pytest.mark.parametrize(
    ("asked", "hours", "zone"),
    [
        ("Asia/Tokyo", 9, "(Asia/Tokyo, UTC+09:00)"),
        (" tokyo ", 9, "(Asia/Tokyo, UTC+09:00)"),
        ("北京时间", 8, "(Asia/Shanghai, UTC+08:00)"),
        ("Asia/Beijing", 8, "(Asia/Shanghai, UTC+08:00)"),
        ("GMT-3:30", -3.5, "(UTC-03:30)"),
        ("UTC", 0, "(UTC+00:00)"),
    ],
)
def test_the_time_comes_with_its_weekday_and_zone(asked, hours, zone):
    said = get_current_time(asked)
    moment = datetime.fromisoformat(said[:19]).replace(tzinfo=UTC)
    assert abs(moment - timedelta(hours=hours) - datetime.now(UTC)) < timedelta(minutes=1)
    assert said[20:] == f"{moment:%A} {zone}"


def test_no_zone_means_the_computers_own():
    moment = datetime.fromisoformat(get_current_time()[:19])
    assert abs(moment - datetime.now()) < timedelta(minutes=1)


@pytest.mark.parametrize("asked", ["Mars/Olympus", "../../etc/passwd", "UTC+99"])
def test_an_unknown_zone_is_named(asked):
    with pytest.raises(StepglassError, match="no time zone"):
        get_current_time(asked)
