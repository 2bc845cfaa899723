"""Shows each tool call in the transcript with its real outcome, whatever the model claims."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import (
    QFont,
    QFontMetricsF,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from ...base.invisible import reveal_invisible
from ...base.language import tr
from ...base.text import one_line
from ...inspection import CallSentence, as_listed, call_sentence, format_duration, status_mark
from ...log import Call, Step
from ..shell.controller import Controller
from ..widgets.basic import (
    ElidedLabel,
    button,
    clear,
    column,
    confirm,
    label,
    row,
    set_role,
    tooltip,
)
from ..widgets.desktop_open import open_file
from ..widgets.theme import icon

if TYPE_CHECKING:
    from .result_view import ResultView

NARROW_CHARS = 45


class CallList(QWidget):
    """The calls of a step, each followed by those of its sub-agent."""

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self.rows: dict[str, CallRow] = {}
        self._column = column(spacing=5)
        self.setLayout(self._column)

    def show_calls(self, step: Step) -> None:
        branches, listed = self._controller.chat.history.branches, list[tuple[Call, bool]]()
        for call in step.calls:
            entries = branches[call.id].entries if call.id in branches else []
            nested = [each for x in entries if isinstance(x, Step) for each in x.calls]
            listed += [(call, False), *((each, True) for each in nested)]
        for index, (call, indented) in enumerate(listed):
            if call.id not in self.rows:
                self.rows[call.id] = CallRow(self._controller, call)
                line = column(self.rows[call.id], self.rows[call.id].below, spacing=0)
                line.setContentsMargins(26 * indented, 0, 0, 0)
                self._column.insertLayout(index, line)
            self.rows[call.id].refresh()


class SentenceLabel(ElidedLabel):
    """A call's sentence on one line, with its arguments in bold."""

    def __init__(self) -> None:
        super().__init__()
        self._parts: tuple[tuple[str, bool], ...] = ()

    def show_sentence(self, sentence: CallSentence) -> None:
        self._parts = sentence.parts
        self.setText(sentence.text)

    def sizeHint(self) -> QSize:
        widths = (QFontMetricsF(self._font(bold)).horizontalAdvance(x) for x, bold in self._parts)
        return QSize(round(sum(widths)) + 2, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        box = QRectF(self.contentsRect())
        with QPainter(self) as painter:
            for text, bold in self._parts:
                painter.setFont(self._font(bold))
                metrics = QFontMetricsF(painter.font())
                shown = metrics.elidedText(text, Qt.TextElideMode.ElideRight, box.width())
                baseline = (self.height() + metrics.ascent() - metrics.descent()) / 2
                painter.drawText(QPointF(box.left(), round(baseline)), shown)
                if shown != text:
                    break
                box.setLeft(box.left() + metrics.horizontalAdvance(text))

    def _font(self, bold: bool) -> QFont:
        font = QFont(self.font())
        font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
        return font


class CallRow(QFrame):
    def __init__(self, controller: Controller, call: Call) -> None:
        super().__init__()
        self._controller, self._chat, self.call = controller, controller.chat, call
        self._shown: object = None
        self.below = column()  # for a query's result; the list puts it under this row
        self.result: ResultView | None = None
        self._sign, self.summary = label(), ElidedLabel()
        self._sign.setFixedWidth(self.fontMetrics().height())
        self._icon, self.sentence, self._dot = label(), SentenceLabel(), label("·", "muted")
        # The sentence comes first, but a long one must leave room for the outcome.
        self.summary.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.summary.setMinimumWidth(self.fontMetrics().horizontalAdvance("0") * 8)
        self._trailing = row(spacing=4)
        parts = self._sign, self._icon, self.sentence, self._dot, self.summary, self._trailing
        line = row(*parts, spacing=5)
        line.setStretch(4, 100)
        line.insertStretch(5, 1)  # takes the room while the outcome is hidden
        line.setContentsMargins(11, 3, 10, 3)
        self.setLayout(line)
        self.setMinimumHeight(self.fontMetrics().height() + 14)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        if call.open:
            controller.listed_changed.connect(self.refresh)

    def refresh(self) -> None:
        call = as_listed(self.call, self._controller.listed.get(self._chat.id, {}))
        state = call.status, call.outcome, call.edited, call.undone, call.settled, call.plan
        if state == self._shown:
            return
        self._shown, status, text = state, status_mark(call.status), _summary(call)
        urgent = call.status == "waiting" or call.needs_settling
        sentence = call_sentence(call.name, call.effective_arguments)
        name = one_line(reveal_invisible(call.name[:200]), 80)
        self._sign.setText(status.sign)
        self._icon.setPixmap(icon(sentence.icon).pixmap(self.fontMetrics().height()))
        self.sentence.show_sentence(sentence)
        self.summary.setText(text)
        self._fit()
        self.setToolTip(tooltip(f"{name}\n{sentence.text}\n{text}".strip()))
        self.setAccessibleName(f"{sentence.text}, {status.word}. {text}")
        self.setAccessibleDescription(name)
        set_role(self._sign, status.tone)
        set_role(self.summary, "warn" if urgent else "bad" if call.status == "error" else "muted")
        set_role(self, "urgent" if urgent else "call")
        self._show_result()
        clear(self._trailing)
        for widget in self._trailing_widgets(call):
            self._trailing.addWidget(widget)

    def set_selected(self, selected: bool) -> None:
        if bool(self.property("selected")) != selected:
            self.setProperty("selected", selected)
            self.style().polish(self)
            self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _show_result(self) -> None:
        clear(self.below)
        self.result = None
        if self.call.outcome and self.call.outcome.table:
            from ...inspection import shown_table
            from .result_view import ResultView  # most chats have no table

            if table := shown_table(self.call):
                self.result = ResultView(self._controller, table)
                self.below.addWidget(self.result)
        if bool(self.property("joined")) != bool(self.result):
            self.setProperty("joined", bool(self.result))
            self.style().polish(self)

    def _fit(self) -> None:
        """In a narrow row, what was asked matters more than the result of a call that worked."""
        narrow = self.width() < self.fontMetrics().horizontalAdvance("0") * NARROW_CHARS
        shown = bool(_summary(self.call)) and not (narrow and self.call.status == "ok")
        self._dot.setVisible(shown)
        self.summary.setVisible(shown)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._select()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._select()
        else:
            super().keyPressEvent(event)

    def _trailing_widgets(self, call: Call) -> list[QWidget]:
        tags = [
            (call.edited is not None, tr("edited by you")),
            (call.supplied, tr("result by you")),
            (call.undone is not None, tr("undone")),
        ]
        widgets: list[QWidget] = [label(text, "tag") for shown, text in tags if shown]
        if call.status == "waiting":
            widgets.append(button(tr("Review"), self._review, "urgent-link"))
        if call.needs_settling and not self._controller.chat.damage:
            widgets.append(button(tr("Record outcome"), self._settle, "urgent-link"))
        if self.result:
            widgets += self.result.buttons()
        if call.file:
            widgets.append(button(tr("Open"), self._open, "link"))
        if call.can_undo:
            widgets.append(button(tr("Undo"), self._ask_to_undo, "link"))
        if (
            call.started_at
            and call.finished_at
            and call.status in ("ok", "error")
            and not self.result
        ):
            widgets.append(label(format_duration(call.finished_at - call.started_at), "muted"))
        return widgets

    def _select(self) -> None:
        self._controller.selected.emit(self.call.step, self.call.id)

    def _review(self) -> None:
        self._controller.review_requested.emit(self.call.id)

    def _settle(self) -> None:
        self._controller.page_requested.emit("actions")

    def _open(self) -> None:
        open_file(self._controller, self._controller.engine.file_of(self.call))

    def _ask_to_undo(self) -> None:
        controller, chat, call = self._controller, self._chat, self.call
        confirm(
            self.window(),
            tr("Undo this action?"),
            one_line(call.result, 300),
            tr("Undo"),
            lambda: controller.spawn(chat.undo(call.id)),
        )


def _summary(call: Call) -> str:
    match call.status:
        case "waiting":
            return tr("Waiting for you. Nothing has been done.")
        case "unknown" if call.settled:
            happened = call.settled.happened
            return (
                tr("You found that it happened.")
                if happened
                else tr("You found that it did not happen.")
            )
        case "running" | "queued":
            return status_mark(call.status).word
        case "ok" if call.outcome and call.outcome.table:
            from ...inspection import table_size

            return table_size(call.outcome.table)
        case "ok" if call.outcome and call.outcome.sources:  # the passages are under the answer
            return reveal_invisible(one_line(call.result.partition("\n\n")[0], 300))
        case "ok" | "rejected":
            return reveal_invisible(one_line(call.result, 300))
    return reveal_invisible(
        one_line(f"{status_mark(call.status).word} · {call.result[:2000]}", 300)
    )
