"""The right pane, and what it shares with the loop view: both keep their steps current.

Until a chat has a step the pane holds only its controls, so the window opens fast.
"""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from ...base.language import tr
from ...log import Delta, Update
from ...log import events as e
from ..shell.controller import Controller
from ..widgets.basic import button, column, label, row
from .controls import Controls, with_icon

if TYPE_CHECKING:
    from .steps import Steps

LOOP_SHORTCUT = "Ctrl+Shift+L"
DEBOUNCE_MS = 60  # events come in bursts, and are drawn together
AFTER_OPENING_MS = 10  # the transcript is rebuilt and painted first, and input gets a turn
LIVE_REFRESH_MS = 200  # while a run lasts, its bars grow and its text streams in


class Inspector(QWidget):
    """It does no work while it is hidden. A subclass lays the parts out."""

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self.steps: Steps | None = None
        self.setProperty("role", "panel")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.controls = Controls(controller, self)
        self.state = label(role="muted", wrap=True)
        self.compare = button(tr("Compare…"), self.controls.compare)
        self._empty = label(
            tr(
                "Each request to the model and each tool call will appear here.\n\n"
                "Press Step before you send a message, to go one step at a time."
            ),
            "muted",
            wrap=True,
        )
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._empty.setMargin(24)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._refresh)
        self._live_timer = QTimer(self, singleShot=True, interval=LIVE_REFRESH_MS)
        self._live_timer.timeout.connect(self._show_progress)
        self.controls.step.toggled.connect(self._refresh_soon)
        controller.chat_opened.connect(self._opened)
        controller.updated.connect(self._updated)
        controller.listed_changed.connect(self._refresh_soon)

    def follow(self) -> None:
        if self.steps and not self.steps.following:
            self.steps.follow()
            self._refresh()

    def prepare(self) -> None:
        """Build the list of steps ahead of the first chat that has any."""
        if self.steps is None and not self._controller.chat.history.steps:
            self._steps().hide()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _opened(self) -> None:
        if self.steps:
            self.steps.open_chat()
        self.controls.refresh()
        self._timer.start(AFTER_OPENING_MS)

    def _updated(self, update: Update) -> None:
        stepped = isinstance(update, e.RunStarted) and self._controller.stepping
        if self.steps and (stepped or isinstance(update, e.UserMessage)):
            self.steps.follow()
        if isinstance(update, e.RunStarted | e.RunEnded):
            self.controls.refresh()
        if not isinstance(update, Delta):
            self._refresh_soon()

    def select(self, step: int, call: str) -> None:
        if self._controller.chat.history.steps:
            if not self._steps().isVisible():  # the chat has only just been opened
                self._refresh()
            self._steps().select(step, call)

    def _refresh_soon(self) -> None:
        if self.isVisible() and not 0 <= self._timer.remainingTime() <= DEBOUNCE_MS:
            self._timer.start(DEBOUNCE_MS)

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        history = self._controller.chat.history
        if history.status != "running" or self.controls.go.isEnabled():  # else it says "Pausing…"
            self.controls.refresh()
        self.state.setText(self._state())
        self.state.setVisible(bool(self.state.text()))
        self.compare.setVisible(bool(history.inherited and history.inherited.origin))
        self._empty.setVisible(not history.steps)
        if history.steps:
            self._steps().show()
            self._steps().refresh()
        elif self.steps:
            self.steps.hide()
        if history.status == "running":
            self._live_timer.start()

    def _show_progress(self) -> None:
        if self.isVisible() and self._controller.chat.history.status == "running":
            if self.steps and self.steps.isVisible() and not self._timer.isActive():
                self.steps.show_progress()
            self._live_timer.start()

    def _steps(self) -> "Steps":
        if self.steps is None:
            self.steps = self._add_steps()
        return self.steps

    def _add_steps(self) -> "Steps":
        raise NotImplementedError

    def _state(self) -> str:
        history, words = self._controller.chat.history, []
        if history.inherited and history.inherited.origin:
            words.append(tr("Forked at step {step}.", step=history.inherited.step))
        if history.status == "paused":
            call = next(iter(history.open_calls.values()), None)
            words.append(
                tr("Paused before {tool} runs.", tool=call.name[:60])
                if call
                else tr("Paused before the next request.")
            )
        elif self._controller.stepping:
            words.append(tr("Step mode is on."))
        if breakpoints := history.options.breakpoints:
            words.append(tr("Breakpoints: {tools}.", tools=", ".join(breakpoints)))
        return " ".join(words)


class InspectorPanel(Inspector):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        self.open_loop = button(tr("Open the loop"), lambda: controller.page_requested.emit("loop"))
        with_icon(self.open_loop, "expand")
        self.open_loop.setAccessibleName(tr("Open the loop"))
        self.open_loop.setToolTip(f"{tr('Open the loop')} ({LOOP_SHORTCUT})")
        heading, controls = label(tr("Steps"), "heading"), self.controls
        buttons = controls.go, controls.step, self.open_loop, controls.export, controls.more
        header = self._header = row(heading, None, *buttons, spacing=4)
        self.open_loop.setMinimumWidth(2 * self.fontMetrics().height())
        state = row(self.state, self.compare)
        state.setStretch(0, 1)
        self._box = column(header, state, spacing=6, margin=12)
        self._box.addWidget(self._empty, 1)
        self.setLayout(self._box)
        controller.selected.connect(self.select)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_header()

    def _refresh(self) -> None:
        super()._refresh()
        self._fit_header()  # "Continue" is longer than "Pause"

    def _fit_header(self) -> None:
        words, measure = tr("Open the loop"), self.fontMetrics().horizontalAdvance
        needed = self._header.sizeHint().width() - measure(self.open_loop.text()) + measure(words)
        self.open_loop.setText(words if needed + 30 <= self.width() else "")

    def _add_steps(self) -> "Steps":
        from .steps import PaneSteps

        steps = PaneSteps(self._controller)
        self._box.addWidget(steps, 1)
        return steps
