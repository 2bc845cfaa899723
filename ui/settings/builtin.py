"""The built-in models: one click downloads one and puts it to use."""

from pathlib import Path
from typing import Literal

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLayout, QLineEdit, QProgressBar, QWidget

from ...base.errors import StepglassError
from ...base.language import tr
from ...models.local.catalogue import BuiltinModel, catalogue, size_text
from ...models.local.download import DownloadRefused, Progress, can_resume
from ...models.local.runtime import check_gguf
from ..shell.controller import Controller
from ..widgets.basic import ElidedLabel, button, column, label, row, set_role
from ..widgets.file_dialogs import choose_file
from .downloads import Downloads
from .status import Status

CHINA_MIRROR = "https://hf-mirror.com"


class BuiltinModels(QWidget):
    def __init__(self, controller: Controller, role: Literal["chat", "embedding"]) -> None:
        super().__init__()
        self._controller, self._downloads = controller, Downloads.of(controller)
        self.mirror = QLineEdit(
            placeholderText=tr("A mirror of Hugging Face, such as https://hf-mirror.com")
        )
        self.mirror.setAccessibleName(tr("Mirror"))
        self.mirror.setText(self._downloads.mirror)
        self.mirror.returnPressed.connect(self._retry)
        self.usual_mirror = button(tr("Fill in hf-mirror.com"), self._fill_mirror, "link")
        self._mirror_row = QWidget()
        self._mirror_row.setLayout(row(self.mirror, self.usual_mirror))
        self.cards = {
            model.name: ModelCard(controller, model, self.mirror)
            for model in catalogue()
            if model.role == role
        }
        self._choices = QWidget()
        self._choices.setLayout(column(*self.cards.values()))
        self._all: list[Card] = [*self.cards.values()]
        self.status = Status()
        others = row(button(tr("Use a mirror…"), self._offer_mirror, "link"), None)
        layout = column(self._choices, self._mirror_row, others, self.status)
        self.setLayout(layout)
        if role == "chat":
            self.best = BestCard(controller, self.mirror)
            self.choose = button(tr("Choose a model…"), self._toggle_choices, "link")
            self._all.insert(0, self.best)
            layout.insertWidget(0, self.best)
            others.insertWidget(0, self.choose)
            others.insertWidget(1, button(tr("Use a GGUF file…"), self._choose_file, "link"))
            self._choices.setVisible(bool(self._downloads.progress.keys() & self.cards.keys()))
        self._mirror_row.setVisible(bool(self._downloads.mirror))
        self._downloads.changed.connect(self._refresh)
        controller.settings_changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def use_file(self, path: str) -> None:
        try:
            check_gguf(Path(path))
            self._controller.engine.use_builtin(path)
        except StepglassError as error:
            self.status.show_error(error)
        else:
            self.status.show_success(tr("New chats use {name}.", name=Path(path).name))
            self._controller.settings_changed.emit()

    def _refresh(self) -> None:
        if self.isVisible():
            for card in self._all:
                card.refresh()
                if isinstance(self._downloads.errors.get(card.name), DownloadRefused):
                    self._mirror_row.show()

    def _retry(self) -> None:
        failed = (card for card in self._all if card.name in self._downloads.errors)
        self._downloads.get(next(failed, self._all[0]).name, self.mirror.text())

    def _toggle_choices(self) -> None:
        self._choices.setVisible(self._choices.isHidden())

    def _offer_mirror(self) -> None:
        self._mirror_row.show()
        self.mirror.setFocus()

    def _fill_mirror(self) -> None:
        self.mirror.setText(CHINA_MIRROR)
        self.mirror.setFocus()

    def _choose_file(self) -> None:
        choose_file(self, tr("Choose a GGUF file"), "GGUF (*.gguf)", self.use_file)


class Card(QFrame):
    """A button that starts or cancels a download, above its progress or its error."""

    def __init__(self, controller: Controller, name: str | None, mirror: QLineEdit) -> None:
        super().__init__()
        self._engine, self._downloads = controller.engine, Downloads.of(controller)
        self.name, self._mirror = name, mirror
        self.setProperty("role", "card")
        self.action = button("", self._act)
        self.bar = QProgressBar(textVisible=False)
        self.bar.setAccessibleName(name or tr("Built-in models"))
        self.status = Status()

    def refresh(self) -> None:
        progress = self._downloads.progress.get(self.name)
        error = self._downloads.errors.get(self.name)
        self.action.setEnabled(True)
        if progress:
            verb = tr("Skip") if progress.stage == "prepare" else tr("Cancel")
            self.bar.setMaximum(1000 if progress.total else 0)
            self.bar.setValue(progress.done * 1000 // max(progress.total, 1))
            self.status.show_text(_describe(progress))
        elif error:
            verb = tr("Try again")
            # The error's own fix is for the command line.
            remedy = tr("Check your connection, or enter a mirror below, and try again.")
            refused = isinstance(error, DownloadRefused) and f"{error.cause} {remedy}"
            self.status.show_error(refused or error)
        else:
            self.status.show_text()
            verb = self._show_idle()
        self.bar.setVisible(progress is not None)
        self.action.setText(verb)
        self.action.setAccessibleName(f"{verb}: {self.name}" if self.name else verb)

    def _lay_out(self, heading: QWidget | QLayout, description: str) -> None:
        top = row(column(heading, label(description, "muted", wrap=True), spacing=2), self.action)
        top.setStretch(0, 1)
        self.setLayout(column(top, self.bar, self.status, margin=12))

    def _show_idle(self) -> str:
        """Show the card while nothing is under way, and return its button's text."""
        raise NotImplementedError

    def _act(self) -> None:
        if self.name in self._downloads.progress:
            self._downloads.cancel(self.name)
        else:
            self._downloads.get(self.name, self._mirror.text())


class BestCard(Card):
    def __init__(self, controller: Controller, mirror: QLineEdit) -> None:
        super().__init__(controller, None, mirror)
        self._lay_out(
            label(tr("Free and private"), "heading", wrap=True),
            tr("Stepglass finds and downloads the best model for this computer."),
        )

    def refresh(self) -> None:
        super().refresh()
        set_role(self.action, "" if None in self._downloads.progress else "primary")

    def _show_idle(self) -> str:
        profile = self._engine.profile()
        if profile and any(
            each.name == profile.builtin and each.downloaded for each in catalogue()
        ):
            self.status.show_success(tr("New chats use {name}.", name=profile.builtin))
        return tr("Use a built-in model")


class ModelCard(Card):
    def __init__(self, controller: Controller, model: BuiltinModel, mirror: QLineEdit) -> None:
        super().__init__(controller, model.name, mirror)
        self._model = model
        size = ElidedLabel(" – ".join(size_text(x.download_size) for x in model.sources), "muted")
        self._lay_out(row(label(model.name, "heading"), size, None), model.description)

    def _show_idle(self) -> str:
        if not self._model.downloaded:
            return tr("Resume download") if can_resume(self._model) else tr("Download and use")
        in_use = self._is_chosen()
        self.action.setEnabled(not in_use)
        return tr("In use") if in_use else tr("Use")

    def _is_chosen(self) -> bool:
        if self._model.role == "embedding":
            return self._engine.settings.memory.embedding in ("", self._model.name)
        profile = self._engine.profile()
        return profile is not None and profile.builtin == self._model.name


def _describe(progress: Progress) -> str:
    name, percent = progress.name, progress.percent
    match progress.stage:
        case "find":
            return tr("Asking what can be downloaded…")
        case "download":
            done, total = size_text(progress.done), size_text(progress.total)
            return tr("Downloading {name}: {done} of {total}", name=name, done=done, total=total)
        case "convert":
            return tr("Converting {name}: {percent}%", name=name, percent=percent)
        case "prepare":
            return tr("Preparing for a quick first answer: {percent}%", percent=percent)
