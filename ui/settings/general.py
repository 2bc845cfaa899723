"""Settings for the language, the theme, the text size and the applications menu."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox

from ...base.language import LANGUAGES, tr
from ...base.threads import in_thread
from ...config import Settings
from ..shell.controller import Controller
from ..widgets.basic import button, label, row
from ..widgets.desktop_open import open_folder
from .fields import FormRows, choice
from .section import Section

TEXT_SIZES = (80, 90, 100, 110, 125, 150, 175, 200)


class GeneralSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        system = tr("Follow the system")
        self.boxes: dict[str, QComboBox] = {
            "language": choice({"": system, **LANGUAGES}),
            "theme": choice({"system": system, "light": tr("Light"), "dark": tr("Dark")}),
            "text_size": choice({}),
        }
        rows = FormRows()
        names = (tr("Language"), tr("Theme"), tr("Text size"))
        for name, box in zip(names, self.boxes.values(), strict=True):
            rows.add(name, box)
            box.activated.connect(self._save)
        where = tr("Chats, notes and settings are in {path}", path=self.engine.home.root)
        place = label(where, "muted", wrap=True)
        place.setMinimumWidth(1)
        self.menu = button(tr("Add to the applications menu"), self._add_to_menu)
        buttons = row(self.menu, button(tr("Open the data folder"), self._open_home), None)
        self.lay_out(rows, label(tr("On this computer"), "section"), place, buttons, self.status)

    def refresh(self) -> None:
        settings, sizes = self.engine.settings, self.boxes["text_size"]
        sizes.clear()
        for size in sorted({*TEXT_SIZES, settings.text_size}):
            sizes.addItem(f"{size}%", size)
        for key, box in self.boxes.items():
            box.setCurrentIndex(box.findData(getattr(settings, key)))

    def _save(self) -> None:
        now, defaults = self.engine.settings, Settings()
        chosen = {key: box.currentData() for key, box in self.boxes.items()}
        self.write(
            lambda: {
                (key,): None if value == getattr(defaults, key) else value
                for key, value in chosen.items()
                if value != getattr(now, key)
            }
        )

    def _add_to_menu(self) -> None:
        from ...cli.menu_entry import add_to_menu

        self.controller.spawn(in_thread(add_to_menu), self._added, self.status.show_error)

    def _added(self, path: Path) -> None:
        self.status.show_success(tr("Added to the menu: {path}", path=path))

    def _open_home(self) -> None:
        open_folder(self.controller, self.engine.home.root)
