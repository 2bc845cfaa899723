"""A chat with no message yet."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from ...base.language import tr
from ..widgets.basic import button, column, label, row


class EmptyChat(QWidget):
    example_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        title = label(tr("What shall we do?"))
        font = title.font()
        font.setPointSizeF(font.pointSizeF() * 1.6)
        font.setWeight(font.Weight.DemiBold)
        title.setFont(font)
        promise = label(
            tr("You see every step, and nothing is changed or sent until you approve."),
            "muted",
            wrap=True,
        )
        examples = [
            tr("Is tomorrow a good day for a run in Hangzhou?"),
            tr("What is (87+15)*4?"),
            tr("Save a note: buy milk and eggs on Friday"),
            tr("Draft an email to lin@example.com about lunch"),
        ]
        buttons = [button(x, partial(self._choose, x), "example") for x in examples]
        for text in (title, promise):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        inside = column(None, title, promise, row(None, column(*buttons), None), None, margin=16)
        inside.insertSpacing(3, 12)
        self.setLayout(inside)

    def _choose(self, example: str) -> None:
        self.example_chosen.emit(example)
