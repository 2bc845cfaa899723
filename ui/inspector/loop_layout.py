"""Lays a band out for the loop view: Think, Act and Observe side by side, with arrows."""

from typing import NamedTuple

from PySide6.QtCore import QRectF
from PySide6.QtGui import QFont

from ...base.language import tr
from ...inspection import Act, Observe, Row, call_sentence, excerpt, retry_text, step_as_of
from ...log import Attempt, Call, UserTurn
from .drawing import Drawing, Piece, with_bold
from .step_list import Band

# Lengths are in units of the text's size.
MIN_WIDTH_FOR_COLUMNS = 38  # a narrower view stacks the three cards
PADDING = 0.75
ARROW_GAP = 2.2
MAX_LINES = 4


class Column(NamedTuple):
    left: float
    width: float

    @property
    def right(self) -> float:
        return self.left + self.width


class Card(NamedTuple):
    """Its box is drawn last, when the tallest card of its row is known."""

    row: Row
    column: Column
    top: float
    bottom: float
    fill: str = "page"
    border: str = "border"


def lay_out_loop(band: Band) -> Drawing:
    return _Layout(band).draw()


def loop_headings(font: QFont, width: int) -> Drawing:
    drawing = Drawing(font, outline_selection=True)
    if columns := _columns(_whole(drawing, width), drawing.unit):
        for pieces, column in zip(_headings(), columns, strict=True):
            drawing.text(pieces, (column.left, drawing.unit * 0.25), column.width, small=True)
        drawing.height = round(drawing.line * 1.35)
    return drawing


def _whole(drawing: Drawing, width: int, indent: float = 0) -> Column:
    left = round(drawing.unit * (3.8 + indent))
    return Column(left, round(width - left - drawing.unit))


def _columns(whole: Column, unit: float) -> list[Column]:
    if whole.width < MIN_WIDTH_FOR_COLUMNS * unit:
        return []
    gap = round(unit * ARROW_GAP)
    width = round((whole.width - 2 * gap) * 0.295)
    last = whole.left + 2 * (width + gap)
    starts = whole.left, whole.left + width + gap
    return [*(Column(left, width) for left in starts), Column(last, whole.right - last)]


def _headings() -> list[list[Piece]]:
    pairs = (
        (tr("Think"), tr("the model replies")),
        (tr("Act"), tr("it asks for a tool")),
        (tr("Observe"), tr("the result goes back")),
    )
    return [[Piece(name.upper(), "muted", "bold"), Piece(f"  {x}", "muted")] for name, x in pairs]


class _Layout:
    def __init__(self, band: Band) -> None:
        self._band, self._model, self._first = band, band.model, band.rows[0]
        self._drawing = drawing = Drawing(band.font, outline_selection=True)
        self._unit, self._padding = drawing.unit, round(drawing.unit * PADDING)
        self._is_nested = bool(self._first.step.parent)
        self._whole = _whole(drawing, band.width, 3 * self._is_nested)
        self._columns = _columns(_whole(drawing, band.width), self._unit)
        if self._columns:  # a sub-agent's Think gives up the indent, so that the rest lines up
            think = Column(self._whole.left, self._columns[0].right - self._whole.left)
            self._columns[0] = think

    def draw(self) -> Drawing:
        drawing, rows = self._drawing, self._band.rows
        if isinstance(self._first.item, UserTurn):
            bottom = self._message(self._first.item)
        else:
            bottom = self._lead_in()
            for row in rows:
                if isinstance(row.item, Attempt):
                    words = [Piece(f"↻ {row.title}  ", "warn", "bold"), Piece(retry_text(row.item))]
                    bottom = self._notice(row, words, bottom) + self._unit * 0.35
            bottom = self._cards(bottom)
            for row in rows:
                bottom = self._diagnoses(row, bottom)
        drawing.height = round(bottom + self._unit * 0.5)
        if self._is_nested:
            rail = self._whole.left - self._unit * 3.6
            drawing.arrow((rail, -1), (rail, drawing.height - 1), head=False, shade="violet")
        return drawing

    def _message(self, message: UserTurn) -> float:
        drawing, whole, top = self._drawing, self._whole, round(self._unit * 0.8)
        names = ", ".join(each.name for each in message.attachments)
        pieces = [Piece(excerpt(message.text)), Piece(f"  {excerpt(names)}", "muted")]
        pieces += [Piece(f"  ✎ {tr('edited')}", "warn")] if message.edited else []
        inner, indent = top + self._padding * 0.75, self._padding + self._unit * 1.7
        drawing.icon("person", (whole.left + self._padding, inner))
        bottom = drawing.text(pieces, (whole.left + indent, inner), whole.width - indent * 1.4, 3)
        card = Card(self._first, whole, top, bottom + self._padding * 0.75, "bubble", "")
        return self._frame(card, card.bottom)

    def _lead_in(self) -> float:
        """Draw what leads to this band, and return where its cards begin."""
        previous, unit, step = self._band.previous, self._unit, self._first.step
        if self._first.item is not step or self._model.filtered:
            return 0 if previous else unit * 0.8
        if previous is None or isinstance(previous.item, UserTurn):
            is_plain_answer = step_as_of(step, self._model.moment).is_answer
            if self._columns and (headings := self._band.headings) and not is_plain_answer:
                self._drawing.include(headings)
                self._drawing.has_headings = True
                return headings.height
            return 0 if previous else unit * 0.8
        if previous.step.is_answer and previous.step.parent == step.parent:  # the loop had ended
            return unit * 0.5
        above, into = -unit * 0.5, self._whole.left + unit * 3
        if previous.call and previous.call.id == step.parent:
            title = [Piece(tr("A sub-agent runs a loop of its own"), "keyword", "bold")]
            return self._drawing.text(title, (self._whole.left, 0), self._whole.width, small=True)
        if self._columns and (previous.call or previous.step.parent != step.parent):
            out, level, end = self._columns[2].left + unit * 3, unit * 0.4, unit * 1.5
            self._drawing.arrow((out, above), (out, level), (into, level), (into, end - 2))
            return end
        self._drawing.arrow((into, above), (into, unit * 0.8 - 2))
        return unit * 0.8

    def _cards(self, top: float) -> float:
        drawing, rows, top = self._drawing, self._band.rows, round(top)
        step_row = self._first if self._first.item is self._first.step else None
        call_row = rows[-1] if rows[-1].call else None
        side_by_side = bool(self._columns and call_row)
        columns = self._columns if side_by_side else [self._whole] * 3
        cards: list[Card] = []

        def next_top() -> float:
            return top if side_by_side or not cards else round(cards[-1].bottom + self._unit * 0.3)

        if step_row:
            cards.append(self._think(step_row, columns[0], top))
        if call_row and (call := call_row.call):
            asked, found = self._model.act_and_observe(call)
            cards.append(self._act(call_row, call, asked, columns[1], next_top()))
            cards.append(self._observe(call_row, found, columns[2], next_top()))
        bottom = max((card.bottom for card in cards), default=top)
        for card in cards:
            self._frame(card, bottom if side_by_side else card.bottom)
        if call_row and call_row.call:
            self._decision(asked.decision, cards[-2], bottom if side_by_side else cards[-2].bottom)
        middle = (top + bottom) / 2 if side_by_side or len(cards) == 1 else top + self._unit * 1.3
        if step_row:
            size = self._unit * 1.6
            drawing.badge(step_row, self._badge_left(step_row, size), middle, size)
        if side_by_side and call_row:
            self._arrows(call_row, middle, bottom)
        return bottom

    def _badge_left(self, row: Row, size: float) -> float:
        width = max(size, self._unit * (0.55 * len(str(row.step.number)) + 0.5))
        return self._whole.left - width - self._unit * 0.45

    def _arrows(self, row: Row, middle: float, bottom: float) -> None:
        """Further calls of one reply branch off the first one's arrow."""
        think, act, observe = self._columns
        drawing, gap, calls = self._drawing, self._unit * 0.5, row.step.calls
        trunk = think.right + gap * 1.6
        previous, is_first = self._band.previous, self._first.item is row.step
        is_joined = not self._model.filtered
        after_sub_agent = previous is not None and previous.step is not row.step
        if is_first or after_sub_agent:
            drawing.arrow((think.right + gap, middle), (act.left - gap, middle))
        elif is_joined:
            drawing.arrow((trunk, 0), (trunk, middle), (act.left - gap, middle))
        if not is_first:
            place = next(at for at, each in enumerate(calls, 1) if each is row.call)
            words = tr(
                "Step {step}, call {place} of {count}",
                step=row.step.number,
                place=place,
                count=len(calls),
            )
            drawing.note_at_right(Piece(words, "muted"), think.right, middle - drawing.line / 2)
        if is_joined and row.call is not calls[-1] and not row.delegated:
            start = middle if is_first or after_sub_agent else middle - gap
            drawing.arrow((trunk, start), (trunk, bottom + gap), head=False)
        drawing.arrow((act.right + gap, middle), (observe.left - gap, middle))

    def _begin_card(self, column: Column, top: float, heading: int) -> tuple[float, float, float]:
        """The left, top and width of a card's text. A stacked card names itself."""
        left, width = column.left + self._padding, column.width - 2 * self._padding
        top += round(self._padding * 0.7)
        if not self._columns:
            top = self._drawing.text(_headings()[heading], (left, top), width, small=True)
        return left, top, width

    def _think(self, row: Row, column: Column, top: float) -> Card:
        text, said = self._drawing.text, self._model.think(row.step)
        left, y, width = self._begin_card(column, top, 0)
        is_summary = row.step.purpose == "summary"
        if is_summary:
            y = text([Piece(tr("Summary"), "keyword", "bold")], (left, y), width)
        if said.reasoning:
            label = Piece(f"{tr('Reasoning')}  ", "muted", "bold")
            y = text(
                [label, Piece(said.reasoning.replace("\n", " "), "muted")], (left, y), width, 3
            )
        y = text(with_bold(said.text), (left, y), width, MAX_LINES)
        remark = Piece(said.remark, said.tone, "italic" if said.tone == "muted" else "")
        y = text([remark], (left, y), width, MAX_LINES)
        if said.added:
            label = Piece(f"{tr('Added by Stepglass')}  ", "muted", "bold")
            y = text([label, Piece(said.added)], (left, y), width, 3)
        y = text([Piece(said.facts, "muted")], (left, y + 2), width, 2, small=True)
        card = Card(row, column, top, y + self._padding * 0.7)
        if said.tone == "bad":
            return card._replace(fill="bad_tint", border="bad")
        return card._replace(border="violet") if is_summary else card

    def _act(self, row: Row, call: Call, asked: Act, column: Column, top: float) -> Card:
        drawing, sentence = self._drawing, call_sentence(call.name, None)
        left, y, width = self._begin_card(column, top, 1)
        indent = self._unit * 1.6
        drawing.icon(sentence.icon, (left, y))
        title = [Piece(sentence.title, "text", "bold"), Piece(f" {asked.tool}", "muted", "code")]
        y = drawing.text(title, (left + indent, y), width - indent, 2)
        for name, value, before in asked.arguments:
            pieces = [Piece(f"{name} ", "muted", "code")]
            if before:
                pieces += [
                    Piece(before[:24] + "…" * (len(before) > 24), "muted", "struck"),
                    Piece(" "),
                ]
            lines = 3 if len(asked.arguments) == 1 else 2 if before else 1
            y = drawing.text([*pieces, Piece(value, "text", "code")], (left, y), width, lines)
        if asked.more_arguments:
            more = tr("{count} more arguments", count=asked.more_arguments)
            y = drawing.text([Piece(more, "muted")], (left, y), width, small=True)
        if row.delegated:
            is_folded = call.id in self._model.folded
            words = (
                tr("Show the sub-agent's steps") if is_folded else tr("Hide the sub-agent's steps")
            )
            drawing.folds.append((QRectF(column.left, y, column.width, drawing.line * 1.3), row))
            drawing.icon("next" if is_folded else "down", (left, y), "accent")
            y = drawing.text(
                [Piece(words, "accent")], (left + indent, y + 1), width - indent, small=True
            )
        footer = self._decision_height(asked.decision, column) if asked.decision else 0
        return Card(row, column, top, y + self._padding * 0.7 + footer)

    def _decision(self, words: str, card: Card, bottom: float) -> None:
        if words:
            column, top = card.column, round(bottom - self._decision_height(words, card.column))
            area = QRectF(column.left, top, column.width, round(bottom) - top)
            self._drawing.box(area.adjusted(2, 0, -2, -2), "warn_tint")
            self._write_decision(self._drawing, words, column, top)

    def _decision_height(self, words: str, column: Column) -> float:
        """It stands at the foot of its card, so it is measured before it is drawn."""
        scratch = Drawing(self._band.font, outline_selection=True)
        return self._write_decision(scratch, words, column, 0)

    def _write_decision(self, drawing: Drawing, words: str, column: Column, top: float) -> float:
        left, y, indent = column.left + self._padding, top + drawing.line * 0.13, self._unit * 1.6
        drawing.icon("person", (left, y), "warn")
        width = column.width - self._padding * 1.5 - indent
        bottom = drawing.text([Piece(words, "warn")], (left + indent, y + 1), width, 3, small=True)
        return bottom + drawing.line * 0.27

    def _observe(self, row: Row, found: Observe, column: Column, top: float) -> Card:
        text, mark = self._drawing.text, found.mark
        left, y, width = self._begin_card(column, top, 2)
        indent, has_failed = self._unit * 1.5, mark.tone == "bad"
        text([Piece(mark.sign, mark.tone, "bold")], (left, y), indent)
        result = Piece(found.text.replace("\n", " · "), "bad" if has_failed else "text")
        shown = result if found.text else Piece(mark.word, mark.tone)
        y = text([shown], (left + indent, y), width - indent, MAX_LINES)
        lines = tr("{count:,} lines", count=found.lines) if found.lines > 1 else ""
        facts = " · ".join(filter(None, [found.facts, lines]))
        y = text([Piece(facts, "muted")], (left, y + 2), width, 2, small=True)
        card = Card(row, column, top, y + self._padding * 0.7)
        if has_failed:
            return card._replace(fill="bad_tint", border="bad")
        return (
            card._replace(fill="warn_tint", border="warn_border") if mark.tone == "warn" else card
        )

    def _diagnoses(self, row: Row, top: float) -> float:
        for each in self._model.diagnoses(row):
            if each.kind != "failing_tool":  # the red card has said that
                words = [Piece(f"⚠ {each.title}  ", "warn", "bold"), Piece(excerpt(each.cause))]
                top = self._notice(row, words, top + self._unit * 0.35)
        return top

    def _notice(self, row: Row, words: list[Piece], top: float) -> float:
        whole, margin = self._whole, self._padding * 0.45
        corner, width = (whole.left + self._padding, top + margin), whole.width - 2 * self._padding
        bottom = self._drawing.text(words, corner, width, 2, small=True) + margin
        return self._frame(Card(row, whole, top, bottom, "warn_tint", "warn_border"), bottom)

    def _frame(self, card: Card, bottom: float) -> float:
        top, bottom = round(card.top), round(bottom)
        area = QRectF(card.column.left, top, card.column.width, bottom - top)
        self._drawing.box(area, card.fill, card.border)
        self._drawing.targets.append((area, card.row))
        return bottom
