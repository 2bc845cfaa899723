"""Read and use the inspector as a person would."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest

from .chats import until


def titles(panel):
    return [row.title for row in panel.steps.list.rows.rows] if panel.steps else []


def selected(panel):
    at = panel.steps.list.currentIndex().row() if panel.steps else -1
    return titles(panel)[at] if at >= 0 else None


async def settled(panel):
    """Events are drawn in bursts, and nothing ticks once the last has been."""
    await until(lambda: not any(timer.isActive() for timer in panel.findChildren(QTimer)))


async def click(panel, title):
    await settled(panel)
    view = panel.steps.list
    index = view.rows.index(titles(panel).index(title))
    view.scrollTo(index)
    QTest.mouseClick(view.viewport(), Qt.LeftButton, pos=view.visualRect(index).center())
