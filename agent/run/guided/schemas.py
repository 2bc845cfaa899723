"""The JSON Schemas that hold a plan and its arguments to what the request really says.

A small model misspells an address, drops brackets, and takes Tuesday for the weekend. Where the
user's words leave only a few right values, the schema allows no others.
"""

import re
from collections.abc import Mapping, Sequence

from ...base.records import Json
from ...models.messages import ToolSpec
from .planner import MAX_PLANNED_CALLS
from .turns import without_quotes

MAX_ADDRESSES = 20
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
_ASKS_THE_TIME = re.compile(
    r"(?i)(今天|今儿|现在|明天|昨天)是?(几月)?(几[号点]|多少号|(星期|周|礼拜)几|什么日[子期])"
    r"|(今[天日]|当[天前])的?日期|today's date|the date today"
    r"|what (time|day|date|year) is it|what('s| is) (the|today's) (time|date)\W*(today|now|$)"
)
# A request that is only a typed expression, with the usual words around it.
_TYPED_SUM = re.compile(
    r"(?i)(?:what(?:'s| is)|how much is|calculate|work out|请?(?:帮我)?计?算(?:一?下)?)?[\s:：]*"
    r"(?P<sum>(?=.*[-+*/×÷^])[\d(（][\d .()（）+\-*/×÷^]*[\d)）])"
    r"\s*(?:是多少|等于多少|等于几|=)?[\s?？.。]*"
)
_ASKS_FOR_A_CHART = re.compile(r"(?i)\b(chart|plot|graph|draw)|图")
# Asked which month had the highest sales, a small model takes each month's max(), not its sum().
_RANKS_BY_AMOUNT = re.compile(
    r"(?is)(?=.*(\bwhich\b|\bwho\b|\bwhat (month|year|quarter|day)\b|哪|谁|几月))"
    r"(?=.*(\b(most|least|best|worst|top|\w+est)\b|最))"
    r"(?=.*(sales|sold|sell|revenue|income|profit|spen[dt]|money|units|[销卖赚花]|收入|支出|金额|利润))"
    r"(?!.*(\b(single|one|order|sale|deal|price)\b|[哪一单][笔单次条]|单价))"
)
_SUMS_GROUPS = r"^SELECT [^,(]{1,40}([(][^)]{1,40}[)][^,]{0,30})?, (sum|count|avg|round)[(].+$"
# Inside a JSON string, a small model may never find the end. A full stop before a digit is no end.
_REST_OF_SENTENCE = r'([^"\\\n.。]|[.][0-9]){1,240}[.。]?'
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = {
    "today": r"today|tonight|\bnow\b|今[天晚日儿]|现在",
    "tomorrow": r"(?<!after )tomorrow|明[天晚早日儿]",
    "day_after_tomorrow": r"after tomorrow|(?<!大)后天",
    **{
        name: f"{name}|(周|星期|礼拜){number}"
        for name, number in zip(_WEEKDAYS, [*"一二三四五六", "[日天](?!气)"], strict=True)
    },
    "weekend": r"weekend|周末",
    "week": r"\b(week|days)\b|[几两三]天|大后天|[这本一下]周(?![一二三四五六日末])",
}


def plan_schema(tools: Sequence[ToolSpec], request: str) -> Json:
    names = [tool.name for tool in tools]
    items = {"type": "string", "enum": names}
    listed: Json = {"type": "array", "items": items, "maxItems": MAX_PLANNED_CALLS}
    has_clock = any(x.name == "get_current_time" and not x.replaces_built_in for x in tools)
    if has_clock and _ASKS_THE_TIME.search(without_quotes(request)):
        listed["minItems"] = 1  # with no tool, it would make a date up
    return _closed({"properties": {"tools": listed}, "required": ["tools"]})


def arguments_schema(tool: ToolSpec, built_in: str, request: str, chat: str) -> Json:
    """`built_in` is the tool's name if it is one of ours, and `chat` is all the text in view."""
    schema = _closed(tool.parameters)
    if built_in == "get_weather":
        days = [day for day, words in _DAYS.items() if re.search(words, request[:2000], re.I)]
        return _only(schema, "day", days if len(days) < 2 or "week" in days else [*days, "week"])
    if built_in == "calculate" and (typed := _TYPED_SUM.fullmatch(request.strip()[:200])):
        return _only(schema, "expression", [typed["sum"]] if len(request) <= 200 else [])
    if built_in == "send_email":
        together = ", ".join(addresses_in(request))
        choices = dict.fromkeys(filter(None, [*addresses_in(chat)[-MAX_ADDRESSES:], together]))
        return _only(schema, "to", list(choices))
    return schema


def query_schema(tool: ToolSpec, request: str, tables: Sequence[str]) -> Json:
    """`tables` names the attached tables, or is empty where the files may be in a folder."""
    schema = _closed(tool.parameters)
    properties = dict(schema["properties"])
    if len(tables) == 1:
        properties["files"] = {"const": list(tables)}
    elif tables:
        properties["files"] = {"type": "array", "items": {"enum": list(tables)}, "minItems": 1}
    if _RANKS_BY_AMOUNT.match(request[:300]):
        properties["sql"] = {"type": "string", "pattern": _SUMS_GROUPS}
    if not _ASKS_FOR_A_CHART.search(request):
        return schema | {"properties": {name: properties[name] for name in ("files", "sql")}}
    return _only(schema | {"properties": properties}, "chart", ["bar", "line", "scatter"])


def answer_schema(fields: Mapping[str, str]) -> Json | None:
    """`fields` gives each one's first words. A field that has some is one sentence long."""
    properties: Json = {name: {"type": "string"} for name in fields}
    for name, opening in fields.items():
        if opening:
            literal = opening if re.fullmatch(r"[\w ]+", opening) else ""  # nothing to escape
            properties[name]["pattern"] = f"^{literal}{_REST_OF_SENTENCE}$"
    return _closed({"properties": properties, "required": list(fields)}) if fields else None


def addresses_in(text: str) -> list[str]:
    return list(dict.fromkeys(_ADDRESS.findall(text.replace("＠", "@"))))


def _only(schema: Json, name: str, values: list[str]) -> Json:
    if not values:
        return schema
    properties = schema["properties"] | {name: {"type": "string", "enum": values}}
    required = list(dict.fromkeys([*schema.get("required", ()), name]))
    return schema | {"properties": properties, "required": required}


def _closed(schema: Json) -> Json:
    """Allow no further properties: a small model would invent the result in one."""
    return {"type": "object", "properties": {}, "additionalProperties": False} | schema
