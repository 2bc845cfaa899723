"""Listing, reading and changing files in the granted folders."""

import os
import re
import stat
from datetime import datetime
from pathlib import Path

import msgspec

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.notices import notice
from ....base.records import Json, Record
from ....base.text import one_line, storable
from ....base.threads import in_thread
from ....documents.formats import NEVER_TEXT
from ....documents.reading import read_document
from ...functions import tool
from ...plan import Outcome, Plan
from ...tool import ToolContext
from ..tables.overview import is_table, read_table_file
from . import changes, folders, hard_links, holding, office_files
from .diff import unified_diff
from .saved_text import LINE_END, SavedText

MAX_LISTED = 5000


class Change(Record, frozen=True):
    """The plan's data: `text` replaces `start:end` in the file whose fingerprint is `before`."""

    path: str
    before: str
    start: int
    end: int
    text: str
    encoding: str = ""  # in which the characters were counted; older plans do not say
    is_linked: bool = False

    def applied(self, file: SavedText) -> str:
        return file.text[: self.start] + self.text + file.text[self.end :]


@tool(kind="read")
def list_files(context: ToolContext, path: str = ".") -> str:
    """List the files in one of the user's folders. Leave path out for the main folder."""
    folder = folders.locate(path, context)
    with changes.explain_os_errors(folder):
        found = [path.name for path in folder.iterdir() if path.name != holding.NAME]
    names = sorted(found, key=lambda name: (name.casefold(), name))
    entries = filter(None, (_listing_line(folder / name) for name in names[:MAX_LISTED]))
    lines = [f"{folder}:", *entries] if names else [tr("{path} is empty.", path=folder)]
    if len(names) > MAX_LISTED:
        lines.append(tr("{count} more are not listed.", count=len(names) - MAX_LISTED))
    first, *others = folders.granted(context)
    if others and folder == first:
        lines.append(tr("Other granted folders: {folders}", folders=", ".join(map(str, others))))
    return "\n".join(lines)


def _listing_line(path: Path) -> str:
    name = path.name if path.name.isprintable() else repr(path.name)  # a name may hold a line break
    try:
        status = path.lstat()
    except OSError:
        return name
    if stat.S_ISLNK(status.st_mode):  # its target may be outside the granted folders
        return tr("{name} (link)", name=name)
    if stat.S_ISDIR(status.st_mode):
        return f"{name}/"
    changed = datetime.fromtimestamp(max(status.st_mtime, 86400))  # Windows rejects earlier times
    return f"{name} ({status.st_size} B, {changed:%Y-%m-%d})"


@tool(kind="read")
async def read_file(path: str, context: ToolContext, page_text: bool = False) -> Outcome:
    """Read one of the user's files: text, CSV, Office, PDF, mail or an image.

    HTML comes as source; set page_text for only the text that the page shows.
    """
    target = await in_thread(folders.locate, path, context)
    if is_table(target.name):
        document = await read_table_file(target, path, context.page_tokens)
    else:
        document = await read_document(target, html_source=not page_text)
    text = document.text
    if document.pictures and not text:
        text = tr("{name} is an image.", name=document.name)
    elif not text.strip():
        text = tr("No text was found in this file.") if document.notes else tr("The file is empty.")
    notes = [notice("file_note", note=note) for note in document.notes]  # first, so on page one
    return Outcome("\n".join([*notes, text]), images=document.pictures)


@tool(kind="write")
def write_file(path: str, content: str, context: ToolContext) -> Plan:
    """Create a file in the user's folders, or replace all of one. For a Word file (.docx) give
    Markdown as content, and for Excel (.xlsx) give CSV."""
    target = folders.locate(path, context)
    if target.suffix.lower() in office_files.SUFFIXES:
        return office_files.prepare(target, storable(content))
    if target.suffix.lower() in NEVER_TEXT:
        raise StepglassError(
            tr(
                "A {suffix} file cannot be written. Use .docx, .xlsx, or text such as .md or .csv.",
                suffix=target.suffix,
            )
        )
    before = changes.read_if_present(target)
    file = SavedText.of(target, before or b"")
    # A model reads every line end as \n, so we keep the file's unless it writes a \r itself.
    text = storable(content if "\r" in content else file.with_line_ends(content))
    return _plan(file, _smallest_change(file, before, 0, len(file.text), text))


@tool(kind="write")
def edit_file(path: str, old_text: str, new_text: str, context: ToolContext) -> Plan:
    """Change part of a text file. old_text must occur in it exactly once."""
    target = folders.locate(path, context)
    if (before := changes.read_if_present(target)) is None:
        raise StepglassError(tr("There is no file {path}. Check the path.", path=target))
    file = SavedText.of(target, before)
    start, end = _find(file, LINE_END.sub("\n", old_text))
    text = storable(file.with_line_ends(new_text))
    return _plan(file, _smallest_change(file, before, start, end, text))


@write_file.on_commit
@edit_file.on_commit
def _commit(plan: Plan, context: ToolContext) -> Outcome:
    if "office" in plan.data:
        return office_files.commit(plan, context)
    change = msgspec.convert(plan.data, Change)
    path = folders.locate_again(change.path, context)
    before = changes.read_if_present(path)
    if changes.fingerprint(before) != change.before:
        raise changes.changed_since_preview(path)
    file = SavedText.of(path, before or b"")
    # Another release may have read the file in another encoding, and counted differently.
    if (
        file.legacy_encoding
        and file.encoding != change.encoding
        and _diff(file, change) != plan.body
    ):
        raise changes.changed_since_preview(path)
    data = file.replaced(change.start, change.end, change.text)
    links = hard_links.check(path, change.is_linked)
    return Outcome(
        tr("Wrote {path} ({size} bytes).", path=path, size=len(data)) + links,
        undo=changes.replace(path, change.before, data),
        file=str(path),
    )


@write_file.on_undo
@edit_file.on_undo
def _undo(receipt: Json, context: ToolContext) -> str:
    folders.locate_again(receipt["path"], context)
    return changes.restore(receipt)


for _tool in (list_files, read_file, write_file, edit_file):
    _tool.offer_when(lambda settings: bool(settings.files.folders))


def _find(file: SavedText, wanted: str) -> tuple[int, int]:
    """Where `wanted` is in the file, whatever line ends the file has."""
    text = LINE_END.sub("\n", file.text)
    if (start := text.find(wanted)) < 0:
        raise StepglassError(
            tr(
                "old_text is not in {path}. Copy it exactly. The most similar line is: {line}",
                path=file.path,
                line=_most_similar(text, wanted),
            )
        )
    if text.find(wanted, start + 1) >= 0:
        raise StepglassError(
            tr(
                "old_text occurs in several places in {path}. Include more of the text around it.",
                path=file.path,
            )
        )

    def offset_in_file(offset: int) -> int:
        for pair in re.finditer("\r\n", file.text):
            if pair.start() >= offset:
                break
            offset += 1
        return offset

    return offset_in_file(start), offset_in_file(start + len(wanted))


def _most_similar(text: str, wanted: str) -> str:
    """A hint for the model. It helps most with tables, which `read_file` shows with commas."""
    words = set(re.findall(r"\w+", wanted.strip().partition("\n")[0]))
    line = max(text.split("\n"), key=lambda line: len(words.intersection(re.findall(r"\w+", line))))
    return line[:300]


def _smallest_change(
    file: SavedText, before: bytes | None, start: int, end: int, text: str
) -> Change:
    """What stays at either end is left out, so it keeps its bytes and is not stored in the plan."""
    old = file.text[start:end]
    head = len(os.path.commonprefix([old, text]))  # noqa: RUF071
    tail = len(os.path.commonprefix([old[head:][::-1], text[head:][::-1]]))  # noqa: RUF071
    return Change(
        str(file.path),
        changes.fingerprint(before),
        start + head,
        end - tail,
        text[head : len(text) - tail],
        file.encoding,
        hard_links.is_linked(file.path),
    )


def _diff(file: SavedText, change: Change) -> str:
    return unified_diff(file.text, change.applied(file), one_line(file.path.name, 255))


def _plan(file: SavedText, change: Change) -> Plan:
    size = len(file.replaced(change.start, change.end, change.text))
    if size > changes.MAX_MEGABYTES * 2**20:
        raise changes.too_large(file.path)
    fields = [(tr("File"), change.path), (tr("New size"), tr("{size} bytes", size=size))]
    if file.legacy_encoding:
        fields.append((tr("Encoding"), file.legacy_encoding))
    warnings = [hard_links.warning()] if change.is_linked else []
    warnings += office_files.formula_warnings(file.path, change.applied(file))
    if change.before and change.applied(file) == file.text:
        warnings.append(tr("The file already has this content."))
    return Plan(
        title=tr("Change this file?") if change.before else tr("Create this file?"),
        button=tr("Change file") if change.before else tr("Create file"),
        view="diff",
        fields=tuple(fields),
        body=_diff(file, change),
        warnings=tuple(warnings),
        undoable=True,
        data=msgspec.to_builtins(change),
    )
