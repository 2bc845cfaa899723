"""The dialog that writes one case into the user's own checks file."""

import re
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from ...base.errors import StepglassError, UsageError
from ...base.language import tr
from ...base.text import storable
from ...checks import Case, change_case, own_file
from ...config import Home
from ..settings.fields import choice
from ..widgets.basic import button, column, label, row

CALLS_REQUIRED, CALLS_FORBIDDEN, CALLS_OPTIONAL = range(3)


class CaseForm(QDialog):
    """It is accepted once the case has been saved, in the place of `old` if there is one."""

    def __init__(
        self,
        parent: QWidget | None,
        home: Home,
        case: Case,
        old: Case | None = None,
        agents: Sequence[str] = (),
    ) -> None:
        super().__init__(parent)
        self._path, self._old = own_file(home), old
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(tr("Edit check") if old else tr("Save as check"))
        self.name = QLineEdit(case.name, placeholderText=tr("Optional"))
        self.ask = self._lines(case.ask, "")
        self.rule = QComboBox()
        self.rule.addItems([tr("Must call these"), tr("Must use none"), tr("May use any")])
        self.rule.setCurrentIndex(
            CALLS_REQUIRED
            if case.calls
            else CALLS_OPTIONAL
            if case.calls is None
            else CALLS_FORBIDDEN
        )
        self.rule.currentIndexChanged.connect(self._rule_changed)
        self.calls = QLineEdit(", ".join(case.calls or ()), placeholderText="calculate, save_note")
        self.calls.setAccessibleName(tr("Must call these"))
        self.every = self._lines("\n".join(case.answer_contains), tr("One text on each line"))
        self.some = self._lines("\n".join(case.answer_contains_any), tr("One text on each line"))
        names = filter(None, [*agents, case.agent])
        self.agent = choice({"": tr("No agent")} | {name: name for name in names})
        self.agent.setCurrentIndex(self.agent.findData(case.agent))
        self.instructions = self._lines(case.instructions or "", tr("Optional"))
        self._instructions_before = case.instructions
        self.problem = label(role="bad", wrap=True)
        self.problem.hide()

        form = QFormLayout(verticalSpacing=10)
        for title, field in (
            (tr("Name"), self.name),
            (tr("Message"), self.ask),
            (tr("Agent"), self.agent),
            (tr("Added to the system prompt"), self.instructions),
            (tr("Tools"), self.rule),
            ("", self.calls),
            (tr("Answer contains all of"), self.every),
            (tr("And at least one of"), self.some),
        ):
            field.setAccessibleName(title or field.accessibleName())
            form.addRow(title, field)
        hint = tr(
            "A check sends this one message in a new chat, without attachments. "
            "If it ends at a plan, the plan must hold these texts."
        )
        save = button(tr("Save"), self.save, "primary")
        save.setDefault(True)
        QShortcut(QKeySequence("Ctrl+Return"), self, self.save)
        buttons = row(None, button(tr("Cancel"), self.reject), save)
        note = label(hint, "muted", wrap=True)
        layout = column(form, note, self.problem, buttons, spacing=12, margin=20)
        layout.setSizeConstraint(layout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)
        self.ask.setMinimumWidth(self.fontMetrics().height() * 22)
        self._rule_changed()
        (self.every if case.ask else self.ask).setFocus()

    def save(self) -> None:
        try:
            change_case(self._path, self._old, self._read_case())
        except StepglassError as error:
            self.problem.setText(str(error))
            self.problem.show()
        else:
            self.accept()

    def _read_case(self) -> Case:
        names = tuple(re.findall(r"[^\s,，、;；]+", storable(self.calls.text())))
        if not self.ask.toPlainText().strip():
            raise UsageError(tr("The message is empty. Type something first."))
        if self.rule.currentIndex() == CALLS_REQUIRED and not names:
            raise UsageError(tr("Name at least one tool, or choose another rule."))
        blank = "" if self._instructions_before == "" else None  # "" turns the profile's off
        return Case(
            ask=storable(self.ask.toPlainText()),
            name=storable(self.name.text().strip()),
            calls={CALLS_REQUIRED: names, CALLS_FORBIDDEN: (), CALLS_OPTIONAL: None}[
                self.rule.currentIndex()
            ],
            answer_contains=_texts(self.every),
            answer_contains_any=_texts(self.some),
            agent=self.agent.currentData(),
            instructions=storable(self.instructions.toPlainText()) or blank,
        )

    def _rule_changed(self) -> None:
        self.calls.setEnabled(self.rule.currentIndex() == CALLS_REQUIRED)

    def _lines(self, text: str, hint: str) -> QPlainTextEdit:
        made = QPlainTextEdit(text, placeholderText=hint, tabChangesFocus=True)
        made.setFixedHeight(self.fontMetrics().height() * 4)
        return made


def _texts(field: QPlainTextEdit) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, storable(field.toPlainText()).splitlines())))
