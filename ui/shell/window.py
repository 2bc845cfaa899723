"""The main window. It lays the panes out, and builds each when it is first needed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QSize, Qt, QTimer, Signal
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QKeyEvent,
    QKeySequence,
    QPaintEvent,
    QResizeEvent,
    QShortcut,
)
from PySide6.QtWidgets import (
    QFrame,
    QLineEdit,
    QPlainTextEdit,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QWidget,
)

from ...base.language import tr
from ..chat.pane import ChatPane
from ..widgets.banner import Banner
from ..widgets.basic import button, column, confirm, icon_button
from ..widgets.desktop_open import open_file
from ..widgets.tab_order import move_focus
from .controller import Controller
from .notice import Notice
from .sidebar import Sidebar

if TYPE_CHECKING:
    from ..approval.flow import ApprovalFlow
    from ..inspector.loop_view import LoopView
    from ..inspector.panel import InspectorPanel

TEXT_SIZES = (50, 67, 80, 90, 100, 110, 125, 150, 175, 200, 250, 300)
DEFERRED_BUILD_MS = 40  # keys typed during the launch show before the other panes are built
SETTLE_MS = 100  # those panes are drawn before work in the background competes with them


class MainWindow(QWidget):
    painted = Signal()  # emitted once, after the panes are painted, when slow work may start
    closed = Signal()

    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller, self._state = controller, controller.state
        self.page = "chat"
        self.inspector: InspectorPanel | None = None
        self.loop: LoopView | None = None
        self.approvals: ApprovalFlow | None = None
        self._before_first_paint, self._may_close = True, False
        self._prefer_inspector = False  # where there is room for only one side pane
        self.sidebar = Sidebar(controller)
        left = icon_button("left-pane", tr("Show or hide the chats"), self.toggle_sidebar)
        right = icon_button("right-pane", tr("Show or hide the steps"), self.toggle_inspector)
        self.chat = ChatPane(controller, left, right)
        self.pages: dict[str, QWidget] = {"chat": self.chat}
        self._stack = QStackedWidget()
        self._stack.addWidget(self.chat)
        self.notice = Notice(controller, self._stack)
        self.broken_settings = Banner(button(tr("Open the file"), self._open_settings_file))
        middle, self._right = QWidget(), QFrame()
        layout = column(self.broken_settings, self.notice, self._stack, spacing=0)
        layout.setStretch(2, 1)
        middle.setLayout(layout)
        self._right.setProperty("role", "panel")
        self._right.setLayout(column())
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=1)
        for pane in (self.sidebar, middle, self._right):
            self._splitter.addWidget(pane)
        self._splitter.setStretchFactor(1, 1)
        self._splitter.splitterMoved.connect(self._remember_widths)
        self.setLayout(column(self._splitter))
        self.setMinimumSize(640, 480)  # or large text would push it off the screen
        self.setWindowTitle("Stepglass")
        self.setAcceptDrops(True)
        if not self.restoreGeometry(self._state.geometry):
            self.resize(self.screen().availableSize().boundedTo(QSize(1440, 860)))
        self._add_shortcuts()
        controller.page_requested.connect(self._page_requested)
        controller.settings_changed.connect(self._check_settings)
        self._check_settings()
        self._arrange()
        self.chat.setFocus()

    def show_page(self, page: str) -> None:
        if page not in self.pages:
            is_loop = page == "loop"
            self.pages[page] = self._new_loop() if is_loop else _new_page(page, self._controller)
            self._stack.addWidget(self.pages[page])
        before, self.page = self.page, page
        for name, each in self.pages.items():  # a hidden page would still claim its width
            policy = QSizePolicy.Policy.Preferred if name == page else QSizePolicy.Policy.Ignored
            each.setSizePolicy(policy, policy)
        self.sidebar.mark_page(page)
        self._stack.setCurrentWidget(self.pages[page])
        self._arrange()
        if self.loop and page != before and "loop" in (page, before):
            self._hand_over(self.loop)
        self.pages[page].setFocus()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        """The chat takes files too. The rest of the window takes only folders."""
        event.setAccepted(any(Path(each).is_dir() for each in _local_paths(event)))

    def dropEvent(self, event: QDropEvent) -> None:
        from ..chat.folder_drop import offer_folders

        offer_folders(self, self._controller, _local_paths(event))

    def toggle_loop(self) -> None:
        self._controller.page_requested.emit("chat" if self.page == "loop" else "loop")

    def _page_requested(self, page: str) -> None:
        """A fork that is made in the loop view opens in the loop view."""
        if not (self.page == "loop" and self.loop and self.loop.take_new_fork()):
            self.show_page(page)

    def _new_loop(self) -> QWidget:
        from ..inspector.loop_view import LoopView

        self.loop = LoopView(self._controller)
        return self.loop

    def _hand_over(self, loop: "LoopView") -> None:
        """The selection and the approval dialog go with the user, into the loop or out of it."""
        entering = self.page == "loop"
        old, new = (self.inspector, loop) if entering else (loop, self.inspector)
        steps = old.steps if old else None
        if steps and not steps.following and (row := steps.chosen):
            select = loop.select if entering else self._controller.selected.emit
            select(row.step.number, row.call.id if row.call else "")
        elif new:
            new.follow()
        if self.approvals:
            self.approvals.move_to(loop.dialog_area if entering else self.chat.stack)

    def toggle_sidebar(self) -> None:
        if self.page == "loop":
            self.show_page("chat")
            return
        self._state.sidebar_shown, self._prefer_inspector = self.sidebar.isHidden(), False
        self._arrange()

    def toggle_inspector(self) -> None:
        if self.loop and self.page == "loop":
            self.loop.toggle_details()
            return
        shown = self._right.isVisible() if self.page == "chat" else self._state.inspector_shown
        self._state.inspector_shown, self._prefer_inspector = not shown, True
        self._arrange()

    def save_geometry(self) -> None:
        self._state.geometry = bytes(self.saveGeometry().data())

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.WindowUnblocked and self.isVisible():
            self.activateWindow()  # without a window manager, focus does not return by itself
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._before_first_paint:
            self._before_first_paint = False
            QTimer.singleShot(DEFERRED_BUILD_MS, self, self._build_deferred_parts)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus(self, forward)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() != Qt.Key.Key_Escape:
            super().keyPressEvent(event)
        elif self.notice.isVisible():
            self._dismiss()
        elif self.page != "chat":
            self.show_page("chat")
        elif self._controller.chat.running:
            self.chat.composer.stop()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._controller.engine.running_chats() and not self._may_close:
            event.ignore()
            confirm(
                self,
                tr("A chat is still running. Quit anyway?"),
                tr(
                    "It will be stopped, and you can continue it later. "
                    "An action under way gets a few seconds to finish."
                ),
                tr("Stop and quit"),
                self._close_anyway,
            )
        else:
            self.closed.emit()

    def _close_anyway(self) -> None:
        self._may_close = True
        self.close()

    def _build_deferred_parts(self) -> None:
        """Build the parts that the first paint does not need."""
        from ..approval.flow import ApprovalFlow

        self.chat.fill()
        approvals = ApprovalFlow(self._controller, self, self._nothing_typed, self.chat.stack)
        approvals.covering.connect(self.chat.covered)
        self.approvals = approvals
        self._arrange()
        self.sidebar.chats.refresh()
        QTimer.singleShot(SETTLE_MS, self, self.painted.emit)

    def _nothing_typed(self) -> bool:
        """Return whether the composer and the focused field are both empty."""
        match self.focusWidget():
            case QLineEdit() as line if line.text():
                return False
            case QPlainTextEdit() as box if not box.isReadOnly() and box.toPlainText().strip():
                return False
        return self.chat.composer.is_empty()

    def _arrange(self) -> None:
        state, on_chat = self._state, self.page == "chat"
        # Other pages need the sidebar to return to the chat.
        show_sidebar = (state.sidebar_shown or not on_chat) and self.page != "loop"
        show_inspector = state.inspector_shown and on_chat
        if show_inspector and self.approvals and not self.inspector:
            from ..inspector.panel import InspectorPanel

            self.inspector = InspectorPanel(self._controller)
            if layout := self._right.layout():
                layout.addWidget(self.inspector)
        panes = self.sidebar, self.chat, self.inspector or self._right
        crowded = sum(each.minimumSizeHint().width() for each in panes) > self.width()
        if show_sidebar and show_inspector and crowded:
            show_sidebar, show_inspector = not self._prefer_inspector, self._prefer_inspector
        self.sidebar.setVisible(show_sidebar)
        self._right.setVisible(show_inspector)
        left = show_sidebar * state.sidebar_width
        right = show_inspector * min(state.inspector_width or self.width() // 3, self.width() // 2)
        self._splitter.setSizes([left, self.width() - left - right, right])

    def _remember_widths(self) -> None:
        left, _, right = self._splitter.sizes()
        self._state.sidebar_width = left or self._state.sidebar_width
        self._state.inspector_width = right or self._state.inspector_width

    def _add_shortcuts(self) -> None:
        chats = self.sidebar.chats
        shortcuts: dict[str, Callable[[], object]] = {
            "Ctrl+N": self.sidebar.new_chat,
            "Ctrl+F; Ctrl+K": self._find,
            "Ctrl+L": partial(self.show_page, "chat"),
            "Ctrl+Shift+L": self.toggle_loop,
            "Ctrl+O": self.chat.composer.choose_files,
            "Ctrl+.": self.chat.composer.stop,
            "Ctrl+B": self.toggle_sidebar,
            "Ctrl+I": self.toggle_inspector,
            "Ctrl+,": partial(self.show_page, "settings"),
            "Ctrl+Tab; Ctrl+PgDown": partial(chats.open_neighbour, 1),
            "Ctrl+Shift+Tab; Ctrl+PgUp": partial(chats.open_neighbour, -1),
            "Ctrl++; Ctrl+=": partial(self._zoom, 1),
            "Ctrl+-": partial(self._zoom, -1),
            "Ctrl+0": partial(self._zoom, 0),
            "F1": self.sidebar.show_help,
            "Ctrl+Q": self.close,
        }
        for keys, command in shortcuts.items():
            shortcut = QShortcut(self)
            shortcut.setKeys(QKeySequence.listFromString(keys))
            shortcut.setContext(Qt.ShortcutContext.ApplicationShortcut)  # from the dialog too
            shortcut.activated.connect(self.activateWindow)
            shortcut.activated.connect(command)

    def _find(self) -> None:
        if self.loop and self.page == "loop":
            self.loop.start_search()
            return
        self._state.sidebar_shown, self._prefer_inspector = True, False
        self._arrange()
        self.sidebar.search.setFocus()
        self.sidebar.search.selectAll()

    def _zoom(self, direction: int) -> None:
        now = self._controller.engine.settings.text_size
        further = [size for size in TEXT_SIZES if (size - now) * direction > 0]
        size = min(further, key=lambda size: abs(size - now), default=now if direction else 100)
        self._controller.change_settings({("text_size",): size})

    def _dismiss(self) -> None:
        self.notice.show_message("")

    def _check_settings(self) -> None:
        self.broken_settings.show_message(self._controller.engine.settings_error)

    def _open_settings_file(self) -> None:
        open_file(self._controller, self._controller.engine.home.settings)


def _local_paths(event: QDropEvent) -> list[str]:
    return [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]


def _new_page(page: str, controller: Controller) -> QWidget:
    match page:
        case "agents":
            from ..pages.agents import AgentsPage

            return AgentsPage(controller)
        case "notes":
            from ..pages.notes import NotesPage

            return NotesPage(controller)
        case "actions":
            from ..pages.actions import ActionsPage

            return ActionsPage(controller)
        case "tools":
            from ..pages.tools import ToolsPage

            return ToolsPage(controller)
        case "checks":
            from ..pages.checks import ChecksPage

            return ChecksPage(controller)
    from ..settings.page import SettingsPage

    return SettingsPage(controller)
