"""A provider, its address and key, and one of its models. Welcome and Settings share this."""

import asyncio

from msgspec.structs import replace
from PySide6.QtCore import Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from ...base.errors import StepglassError, UsageError
from ...base.language import tr
from ...config import Profile, clean_key, clean_url, clean_value
from ...models.presets import Preset, presets
from ..shell.controller import Controller
from ..widgets.basic import button, column, row
from .fields import FormRows, choice
from .secret import SecretField, require_no_secret
from .status import Status

FETCH_DELAY_MS = 600  # after the last change to the key, before the models are fetched


class ConnectionForm(QWidget):
    preset_picked = Signal(object)

    def __init__(self, controller: Controller, *, narrow: bool = False) -> None:
        super().__init__()
        self._controller, self._engine = controller, controller.engine
        self.base = self._engine.settings.defaults  # the rest of the profile, such as its proxy
        self._presets = {preset.name: preset for preset in presets()}
        self._fetching: asyncio.Future[list[str]] | None = None
        self._fetch_timer = QTimer(self, singleShot=True, interval=FETCH_DELAY_MS)
        self._fetch_timer.timeout.connect(self.fetch)
        labels = {name: preset.label for name, preset in self._presets.items()}
        self.provider = choice({**labels, "": tr("Another OpenAI-compatible service")})
        self.provider.setAccessibleName(tr("Provider"))
        self.provider.setPlaceholderText(tr("Choose a provider"))
        self.provider.setCurrentIndex(-1)
        self.provider.activated.connect(self._picked)
        self._get_key = button(tr("Get a key…"), self._open_key_page)
        self._get_key.hide()
        self.address = QLineEdit(placeholderText="https://api.example.com/v1")
        self.address.editingFinished.connect(self._look_up_key)
        self.key = SecretField(controller, tr("API key"))
        self.key.edited.connect(self._fetch_timer.start)
        self.model = choice({})
        self.model.setAccessibleName(tr("Model"))
        self.model.setEditable(True)
        self.model.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        if completer := self.model.completer():
            completer.setFilterMode(Qt.MatchFlag.MatchContains)
            completer.setCompletionMode(completer.CompletionMode.PopupCompletion)
        self.status = Status()
        providers, models = row(self.provider, self._get_key), row(self.model)
        models.addWidget(button(tr("Fetch list"), self.fetch))
        providers.setStretch(0, 1)
        models.setStretch(0, 1)
        rows = FormRows(narrow=narrow)
        rows.add(tr("Provider"), providers)
        rows.add(tr("Address"), self.address)
        rows.add(tr("API key"), self.key)
        rows.add(tr("Model"), column(models, self.status, spacing=3))
        self.setLayout(rows)

    @property
    def preset(self) -> Preset | None:
        return self._presets.get(self.provider.currentData())

    def load(self, profile: Profile) -> None:
        self.base = profile
        name = next((each.name for each in self._presets.values() if each.url == profile.url), "")
        self.provider.setCurrentIndex(self.provider.findData(name) if profile.url else -1)
        self._reset(profile.url)
        self.model.setEditText(profile.model)

    def read(self) -> Profile:
        url = clean_url(self.address.text())
        if not url:
            raise UsageError(tr("Choose a provider, or enter its address."))
        if url != self.base.url:
            require_no_secret(url)
        return replace(self.base, url=url, model=clean_value(self.model.currentText()))

    def read_complete(self) -> Profile:
        profile = self.read()
        if not profile.model:
            self.model.setFocus()
            raise UsageError(tr("Choose a model from the list, or type its name."))
        return profile

    def typed_key(self) -> str:
        return clean_key(self.key.line.text())

    async def key_for(self, profile: Profile, typed: str) -> str:
        """A key that is not typed here is used only for the address that it belongs to."""
        stored = self._engine.settings.profiles.get(profile.name)
        if typed:
            return typed
        if stored and stored.url == profile.url:
            return await self._engine.key_for(stored)
        return await self._engine.keys.get(f"model:{profile.url}")

    def save_key(self, profile: Profile) -> None:
        self._fetch_timer.stop()
        self.key.save(f"model:{profile.url}", self.typed_key())

    def suggested_name(self, profile: Profile) -> str:
        taken = self._engine.settings.profiles
        names = (f"{profile.model} ({count})" for count in range(2, len(taken) + 3))
        return next(name for name in (profile.model, *names) if name not in taken)

    def fetch(self) -> None:
        self._stop_fetching()
        try:
            profile = self.read()
        except StepglassError as error:
            return self.status.show_error(error)
        self.status.show_text(tr("Fetching the models…"))
        work = self._list(profile, self.typed_key())
        self._fetching = self._controller.spawn(work, self._listed, self.status.show_error)
        return None

    async def _list(self, profile: Profile, typed: str) -> list[str]:
        return await self._engine.endpoints.list_models(profile, await self.key_for(profile, typed))

    def _listed(self, names: list[str]) -> None:
        chosen = self.model.currentText() or (names[0] if len(names) == 1 else "")
        self.model.clear()
        self.model.addItems(names)
        self.model.setCurrentIndex(self.model.findText(chosen))
        self.model.setEditText(chosen)
        if names:
            self.status.show_success(tr("Models found: {count}. Choose one.", count=len(names)))
        else:
            self.status.show_warning(tr("The server runs, but has no model. Load one there first."))

    def _picked(self) -> None:
        preset = self.preset
        self._reset(preset.url if preset else "")
        self.preset_picked.emit(preset)
        if preset is None:
            self.address.setFocus()
        elif preset.local:
            self.fetch()
        else:
            self.key.setFocus()

    def _reset(self, url: str) -> None:
        self._stop_fetching()
        self.key.line.clear()  # one provider's key must not go to another
        self.address.setText(url)
        self.model.clear()
        self.status.show_text()
        self._get_key.setVisible(bool(self.preset and self.preset.key_url))
        self._look_up_key()

    def _stop_fetching(self) -> None:
        self._fetch_timer.stop()
        if self._fetching:
            self._fetching.cancel()

    def _look_up_key(self) -> None:
        try:
            url = clean_url(self.address.text())
        except StepglassError:
            url = ""  # the error is shown when the address is used
        self.key.look_up(url and f"model:{url}")

    def _open_key_page(self) -> None:
        if self.preset:
            QDesktopServices.openUrl(QUrl(self.preset.key_url))
