"""A tool call as a short sentence with its arguments, such as "Weather in Hangzhou".

A sentence says what was asked for, never that it was done: the call may fail or be rejected.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from ..base.invisible import reveal_invisible
from ..base.language import tr
from ..base.text import one_line

MAX_VALUE_CHARS = 120
MAX_LISTED = 4  # arguments of a call, or items of a list
_MARK = "\0"  # stands on both sides of an argument while a sentence is put together


@dataclass(frozen=True, slots=True)
class CallSentence:
    icon: str  # a file in resources/icons/, without ".svg"
    title: str  # the tool in a word or two, such as "Weather"
    parts: tuple[tuple[str, bool], ...]  # pieces of plain text; True marks an argument

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self.parts)


def call_sentence(name: str, arguments: Mapping[str, object] | None) -> CallSentence:
    """Describe a call of any tool. `arguments` is None if they could not be read."""
    icon, title = _icon_and_title(name)
    shown = {key: text for key, value in (arguments or {}).items() if (text := _shown(value))}
    values = {key: f"{_MARK}{text}{_MARK}" for key, text in shown.items()}
    sentence = "" if arguments is None else _batch(name, arguments) or _built_in(name, values)
    if not sentence:
        pairs = [f"{_shown(key)} {value}" for key, value in list(values.items())[:MAX_LISTED]]
        listed = ", ".join(pairs + ["…"] * (len(values) > MAX_LISTED))
        sentence = tr("{tool}: {arguments}", tool=title, arguments=listed) if pairs else title
    pieces = enumerate(sentence.split(_MARK))
    return CallSentence(icon, title, tuple((text, bool(at % 2)) for at, text in pieces if text))


def _shown(value: object) -> str:
    """A value on one short line, with nothing hidden in it."""
    if isinstance(value, list):
        items = [_shown(each) for each in value[:MAX_LISTED]]
        return ", ".join(items + ["…"] * (len(value) > MAX_LISTED))
    if isinstance(value, dict) and value.keys() == {"path", "to"}:
        return f"{_shown(value['path'])} → {_shown(value['to'])}"
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return reveal_invisible(one_line(text, MAX_VALUE_CHARS)).replace(_MARK, "")


def _icon_and_title(name: str) -> tuple[str, str]:
    known = {
        "get_current_time": ("clock", tr("Clock")),
        "calculate": ("calculator", tr("Calculator")),
        "get_weather": ("weather", tr("Weather")),
        "send_email": ("mail", tr("Email")),
        "save_note": ("note", tr("Save a note")),
        "append_note": ("note", tr("Add to a note")),
        "read_note": ("note", tr("Read a note")),
        "list_notes": ("note", tr("List the notes")),
        "search_memory": ("search", tr("Search chats and notes")),
        "read_result": ("file", tr("Read more of a long text")),
        "delegate": ("sub-agent", tr("Sub-agent")),
        "list_files": ("folder", tr("List files")),
        "read_file": ("file", tr("Read a file")),
        "write_file": ("file", tr("Write a file")),
        "edit_file": ("file", tr("Edit a file")),
        "search_files": ("search", tr("Search files")),
        "move_files": ("folder", tr("Move files")),
        "delete_files": ("folder", tr("Delete files")),
        "query_tables": ("table", tr("Query tables")),
        "save_table": ("table", tr("Save a table")),
        "web_search": ("search", tr("Search the web")),
        "fetch_url": ("web", tr("Read a web page")),
    }
    if name in known:
        return known[name]
    words = _shown(name[:64].replace("__", " · ").replace("_", " ")) or "?"
    return "tool", words[0].upper() + words[1:]


def _batch(name: str, arguments: Mapping[str, object]) -> str:
    """The sentence for moving several files, whose paths would not fit on a line, or ""."""
    moves = arguments.get("moves")
    if name != "move_files" or not isinstance(moves, list) or len(moves) < 2:
        return ""
    targets = [str(each.get("to")) if isinstance(each, dict) else "" for each in moves]
    folders = dict.fromkeys(each.replace("\\", "/").rpartition("/")[0] for each in targets)
    if "" in folders:
        return tr("Move {count:,} files", count=len(moves))
    listed = f"{_MARK}{_shown([*folders])}{_MARK}"
    return tr("Move {count:,} files to {folders}", count=len(moves), folders=listed)


def _built_in(name: str, values: dict[str, str]) -> str:
    """The sentence of a built-in tool, or "" if the call lacks the arguments for it."""
    match name, values:
        case "get_current_time", {"timezone": zone}:
            return tr("Current time in {zone}", zone=zone)
        case "get_current_time", _ if not values:
            return tr("Current time")
        case "calculate", {"expression": expression}:
            return tr("Calculate {expression}", expression=expression)
        case "get_weather", {"city": city}:
            return tr("Weather in {city}", city=city)
        case "send_email", {"to": to, "subject": subject, "cc": cc}:
            return tr("Email to {to}, copy to {cc}: “{subject}”", to=to, cc=cc, subject=subject)
        case "send_email", {"to": to, "subject": subject}:
            return tr("Email to {to}: “{subject}”", to=to, subject=subject)
        case "save_note", {"title": title}:
            return tr("Save the note “{title}”", title=title)
        case "append_note", {"title": title}:
            return tr("Add to the note “{title}”", title=title)
        case "read_note", {"title": title}:
            return tr("Read the note “{title}”", title=title)
        case "search_memory", {"query": query}:
            return tr("Search chats and notes for “{query}”", query=query)
        case "read_result", {"offset": offset}:
            return tr("Read a long text from character {offset}", offset=offset)
        case "delegate", {"task": task}:
            return tr("Ask a sub-agent: {task}", task=task)
        case "list_files", {"path": path} if path.strip(_MARK) != ".":
            return tr("List the files in {path}", path=path)
        case "list_files", {"path": _}:
            return tr("List files")
        case ("read_file", {"path": source}) | ("fetch_url", {"url": source}):
            return tr("Read {source}", source=source)
        case "write_file", {"path": path}:
            return tr("Write {path}", path=path)
        case "edit_file", {"path": path}:
            return tr("Edit the file {path}", path=path)
        case "search_files", {"query": query}:
            return tr("Search files for “{query}”", query=query)
        case "move_files", {"moves": moves}:
            return tr("Move {files}", files=moves)
        case "delete_files", {"paths": paths}:
            return tr("Delete {files}", files=paths)
        case "query_tables", {"files": files}:
            return tr("Query {files}", files=files)
        case "save_table", {"path": path}:
            return tr("Save a table as {path}", path=path)
        case "web_search", {"query": query}:
            return tr("Search the web for “{query}”", query=query)
    return ""
