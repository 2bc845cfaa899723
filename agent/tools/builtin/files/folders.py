"""The folders that the person granted: the only places that file tools and attachments reach."""

import os
from pathlib import Path

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.text import one_line, storable
from ....config.addresses import clean_value
from ...tool import ToolContext


def granted(context: ToolContext) -> list[Path]:
    """A relative folder is taken from the user's own, since we may be started from anywhere."""
    named = filter(None, map(clean_value, context.settings.files.folders))
    return [_real(Path.home(), folder) for folder in named]


def locate(written: str, context: ToolContext) -> Path:
    """Where a path really leads, with links and `..` followed, if that is a granted place."""
    folders = granted(context)
    if not folders:
        raise StepglassError(tr("No folder has been granted. Add one in Settings."))
    if "\0" in written or len(written) > 4096 or storable(written) != written:
        raise StepglassError(tr("{path} is not a valid path.", path=repr(one_line(written, 100))))
    # Merely looking at \\host\share would make Windows log in to that host.
    drive = Path(written).drive.lower()
    remote = len(drive) > 2 and all(drive != folder.drive.lower() for folder in folders)
    path = None if remote else _real(folders[0], written)
    if path is None or not any(path.is_relative_to(folder) for folder in folders):
        raise StepglassError(
            tr(
                "{path} is outside the granted folders. Use a path in: {folders}",
                path=written,
                folders=", ".join(map(str, folders)),
            )
        )
    if is_ours(path, context):
        raise StepglassError(
            tr("{path} is part of Stepglass's own data, which file tools never touch.", path=path)
        )
    return path


def locate_again(planned: str, context: ToolContext) -> Path:
    """A plan's path, if it is still granted and no link has since been put in its way."""
    path = locate(planned, context)
    if path != Path(planned):
        raise StepglassError(
            tr("{path} changed after the preview, so nothing was done. Ask again.", path=planned)
        )
    return path


def is_ours(path: Path, context: ToolContext) -> bool:
    """By identity too, since a disk that ignores letter case has many names for one folder."""
    home = context.home.root
    return path.is_relative_to(home) or any(_same(each, home) for each in (path, *path.parents))


def _same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def _real(base: Path, written: str) -> Path:
    # Not pathlib's own, which raise on "~$draft.docx" and on a loop of links.
    path = os.path.realpath(base / os.path.expanduser(written))  # noqa: PTH111
    # Past a loop of links the rest is only tidied, so it may still hold a link.
    return Path(os.path.realpath(path))
