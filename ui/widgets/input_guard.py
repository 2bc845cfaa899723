"""Corrects two habits of Qt's fields, in every window: the wheel, and the placeholder.

A filter on the whole application would run Python for every event. So this one watches only the
windows, the field with the focus and the box under the wheel.
"""

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QInputMethodEvent, QWheelEvent, QWindow
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QTabBar, QWidget

_CHANGED_BY_WHEEL = (QComboBox, QAbstractSpinBox, QTabBar)


def is_composing() -> bool:
    """Return whether an input method holds text that is not yet in the focused field."""
    field = QApplication.focusWidget()
    return bool(field and field.property("composing"))


class InputGuard(QObject):
    def __init__(self, app: QApplication, parent: QObject) -> None:
        super().__init__(parent)
        app.focusWindowChanged.connect(self.watch)
        app.focusChanged.connect(self._focus_changed)

    def watch(self, window: QWindow | None) -> None:
        if window:
            window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QWheelEvent):
            if isinstance(watched, _CHANGED_BY_WHEEL):
                event.ignore()  # the page behind it scrolls instead
                return True
            if isinstance(watched, QWindow):  # a window gets the event before its widgets do
                self._guard_box(QApplication.widgetAt(event.globalPosition().toPoint()))
        elif isinstance(event, QInputMethodEvent) and isinstance(watched, QWidget):
            _set_composing(watched, bool(event.preeditString()))
        return False

    def _guard_box(self, widget: QWidget | None) -> None:
        while widget and not widget.isWindow():  # a box's open list is a window, and scrolls
            if isinstance(widget, _CHANGED_BY_WHEEL):
                widget.installEventFilter(self)
                if widget.focusPolicy() == Qt.FocusPolicy.WheelFocus:
                    widget.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            widget = widget.parentWidget()

    def _focus_changed(self, _: QWidget | None, field: QWidget | None) -> None:
        if field and field.testAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled):
            _set_composing(field, False)  # a composition ends when its field loses the focus
            field.installEventFilter(self)


def _set_composing(field: QWidget, composing: bool) -> None:
    """The style sheet hides the placeholder of a field that has this property."""
    if bool(field.property("composing")) != composing:
        field.setProperty("composing", composing)
        field.style().unpolish(field)
        field.style().polish(field)
