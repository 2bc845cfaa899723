"""Lays a band out for the side pane: one line each for Think, Act and Observe."""

from time import time

from PySide6.QtCore import QRectF

from ...base.language import tr
from ...inspection import Row, call_sentence, excerpt, retry_text
from ...log import Attempt, Call, Step, UserTurn
from .drawing import Drawing, Piece, with_bold
from .step_list import Band


def lay_out_pane(band: Band) -> Drawing:
    return _Layout(band).draw()


class _Layout:
    def __init__(self, band: Band) -> None:
        self._band, self._model = band, band.model
        self._drawing = drawing = Drawing(band.font, outline_selection=False)
        self._unit = unit = drawing.unit
        self._indent = unit * 1.8 * bool(band.rows[0].step.parent)
        digits = len(str(band.rows[0].step.number))
        self._left = self._indent + unit * max(2.3, 0.55 * digits + 1.3)
        self._right = band.width - unit * 0.3
        self._y = 0.0

    def draw(self) -> Drawing:
        drawing, first = self._drawing, self._band.rows[0]
        self._y = 1 if first.call else round(self._unit * 0.4)
        for row in self._band.rows:
            top = self._y
            match row.item:
                case UserTurn():
                    drawing.icon("person", (self._unit * 0.5, top), "muted")
                    self._line(
                        [Piece(excerpt(row.title), "muted")], Piece("✎" * row.edited, "warn")
                    )
                case Step() as step:
                    self._think(row, step)
                case Attempt() as attempt:
                    self._line([Piece(f"↻ {retry_text(attempt) or row.title}", "warn")])
                case Call() as call:
                    self._call(row, call)
            area = QRectF(self._indent, top - 1, self._band.width - self._indent, self._y - top + 2)
            drawing.targets.append((area, row))
        drawing.height = round(self._y + 2)
        if self._indent:
            rail = self._unit * 1.1
            drawing.arrow((rail, -1), (rail, drawing.height - 1), head=False, shade="violet")
        return drawing

    def _think(self, row: Row, step: Step) -> None:
        drawing, said = self._drawing, self._model.think(step)
        size = self._unit * 1.3
        drawing.badge(row, self._indent + self._unit * 0.4, self._y + drawing.line / 2, size)
        if words := said.text or said.added:
            pieces = with_bold(words)
        elif said.reasoning:
            pieces = [Piece(f"{tr('Reasoning')} ", "muted", "bold"), Piece(said.reasoning, "muted")]
        else:
            pieces = [Piece(said.remark, said.tone, "italic" if said.tone == "muted" else "")]
        if step.purpose == "summary":
            pieces.insert(0, Piece(f"{tr('Summary')} ", "keyword", "bold"))
        spent = row.time(time()) if said.facts else ""
        self._line([*self._signs(row), *pieces], Piece(spent, "muted"))

    def _call(self, row: Row, call: Call) -> None:
        drawing, indent = self._drawing, self._unit * 1.5
        then = self._model.as_shown(call)
        asked, found = self._model.act_and_observe(call)
        sentence = call_sentence(call.name, then.effective_arguments)
        if row.delegated:
            is_folded, left = call.id in self._model.folded, self._indent + self._unit * 0.5
            drawing.icon("next" if is_folded else "down", (left, self._y), "accent")
            drawing.folds.append((QRectF(0, self._y, self._left, drawing.line * 2), row))
        drawing.icon(sentence.icon, (self._left, self._y), "muted")
        pieces = [
            Piece(text, "text", "bold" if is_value else "") for text, is_value in sentence.parts
        ]
        spent = row.time(time()) if then.status in ("ok", "error") else ""
        self._line([*self._signs(row), *pieces], Piece(spent, "muted"), indent)
        mark, listed = found.mark, self._model.listed
        if then.status == "waiting" and call.id in listed:  # one line, under the last of them
            if call.id != [*listed][-1]:
                return
            words = tr("{count:,} changes wait for you", count=sum(listed.values()))
            asked = asked._replace(decision=words)
        drawing.text([Piece(mark.sign, mark.tone, "bold")], (self._left + 1, self._y), indent)
        if then.status in ("waiting", "rejected") and asked.decision:
            pieces = [Piece(asked.decision, "warn")]
        elif then.status in ("ok", "error") and found.text:
            pieces = [Piece(found.text, "bad" if then.status == "error" else "muted")]
        else:
            pieces = [Piece(f"{mark.word}  ", mark.tone), Piece(found.text, "muted")]
        self._line(pieces, Piece(tr("approved") if then.approved else "", "warn"), indent)

    def _signs(self, row: Row) -> list[Piece]:
        is_diagnosed = any(each.kind != "failing_tool" for each in self._model.diagnoses(row))
        return [Piece("⚠ " * is_diagnosed + "✎ " * row.edited, "warn")]

    def _line(self, pieces: list[Piece], note: Piece | None = None, indent: float = 0) -> None:
        """The note takes its room first, so the two never overlap."""
        drawing, left = self._drawing, self._left + indent
        right = drawing.note_at_right(note, self._right, self._y) if note else self._right
        flat = [piece._replace(text=piece.text.replace("\n", " ")) for piece in pieces]
        drawing.text(flat, (left, self._y), right - left)
        self._y += drawing.line
