"""Makes Tab follow the layout. Qt uses creation order, and many widgets are created late."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QWidget


def move_focus(window: QWidget, forward: bool) -> bool:
    """For a window's `focusNextPrevChild`."""
    order, now = list(_shown_in(window))[:: 1 if forward else -1], window.focusWidget()
    after = order.index(now) + 1 if now in order else 0
    stop = next(filter(_takes_tab, order[after:] + order[:after]), None)
    if stop:
        stop.setFocus(
            Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason
        )
    return stop is not None


def _takes_tab(widget: QWidget) -> bool:
    wanted = bool(widget.focusPolicy() & Qt.FocusPolicy.TabFocus)
    return wanted and widget.isEnabled() and widget.focusProxy() is None


def _shown_in(parent: QWidget) -> Iterator[QWidget]:
    children = parent.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
    layout = QWidget.layout(parent)
    for child in sorted(children, key=lambda child: _place(layout, child)):
        if child.isVisible() and not child.isWindow():
            yield child
            yield from _shown_in(child)


def _place(layout: QLayout | None, widget: QWidget) -> tuple[int, ...]:
    return (0, *path) if (path := _path(layout, widget)) else (1, widget.y(), widget.x())


def _path(layout: QLayout | None, widget: QWidget) -> tuple[int, ...]:
    """The widget's index in each layout on the way down to it."""
    if layout is None:
        return ()
    if (index := layout.indexOf(widget)) >= 0:
        return (index,)
    for inner in layout.findChildren(QLayout, options=Qt.FindChildOption.FindDirectChildrenOnly):
        if path := _path(inner, widget):
            return layout.indexOf(inner), *path
    return ()
