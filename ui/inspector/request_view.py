"""What the model saw: each message of the request, and where the tokens went."""

from collections.abc import Callable
from functools import partial
from html import escape

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from ...base.language import tr
from ...base.text import one_line
from ...inspection import (
    REQUEST_PARTS,
    RequestItem,
    RequestPart,
    RequestView,
    Section,
    SentMessage,
    describe_changes,
    format_tokens,
    omitted_lines,
    readable_text,
)
from ...log import History, Step
from ..widgets.basic import column, label
from ..widgets.theme import code_font, colour
from .charts import ShareBar
from .text_pager import TextPager

_COLOURS: dict[RequestPart, str] = {
    "instructions": "muted",
    "tools": "violet",
    "chat": "accent",
    "results": "good",
}


class RequestViewTab(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._bar, self.note = ShareBar(), label(role="muted", wrap=True)
        self.legend = label(role="muted", wrap=True)
        self.legend.setTextFormat(Qt.TextFormat.RichText)  # it holds only our words and numbers
        self.messages = QTreeWidget(columnCount=3)
        self.messages.setHeaderHidden(True)
        self.messages.setRootIsDecorated(False)
        self.messages.setAccessibleName(tr("What it saw"))
        self.messages.setProperty("role", "listing")
        self.messages.setUniformRowHeights(True)
        self.messages.setAllColumnsShowFocus(True)
        self.messages.currentItemChanged.connect(self._chosen)
        header, unit = self.messages.header(), self.fontMetrics().horizontalAdvance("0")
        header.setStretchLastSection(False)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(0, unit * 10)
        header.resizeSection(2, unit * 6 + 4)
        self.reader = TextPager(tr("Message"))
        self.reader.hide()
        parts = self._bar, self.legend, self.messages, self.reader, self.note
        self.setLayout(column(*parts, spacing=6))

    def show_request(self, history: History, step: Step, view: RequestView) -> None:
        self._bar.show_shares([(_COLOURS[p], view.shares[p]) for p in REQUEST_PARTS], view.budget)
        size = format_tokens(view.total, view.estimated)
        self._bar.setToolTip(tr("{size} of {budget:,}", size=size, budget=view.budget))
        self.legend.setText(_legend(view))
        self.note.setText(describe_changes(view, step))
        lines = [_message(item) for item in view.items]
        if step.purpose == "reply" and step.compaction.start:
            lines.insert(0, _omitted_line(history, step, view.gone))
        for line in lines:
            line.setSizeHint(0, QSize(0, self.fontMetrics().height() + 9))
        self.messages.clear()
        self._chosen(None)
        self.messages.addTopLevelItems(lines)
        self.messages.scrollToBottom()

    def _chosen(self, line: "_Line | None") -> None:
        self.reader.show_sections(line.sections() if line else [])
        self.reader.setVisible(line is not None)
        if line and (box := self.layout()):
            box.activate()  # the list has just become shorter
            self.messages.scrollToItem(line)


class _Line(QTreeWidgetItem):
    def __init__(self, cells: list[str], sections: Callable[[], list[Section]]) -> None:
        super().__init__(cells)
        self.sections = sections
        self.setTextAlignment(2, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        for at in (0, 2):
            self.setForeground(at, colour("muted"))

    def tint(self, name: str) -> None:
        for at in range(3):
            self.setBackground(at, colour(name))


def _message(item: RequestItem) -> QTreeWidgetItem:
    sent = item.message
    code = sent.calls or item.part in ("tools", "results")
    role = tr("summary") if item.summary else one_line(sent.role, 20)
    cells = [
        "+ " * item.new + role,
        "✂ " * item.cut + one_line(sent.preview, 160),
        f"{item.tokens:,}",
    ]
    line = _Line(cells, lambda: [Section("", readable_text(sent), code)])
    if code:
        line.setFont(1, code_font())
    if item.new:
        line.tint("good_tint")
    return line


def _omitted_line(history: History, step: Step, gone: list[SentMessage]) -> QTreeWidgetItem:
    told = tr("What this request left out of the chat")
    line = _Line([tr("forgotten"), told, ""], partial(_omitted_sections, history, step, gone))
    line.tint("warn_tint")
    return line


def _omitted_sections(history: History, step: Step, gone: list[SentMessage]) -> list[Section]:
    lately = "\n".join(f"{each.role}: {one_line(each.text, 300)}" for each in gone)
    return [
        Section(tr("Sent in the previous step, and now shortened or left out"), lately),
        Section(tr("All that is left out"), "\n".join(omitted_lines(history, step))),
    ]


def _legend(view: RequestView) -> str:
    names = tr("system prompt"), tr("tools"), tr("chat"), tr("results")
    keys = [
        f'<span style="color:{colour(_COLOURS[part]).name()}">■</span>&nbsp;'
        f"{'&#8288;'.join(map(escape, name))}&nbsp;~{view.shares[part]:,}"  # Chinese wraps anywhere
        for part, name in zip(REQUEST_PARTS, names, strict=True)
        if view.shares[part]
    ]
    return "&nbsp; ".join(keys)
