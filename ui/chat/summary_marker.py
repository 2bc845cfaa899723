"""Marks the place above which the model is sent a summary, and says what it is sent."""

from PySide6.QtWidgets import QFrame

from ...base.language import tr
from ...inspection import describe_compaction
from ...log import Step
from ..shell.controller import Controller
from ..widgets.basic import button, label, row


class SummaryMarker(QFrame):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._text = label(role="muted", wrap=True)
        line = row(self._text, button(tr("Inspect"), self._select, "link"))
        line.setStretch(0, 1)
        line.setContentsMargins(11, 5, 6, 5)
        self.setProperty("role", "summary-marker")
        self.setLayout(line)

    def refresh(self) -> None:
        self._text.setText(describe_compaction(self._controller.chat.history))

    def stands_for(self, step: Step) -> bool:
        """Earlier summaries have no marker."""
        return step.purpose == "summary" and step is self._latest_summary()

    def _latest_summary(self) -> Step | None:
        steps = reversed(self._controller.chat.history.steps)
        return next((x for x in steps if x.purpose == "summary" and not x.parent), None)

    def _select(self) -> None:
        if step := self._latest_summary():
            self._controller.selected.emit(step.number, "")
