"""What a task in tasks/*.toml holds.

A pattern is a regular expression that ignores case. In it, <12> is that number and no longer one,
and <date>, <day> (of the month), <weekday>, <time> and <time ZONE> are the clock's, in any usual
wording. In a request, <day 4> is the name of the weekday four days from now.
"""

import re
import tomllib
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

import msgspec

FOLDER = Path(__file__).with_name("tasks")
SETS = ("tuning", "held_out", "held_out_2", "held_out_3")


class ExpectedCall(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    arguments: list[str] = []  # patterns, each of which the arguments' values must match
    status: str = "ok"  # "rejected" makes the benchmark reject it


class Task(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    kind: str
    language: Literal["en", "zh"]
    request: str
    earlier: list[str] = []  # messages sent first in the same chat
    attachment: dict[str, str] = {}  # file names and their text
    own_tools: bool = False  # whether the home holds tasks/own_tools.py
    calls: list[ExpectedCall] = []
    may_call: list[str] = []  # tools that do no harm here
    facts: list[str] = []  # required, and they alone are not a sentence
    required: list[str] = []
    forbidden: list[str] = []
    advice: Literal["", "yes", "no"] = ""
    advice_about: str = ""  # a pattern for the thing to take or leave
    min_chars: int = 0

    @property
    def id(self) -> str:
        return f"{self.kind}-{self.language}"


def load_tasks(name: str) -> list[Task]:
    listed = tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    return msgspec.convert(listed["tasks"], list[Task])


def fill_request(text: str, language: str) -> str:
    def weekday(match: re.Match[str]) -> str:
        day = datetime.now() + timedelta(days=int(match[1]))
        return f"{day:%A}" if language == "en" else f"周{_chinese_weekday(day)}"

    return re.sub(r"<day (\d)>", weekday, text)


def fill_pattern(pattern: str, began: datetime, ended: datetime) -> str:
    """The clock may have been read at any minute while the task ran."""
    count = int((ended - began).total_seconds() // 60) + 1
    minutes = [began + timedelta(minutes=n) for n in range(count)] + [ended]

    def clock(match: re.Match[str]) -> str:
        zone = ZoneInfo(match[2]) if match[2] else None
        wordings = {_wordings(match[1], each.astimezone(zone)) for each in minutes}
        return f"(?:{'|'.join(sorted(wordings))})"

    pattern = re.sub(r"<([\d.]+)>", lambda match: _number(match[1]), pattern)
    return re.sub(r"<(date|day|weekday|time)(?: (\S+?))?>", clock, pattern)


def _number(digits: str) -> str:
    zeros = "0*" if "." in digits else r"(?:\.0+)?"
    return rf"(?<!\d)(?<!\d\.){re.escape(digits)}{zeros}(?!\.?\d)"


def _chinese_weekday(day: datetime) -> str:
    return "一二三四五六日"[day.weekday()]


def _wordings(part: str, at: datetime) -> str:
    if part == "weekday":
        return f"{at:%A}|(?:星期|周|礼拜){_chinese_weekday(at).replace('日', '[日天]')}"
    if part == "time":
        minute = f"0?{at.minute}(?!\\d)" if at.minute else r"(?:00|(?!\s*\d))"
        hour = rf"(?<![\d:])0?(?:{at.hour}|{at.hour % 12 or 12})"
        return rf"{hour}\s*(?:[:：.点时]|(?=[ap]m|o'clock))\s*{minute}"
    day, month = rf"(?<!\d)0?{at.day}(?!\d)", rf"(?<!\d)0?{at.month}(?!\d)"
    if part == "day":
        return rf"(?<!月)(?<!月 ){day} ?[号日]|\bthe {day}(?:st|nd|rd|th)(?! of)"
    return (
        rf"{at:%b}\w*\.? (?:the )?{day}|{day}(?:st|nd|rd|th)? (?:of )?{at:%b}\w*"
        rf"|{month}\s*[-/月]\s*{day}|{day}[/.]{month}"
    )
