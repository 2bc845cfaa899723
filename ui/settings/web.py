"""Searching the web and reading its pages."""

from PySide6.QtWidgets import QCheckBox, QLineEdit

from ...base.errors import UsageError
from ...base.language import tr
from ...config import Web, clean_key, clean_url
from ...tools import SEARCH_PRESETS
from ..shell.controller import Controller
from ..widgets.basic import button, label, row
from .fields import Changes, FormRows, choice, differences
from .secret import SecretField, require_no_secret
from .section import Section


class WebSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._loaded: Web | None = None
        self.enabled = QCheckBox(tr("Let the assistant search the web and read pages"))
        services = {url: name for name, url in SEARCH_PRESETS.items()}
        self.service = choice({**services, "": tr("Another address")})
        self.service.activated.connect(self._picked)
        self.address = QLineEdit()
        self.key = SecretField(controller, tr("API key"))
        rows = FormRows()
        rows.add(tr("Search service"), self.service, tr("Bocha serves mainland China."))
        rows.add(tr("Address"), self.address)
        rows.add(tr("API key"), self.key)
        self.save = button(tr("Save"), self._save, "primary")
        about = tr(
            "Search words go to this service without asking. A page is fetched without asking "
            "only if you typed its address or a search returned it."
        )
        self.lay_out(
            label(about, "muted", wrap=True), self.enabled, rows, row(None, self.save), self.status
        )

    def refresh(self) -> None:
        if (web := self.engine.settings.web) != self._loaded:
            self._loaded = web
            self.enabled.setChecked(web.enabled)
            known = self.service.findData(web.search_url)
            self.service.setCurrentIndex(known if known >= 0 else self.service.findData(""))
            self._show_service(web.search_url)

    def _picked(self) -> None:
        self.key.line.clear()  # one service's key must not go to another
        self._show_service(self.service.currentData())

    def _show_service(self, url: str) -> None:
        self.address.setText(url)
        self.key.look_up(url and f"search:{url}")

    def _changes(self) -> Changes:
        now, url = self.engine.settings.web, self.address.text()
        if url != now.search_url:
            url = require_no_secret(clean_url(url))
        if not url:
            raise UsageError(tr("Choose a provider, or enter its address."))
        return differences(("web",), now, Web(self.enabled.isChecked(), url), Web())

    def _save(self) -> None:
        if self.write(self._changes):
            name = f"search:{self.engine.settings.web.search_url}"
            self.key.save(name, clean_key(self.key.line.text()))
