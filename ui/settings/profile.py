"""One profile's form: its connection, its options, and a test of them."""

import asyncio

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from ...base.errors import StepglassError, UsageError
from ...base.language import tr
from ...config import ENVIRONMENT, Profile, clean_value
from ...models.presets import Preset
from ...models.probe import Finding, probe
from ..shell.controller import Controller
from ..widgets.basic import button, column, row
from .connection import ConnectionForm
from .fields import Field, FormRows, TableForm, differences
from .status import Status


class ProfileForm(QWidget):
    saved = Signal(str)

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller, self._engine = controller, controller.engine
        self.profile = self._engine.settings.defaults  # as the file has it; nameless if new
        self._testing: asyncio.Future[list[Finding]] | None = None
        self.name = QLineEdit(placeholderText=tr("Empty means the model's name."))
        self._name_row, rows = QWidget(), FormRows()
        rows.add(tr("Name"), self.name)
        self._name_row.setLayout(rows)
        self.connection = ConnectionForm(controller)
        self.connection.preset_picked.connect(self._preset_picked)
        self.options = TableForm(_options(), self.profile)
        self.options.hide()
        if isinstance(proxy := self.options.editors["proxy"], QLineEdit):
            proxy.textChanged.connect(self._proxy_changed)
        self.more = button(tr("More options"), self._toggle_options)
        self.more.setCheckable(True)
        self.test = button(tr("Test"), self._test)
        self.save = button(tr("Save"), self._save, "primary")
        self.forget = button(tr("Forget"), self._forget)
        self.note, self.status, self.learned = Status(), Status(), Status()
        self.unsaved = Status()
        self.options.rows.insertRow(1, self.unsaved)
        learned = row(self.learned, self.forget)
        learned.setStretch(0, 1)
        buttons = row(self.more, None, self.test, self.save)
        parts = (self.note, self.connection, self._name_row, self.options, buttons, self.status)
        self.setLayout(column(*parts, learned, spacing=10))

        if isinstance(instructions := self.options.editors["instructions"], QPlainTextEdit):
            instructions.textChanged.connect(
                lambda: self.unsaved.show_unsaved(
                    (instructions.toPlainText() or self._engine.settings.defaults.instructions)
                    != self.profile.instructions
                )
            )

    def load(self, profile: Profile) -> None:
        self.profile, editable = profile, profile.name != ENVIRONMENT
        if self._testing:
            self._testing.cancel()
        self.name.clear()
        self._name_row.setVisible(not profile.name)
        self.connection.load(profile)
        self.connection.setVisible(not profile.builtin)
        self.options.load(profile, self._engine.settings.defaults)
        for part in (self.connection, self.options, self.save):
            part.setEnabled(editable)
        self.note.show_text(
            profile.builtin and tr("Runs on this computer: {name}", name=profile.builtin)
        )
        if not editable:
            self.note.show_text(
                tr(
                    "This profile comes from LLM_API_URL and LLM_MODEL_NAME, in the environment "
                    "or .env. While they are set, new chats use it. Change it there."
                )
            )
        self.status.show_text()
        self.unsaved.show_text()
        self._show_learned()

    def _read(self, *, whole: bool) -> Profile:
        profile = self.options.read()
        if "@" in profile.proxy and profile.proxy != self.profile.proxy:
            raise UsageError(
                tr(
                    "The proxy's address holds a login, and would be saved in a file. Leave it "
                    "empty here, and set it in the HTTPS_PROXY environment variable."
                )
            )
        if profile.builtin:
            return profile
        connection = self.connection.read_complete() if whole else self.connection.read()
        return replace(profile, url=connection.url, model=connection.model)

    def _save(self) -> None:
        settings = self._engine.settings
        try:
            profile = self._read(whole=True)
            name = profile.name or self._new_name(profile)
            changes = differences(("profiles", name), self.profile, profile, settings.defaults)
            if not profile.name and settings.defaults.builtin:
                changes["profiles", name, "builtin"] = ""  # or it would be inherited
            if self._engine.profile() is None:
                changes["model", "profile"] = name
            self._engine.change_settings(changes)
        except StepglassError as error:
            self.status.show_error(error)
            return
        if not profile.builtin:
            self.connection.save_key(profile)
        self.unsaved.show_text()
        self.saved.emit(name)
        self._controller.settings_changed.emit()
        self.status.show_success(tr("Saved."))

    def _new_name(self, profile: Profile) -> str:
        name = clean_value(self.name.text()) or self.connection.suggested_name(profile)
        if name in (*self._engine.settings.profiles, ENVIRONMENT):
            raise UsageError(tr("The name “{name}” is taken. Choose another.", name=name))
        return name

    def _test(self) -> None:
        if self._testing:
            self._testing.cancel()
        try:
            work = self._probe(self._read(whole=False), self.connection.typed_key())
        except StepglassError as error:
            self.status.show_error(error)
        else:
            self.status.show_text(tr("Testing…"))
            self._testing = self._controller.spawn(work, self._tested, self.status.show_error)

    async def _probe(self, profile: Profile, typed: str) -> list[Finding]:
        if profile.builtin:
            profile, key = await self._engine.runtimes.serve(profile)
        else:
            key = await self.connection.key_for(profile, typed)
        return await probe(self._engine.endpoints, profile, key)

    def _tested(self, findings: list[Finding]) -> None:
        lines = (f"{'✓' if each.ok else '✕'} {each.label}: {each.message}" for each in findings)
        self.status.show_text("\n".join(lines), "good" if findings[-1].ok else "bad")
        self._show_learned()

    def _show_learned(self) -> None:
        learned = self._engine.endpoints.learned(self.profile) if self.profile.name else []
        heading = tr("Stepglass learned this from the endpoint's errors:")
        self.learned.show_text("\n".join([heading, *learned]) if learned else "")
        self.forget.setVisible(bool(learned))

    def _forget(self) -> None:
        self._engine.endpoints.forget(self.profile)
        self._show_learned()

    def _toggle_options(self) -> None:
        self.options.setVisible(self.more.isChecked())

    def _preset_picked(self, preset: Preset | None) -> None:
        if preset:
            self.options.fill("context_tokens", preset.context_tokens)

    def _proxy_changed(self, proxy: str) -> None:
        proxy = proxy or self._engine.settings.defaults.proxy
        self.connection.base = replace(self.connection.base, proxy=proxy)


def _options() -> list[Field]:
    auto = {"auto": tr("Automatic")}
    protocols = {
        **auto,
        "native": tr("Native tool calls"),
        "json": tr("JSON in the text"),
        "guided": tr("Guided, for small models"),
    }
    apis = {**auto, "chat": "Chat Completions", "responses": "Responses"}
    return [
        Field("instructions", tr("Your system prompt"), tall=True),
        Field("context_tokens", tr("Context (tokens)")),
        Field("max_reply_tokens", tr("Reply token limit"), tr("Empty leaves it to the endpoint.")),
        Field("temperature", tr("Temperature"), tr("Empty leaves it to the endpoint.")),
        Field("reasoning_effort", tr("Reasoning effort"), tr("Such as low, medium or high.")),
        Field("tool_choice", tr("Tool choice"), tr("auto, none, or a tool's name.")),
        Field("protocol", tr("Tool protocol"), choices=protocols),
        Field("api", tr("Wire format"), choices=apis),
        Field(
            "timeout_seconds", tr("Time-out (seconds)"), tr("Empty allows ten minutes of silence.")
        ),
        Field("max_requests", tr("Requests at once")),
        Field("proxy", tr("Proxy"), tr("Such as http://127.0.0.1:7890. Empty means the system's.")),
        Field("input_price", tr("Input price"), tr("Prices are per million tokens.")),
        Field("cached_price", tr("Cached input price")),
        Field("output_price", tr("Output price")),
        Field("currency", tr("Currency")),
    ]
