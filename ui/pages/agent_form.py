"""The form for one agent, on the Agents page and in the inspector's Agent tab."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QLineEdit, QListWidget, QListWidgetItem, QWidget

from ...base.errors import StepglassError
from ...base.language import tr
from ...base.text import storable
from ...config import NO_AGENT, Agent
from ...tools import Tool
from ..inspector.edit_dialogs import Editor
from ..settings.fields import Field, FormRows, choice, read_number
from ..settings.status import Status
from ..shell.controller import Controller
from ..widgets.basic import button, column, label, row
from ..widgets.names import profile_name

_TICKED, _UNTICKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


class AgentForm(QWidget):
    """Nothing that is typed applies until it is saved, and the form says so."""

    saved = Signal(str)

    def __init__(self, controller: Controller, agent: Agent = NO_AGENT) -> None:
        super().__init__()
        self._controller, self._engine, self.agent = controller, controller.engine, agent
        self._usual: dict[str, str] = {}  # each tool's own description
        self._descriptions = dict(agent.descriptions)
        self.name = QLineEdit(agent.name or self._free_name())
        self.name.setAccessibleName(tr("Name"))
        self.save_button, self.status = button(tr("Save"), self.save, "primary"), Status()
        self.instructions = Editor(tr("System prompt"), agent.instructions or "")
        if not agent.instructions:
            self.instructions.setPlaceholderText(tr("Empty means the usual system prompt."))
        self.only = QCheckBox(tr("Offer only the ticked tools"))
        self.only.setChecked(agent.tools is not None)
        self.tools, self.description = QListWidget(), Editor(tr("Description"), "")
        self.tools.setAccessibleName(tr("Tools"))
        self.tools.setProperty("role", "ticks")
        self._described = label(role="muted", wrap=True)
        for each, lines in ((self.instructions, 7), (self.tools, 7), (self.description, 4)):
            each.setFixedHeight(self.fontMetrics().height() * lines + 12)
        names = filter(None, [*self._engine.settings.profiles, agent.profile])
        self.profile = choice(
            {"": tr("The chat's model")} | {name: profile_name(name) for name in names}
        )
        self.profile.setCurrentIndex(self.profile.findData(agent.profile))
        rows = FormRows()
        rows.add(tr("Model"), self.profile)
        self.numbers: dict[str, QLineEdit] = {}
        for field in _number_fields():
            value = getattr(agent, field.key)
            text = "" if value is None else str(value).removesuffix(".0")
            self.numbers[field.key] = QLineEdit(text, placeholderText=field.hint)
            rows.add(field.name, self.numbers[field.key])
        prompt = label(tr("System prompt")), self.instructions
        tools = self.only, self.tools, self._described, self.description
        top = row(label(tr("Name")), self.name, self.save_button)
        self.setLayout(column(top, self.status, *prompt, *tools, rows, None, spacing=6))

        self.tools.currentRowChanged.connect(self._show_description)
        self.description.textChanged.connect(self._description_changed)
        self.tools.itemChanged.connect(self._ticked)
        self.only.toggled.connect(self._show_unsaved)
        self.profile.currentIndexChanged.connect(self._show_unsaved)
        self.instructions.textChanged.connect(self._show_unsaved)
        for editor in (self.name, *self.numbers.values()):
            editor.textChanged.connect(self._show_unsaved)
        self._first_name = self.name.text()
        self._add_tools({})

    @property
    def is_changed(self) -> bool:
        try:
            return self._read(self.agent.name) != self.agent or self.name.text() != self._first_name
        except StepglassError:
            return True

    def showEvent(self, event: QShowEvent) -> None:
        self._controller.spawn(self._engine.toolbox.tools(start_servers=False), self._add_tools)

    def save(self) -> None:
        """Under a new name, this makes a copy."""
        self._controller.spawn(self._save(), self._saved, self.status.show_error)

    async def _save(self) -> Agent:
        agent = self._read(storable(self.name.text().strip()))
        await self._engine.resolve_agent(agent)
        if agent.name != self.agent.name:
            self._engine.agents.require_free(agent.name)
        self._engine.agents.save(agent)
        return agent

    def _saved(self, agent: Agent) -> None:
        self.agent, self._first_name = agent, self.name.text()
        self.instructions.mark_unchanged()
        self.status.show_success(tr("Saved. It applies from the next message or try."))
        self.saved.emit(agent.name)

    def _read(self, name: str) -> Agent:
        typed, before = self.instructions.changed_text(), self.agent.tools or ()
        ticked = [item.text() for item in self._items() if item.checkState() == _TICKED]
        tools = before if set(ticked) == set(before) else tuple(ticked)
        numbers = {
            field.key: read_number(Agent, field, text)
            for field in _number_fields()
            if (text := self.numbers[field.key].text().strip())
        }
        return Agent(
            name,
            self.agent.instructions if typed is None else storable(typed.strip()) or None,
            tools if self.only.isChecked() else None,
            self.profile.currentData(),
            descriptions=dict(self._descriptions),
            **numbers,
        )

    def _items(self) -> list[QListWidgetItem]:
        return [self.tools.item(at) for at in range(self.tools.count())]

    def _add_tools(self, tools: dict[str, Tool]) -> None:
        """The agent's own come first, and stay listed even while their server is down."""
        self._usual |= {name: tool.spec.description for name, tool in tools.items()}
        chosen, listed = self.agent.tools or (), [item.text() for item in self._items()]
        for name in dict.fromkeys([*chosen, *self._descriptions, *tools]):
            if name not in listed:
                item = QListWidgetItem(name)
                item.setCheckState(_TICKED if name in chosen else _UNTICKED)
                self.tools.addItem(item)
        self.tools.setCurrentRow(max(self.tools.currentRow(), 0))
        self._show_description()

    def _ticked(self) -> None:
        self.only.setChecked(True)
        self._show_unsaved()

    def _show_description(self) -> None:
        if item := self.tools.currentItem():
            name = item.text()
            usual = self._usual.get(name, "")
            self._described.setText(tr("What the model is told of {tool}", tool=name))
            self.description.blockSignals(True)
            self.description.setPlaceholderText(usual)
            self.description.setPlainText(self._descriptions.get(name, usual))
            self.description.blockSignals(False)

    def _description_changed(self) -> None:
        if item := self.tools.currentItem():
            name, text = item.text(), storable(self.description.toPlainText().strip())
            self._descriptions[name] = text
            if text in ("", self._usual.get(name)):
                del self._descriptions[name]
            self._show_unsaved()

    def _show_unsaved(self) -> None:
        self.status.show_unsaved(self.is_changed)

    def _free_name(self) -> str:
        taken = self._engine.agents.names()
        names = (tr("my-agent-{number}", number=at + 1) for at in range(len(taken) + 1))
        return next(name for name in names if name not in taken)


def _number_fields() -> list[Field]:
    return [
        Field("temperature", tr("Temperature"), tr("As in Settings")),
        Field("max_steps", tr("Step limit"), tr("As in Settings")),
        Field("keep_turns", tr("Messages kept"), tr("All of your messages")),
    ]
