"""A folder that is dropped on the window cannot be attached, so we offer to grant it."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from ...base.errors import StepglassError
from ...base.invisible import reveal_invisible
from ...base.language import tr
from ..shell.controller import Controller
from ..widgets.basic import confirm

MAX_LISTED = 10


def offer_folders(parent: QWidget, controller: Controller, paths: list[str]) -> list[str]:
    """Ask about the folders among `paths`, and return the other paths."""
    folders = [Path(each) for each in paths if Path(each).is_dir()]
    engine = controller.engine
    granted = engine.granted_folders()
    new = [x for x in folders if not any(map(x.resolve().is_relative_to, granted))]

    def grant() -> None:
        all_folders = dict.fromkeys([*engine.settings.files.folders, *map(str, new)])
        try:
            controller.change_settings({("files", "folders"): tuple(all_folders)})
        except StepglassError as error:
            controller.failed.emit(str(error))

    if any(each.resolve().is_relative_to(engine.home.root) for each in new):
        controller.failed.emit(tr("That folder holds Stepglass's own data. Choose another."))
    elif new:
        names = [reveal_invisible(str(each)) for each in new[:MAX_LISTED]]
        if len(new) > MAX_LISTED:
            names.append(tr("{count} more are not listed.", count=len(new) - MAX_LISTED))
        question = tr("Let the assistant use these folders?")
        about = tr(
            "It can then search and read the files there, and what it reads goes to the model. "
            "Every change needs your approval. You can take this back in Settings."
        )
        confirm(
            parent.window(),
            question if new[1:] else tr("Let the assistant use this folder?"),
            "\n".join([*names, "", about]),
            tr("Grant"),
            grant,
        )
    elif folders:
        controller.failed.emit(
            tr("{path} is already granted. Just ask about its files.", path=folders[0])
        )
    return [each for each in paths if Path(each) not in folders]
