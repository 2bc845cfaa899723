"""The Agent tab: the values that a step used, and a form for the chat's agent."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ...base.errors import StepglassError
from ...base.language import tr
from ...base.text import one_line
from ...config import NO_AGENT
from ...log import Step
from ..shell.controller import Controller
from ..widgets.basic import column, label

if TYPE_CHECKING:
    from ..pages.agent_form import AgentForm


class AgentTab(QWidget):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._chat = ""  # the id of the chat that the form belongs to
        self.form: AgentForm | None = None
        self.used = label(role="muted", wrap=True)
        self._box = column(self.used, spacing=6)
        self.setLayout(self._box)

    def showEvent(self, event: QShowEvent) -> None:
        self._show_form()

    def show_step(self, step: Step) -> None:
        self._show_form()
        used = step.agent
        if used is None:
            self.used.setText(tr("This step used no agent. Save below to give the chat one."))
            return
        lines = [tr("This step used the agent “{name}”.", name=used.name)]
        now, then = self.form.agent.values() if self.form else {}, used.values()
        for key in dict.fromkeys([*then, *now]):
            if key != "name" and then.get(key) != now.get(key):
                was = then.get(key, "—")
                value = one_line(
                    was if isinstance(was, str) else json.dumps(was, ensure_ascii=False), 300
                )
                lines.append(tr("Then, {key} was: {value}", key=key, value=value))
        self.used.setText("\n".join(lines))

    def _show_form(self) -> None:
        from ..pages.agent_form import AgentForm  # opening a chat does not wait for it

        chat = self._controller.chat
        agent = chat.history.options.agent or NO_AGENT
        with suppress(StepglassError):  # the next message reports a broken file
            agent = self._controller.engine.agents.find(agent.name) or agent
        if self.form:
            if self._chat == chat.id and (self.form.agent == agent or self.form.is_changed):
                return
            self.form.hide()
            self.form.deleteLater()
        self._chat, self.form = chat.id, AgentForm(self._controller, agent)
        self.form.saved.connect(self._saved)
        self._box.addWidget(self.form, 1)

    def _saved(self, name: str) -> None:
        if self._controller.chat.id == self._chat:
            self._controller.spawn(self._controller.chat.use_agent(name))
