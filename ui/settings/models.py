"""The profiles, and the built-in models."""

from msgspec.structs import replace
from PySide6.QtWidgets import QFrame

from ...base.language import tr
from ...config import ENVIRONMENT
from ..shell.controller import Controller
from ..widgets.basic import button, column, confirm, label, row
from ..widgets.names import profile_name
from .builtin import BuiltinModels
from .fields import Changes, choice
from .profile import ProfileForm
from .section import Section


class ModelsSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self._shown: str | None = None  # "" is a new profile
        self.profiles = choice({})
        self.profiles.setAccessibleName(tr("Profile"))
        self.profiles.setPlaceholderText(tr("New profile"))
        self.profiles.activated.connect(self._picked)
        self.new = button(tr("New profile"), self._new)
        self.use = button(tr("Use for new chats"), self._use)
        self.delete = button(tr("Delete"), self._confirm_deletion)
        self.form = ProfileForm(controller)
        self.form.saved.connect(self._show)
        card = QFrame()
        card.setProperty("role", "card")
        card.setLayout(column(self.form, margin=12))
        top = row(self.profiles, self.use, self.delete, self.new)
        top.setStretch(0, 1)
        self.builtin = BuiltinModels(controller, "chat")
        self.lay_out(top, self.status, card, label(tr("Built-in models"), "section"), self.builtin)

    def refresh(self) -> None:
        settings = self.engine.settings
        first = self._shown is None
        if self._shown != "" and self._shown not in settings.profiles:
            self._shown = settings.selected if settings.selected in settings.profiles else ""
        self.profiles.clear()
        for name in settings.profiles:
            in_use = tr("{name} (in use)", name=profile_name(name))
            self.profiles.addItem(in_use if name == settings.selected else profile_name(name), name)
        self.profiles.setCurrentIndex(self.profiles.findData(self._shown))
        blank = replace(settings.defaults, url="", model="", builtin="")
        profile = settings.profiles.get(self._shown or "", blank)
        if first or profile != self.form.profile:
            self.form.load(profile)
        self.use.setEnabled(
            bool(self._shown) and settings.selected not in (self._shown, ENVIRONMENT)
        )
        self.delete.setEnabled(self._shown not in ("", ENVIRONMENT))
        self.new.setEnabled(bool(self._shown))

    def _show(self, name: str) -> None:
        self._shown = name
        self.status.show_text()
        self.refresh()

    def _picked(self) -> None:
        self._show(self.profiles.currentData())

    def _new(self) -> None:
        self._show("")
        self.form.connection.provider.setFocus()

    def _use(self) -> None:
        self.write(lambda: {("model", "profile"): self._shown})

    def _confirm_deletion(self) -> None:
        question = tr("Delete the profile “{name}”?", name=self._shown)
        detail = tr(
            "Its chats stay, and go on with the model that new chats use. "
            "Its key is removed, unless another profile has that address."
        )
        confirm(self, question, detail, tr("Delete"), self._delete)

    def _delete(self) -> None:
        profile = self.form.profile
        changes: Changes = {("profiles", profile.name): None}
        if self.engine.settings.selected == profile.name:
            changes["model", "profile"] = None
        if not self.write(lambda: changes):
            return
        left = self.engine.settings.profiles
        if profile.name in left:
            self.status.show_error(
                tr("This profile is the [model] table of settings.toml. Edit it there.")
            )
        elif profile.url and all(each.url != profile.url for each in left.values()):
            self.controller.spawn(self.engine.keys.save(f"model:{profile.url}", ""))
