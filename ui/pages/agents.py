"""The Agents page: the user's agents and the examples, each with its form."""

from functools import partial

from PySide6.QtGui import QShowEvent

from ...base.errors import StepglassError
from ...base.language import tr
from ...config import NO_AGENT
from ..shell.controller import Controller
from ..widgets.basic import button, column, confirm, row
from ..widgets.desktop_open import open_folder
from .agent_form import AgentForm
from .list_page import Line, ListPage

NEW = ""  # the row of an agent that has not been saved yet


class AgentsPage(ListPage[str]):
    def __init__(self, controller: Controller) -> None:
        self._controller, self._files = controller, controller.engine.agents
        self._lines: dict[str, Line] = {}
        super().__init__(tr("Agents"), "", str, lambda name: self._lines.get(name, Line(name)))
        self.forms: dict[str, AgentForm] = {}  # kept, so that choosing another loses no typing
        self.head.addWidget(button(tr("New agent"), self._new))
        self.head.addWidget(
            button(tr("Open folder"), lambda: open_folder(controller, self._files.folder))
        )
        self.start = button(tr("Start a chat"), self._start_chat)
        self.delete = button(tr("Delete"), self._ask_to_delete)
        self._holder = column()
        self.show_details(column(self._holder, row(self.start, None, self.delete), None))
        self.chosen_changed.connect(self._show_chosen)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        self._lines = {name: self._line(name) for name in self._files.names()}
        if NEW in self.forms:
            self._lines[NEW] = Line(tr("New agent"))
        self.set_items(list(self._lines))

    def _line(self, name: str) -> Line:
        try:
            agent = self._files.load(name)
        except StepglassError as error:
            return Line(name, str(error), tr("Error"), "bad")
        return Line(name, agent.instructions or "", "" if self._files.path(name) else tr("Example"))

    def _show_chosen(self) -> None:
        if (name := self.chosen) is None:
            return
        self.status.show_text()
        try:
            agent = self._files.load(name) if name else NO_AGENT
            form = self.forms.get(name)
            if not form or (form.agent != agent and not form.is_changed):
                self._drop_form(name)
                form = self.forms[name] = AgentForm(self._controller, agent)
                form.saved.connect(self._saved)
                self._holder.addWidget(form)
        except StepglassError as error:
            self.status.show_error(error)
        for each, form in self.forms.items():
            form.setVisible(each == name)
        self.start.setEnabled(bool(name))
        self.delete.setEnabled(not name or self._files.path(name) is not None)

    def _drop_form(self, name: str) -> None:
        if form := self.forms.pop(name, None):
            form.hide()
            form.deleteLater()

    def _new(self) -> None:
        self.filter.clear()
        self._lines[NEW] = Line(tr("New agent"))
        self.set_items(list(self._lines))
        self.choose(NEW)
        self.forms[NEW].name.setFocus()
        self.forms[NEW].name.selectAll()

    def _saved(self, name: str) -> None:
        self.forms = {form.agent.name: form for form in self.forms.values()}
        self._refresh()
        self.choose(name)

    def _start_chat(self) -> None:
        chat = self._controller.engine.new_chat()
        self._controller.spawn(chat.use_agent(self.chosen), lambda _: self._controller.open(chat))

    def _ask_to_delete(self) -> None:
        name = self.chosen or NEW
        question = tr("Delete the agent “{name}”?", name=name or self.forms[NEW].name.text())
        detail = tr("Chats that use it keep its last values. An example goes back to how it was.")
        confirm(self, question, detail, tr("Delete"), partial(self._delete, name))

    def _delete(self, name: str) -> None:
        try:
            self._files.delete(name)
        except StepglassError as error:
            self.status.show_error(error)
        else:
            self._drop_form(name)
            self._refresh()
