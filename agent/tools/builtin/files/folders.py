"""The folders that the user granted: the only places that file tools and attachments reach."""

import os
from pathlib import Path

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.text import one_line, storable
from ....config.addresses import clean_value
from ....config.settings import Settings
from ...tool import ToolContext
from . import holding, names


def granted(context: ToolContext) -> list[Path]:
    return granted_in(context.settings)


def granted_in(settings: Settings) -> list[Path]:
    """The granted folders. A relative one starts at the user's home directory."""
    named = filter(None, map(clean_value, settings.files.folders))
    return [_resolve(Path.home(), folder) for folder in named]


def locate(written: str, context: ToolContext) -> Path:
    """Resolve a path's links and `..`, and refuse it unless it is in a granted folder."""
    folders = granted(context)
    if not folders:
        raise StepglassError(tr("No folder has been granted. Add one in Settings."))
    if "\0" in written or len(written) > 4096 or storable(written) != written:
        raise StepglassError(tr("{path} is not a valid path.", path=repr(one_line(written, 100))))
    names.check(written)
    # Merely looking at \\host\share would make Windows log in to that host.
    drive = Path(written).drive.lower()
    remote = len(drive) > 2 and all(drive != folder.drive.lower() for folder in folders)
    path = None if remote else _resolve(_base(folders, written), written)
    if path is None or not any(path.is_relative_to(folder) for folder in folders):
        raise StepglassError(
            tr(
                "{path} is outside the granted folders. Use a path in: {folders}",
                path=written,
                folders=", ".join(map(str, folders)),
            )
        )
    if is_in_home(path, context) or holding.contains(path):
        raise StepglassError(
            tr("{path} is part of Stepglass's own data, which file tools never touch.", path=path)
        )
    return path


def _base(folders: list[Path], written: str) -> Path:
    """Where a relative path starts: in the first folder, unless it begins with the name of a
    granted folder and the first folder holds nothing of that name."""
    name = next(iter(Path(written).parts), "")
    if written.startswith(("./", ".\\")) or os.path.lexists(folders[0] / name):
        return folders[0]
    named = list(dict.fromkeys(each for each in folders if each.name == name))
    if len(named) > 1:
        raise StepglassError(
            tr(
                "Several granted folders are named {name}. Use a full path in: {folders}",
                name=name,
                folders=", ".join(map(str, named)),
            )
        )
    return named[0].parent if named else folders[0]


def locate_again(planned: str, context: ToolContext) -> Path:
    """Check at commit time that a plan's path is still granted and still leads to the same file."""
    path = locate(planned, context)
    if path != Path(planned):
        raise StepglassError(
            tr("{path} changed after the preview, so nothing was done. Ask again.", path=planned)
        )
    return path


def is_in_home(path: Path, context: ToolContext) -> bool:
    """Whether a path is in Stepglass's home, under any spelling that the disk accepts."""
    home = context.home.root
    return path.is_relative_to(home) or any(
        _same_file(each, home) for each in (path, *path.parents)
    )


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def _resolve(base: Path, written: str) -> Path:
    # We use os.path because pathlib raises on "~$draft.docx" and on a loop of links.
    path = os.path.realpath(base / os.path.expanduser(written))  # noqa: PTH111
    # After a loop of links, realpath leaves the rest unresolved, so we resolve it again.
    return Path(os.path.realpath(path))
