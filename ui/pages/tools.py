"""Every tool as the model sees it, with its switches and a form to run it by hand."""

import json
from operator import attrgetter
from pathlib import Path

import msgspec
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from ...base.errors import StepglassError
from ...base.language import tr
from ...base.records import Json
from ...base.tokens import estimate_tokens
from ...tools import OFF_FOR_SMALL_MODELS, McpTool, Outcome, Plan, Tool, enabled_tools
from ..approval.form import SchemaForm
from ..approval.text_views import LongText, text_view
from ..settings.status import Status
from ..shell.controller import Controller
from ..widgets.basic import button, column, label, row
from ..widgets.desktop_open import open_folder
from .list_page import Line, ListPage
from .new_tool import NewToolDialog


class ToolsPage(ListPage[Tool]):
    def __init__(self, controller: Controller) -> None:
        super().__init__(tr("Tools"), "", attrgetter("name"), self._line)
        self._controller, self._toolbox = controller, controller.engine.toolbox
        self.sheet: ToolDetails | None = None
        self.reload = button(tr("Reload"), self._reload)
        self.new = button(tr("New tool…"), self._new_tool)
        self._wanted = ""  # a new tool, to choose once it is listed
        self.head.addWidget(self.new)
        self.head.addWidget(button(tr("Open the tools folder"), self._open_folder))
        self.head.addWidget(self.reload)
        self.chosen_changed.connect(self._show_chosen)
        controller.settings_changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():
            self._refresh()

    def _refresh(self) -> None:
        if self.isVisible():
            self._controller.spawn(self._toolbox.tools(start_servers=False), self._first_listed)

    def _reload(self) -> None:
        self._controller.spawn(self._toolbox.reload(), self._reloaded)

    def _reloaded(self, _: object) -> None:
        self._controller.settings_changed.emit()  # the tools on offer may differ now

    def _first_listed(self, tools: dict[str, Tool]) -> None:
        """A slow server must not hold up the rest of the list."""
        self._listed(tools)
        self._controller.spawn(self._toolbox.tools(), self._listed)

    def _listed(self, tools: dict[str, Tool]) -> None:
        self.set_items(list(tools.values()))
        self.status.show_warning("\n".join(self._toolbox.problems()))
        if self._wanted in tools:
            self.choose(self._wanted)
            self._wanted = ""

    def _new_tool(self) -> None:
        dialog = NewToolDialog(self._controller, self)
        dialog.created.connect(self._created)
        dialog.open()

    def _created(self, path: Path) -> None:
        self._wanted = path.stem
        self._reload()

    def _show_chosen(self) -> None:
        if (tool := self.chosen) is None:
            return
        if self.sheet is None or self.sheet.tool.spec != tool.spec:  # else keep what was typed
            self.sheet = ToolDetails(self._controller, tool)
            self.show_details(column(self.sheet))
        self.sheet.follow(tool)

    def _line(self, tool: Tool) -> Line:
        if not tool.is_set_up(self._controller.engine.settings):
            return Line(tool.name, _facts(tool), "– " + tr("not set up"))
        if _is_on(self._controller, tool):
            return Line(tool.name, _facts(tool), "✓ " + tr("on"), "good")
        return Line(tool.name, _facts(tool), "○ " + tr("off"))

    def _open_folder(self) -> None:
        open_folder(self._controller, self._controller.engine.home.tools)


class ToolDetails(QWidget):
    def __init__(self, controller: Controller, tool: Tool) -> None:
        super().__init__()
        self._controller, self._engine, self.tool = controller, controller.engine, tool
        self._facts, self._setup_hint = label(role="muted", wrap=True), Status()
        self.switch = QCheckBox(tr("Offer it to the model"))
        self.switch.setToolTip(tr("For all chats. A chat's own tools menu comes first."))
        self.switch.clicked.connect(self._switch)
        self.is_read = QCheckBox(tr("It only reads: run it without asking"))
        self.is_read.clicked.connect(self._mark_read_only)
        self._hint = label(role="muted", wrap=True)
        self.all_on = button(tr("Switch all on"), lambda: self._switch_server(True))
        self.all_off = button(tr("Switch all off"), lambda: self._switch_server(False))
        self._group = QWidget()
        self._group.setLayout(
            column(
                label(tr("All tools of this server:"), "muted"),
                row(self.all_on, self.all_off, None),
            )
        )
        self.form = SchemaForm(tool.spec.parameters, {})
        self.run = button("", self._run, "primary")
        self.status, self.result = Status(), LongText()
        self.result.setAccessibleName(tr("Result"))
        self.result.hide()
        schema = LongText(json.dumps(tool.spec.parameters, indent=2, ensure_ascii=False), code=True)
        schema.setAccessibleName(tr("Schema"))
        schema.setFixedHeight(schema.sizeHint().height())
        layout = column(
            *(text_view(tool.name, "title"), self._facts, self._setup_hint),
            *(self.switch, self.is_read, self._hint, self._group),
            *(label(tr("What the model is told"), "section"), text_view(tool.spec.description)),
            *(schema, label(tr("Run by hand"), "section"), self.form),
            *(row(self.run, None), self.status, self.result),
        )
        layout.addStretch(1)  # or spare height would be shared out between the fields
        self.setLayout(layout)

    def follow(self, tool: Tool) -> None:
        self.tool, ready = tool, tool.is_set_up(self._engine.settings)
        self._facts.setText(_facts(tool))
        self._setup_hint.show_warning(
            "" if ready else tr("Set it up in Settings first, under Files or Web.")
        )
        self.switch.setChecked(_is_on(self._controller, tool))
        self.switch.setEnabled(ready)
        self.run.setEnabled(ready)
        self.run.setText(tr("Review and run…") if tool.kind == "write" else tr("Run"))
        self.is_read.setChecked(tool.kind == "read")
        for part in (self.is_read, self._hint, self._group):
            part.setVisible(isinstance(tool, McpTool))
        if isinstance(tool, McpTool):
            self._hint.setText(
                tr("Its server says that it only reads. Stepglass cannot check that.")
                if tool.read_hint
                else tr("Its server does not say that it only reads.")
            )

    def _switch(self, wanted: bool) -> None:
        self._switch_tools([self.tool.name], wanted)

    def _switch_server(self, wanted: bool) -> None:
        known = self._engine.toolbox.mcp.known_tools()
        self._switch_tools([x.name for x in known if x.source == self.tool.source], wanted)

    def _switch_tools(self, chosen: list[str], wanted: bool) -> None:
        now = self._engine.settings.tools
        on, off = ([each for each in names if each not in chosen] for names in (now.on, now.off))
        if not wanted:
            off += chosen
        elif self.tool.name in OFF_FOR_SMALL_MODELS:  # any other is on by default
            on += chosen
        try:
            self._controller.change_settings(
                {("tools", "on"): on or None, ("tools", "off"): off or None}
            )
        except StepglassError as error:
            self._controller.failed.emit(str(error))
            self.switch.setChecked(_is_on(self._controller, self.tool))

    def _mark_read_only(self, read: bool) -> None:
        try:
            self._engine.toolbox.mcp.mark_read(self.tool.name, read)
        except StepglassError as error:
            self._controller.failed.emit(str(error))
        self._controller.settings_changed.emit()

    def _run(self) -> None:
        self.result.hide()
        try:
            self._arguments: Json = self.form.values()
        except StepglassError as error:
            self.status.show_error(error)
            return
        self.status.show_text(tr("Running…"))
        self.run.setEnabled(False)
        work = self._engine.try_tool(self.tool.name, self._arguments)
        self._controller.spawn(work, self._show_result, self._run_failed)

    def _show_result(self, result: Outcome | Plan) -> None:
        self.run.setEnabled(True)
        if isinstance(result, Plan):  # it needs approval, so it runs in a chat
            self.status.show_text()
            chat = self._engine.new_chat()
            self._controller.open(chat)
            self._controller.spawn(chat.call_by_hand(self.tool.name, self._arguments))
        elif result.ok:
            self.status.show_success(tr("done"))
            self.result.set_text(self._engine.keys.mask(result.text))
            self.result.show()
        else:
            self.status.show_error(self._engine.keys.mask(result.text))
            self.result.set_text(result.traceback)
            self.result.setVisible(bool(result.traceback))

    def _run_failed(self, error: StepglassError) -> None:
        self.run.setEnabled(True)
        self.status.show_error(error)


def _is_on(controller: Controller, tool: Tool) -> bool:
    profile = controller.engine.profile()
    small = bool(profile and profile.is_small)
    return bool(enabled_tools([tool], controller.engine.settings, (), (), small))


def _facts(tool: Tool) -> str:
    kinds = {"read": tr("reads"), "network": tr("uses the network"), "write": tr("asks first")}
    sources = {"built-in": tr("built in"), "user": tr("yours")}
    source = sources.get(tool.source, tool.source.replace("mcp:", "MCP "))
    if tool.spec.replaces_built_in:
        source = tr("yours, in place of the built-in tool")
    tokens = estimate_tokens(msgspec.json.encode(tool.spec).decode())
    return " · ".join([source, kinds[tool.kind], tr("about {count:,} tokens", count=tokens)])
