"""Notes: one Markdown file each, in the home's notes folder."""

from datetime import datetime
from pathlib import Path

from ...base.errors import StepglassError
from ...base.language import tr
from ...base.records import Json
from ...base.text import decode, one_line, storable
from ...config.home import Home, moved_into
from ..functions import tool
from ..plan import Outcome, Plan
from ..tool import ToolContext
from .files import changes, hard_links
from .files.saved_text import SavedText


def note_files(home: Home) -> list[Path]:
    """Every note, the latest first."""
    found = []
    for path in home.notes.glob("*.[mM][dD]"):
        try:
            if path.is_file() and not path.is_symlink():
                found.append((-path.stat().st_mtime, path))
        except FileNotFoundError:  # removed while we looked
            continue
    return [path for _, path in sorted(found)]


@tool(kind="write")
def save_note(title: str, content: str, context: ToolContext) -> Plan:
    """Save a new note. Use when the user asks to note, save or write something down."""
    heading = f"# {' '.join(title.split())}"
    has_heading = not title.strip() or content.partition("\n")[0].strip() == heading
    text = storable(content if has_heading else f"{heading}\n\n{content}")
    text += "" if text.endswith("\n") else "\n"
    stem = _stem(title)
    path = next(changes.unused_paths(context.home.notes, stem, ".md"))
    if len(text.encode()) > changes.MAX_MEGABYTES * 2**20:
        raise changes.too_large(path)
    return Plan(
        title=tr("Save this note?"),
        button=tr("Save note"),
        view="text",
        fields=((tr("File"), str(path)),),
        body=text,
        undoable=True,
        data={"stem": stem},
    )


@save_note.on_commit
def _save(plan: Plan, context: ToolContext) -> Outcome:
    data = plan.body.encode()
    path = changes.create(context.home.notes, plan.data["stem"], ".md", data)
    return Outcome(
        tr("Saved the note as {path} ({size} bytes).", path=path, size=len(data)),
        undo=changes.undo_receipt(path, None, data),
        file=str(path),
    )


@tool(kind="write")
def append_note(title: str, content: str, context: ToolContext) -> Plan:
    """Add text to the end of an existing note."""
    path, before = _find(title, context.home)
    text = storable(content)
    _with_addition(path, before, text)  # fails now, before approval is asked for
    is_linked = hard_links.is_linked(path)
    return Plan(
        title=tr("Add this to the note?"),
        button=tr("Add to note"),
        view="text",
        fields=((tr("File"), str(path)),),
        body=text,
        warnings=(hard_links.warning(),) if is_linked else (),
        undoable=True,
        data={"name": path.name, "before": changes.fingerprint(before)}
        | ({"is_linked": True} if is_linked else {}),
    )


@append_note.on_commit
def _append(plan: Plan, context: ToolContext) -> Outcome:
    path = context.home.notes / plan.data["name"]
    data = _with_addition(path, changes.read_if_present(path) or b"", plan.body)
    links = hard_links.check(path, "is_linked" in plan.data)
    return Outcome(
        tr("Added to the note {path} (now {size} bytes).", path=path, size=len(data)) + links,
        undo=changes.replace(path, plan.data["before"], data),
        file=str(path),
    )


@save_note.on_undo
@append_note.on_undo
def _undo(receipt: Json, context: ToolContext) -> str:
    # Only the file's name is used, so undo works in a moved home and can touch only a note.
    return changes.restore(receipt | {"path": str(moved_into(context.home.notes, receipt["path"]))})


@tool(kind="read")
def list_notes(context: ToolContext) -> str:
    """List the titles of the user's saved notes."""
    lines = [
        f"{path.stem} ({datetime.fromtimestamp(path.stat().st_mtime):%Y-%m-%d})"
        for path in note_files(context.home)
    ]
    return "\n".join(lines) or tr("There are no notes yet.")


@tool(kind="read")
def read_note(title: str, context: ToolContext) -> str:
    """Read a saved note by its title."""
    _, data = _find(title, context.home)
    return decode(data) or tr("The file is empty.")


def _stem(title: str) -> str:
    return changes.file_stem(title, default="Note")


def _find(title: str, home: Home) -> tuple[Path, bytes]:
    """The note of that name, or the one that `save_note` would have made of that title."""
    notes = note_files(home)
    names = (f"{title}.md", title, f"{_stem(title)}.md", _stem(title))
    exact = (path for name in names for path in notes if path.name == name)
    ignoring_case = (
        p for name in names for p in notes if changes.casefolded(p.name) == changes.casefolded(name)
    )
    path = next(exact, None) or next(ignoring_case, None)
    if path is None or (data := changes.read_if_present(path)) is None:
        raise StepglassError(
            tr(
                "There is no note “{title}”. The latest notes are: {titles}",
                title=one_line(title, 100),
                titles=", ".join(path.stem for path in notes[:20]) or "-",
            )
        )
    return path, data


def _with_addition(path: Path, before: bytes, addition: str) -> bytes:
    note = SavedText.of(path, before)
    gap = "\n" if note.text and not note.text.endswith(("\n", "\r")) else ""
    end = "" if addition.endswith("\n") else "\n"
    data = note.replaced(len(note.text), len(note.text), note.with_line_ends(gap + addition + end))
    if len(data) > changes.MAX_MEGABYTES * 2**20:
        raise changes.too_large(path)
    return data
