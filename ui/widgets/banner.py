"""A message across the top of the window, which takes no focus and blocks nothing."""

from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from .basic import label, row


class Banner(QFrame):
    def __init__(self, action: QWidget) -> None:
        super().__init__()
        self.message = label(wrap=True)
        self.message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        line = row(label("!", "bad"), self.message, action, margin=10)
        line.setStretch(1, 1)
        self.setLayout(line)
        self.hide()

    def show_message(self, message: str) -> None:
        self.message.setText(message[:1500])
        self.setVisible(bool(message))
