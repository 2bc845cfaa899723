"""Shows a raw request or reply, as a JSON tree or as the exact text. A stream can be merged."""

import json
from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QTreeWidget, QTreeWidgetItem, QWidget

from ...base.language import tr
from ...base.text import one_line
from ...inspection import Section, is_stream, merge_chunks, parse_body
from ..widgets.basic import ElidedLabel, button, column, copy_button, row
from ..widgets.theme import code_font, colour
from .text_pager import TextPager

MAX_CHILDREN = 100  # a node with more children groups them into ranges
_REPLY_PATH = {
    *("choices", "message", "content", "tool_calls", "function", "arguments"),
    *("output", "text", "0", "1", "2"),
}

Pairs = list[tuple[object, Any]]


class RawBody(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._body = b""
        self.tree = QTreeWidget()
        self.tree.setHeaderHidden(True)
        self.tree.setUniformRowHeights(True)
        self.tree.setIndentation(14)
        self.tree.setAccessibleName(name)
        self.tree.setProperty("role", "listing")
        self.tree.setFont(code_font())
        self.tree.itemExpanded.connect(_Node.fill)
        self.tree.currentItemChanged.connect(self._chosen)
        self.value, self.bytes = TextPager(tr("Value")), TextPager(name)
        self.value.hide()
        folding = QWidget()
        folding.setLayout(column(self.tree, self.value, spacing=4))
        self._pages = QStackedWidget()
        self._pages.addWidget(folding)
        self._pages.addWidget(self.bytes)
        self._size = ElidedLabel(role="muted")
        self.as_text = button(tr("As text"), self._draw, "flat")
        self.merged = button(tr("Merged"), lambda: self._show_tree(chunks=False), "flat")
        self.chunks = button(tr("Chunks"), lambda: self._show_tree(chunks=True), "flat")
        for each in self.merged, self.chunks, self.as_text:
            each.setCheckable(True)
        self._shows_chunks = False
        copy = copy_button(tr("Copy all"), self._text)
        top = row(self._size, self.merged, self.chunks, self.as_text, copy, spacing=2)
        top.setStretch(0, 1)
        self.setLayout(column(top, self._pages))

    def show_body(self, body: bytes) -> None:
        self._body = body
        size = tr("{count:,} bytes", count=len(body)) if body else tr("Nothing was received.")
        self._size.setText(size)
        self._draw()

    def _text(self) -> str:
        return self._body.decode(errors="replace")

    def _show_tree(self, chunks: bool) -> None:
        self._shows_chunks = chunks
        self.as_text.setChecked(False)
        self._draw()

    def _draw(self) -> None:
        value = None if self.as_text.isChecked() else parse_body(self._body)
        streamed = is_stream(self._body)
        for each in self.merged, self.chunks:
            each.setVisible(streamed)
            each.setChecked(value is not None and self._shows_chunks == (each is self.chunks))
        if streamed and self.merged.isChecked() and isinstance(value, list):
            value = merge_chunks(value) or value
        folds = isinstance(value, dict | list)
        self._pages.setCurrentIndex(0 if folds else 1)
        self.tree.clear()
        self._chosen(None)
        self.bytes.show_sections([] if folds else [Section("", self._text(), code=True)])
        nodes = _nodes(_pairs(value))
        self.tree.addTopLevelItems(nodes)
        if streamed and isinstance(value, dict):
            if text := next(iter(_unfold(nodes, levels=7)), None):
                self.tree.setCurrentItem(text)
        elif nodes and isinstance(value, dict):
            nodes[-1].setExpanded(True)  # a request ends with its messages

    def _chosen(self, node: "_Node | None") -> None:
        """A row holds one line, so a longer text opens beneath the tree."""
        text = node.value if node and isinstance(node.value, str) else ""
        self.value.show_sections([Section("", text, code=True)])
        self.value.setVisible(len(text) > 24 or "\n" in text)


class _Node(QTreeWidgetItem):
    """Its children are made when it is first unfolded."""

    def __init__(self, text: str, value: Any, pairs: Pairs) -> None:
        super().__init__([text])
        self.value, self._pairs = value, pairs
        if pairs:
            self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
            self.setData(0, Qt.ItemDataRole.ForegroundRole, colour("muted"))

    def fill(self) -> None:
        pairs, self._pairs = self._pairs, []
        self.addChildren(_nodes(pairs))


def _unfold(nodes: Sequence[QTreeWidgetItem | None], levels: int) -> list[_Node]:
    """Open the way to what the model wrote, which lies deep in a reply. Return its texts."""
    texts = []
    for node in nodes:
        if levels and isinstance(node, _Node) and node.text(0).partition(":")[0] in _REPLY_PATH:
            node.setExpanded(True)
            texts += [node] if node.value and isinstance(node.value, str) else []
            texts += _unfold([node.child(at) for at in range(node.childCount())], levels - 1)
    return texts


def _pairs(value: Any) -> Pairs:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list) else []


def _nodes(pairs: Pairs) -> list[QTreeWidgetItem]:
    if len(pairs) <= MAX_CHILDREN:
        return [
            _Node(f"{one_line(str(key), 60)}: {_preview(value)}", value, _pairs(value))
            for key, value in pairs
        ]
    size = max(MAX_CHILDREN, -(-len(pairs) // MAX_CHILDREN))
    ranges = (pairs[start : start + size] for start in range(0, len(pairs), size))
    return [_Node(one_line(f"{each[0][0]} … {each[-1][0]}", 120), None, each) for each in ranges]


def _preview(value: Any, depth: int = 4) -> str:
    """The start of a value's JSON, made without reading the rest."""
    if isinstance(value, dict | list):
        inner = "…" if value else ""
        if depth and isinstance(value, dict):
            firsts = zip(range(4), value.items(), strict=False)
            inner = ", ".join(f"{key[:40]}: {_preview(v, depth - 1)}" for _, (key, v) in firsts)
            inner += ", …" * (len(value) > 4)
        elif depth:
            inner = ", ".join(_preview(each, depth - 1) for each in value[:2])
            inner += ", …" * (len(value) > 2)
        return one_line(f"{{{inner}}}" if isinstance(value, dict) else f"[{inner}]", 160)
    return json.dumps(value[:160] if isinstance(value, str) else value, ensure_ascii=False)
