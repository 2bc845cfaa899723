"""Carries out a batch of renames and takes it back. Moving and deleting are both such batches.

A rename is atomic, so after a crash each file is at one of its two paths, and the disk says which.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ....base.atomic import rename_without_replacing
from ....base.errors import StepglassError
from ....base.language import tr
from ....base.records import Json, Record
from ...plan import Outcome
from ...tool import ToolContext
from . import changes, folders, holding

MAX_NAMED = 10  # files in one error message


class Rename(Record, frozen=True):
    source: str
    target: str
    stamp: str  # tells whether the source is still the file that was previewed
    line: str  # as the preview shows it


class Batch(Record, frozen=True):
    """A plan's data. With only the renames that were done, it is the undo receipt too."""

    renames: tuple[Rename, ...]
    deletes: bool = False
    new_folders: tuple[str, ...] = ()

    def as_json(self) -> Json:
        data: Json = msgspec.json.decode(msgspec.json.encode(self))
        return data


class Listings:
    """Reads each folder once, and finds names in any letter case, as many disks do."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, list[str]]] = {}

    def spellings(self, path: Path) -> list[str]:
        if path.parent not in self._folders:
            names: dict[str, list[str]] = {}
            if path.parent.is_dir():
                for each in path.parent.iterdir():
                    names.setdefault(changes.casefolded(each.name), []).append(each.name)
            self._folders[path.parent] = names
        return self._folders[path.parent].get(changes.casefolded(path.name), [])

    def exists(self, path: Path) -> bool:
        return path.name in self.spellings(path)

    def is_taken(self, target: Path, source: Path) -> bool:
        """A file is not in its own way: `a.txt` may become `A.txt`."""
        return any(target.with_name(name) != source for name in self.spellings(target))


def stamp(path: Path) -> str:
    status = path.lstat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"


def commit(batch: Batch, context: ToolContext) -> Outcome:
    """Check every file first. If a rename still fails, stop there, and say what was done."""
    with changes.write_lock:
        listings = Listings()
        for each in batch.renames:
            source, target = _locate(each.source, context), _locate(each.target, context)
            with changes.explain_os_errors(source):
                if not listings.exists(source) or stamp(source) != each.stamp:
                    raise changes.changed_since_preview(source)
                if listings.is_taken(target, source):
                    raise changes.changed_since_preview(target)
        for root in folders.granted(context):
            holding.erase_expired(root)
        new_folders = _missing_folders(Path(each.target).parent for each in batch.renames)
        done, problem = _rename_all([(x.source, x.target) for x in batch.renames], context)
        if problem:
            _remove_if_empty(new_folders)
    text = "\n".join(filter(None, [problem, _report(batch, batch.renames[:done])]))
    receipt = replace(batch, renames=batch.renames[:done], new_folders=tuple(map(str, new_folders)))
    return Outcome(text, ok=not problem, undo=receipt.as_json() if done else None)


def after_crash(batch: Batch) -> Outcome:
    """Which files had moved. Raises OSError if the disk cannot tell."""
    listings = Listings()
    done = tuple(
        each
        for each in batch.renames
        if listings.exists(Path(each.target)) and not listings.exists(Path(each.source))
    )
    if not done and not any(listings.exists(Path(each.source)) for each in batch.renames):
        raise FileNotFoundError  # as when the disk is not plugged in
    text = f"{tr('Stepglass was interrupted while doing this.')} {_report(batch, done)}"
    return Outcome(text, ok=False, undo=replace(batch, renames=done).as_json())


def undo(batch: Batch, context: ToolContext) -> str:
    """Bring back what is still where it was put. If this fails halfway, it can be run again."""
    with changes.write_lock:
        listings, away, gone, blocked = Listings(), [], [], []
        for each in batch.renames:
            source, target = _locate(each.source, context), _locate(each.target, context)
            with changes.explain_os_errors(target):
                if not listings.exists(target) or not target.is_file():
                    gone += [] if listings.exists(source) else [each.source]
                elif listings.exists(source):
                    blocked.append(each.source)
                else:
                    away.append((each.target, each.source))
        if blocked:
            raise StepglassError(
                tr(
                    "Nothing was brought back, because other files now have these names: {files}. "
                    "Rename or move them, and undo again.",
                    files=_some(blocked),
                )
            )
        missing = tr("These are no longer where they were put: {files}.", files=_some(gone))
        if gone and len(gone) == len(batch.renames):
            raise StepglassError(f"{missing} {_why_gone(batch)}")
        done, problem = _rename_all(away, context)
        text = tr("Files brought back: {count}.", count=done)
        if problem:
            raise StepglassError(f"{problem} {text} {tr('Undo again to bring back the rest.')}")
        held = (x for each in batch.renames for x in Path(each.target).parents)
        _remove_if_empty([*map(Path, batch.new_folders), *filter(holding.contains, held)])
    return f"{text} {missing}" if gone else text


def _locate(planned: str, context: ToolContext) -> Path:
    """Check that a planned path is still granted, and that no link has been put on the way."""
    path = Path(planned)
    if holding.NAME in path.parts:
        folders.locate_again(str(holding.root_of(path)), context)
    else:  # Only its folder: Windows would respell a name that differs in letter case.
        folders.locate_again(str(path.parent), context)
    if Path(os.path.realpath(path.parent)) != path.parent or os.path.islink(path):  # noqa: PTH114
        raise changes.changed_since_preview(path)
    return path


def _rename_all(pairs: Sequence[tuple[str, str]], context: ToolContext) -> tuple[int, str]:
    """Returns how many were done and, if that is not all, why the next one failed."""
    for done, (source, target) in enumerate(pairs):
        try:
            _rename(_locate(source, context), _locate(target, context))
        except StepglassError as error:
            return done, str(error)
    return len(pairs), ""


def _rename(source: Path, target: Path) -> None:
    with changes.explain_os_errors(source):
        if holding.NAME in target.parts:
            holding.start_batch(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            rename_without_replacing(source, target)
        except FileExistsError:
            respelt = changes.casefolded(str(source)) == changes.casefolded(str(target))
            if not respelt or not source.samefile(target) or Listings().exists(target):
                raise name_taken(target) from None
            source.rename(target)  # The disk ignores letter case, and found the file itself.


def name_taken(path: Path) -> StepglassError:
    return StepglassError(
        tr("{path} exists already, and is never overwritten. Choose another name.", path=path)
    )


def _missing_folders(wanted: Iterable[Path]) -> list[Path]:
    every = {each for folder in set(wanted) for each in (folder, *folder.parents)}
    return sorted(each for each in every if not os.path.lexists(each))


def _remove_if_empty(made: Iterable[Path]) -> None:
    for folder in sorted(set(made), reverse=True):  # the inner ones first
        with suppress(OSError):
            if Path(os.path.realpath(folder)) == folder:
                folder.rmdir()


def _report(batch: Batch, done: Sequence[Rename]) -> str:
    count, total, moved = len(done), len(batch.renames), set(done)
    if batch.deletes:
        head = tr("Files deleted: {count} of {total}.", count=count, total=total)
        head += f" {kept_for()}" if done else ""
    else:
        head = tr("Files moved: {count} of {total}.", count=count, total=total)
    lines = [head, *(each.line for each in done)]
    if count < total:
        lines += [tr("Left as they were:"), *(x.line for x in batch.renames if x not in moved)]
    return "\n".join(lines)


def kept_for() -> str:
    return tr("Undo can bring them back for {days} days.", days=holding.KEEP_DAYS)


def _why_gone(batch: Batch) -> str:
    if batch.deletes:
        return tr("Deleted files are kept for {days} days.", days=holding.KEEP_DAYS)
    return tr("If a later action moved them, undo that one first.")


def _some(paths: Sequence[str]) -> str:
    return ", ".join([*paths[:MAX_NAMED], *["…"] * (len(paths) > MAX_NAMED)])
