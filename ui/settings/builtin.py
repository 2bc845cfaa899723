"""The built-in models: one click downloads one and puts it to use."""

from pathlib import Path
from typing import Literal

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QProgressBar, QWidget

from ...errors import StepglassError
from ...language import tr
from ...models.builtin.catalogue import BuiltinModel, catalogue, size_text
from ...models.builtin.runtime import check_gguf
from ..choosing import choose_file
from ..controller import Controller
from ..plain import ElidedLabel, button, column, label, row
from .downloads import Downloads
from .status import Status


class BuiltinModels(QWidget):
    def __init__(self, controller: Controller, role: Literal["chat", "embedding"]) -> None:
        super().__init__()
        self._controller, self._downloads = controller, Downloads.of(controller)
        self.mirror = QLineEdit(
            placeholderText=tr("A mirror of Hugging Face, such as https://hf-mirror.com")
        )
        self.mirror.setAccessibleName(tr("Mirror"))
        self.mirror.setText(self._downloads.mirror)
        self.cards = {
            model.name: ModelCard(controller, model, self.mirror)
            for model in catalogue()
            if model.role == role
        }
        self.status = Status()
        others = row(button(tr("Use a mirror…"), self._offer_mirror, "link"), None)
        if role == "chat":
            others.insertWidget(0, button(tr("Use a GGUF file…"), self._choose_file, "link"))
        self.setLayout(column(*self.cards.values(), self.mirror, others, self.status))
        self.mirror.setVisible(bool(self._downloads.mirror))
        self._downloads.changed.connect(self._refresh)
        controller.settings_changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def use_file(self, path: str) -> None:
        try:
            check_gguf(Path(path))
            self._controller.engine.use_builtin(path)
        except StepglassError as error:
            self.status.bad(error)
        else:
            self.status.good(tr("New chats use {name}.", name=Path(path).name))
            self._controller.settings_changed.emit()

    def _refresh(self) -> None:
        if self.isVisible():
            for card in self.cards.values():
                card.refresh()
            if self._downloads.errors.keys() & self.cards.keys():
                self.mirror.show()

    def _offer_mirror(self) -> None:
        self.mirror.show()
        self.mirror.setFocus()

    def _choose_file(self) -> None:
        choose_file(self, tr("Choose a GGUF file"), "GGUF (*.gguf)", self.use_file)


class ModelCard(QFrame):
    def __init__(self, controller: Controller, model: BuiltinModel, mirror: QLineEdit) -> None:
        super().__init__()
        self._engine, self._downloads = controller.engine, Downloads.of(controller)
        self._model, self._mirror = model, mirror
        self.setProperty("role", "card")
        self.action = button("", self._act, "primary" if model.recommended else "")
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.bar.setAccessibleName(model.name)
        self.status = Status()
        facts = [size_text(model.download_size), *([tr("recommended")] * model.recommended)]
        heading = row(label(model.name, "heading"), ElidedLabel(" · ".join(facts), "muted"), None)
        top = row(column(heading, label(model.description, "muted", wrap=True), spacing=2))
        top.addWidget(self.action)
        top.setStretch(0, 1)
        self.setLayout(column(top, self.bar, self.status, margin=12))

    def refresh(self) -> None:
        model = self._model
        progress = self._downloads.progress.get(model.name)
        error = self._downloads.errors.get(model.name)
        in_use = model.downloaded and self._is_chosen()
        if progress:
            verb = tr("Cancel")
            self.bar.setValue(progress.done * 1000 // max(progress.total, 1))
            done, total = size_text(progress.done), size_text(progress.total)
            self.status.say(
                tr("Downloading: {done} of {total}", done=done, total=total)
                if progress.stage == "download"
                else tr("Preparing the model: {percent}%", percent=progress.done)
            )
        elif error:
            verb = tr("Try again")
            self.status.bad(error)
        else:
            begun = model.path.with_suffix(".partial").exists()
            missing = tr("Resume download") if begun else tr("Download and use")
            verb = tr("In use") if in_use else tr("Use") if model.downloaded else missing
            self.status.say()
        self.bar.setVisible(progress is not None)
        self.action.setText(verb)
        self.action.setAccessibleName(f"{verb}: {model.name}")
        self.action.setEnabled(not in_use)

    def _is_chosen(self) -> bool:
        if self._model.role == "embedding":
            return self._engine.settings.memory.embedding in ("", self._model.name)
        profile = self._engine.profile()
        return profile is not None and profile.builtin == self._model.name

    def _act(self) -> None:
        if self._model.name in self._downloads.progress:
            self._downloads.cancel(self._model)
        else:
            self._downloads.get(self._model, self._mirror.text())
