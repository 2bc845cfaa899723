"""Basic widgets that show plain text. By default, Qt renders anything that looks like HTML."""

import html
from collections.abc import Callable

from PySide6.QtCore import QEvent, QSize, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QPainter, QPaintEvent
from PySide6.QtWidgets import QBoxLayout, QLabel, QLayout, QMenu, QMessageBox, QPushButton, QWidget

from ...base.language import tr
from .theme import icon


class ElidedLabel(QLabel):
    """One line, which ends in an ellipsis where there is no room for it all."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setProperty("role", role)

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        box = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, box.width())
        with QPainter(self) as painter:
            painter.drawText(box, self.alignment(), text)


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """The roles are in `resources/themes/`. A wrapping label can be selected and copied."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setProperty("role", role)
    if wrap:
        made.setWordWrap(True)
        made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return made


def button(text: str, clicked: Callable[[], object], role: str = "") -> QPushButton:
    made = QPushButton(no_mnemonic(text))
    made.setProperty("role", role)
    made.setAutoDefault(False)
    made.clicked.connect(clicked)
    return made


def icon_button(name: str, meaning: str, clicked: Callable[[], object]) -> QPushButton:
    made = button("", clicked, "icon")
    made.setIcon(icon(name))
    made.setIconSize(QSize(1, 1) * made.fontMetrics().height())
    made.setAccessibleName(meaning)
    made.setToolTip(meaning)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return made


def copy_button(meaning: str, text: Callable[[], str]) -> QPushButton:
    def copy() -> None:
        QGuiApplication.clipboard().setText(text())
        made.setIcon(icon("done"))
        QTimer.singleShot(1200, made, lambda: made.setIcon(icon("copy")))

    made = icon_button("copy", meaning, copy)
    return made


def no_mnemonic(text: str) -> str:
    """Escape `&`, which buttons, menus and tabs read as the mark of a shortcut."""
    return text.replace("&", "&&")


def tooltip(text: str) -> str:
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>"


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)


def row(*items: QWidget | QLayout | None, spacing: int = 8, margin: int = 0) -> QBoxLayout:
    """Lay the items out from left to right. None adds a stretch."""
    return _box(QBoxLayout.Direction.LeftToRight, items, spacing, margin)


def column(*items: QWidget | QLayout | None, spacing: int = 8, margin: int = 0) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, items, spacing, margin)


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear(inner)
            inner.deleteLater()


def flush_layouts() -> None:
    """Apply pending layouts now. Qt updates one parent per loop turn, and would paint each."""
    for _ in range(5):
        QGuiApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)


def side_margin(pane: QWidget) -> int:
    """Long lines are hard to read, so a wide pane gets wide margins."""
    return max(24, (pane.width() - 48 * pane.fontMetrics().height()) // 2)


def new_menu(parent: QWidget, kind: type[QMenu] = QMenu) -> QMenu:
    """Show it with `popup`: `exec` would strand running tasks."""
    menu = kind(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


def confirm(
    parent: QWidget, question: str, detail: str, verb: str, then: Callable[[], object]
) -> None:
    """Ask without a nested event loop, which would strand running tasks."""
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle(verb)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{question}\n\n{detail}".strip())
    box.addButton(no_mnemonic(verb), QMessageBox.ButtonRole.AcceptRole).clicked.connect(then)
    box.setDefaultButton(box.addButton(tr("Cancel"), QMessageBox.ButtonRole.RejectRole))
    box.open()


def _box(
    direction: QBoxLayout.Direction,
    items: tuple[QWidget | QLayout | None, ...],
    spacing: int,
    margin: int,
) -> QBoxLayout:
    box = QBoxLayout(direction)
    box.setSpacing(spacing)
    box.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        if item is None:
            box.addStretch()
        elif isinstance(item, QLayout):
            box.addLayout(item)
        else:
            box.addWidget(item)
    return box
