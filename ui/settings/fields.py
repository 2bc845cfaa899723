"""Forms for the tables of settings.toml. An empty field stands for its default."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import inspect
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFormLayout, QLayout, QLineEdit, QPlainTextEdit, QWidget

from ...base.errors import UsageError
from ...base.language import tr
from ...config import Table, clean_value
from ..widgets.basic import column, label

T = TypeVar("T", bound=Table)
Changes = dict[tuple[str, ...], object]


@dataclass(frozen=True)
class Field:
    key: str
    name: str
    hint: str = ""
    choices: Mapping[str, str] | None = None  # each value, and what it is called
    tall: bool = False


class FormRows(QFormLayout):
    """Names on the left, in a column of a set width, so that stacked forms line up."""

    def __init__(self, *, narrow: bool = False) -> None:
        super().__init__()
        self._name_width = 4 if narrow else 8  # in line heights
        self.setContentsMargins(0, 0, 0, 0)
        self.setHorizontalSpacing(12)
        self.setVerticalSpacing(10)
        self.setLabelAlignment(Qt.AlignmentFlag.AlignLeft)
        self.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def add(self, name: str, field: QWidget | QLayout, hint: str = "") -> None:
        heading = label(name)
        heading.setWordWrap(True)
        heading.setFixedWidth(heading.fontMetrics().height() * self._name_width)
        heading.setAlignment(Qt.AlignmentFlag.AlignTop)
        heading.setContentsMargins(0, 6, 0, 0)
        if isinstance(field, QWidget):
            field.setAccessibleName(name)
        hints = [label(hint, "muted", wrap=True)] if hint else []
        self.addRow(heading, column(field, *hints, spacing=3))


class TableForm(QWidget, Generic[T]):
    def __init__(self, fields: Sequence[Field], defaults: T) -> None:
        super().__init__()
        self._fields, self._defaults, self._loaded = fields, defaults, defaults
        self.editors = {field.key: _editor(field) for field in fields}
        self.rows = FormRows()
        for field in fields:
            self.rows.add(field.name, self.editors[field.key], field.hint)
        self.setLayout(self.rows)
        self.load(defaults)

    def load(self, table: T, defaults: T | None = None) -> None:
        self._loaded, self._defaults = table, defaults or self._defaults
        for key in self.editors:
            self.fill(key, getattr(table, key))

    def follow(self, table: T) -> None:
        """Show the file's values if they have changed; else keep what is being typed."""
        if table != self._loaded:
            self.load(table)

    def fill(self, key: str, value: object) -> None:
        editor, default = self.editors[key], getattr(self._defaults, key)
        if isinstance(editor, QComboBox):
            editor.setCurrentIndex(editor.findData(value))
            return
        editor.setPlaceholderText(_as_text(default))
        write = editor.setText if isinstance(editor, QLineEdit) else editor.setPlainText
        write("" if value == default else _as_text(value))

    def read(self) -> T:
        return replace(self._loaded, **{field.key: self._value(field) for field in self._fields})

    def changes(self, *where: str) -> Changes:
        return differences(where, self._loaded, self.read(), self._defaults)

    def _value(self, field: Field) -> object:
        editor = self.editors[field.key]
        if isinstance(editor, QComboBox):
            return editor.currentData()
        is_line = isinstance(editor, QLineEdit)
        text = clean_value(editor.text()) if isinstance(editor, QLineEdit) else editor.toPlainText()
        if not text.strip():
            return getattr(self._defaults, field.key)
        info = inspect.type_info(type(self._defaults))
        assert isinstance(info, inspect.StructType)
        kind = next(each.type for each in info.fields if each.name == field.key)
        kind = kind.types[0] if isinstance(kind, inspect.UnionType) else kind
        if is_line and isinstance(kind, inspect.IntType | inspect.FloatType):
            return _number(field.name, text, kind)
        return text


def differences(where: tuple[str, ...], before: T, after: T, defaults: T) -> Changes:
    """Return the changed fields. A value that equals its default becomes None, which removes it."""
    return {
        (*where, key): None if value == getattr(defaults, key) else value
        for key, value in msgspec.structs.asdict(after).items()
        if value != getattr(before, key)
    }


def choice(choices: Mapping[str, str]) -> QComboBox:
    box = QComboBox()
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    for value, name in choices.items():
        box.addItem(name, value)
    return box


def _editor(field: Field) -> QComboBox | QLineEdit | QPlainTextEdit:
    if field.choices:
        return choice(field.choices)
    if not field.tall:
        return QLineEdit()
    editor = QPlainTextEdit(tabChangesFocus=True)
    editor.setFixedHeight(editor.fontMetrics().lineSpacing() * 5 + 20)
    return editor


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)


def read_number(record: type, field: Field, text: str) -> Any:
    """The number for an optional field of `record`, within the field's limits."""
    info = inspect.type_info(record)
    assert isinstance(info, inspect.StructType)
    kind: Any = next(each.type for each in info.fields if each.name == field.key)
    return _number(field.name, text, kind.types[0])


def _number(name: str, text: str, kind: inspect.IntType | inspect.FloatType) -> int | float:
    """Accept commas as thousands separators in an integer. In a decimal they are ambiguous."""
    whole, typed = isinstance(kind, inspect.IntType), unicodedata.normalize("NFKC", text)
    first, *groups = typed.split(",")
    if whole and all(len(group) == 3 for group in groups):
        typed = "".join([first, *groups])
    try:
        number = int(typed) if whole else float(typed)
    except ValueError:
        number = math.nan
    if not abs(number) < 1e15:
        if whole:
            raise UsageError(tr("{name} must be a whole number, such as 12.", name=name))
        raise UsageError(tr("{name} must be a number, such as 1.5.", name=name))
    if kind.gt is not None and number <= kind.gt:
        raise UsageError(tr("{name} must be more than {least}.", name=name, least=kind.gt))
    if kind.ge is not None and number < kind.ge:
        raise UsageError(tr("{name} must be at least {least}.", name=name, least=kind.ge))
    if kind.le is not None and number > kind.le:
        raise UsageError(tr("{name} must be at most {most}.", name=name, most=kind.le))
    return number
