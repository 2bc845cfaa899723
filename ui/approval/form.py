"""A form made from a tool's JSON schema."""

import json
import math
import unicodedata
from typing import Any

import msgspec
from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QWidget

from ...base.errors import UsageError
from ...base.invisible import reveal_invisible
from ...base.language import tr
from ...base.records import Json
from ...base.text import one_line
from ..widgets.basic import column, label
from ..widgets.names import with_meaning

# Qt lays out a whole paragraph at each key press, so a longer value cannot be edited.
MAX_EDITABLE_CHARS = 500_000
MAX_EDITABLE_LINE_CHARS = 20_000
MAX_ONE_LINE_JSON_CHARS = 60
MAX_FIELD_LINES = 16

_ABSENT: Any = object()


def is_editable(text: str) -> bool:
    return (
        len(text) <= MAX_EDITABLE_CHARS
        and max(map(len, text.split("\n"))) <= MAX_EDITABLE_LINE_CHARS
    )


class SchemaForm(QWidget):
    """A field that the user leaves alone gives back exactly the value that it was given."""

    def __init__(self, schema: Json, values: Json) -> None:
        super().__init__()
        declared, required = _as_dict(schema.get("properties")), schema.get("required")
        self._fields: dict[str, _ChoiceField | _TextField] = {}
        box = column(spacing=4)
        for name in dict.fromkeys([*declared, *values]):
            part = _resolve_schema(declared.get(name), schema)
            is_required = isinstance(required, list) and name in required
            value = values.get(name, _ABSENT)
            shown = one_line(reveal_invisible(with_meaning(name)), 60)
            choices = [True, False] if part.get("type") == "boolean" else part.get("enum")
            field = self._fields[name] = (
                _ChoiceField(choices, value, is_required)
                if isinstance(choices, list) and choices
                else _TextField(shown, part, value, is_required)
            )
            field.setAccessibleName(shown)
            box.addWidget(
                label(shown if is_required else tr("{name} (optional)", name=shown), "heading")
            )
            if about := part.get("description"):
                box.addWidget(
                    label(one_line(reveal_invisible(str(about)), 300), "muted", wrap=True)
                )
            box.addWidget(field)
            box.addSpacing(10)
        if self._fields:
            self.setFocusProxy(next(iter(self._fields.values())))
        else:
            box.addWidget(label(tr("This tool takes no arguments."), "muted"))
        box.addStretch()
        self.setLayout(box)

    def values(self) -> Json:
        found = {name: field.value() for name, field in self._fields.items()}
        return {name: value for name, value in found.items() if value is not _ABSENT}


class _ChoiceField(QComboBox):
    def __init__(self, choices: list[Any], value: Any, is_required: bool) -> None:
        super().__init__()
        self._choices = [*([] if is_required else [_ABSENT]), *choices]
        if value is not _ABSENT and value not in choices:
            self._choices.append(value)
        texts = (with_meaning(_as_text(each)) for each in self._choices)
        self.addItems([one_line(reveal_invisible(text), 80) for text in texts])
        self.setCurrentIndex(0 if value is _ABSENT else self._choices.index(value))

    def value(self) -> Any:
        return self._choices[self.currentIndex()]


class _TextField(QPlainTextEdit):
    """A field that returns a string as it was typed, and parses other types as JSON."""

    def __init__(self, name: str, schema: Json, value: Any, is_required: bool) -> None:
        super().__init__()
        self._name, self._given, self._is_required = name, value, is_required
        self._type = schema.get("type")
        if self._type is None or value not in (None, _ABSENT):
            self._is_text = isinstance(value, str) or value is _ABSENT
        else:
            self._is_text = self._type == "string"
        text = _as_text(value) if value is not None or not self._is_text else ""
        if (
            isinstance(value, dict | list)
            and MAX_ONE_LINE_JSON_CHARS < len(text) < MAX_EDITABLE_LINE_CHARS
        ):
            text = json.dumps(value, ensure_ascii=False, indent=2)
        if not is_editable(text):
            self.setPlaceholderText(tr("Too long to edit here. It is kept as it is."))
            self.setReadOnly(True)
        else:
            hint = "" if self._is_text else {"array": "[…]", "object": "{…}"}.get(str(self._type))
            self.setPlaceholderText(_as_text(schema.get("default") or hint or ""))
            self.setPlainText(text)
        self._initial_text = self.document().toRawText()
        self.setTabChangesFocus(True)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self._fit()

    def value(self) -> Any:
        raw = self.document().toRawText()  # toPlainText would turn no-break spaces into spaces
        if raw == self._initial_text and self._given is not _ABSENT:
            return self._given
        line_end = "\r\n" if isinstance(self._given, str) and "\r\n" in self._given else "\n"
        text = raw.replace("\u2029", line_end).replace("\u2028", line_end)
        if self._is_text:
            return text if text or self._is_required else _ABSENT
        if text.strip():
            return self._number(text) if self._type in ("integer", "number") else self._json(text)
        if self._is_required:
            raise UsageError(tr("{name} needs a value.", name=self._name))
        return _ABSENT

    def _number(self, text: str) -> int | float:
        typed = unicodedata.normalize("NFKC", text).strip()
        for kind in (int, float) if self._type == "number" else (int,):
            try:
                if math.isfinite(number := kind(typed)):
                    return number
            except (ValueError, OverflowError):
                continue
        if self._type == "integer":
            raise UsageError(tr("{name} must be a whole number, such as 12.", name=self._name))
        raise UsageError(tr("{name} must be a number, such as 1.5.", name=self._name))

    def _json(self, text: str) -> Any:
        try:
            return msgspec.json.decode(text)
        except (ValueError, RecursionError) as error:
            raise UsageError(
                tr("{name} must be written as JSON: {cause}", name=self._name, cause=error)
            ) from error

    def _fit(self) -> None:
        lines = min(max(int(self.document().size().height()), 1), MAX_FIELD_LINES)
        self.setFixedHeight(lines * (self.fontMetrics().lineSpacing() + 2) + 20)


def _as_dict(value: object) -> Json:
    """A server's schema may hold anything where an object belongs."""
    return value if isinstance(value, dict) else {}


def _resolve_schema(part: object, whole: Json) -> Json:
    """Resolve a `$ref`, and reduce a nullable type to the type itself."""
    found = _as_dict(part)
    options = found.get("anyOf")
    real = [each for each in options if each != {"type": "null"}] if type(options) is list else []
    if len(real) == 1:
        found = _as_dict(real[0]) | found
    if reference := found.get("$ref"):
        found = (
            _as_dict(_as_dict(whole.get("$defs")).get(str(reference).rpartition("/")[2])) | found
        )
    if isinstance(kinds := found.get("type"), list):
        found = found | {"type": next((kind for kind in kinds if kind != "null"), None)}
    return found


def _as_text(value: object) -> str:
    if value is _ABSENT:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
