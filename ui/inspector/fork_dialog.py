"""Forks a chat at a step, with another agent, model, system prompt, message or tool results."""

from functools import partial
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QComboBox, QWidget

from ...base.language import tr
from ...base.text import one_line
from ...inspection import Row, fork_point, format_arguments
from ..settings.fields import choice
from ..shell.controller import Controller
from ..widgets.basic import ElidedLabel, column, label
from ..widgets.names import profile_name
from .edit_dialogs import EditDialog, Editor, scrolling


class ForkDialog(EditDialog):
    def __init__(self, controller: Controller, parent: QWidget, row: Row) -> None:
        chat = self._chat = controller.chat
        point = self._point = fork_point(chat.history, row.step, row.call)
        super().__init__(
            controller,
            parent,
            tr("Fork at step {step}", step=point.step),
            tr("This copies the earlier steps into a new chat. It does not undo any action."),
        )
        profile, own = chat.profile, chat.history.options.instructions
        self.profile = QComboBox()
        self.profile.setAccessibleName(tr("Model"))
        for name, each in controller.engine.settings.profiles.items():
            self.profile.addItem(
                " · ".join(dict.fromkeys(filter(None, [profile_name(name), each.model]))), name
            )
        if profile and self.profile.findData(profile.name) < 0:  # chosen from the provider's list
            self.profile.addItem(profile.model, profile.name)
        self.profile.setCurrentIndex(self.profile.findData(profile.name if profile else ""))
        agent = chat.history.options.agent
        self.agent = choice({"": tr("No agent")} | {x: x for x in controller.engine.agents.names()})
        self.agent.setAccessibleName(tr("Agent"))
        self.agent.setCurrentIndex(self.agent.findData(agent.name if agent else ""))
        self._at_first = self.agent.currentIndex(), self.profile.currentIndex()
        has_own_prompt = agent and agent.instructions is not None
        usual = profile.instructions if profile and not has_own_prompt else ""
        given = usual if own is None else own
        self.instructions = Editor(tr("Added to the system prompt"), given)
        self.message = Editor(tr("Your message"), point.goal.text if point.goal else "")
        self.results = {c.id: Editor(tr("Result"), c.result, code=True) for c in point.calls}

        named = [
            (tr("Added to the system prompt"), self.instructions),
            (tr("Your message"), self.message),
        ]
        for call in point.calls:
            asked = one_line(f"{call.name} {format_arguments(call.effective_arguments, None)}", 120)
            named.append((tr("Result of {call}", call=asked), self.results[call.id]))
        wanted = self.results.get(row.call.id if row.call else "", self.message)
        box, line = column(spacing=4), self.fontMetrics().height()
        for widget in (label(tr("Agent")), self.agent, label(tr("Model")), self.profile):
            box.addWidget(widget)
        for name, editor in named:
            editor.setFixedHeight(line * (8 if editor is wanted and row.call else 3) + 10)
            box.addSpacing(6)
            box.addWidget(ElidedLabel(name))
            box.addWidget(editor)
        box.addStretch()
        page = QWidget()
        page.setLayout(box)
        area = scrolling(page)
        self.set_body(area)
        self.add_save_button(tr("Fork, paused"), partial(self._fork, run=False), role="")
        self.add_save_button(tr("Fork and run"), partial(self._fork, run=True))
        tall = min(page.sizeHint().height() + line * 8, parent.window().height() - line * 2)
        self.resize(line * 38, tall)
        wanted.setFocus()
        QTimer.singleShot(0, self, partial(area.ensureWidgetVisible, wanted, 0, line * 8))

    async def _fork(self, *, run: bool) -> None:
        options: dict[str, Any] = {}
        if self.agent.currentIndex() != self._at_first[0]:
            options["agent"] = self.agent.currentData()
        # An agent's own model holds, unless another is chosen here.
        has_agent = self.agent.currentData() and self.profile.currentIndex() == self._at_first[1]
        if not has_agent and (name := self.profile.currentData()) is not None:
            options["profile"] = name
        if (instructions := self.instructions.changed_text()) is not None:
            options["instructions"] = instructions
        edits = {id: editor.changed_text() for id, editor in self.results.items()}
        results = {id: text for id, text in edits.items() if text is not None}
        message = self.message.changed_text()
        await self._controller.fork(
            self._chat, self._point.step, run=run, results=results, message=message, **options
        )
