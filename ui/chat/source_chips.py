"""An answer's sources as chips, each of which opens the passages that a tool returned."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QDialog, QPushButton, QSizePolicy, QWidget

from ...base.language import tr
from ...base.text import one_line
from ...base.threads import in_thread
from ...inspection import Citation
from ..approval.text_views import LongText, ShortText
from ..shell.controller import Controller
from ..widgets.basic import ElidedLabel, button, column, label, no_mnemonic, row, tooltip
from ..widgets.desktop_open import open_file

MAX_SHOWN_AT_FIRST = 4
MAX_CHIP_CHARS = 40
GAP = 5


class SourceChips(QWidget):
    """The chips wrap like words, which none of Qt's layouts does."""

    def __init__(self, controller: Controller, citations: list[Citation]) -> None:
        super().__init__()
        self._controller, self._citations = controller, citations
        self._items: list[QWidget] = []
        self.chips: list[QPushButton] = []
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._add(label(tr("Sources"), "muted"))
        self._add_chips(citations[:MAX_SHOWN_AT_FIRST])
        if (more := len(citations) - MAX_SHOWN_AT_FIRST) > 0:
            self._add(button(tr("{count} more", count=more), self._show_all, "quiet"))
        self._arrange()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _add(self, item: QWidget) -> None:
        item.setParent(self)
        item.show()
        self._items.append(item)

    def _add_chips(self, citations: list[Citation]) -> None:
        metrics = self.fontMetrics()
        room = metrics.horizontalAdvance("0") * MAX_CHIP_CHARS
        for each in citations:
            chip = button("", partial(self._open, each), "source")
            title = metrics.elidedText(each.title, Qt.TextElideMode.ElideMiddle, room)
            chip.setText(no_mnemonic(title))
            chip.setAccessibleName(each.title)
            chip.setToolTip(tooltip(f"{each.path}\n{one_line(each.passages[0], 160)}"))
            chip.setCursor(Qt.CursorShape.PointingHandCursor)
            chip.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self.chips.append(chip)
            self._add(chip)

    def _show_all(self) -> None:
        more = self._items.pop()
        self._add_chips(self._citations[MAX_SHOWN_AT_FIRST:])
        if more.hasFocus():
            self.chips[MAX_SHOWN_AT_FIRST].setFocus()
        more.hide()
        more.deleteLater()
        self._arrange()

    def _arrange(self) -> None:
        height = max(each.sizeHint().height() for each in self._items)
        x = y = 0
        for item in self._items:
            width = min(item.sizeHint().width(), self.width())
            if x and x + width > self.width():
                x, y = 0, y + height + GAP
            item.setGeometry(x, y, width, height)
            x += width + GAP
        self.setFixedHeight(y + height)

    def _open(self, citation: Citation) -> None:
        PassageDialog(self._controller, citation, self.window()).open()


class PassageDialog(QDialog):
    def __init__(self, controller: Controller, citation: Citation, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(citation.title)
        self._controller, self._path = controller, Path(citation.path)
        self.text = LongText("\n\n⋯\n\n".join(citation.passages))
        self.text.setAccessibleName(tr("Passage"))
        self.warning = label("", "warn", wrap=True)
        self.warning.hide()
        self._open_button = button(tr("Open the file"), self._open_file)
        close = button(tr("Close"), self.close, "primary")
        heading, path = ElidedLabel(citation.title, "heading"), ShortText(citation.path, "muted")
        buttons = row(None, self._open_button, close)
        layout = column(heading, path, self.warning, self.text, buttons, margin=16)
        layout.setStretchFactor(self.text, 1)
        self.setLayout(layout)
        line = self.fontMetrics().height()
        self.resize(line * 32, line * (16 if len(citation.passages) == 1 else 24))
        close.setFocus()
        controller.spawn(in_thread(_change_since, self._path, citation.at), self._warn)

    def _warn(self, warning: str) -> None:
        self.warning.setText(warning)
        self.warning.setVisible(bool(warning))

    def _open_file(self) -> None:
        open_file(self._controller, self._path)
        self.close()


def _change_since(path: Path, at: float) -> str:
    try:
        has_changed = path.stat().st_mtime > at
    except (OSError, ValueError):
        return tr("The file has been moved or deleted since this passage was found.")
    return tr("The file has changed since this passage was found.") if has_changed else ""
