"""Moving and deleting files. This makes the plans, and `batch.py` carries them out."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from pydantic import WithJsonSchema

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.records import Json
from ...functions import tool
from ...plan import Outcome, Plan
from ...tool import ToolContext
from . import batch, changes, folders, holding
from .batch import Batch, Listings, Rename

MAX_FILES = 1000

# Written out, because some providers and small models cannot follow a $ref.
_MOVE_SCHEMA = {
    "type": "object",
    "properties": {"path": {"type": "string"}, "to": {"type": "string"}},
    "required": ["path", "to"],
}


@dataclass
class Move:
    path: str
    to: str


@tool(kind="write")
def move_files(
    moves: list[Annotated[Move, WithJsonSchema(_MOVE_SCHEMA)]], context: ToolContext
) -> Plan:
    """Move or rename the user's files, all in one call. `to` is the new path with its file name.
    Missing folders are made."""
    listings, roots = Listings(), folders.granted(context)
    sources = _sources([move.path for move in moves], context, listings)
    targets = [_target(move.to, context) for move in moves]
    _check_targets(sources, targets, listings)
    renames = tuple(
        _rename(source, target, f"{_shown(source, roots)} → {_shown(target, roots)}")
        for source, target in zip(sources, targets, strict=True)
    )
    count = len(renames)
    return Plan(
        title=tr("Move these files?") if count > 1 else tr("Move this file?"),
        button=tr("Move {count:,} files", count=count) if count > 1 else tr("Move file"),
        view="text",
        fields=((tr("Folder"), str(roots[0])),) if _any_in(roots[0], sources + targets) else (),
        body="\n".join(each.line for each in renames),
        list_argument="moves",
        undoable=True,
        data=Batch(renames).as_json(),
    )


@tool(kind="write")
def delete_files(paths: list[str], context: ToolContext) -> Plan:
    """Delete the user's files, all in one call. The user can undo it."""
    roots, sources = folders.granted(context), _sources(paths, context, Listings())
    with changes.explain_os_errors(sources[0].parent):
        name = holding.batch_name(sources)
    renames = tuple(_rename(x, _held(x, name, roots), _shown(x, roots)) for x in sources)
    count = len(renames)
    folder = [(tr("Folder"), str(roots[0]))] if _any_in(roots[0], sources) else []
    kept = tr("{days} days, in the hidden folder {name}", days=holding.KEEP_DAYS, name=holding.NAME)
    return Plan(
        title=tr("Delete these files?") if count > 1 else tr("Delete this file?"),
        button=tr("Delete {count:,} files", count=count) if count > 1 else tr("Delete file"),
        view="text",
        fields=(*folder, (tr("Kept for"), kept)),
        body="\n".join(each.line for each in renames),
        list_argument="paths",
        undoable=True,
        data=Batch(renames, deletes=True).as_json(),
    )


@move_files.on_commit
@delete_files.on_commit
def _commit(plan: Plan, context: ToolContext) -> Outcome:
    return batch.commit(msgspec.convert(plan.data, Batch), context)


@move_files.on_undo
@delete_files.on_undo
def _undo(receipt: Json, context: ToolContext) -> str:
    return batch.undo(msgspec.convert(receipt, Batch), context)


for _tool in (move_files, delete_files):
    _tool.offer_when(lambda settings: bool(settings.files.folders))


def _sources(written: Sequence[str], context: ToolContext, listings: Listings) -> list[Path]:
    if not 0 < len(written) <= MAX_FILES:
        raise StepglassError(
            tr(
                "One call takes from 1 to {limit:,} files, and this has {count:,}. "
                "Use several calls for more.",
                limit=MAX_FILES,
                count=len(written),
            )
        )
    found: dict[Path, None] = {}
    for each in written:
        path = _source(each, context, listings)
        if path in found:
            raise StepglassError(tr("{path} is listed twice. List each file once.", path=path))
        found[path] = None
    return list(found)


def _source(written: str, context: ToolContext, listings: Listings) -> Path:
    path = folders.locate(written, context)
    with changes.explain_os_errors(path):
        if path.is_dir():
            raise StepglassError(tr("{path} is a folder. List the files in it instead.", path=path))
        if (link := _unresolved(written, context)).is_symlink():
            raise StepglassError(
                tr("{path} is a link. Only ordinary files are moved or deleted.", path=link)
            )
        if not path.exists():
            raise StepglassError(tr("There is no file {path}. Check the path.", path=path))
        if not path.is_file():
            raise StepglassError(tr("{path} is not an ordinary file. Choose a file.", path=path))
        # A disk that ignores letter case finds a file under any spelling. Undo needs the real one.
        spellings = listings.spellings(path)
        return path if path.name in spellings or not spellings else path.with_name(spellings[0])


def _target(written: str, context: ToolContext) -> Path:
    path = folders.locate(written, context)
    with changes.explain_os_errors(path):
        if path.is_dir() or os.path.split(written)[1] in ("", ".", ".."):
            raise StepglassError(
                tr("{path} is a folder. In “to”, give the new path with its file name.", path=path)
            )
    return _unresolved(written, context)


def _unresolved(written: str, context: ToolContext) -> Path:
    """The path with its last name as written, and not where a link of that name leads."""
    folder, name = os.path.split(written)
    return folders.locate(folder or ".", context) / name


def _check_targets(sources: list[Path], targets: list[Path], listings: Listings) -> None:
    """Each move must stand alone, so that any of them can be unticked, interrupted or undone."""
    leaving = {_key(each) for each in sources}
    needed = {
        _key(each) for folder in {x.parent for x in targets} for each in (folder, *folder.parents)
    }
    seen: set[str] = set()
    for source, target in zip(sources, targets, strict=True):
        if str(source) == str(target):
            raise StepglassError(tr("{path} is there already. Leave it out.", path=source))
        if _key(target) in seen or _key(target) in needed:
            raise StepglassError(
                tr("Two moves need the name {path}. Give each file its own name.", path=target)
            )
        seen.add(_key(target))
        with changes.explain_os_errors(target):
            if not listings.is_taken(target, source):
                continue
        if _key(target) not in leaving:
            raise batch.name_taken(target)
        raise StepglassError(
            tr(
                "{path} is still there when another file needs its name. Move it away in one "
                "call, and use its name in a later call.",
                path=target,
            )
        )


def _held(source: Path, name: str, roots: list[Path]) -> Path:
    root = max((each for each in roots if source.is_relative_to(each)), key=lambda x: len(x.parts))
    held = root / holding.NAME / name / source.relative_to(root)
    if Path(os.path.realpath(held)) != held:
        raise StepglassError(
            tr("{path} is a link. Remove it, and ask again.", path=root / holding.NAME)
        )
    return held


def _rename(source: Path, target: Path, line: str) -> Rename:
    with changes.explain_os_errors(target):
        folder = next(each for each in target.parents if each.exists())
        if not folder.is_dir():
            raise batch.name_taken(folder)
        if folder.stat().st_dev != source.parent.stat().st_dev:
            raise StepglassError(
                tr(
                    "{path} and {folder} are on different disks, and files are never copied and "
                    "then erased. Use your file manager for this one.",
                    path=source,
                    folder=folder,
                )
            )
        return Rename(str(source), str(target), batch.stamp(source), line)


def _key(path: Path) -> str:
    return changes.casefolded(str(path))


def _any_in(root: Path, paths: list[Path]) -> bool:
    return any(each.is_relative_to(root) for each in paths)


def _shown(path: Path, roots: list[Path]) -> str:
    """From the first folder, and on one line. A name cannot pass for a second file or a move."""
    text = str(path.relative_to(roots[0]) if path.is_relative_to(roots[0]) else path)
    return text if text.splitlines() == [text] and "→" not in text else repr(text)
