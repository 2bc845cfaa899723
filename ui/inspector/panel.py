"""The right pane."""

from PySide6.QtWidgets import QWidget

from ..controller import Controller


class InspectorPanel(QWidget):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
