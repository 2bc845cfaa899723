"""The diagnoses of the selected row, one at a time so that they leave room for the rest."""

from PySide6.QtWidgets import QFrame, QSizePolicy

from ...base.language import tr
from ...inspection import Diagnosis
from ..widgets.basic import column, icon_button, label, row


class DiagnosisBox(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self._diagnoses: list[Diagnosis] = []
        self._index = 0
        self.setProperty("role", "finding")
        self.title, self.cause = label(role="heading", wrap=True), label(wrap=True)
        self.remedy, self._place = label(role="muted", wrap=True), label(role="muted")
        for each in self.title, self.cause, self.remedy:  # a long word must not widen the pane
            policy = each.sizePolicy()
            policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
            each.setSizePolicy(policy)
        self.next = icon_button(
            "next", tr("Next diagnosis"), lambda: self._show_at(self._index + 1)
        )
        head = row(self.title, self._place, self.next, spacing=2)
        head.setStretch(0, 1)
        self.setLayout(column(head, self.cause, self.remedy, spacing=2, margin=8))
        self.hide()

    def show_all(self, found: list[Diagnosis]) -> None:
        if found != self._diagnoses:
            self._diagnoses = found
            self.setVisible(bool(found))
            if found:
                self._show_at(0)

    def _show_at(self, at: int) -> None:
        self._index, several = at % len(self._diagnoses), len(self._diagnoses) > 1
        shown = self._diagnoses[self._index]
        self.title.setText(f"⚠ {shown.title}")
        self.cause.setText(shown.cause)
        self.remedy.setText(f"→ {shown.remedy}")
        self._place.setText(f"{self._index + 1} / {len(self._diagnoses)}" if several else "")
        self.next.setVisible(several)
