"""Choose any model that a profile's provider offers, with that profile's address and key."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QDialog, QLineEdit, QListWidget, QWidget

from ...base.errors import StepglassError
from ...base.language import tr
from ...config import ENVIRONMENT, Profile, clean_value
from ..settings.status import Status
from ..shell.controller import Controller
from ..widgets.basic import button, column, label, no_mnemonic, row

MAX_SHOWN = 1000


class ModelPicker(QDialog):
    def __init__(
        self,
        controller: Controller,
        parent: QWidget,
        profile: Profile,
        title: str,
        choose: Callable[[str, bool], None],
    ) -> None:
        """`choose` gets the model's name, and whether the profile should keep it."""
        super().__init__(parent)
        self._engine, self._choose = controller.engine, choose
        self._names: list[str] = []
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.search = QLineEdit(placeholderText=tr("Search, or type a model's name"))
        self.search.setAccessibleName(self.search.placeholderText())
        self.search.textChanged.connect(self._filter)
        self.models = QListWidget()
        self.models.setSpacing(2)
        self.models.setAccessibleName(tr("Model"))
        self.models.itemDoubleClicked.connect(self._use)
        self.status = Status()
        keep = tr("Make it the model of the profile “{name}”", name=profile.name[:28])
        self.keep = QCheckBox(no_mnemonic(keep))
        self.use = button(tr("Use this model"), self._use, "primary")
        buttons = row(None, button(tr("Cancel"), self.reject), self.use)
        parts = label(title, "heading"), self.search, self.models, self.status, self.keep, buttons
        self.setLayout(column(*parts, spacing=10, margin=18))
        self.keep.setVisible(profile.name != ENVIRONMENT)
        self.resize(QSize(28, 28) * self.fontMetrics().height())
        self._filter()
        self.status.show_text(tr("Fetching the models…"))
        fetching = controller.spawn(self._fetch(profile), self._listed, self.status.show_error)
        self.finished.connect(lambda _: fetching.cancel())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The arrows and Enter work from the search field too."""
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            moved = self.models.currentRow() + (1 if event.key() == Qt.Key.Key_Down else -1)
            self.models.setCurrentRow(min(max(moved, 0), self.models.count() - 1))
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._use()
        else:
            super().keyPressEvent(event)

    async def _fetch(self, profile: Profile) -> list[str]:
        return await self._engine.endpoints.list_models(
            profile, await self._engine.key_for(profile)
        )

    def _listed(self, names: list[str]) -> None:
        self._names = names
        self.status.show_text(tr("Models found: {count}. Choose one.", count=len(names)))
        self._filter()

    def _filter(self) -> None:
        typed = clean_value(self.search.text())
        words = typed.casefold().split()
        found = [name for name in self._names if all(word in name.casefold() for word in words)]
        if len(words) == 1 and typed not in found:
            found.append(typed)  # a list may lack a model that works
        self.models.clear()
        self.models.addItems(found[:MAX_SHOWN])
        self.models.setCurrentRow(found.index(typed) if typed in self._names else 0)
        self.use.setEnabled(bool(found))

    def _use(self) -> None:
        if item := self.models.currentItem():
            try:
                self._choose(item.text(), self.keep.isChecked())
            except StepglassError as error:
                self.status.show_error(error)
            else:
                self.accept()
