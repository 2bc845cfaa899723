"""What the model saw: each message of the request, and where the tokens went."""

from collections.abc import Callable
from functools import partial
from html import escape
from itertools import groupby, pairwise

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QTextLayout, QTextOption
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
from ..widgets.basic import ElidedLabel, column, label, row
from ..widgets.theme import code_font, colour
from .charts import ShareBar
from .text_pager import TextPager

MAX_LINES = 3  # of one message in the list; selecting it shows the whole text
MAX_PREVIEW_CHARS = 400
MAX_OPEN_MESSAGES = 40  # earlier ones are folded, so that a long request opens quickly

_TOP_LEFT = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignLeft
_TOP_RIGHT = Qt.AlignmentFlag.AlignTop | Qt.AlignmentFlag.AlignRight
_COLOURS: dict[RequestPart, str] = {
    "instructions": "muted",
    "tools": "violet",
    "examples": "amber",
    "chat": "accent",
    "results": "good",
}


class RequestViewTab(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._bar, self.note = ShareBar(), label(role="muted", wrap=True)
        self.heading, self._allowed = ElidedLabel(role="heading"), label(role="muted")
        self.legend = label(role="muted", wrap=True)
        self.legend.setTextFormat(Qt.TextFormat.RichText)  # it holds only our words and numbers
        self.messages = QTreeWidget(columnCount=3)
        self.messages.setHeaderHidden(True)
        self.messages.setRootIsDecorated(False)
        self.messages.setAccessibleName(tr("What it saw"))
        self.messages.setProperty("role", "listing")
        self.messages.setProperty("wrapped", True)
        self.messages.setIndentation(0)
        self.messages.setExpandsOnDoubleClick(False)
        self.messages.setVerticalScrollMode(QTreeWidget.ScrollMode.ScrollPerPixel)
        # A bar that came and went would change the width that the lines were wrapped to.
        self.messages.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.messages.itemClicked.connect(self._toggle)
        self.messages.itemExpanded.connect(self._folded_or_unfolded)
        self.messages.itemCollapsed.connect(self._folded_or_unfolded)
        self.messages.setAllColumnsShowFocus(True)
        self.messages.currentItemChanged.connect(self._chosen)
        header, unit = self.messages.header(), self.fontMetrics().horizontalAdvance("0")
        header.setStretchLastSection(False)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(0, unit * 10)
        header.resizeSection(2, unit * 7 + 4)
        header.sectionResized.connect(self._column_resized)
        self.reader = TextPager(tr("Message"))
        self.reader.hide()
        top = row(self.heading, self._allowed)
        top.setStretch(0, 1)
        parts = top, self._bar, self.legend, self.messages, self.reader, self.note
        self.setLayout(column(*parts, spacing=6))

    def show_request(self, history: History, step: Step, view: RequestView) -> None:
        shares = [(_COLOURS[part], view.shares[part]) for part in REQUEST_PARTS]
        estimate = sum(view.shares.values())
        self._bar.show_shares(shares, view.budget * estimate // max(view.total, 1))
        size = format_tokens(view.total, view.estimated)
        self.heading.setText(tr("Step {step} was sent {size} tokens", step=step.number, size=size))
        self._allowed.setText(tr("of {budget:,} allowed", budget=view.budget))
        self.legend.setText(_legend(view))
        note = describe_changes(view, step)
        if gap := abs(view.total - estimate):
            note += " " + tr("The parts are estimates: their sum is off by {gap:,}.", gap=gap)
        self.note.setText(note.strip())
        lines = _lines(view.items)
        if step.purpose == "reply" and step.compaction.start:
            lines.insert(0, _omitted_line(history, step, view.gone))
        self.messages.clear()
        self._chosen(None)
        self.messages.addTopLevelItems(lines)
        self._wrap()
        self.messages.scrollToBottom()

    def _column_resized(self, at: int, _old: int, width: int) -> None:
        if at == 1:  # the tree still reports the old width
            self._wrap(width)

    def _wrap(self, column_width: int = 0) -> None:
        """Qt's own wrapping breaks only at spaces, and JSON has few."""
        tree = self.messages
        width = (column_width or tree.columnWidth(1)) - 14
        for at in range(tree.topLevelItemCount()):
            if isinstance(line := tree.topLevelItem(at), _Line):
                line.wrap(tree.font(), width)

    def _toggle(self, line: QTreeWidgetItem) -> None:
        line.setExpanded(not line.isExpanded())

    def _folded_or_unfolded(self, line: QTreeWidgetItem) -> None:
        if isinstance(line, _Group):
            line.fill()
            self._wrap()

    def _chosen(self, line: "_Line | None") -> None:
        sections = line.sections() if line else []
        self.reader.show_sections(sections)
        self.reader.setVisible(bool(sections))
        if line and (box := self.layout()):
            box.activate()  # the list has just become shorter
            self.messages.scrollToItem(line)


class _Line(QTreeWidgetItem):
    def __init__(self, cells: list[str], sections: Callable[[], list[Section]]) -> None:
        super().__init__(cells)
        self.sections, self.preview, self.code = sections, cells[1], False
        for at, alignment in enumerate((_TOP_LEFT, _TOP_LEFT, _TOP_RIGHT)):
            self.setTextAlignment(at, alignment)
        for at in (0, 2):
            self.setForeground(at, colour("muted"))

    def tint(self, name: str) -> None:
        for at in range(3):
            self.setBackground(at, colour(name))

    def wrap(self, font: QFont, width: int) -> None:
        lines = _wrapped(self.preview, code_font() if self.code else font, width)
        self.setText(1, "\n".join(lines))
        heights = QFontMetrics(code_font() if self.code else font).lineSpacing() * len(lines)
        self.setSizeHint(0, QSize(0, max(heights, QFontMetrics(font).height()) + 10))


class _Group(_Line):
    """Folded messages. Their lines are made when it is first unfolded."""

    def __init__(self, name: str, text: str, items: list[RequestItem]) -> None:
        tokens = format_tokens(sum(item.tokens for item in items), True)
        super().__init__([f"▸ {name}", text, tokens], list)
        self._name, self._items = name, items
        self.setForeground(1, colour("muted"))
        self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)

    def fill(self) -> None:
        self.setText(0, f"{'▾' if self.isExpanded() else '▸'} {self._name}")
        items, self._items = self._items, []
        self.addChildren([_message(item) for item in items])

    def wrap(self, font: QFont, width: int) -> None:
        super().wrap(font, width)
        if self.isExpanded() and self.childCount() <= 5 * MAX_OPEN_MESSAGES:
            for at in range(self.childCount()):
                if isinstance(line := self.child(at), _Line):
                    line.wrap(font, width)


def _wrapped(text: str, font: QFont, width: int) -> list[str]:
    option = QTextOption()
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout = QTextLayout(text, font)
    layout.setTextOption(option)
    layout.beginLayout()
    starts: list[int] = []
    while len(starts) < MAX_LINES and (line := layout.createLine()).isValid():
        line.setLineWidth(max(width, 40))
        starts.append(2 * line.textStart())
    layout.endLayout()
    units = text.encode("utf-16-le", "replace")  # Qt counts in these
    lines = [units[a:b].decode("utf-16-le", "replace") for a, b in pairwise([*starts, len(units)])]
    last = QFontMetrics(font).elidedText("".join(lines[-1:]), Qt.TextElideMode.ElideRight, width)
    return [*map(str.rstrip, lines[:-1]), last]


def _lines(items: list[RequestItem]) -> list[QTreeWidgetItem]:
    def group_of(place: tuple[int, RequestItem]) -> str:
        at, item = place
        if item.part == "examples":
            return "examples"
        old = at < len(items) - MAX_OPEN_MESSAGES and not item.summary
        return "earlier" if old and item.part in ("chat", "results") else ""

    lines: list[QTreeWidgetItem] = []
    for name, places in groupby(enumerate(items), group_of):
        group = [item for _, item in places]
        if name == "examples":
            text = tr(
                "{count} made-up messages that teach the model the format. You did not write them.",
                count=len(group),
            )
            lines.append(_Group(tr("examples"), text, group))
        elif name and len(group) > 1:
            text = tr("{count:,} earlier messages", count=len(group))
            lines.append(_Group(tr("chat"), text, group))
        else:
            lines += map(_message, group)
    return lines


def _message(item: RequestItem) -> QTreeWidgetItem:
    sent, example = item.message, item.part == "examples"
    code = sent.calls or bool(sent.names) or item.part == "results"
    role = tr("summary") if item.summary else one_line(sent.role, 20)
    text = one_line(item.preview, MAX_PREVIEW_CHARS)
    cells = [
        tr("example") if example else "+ " * item.new + role,
        f"{role}: {text}" if example else "✂ " * item.cut + text,
        format_tokens(item.tokens, True),
    ]
    line = _Line(cells, lambda: [Section("", readable_text(sent), code)])
    line.code = code
    if code:
        line.setFont(1, code_font())
    if example:
        line.tint("panel")
    elif item.new:
        line.tint("good_tint")
    return line


def _omitted_line(history: History, step: Step, gone: list[SentMessage]) -> QTreeWidgetItem:
    told = tr("What this request left out of the chat")
    line = _Line([tr("left out"), told, ""], partial(_omitted_sections, history, step, gone))
    line.tint("warn_tint")
    return line


def _omitted_sections(history: History, step: Step, gone: list[SentMessage]) -> list[Section]:
    lately = "\n".join(f"{each.role}: {one_line(each.text, 300)}" for each in gone)
    return [
        Section(tr("Sent in the previous step, and now shortened or left out"), lately),
        Section(tr("All that is left out"), "\n".join(omitted_lines(history, step))),
    ]


def _legend(view: RequestView) -> str:
    names = tr("system prompt"), tr("tools"), tr("examples"), tr("chat"), tr("results")
    keys = [
        f'<span style="color:{colour(_COLOURS[part]).name()}">■</span>&nbsp;'
        f"{'&#8288;'.join(map(escape, name))}&nbsp;~{view.shares[part]:,}"  # Chinese wraps anywhere
        for part, name in zip(REQUEST_PARTS, names, strict=True)
        if view.shares[part]
    ]
    return "&nbsp; ".join(keys)
