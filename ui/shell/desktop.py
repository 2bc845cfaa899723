"""Creates the window, applies its theme and language, and reports uncaught errors."""

import asyncio
import gc
import importlib
from contextlib import suppress

from PySide6.QtCore import QLibraryInfo, QLocale, QObject, Qt, QTimer, QTranslator
from PySide6.QtWidgets import QApplication, QMessageBox
from shiboken6 import isValid

from ...base.errors import StepglassError
from ...base.language import set_language
from ...base.threads import in_thread
from ...chats import Engine, preload
from ..widgets.alert import alert
from ..widgets.input_guard import InputGuard
from ..widgets.theme import apply_text_size, apply_theme
from .controller import Controller
from .error_log import log_error, unexpected_error_text
from .file_indexing import FileIndexing
from .window import MainWindow

POLL_MS = 1000
PAUSE_SECONDS = 0.01  # between two pieces of work that is done ahead, so that input gets a turn


class Desktop(QObject):
    def __init__(self, app: QApplication, engine: Engine) -> None:
        super().__init__()
        self._app, self._engine = app, engine
        self.controller = controller = Controller(engine)
        self.quitting = asyncio.Event()
        self.loading: asyncio.Future[None] | None = None
        self._dark: bool | None = None
        self._text_settings: tuple[str, int] | None = None  # the language and the text size
        self._translator = QTranslator(self)
        self._alert: QMessageBox | None = None
        self._file_indexing = FileIndexing(controller, self)
        self._input_guard = InputGuard(app, self)
        with suppress(Exception):  # gone or unreadable, it must not keep the window from opening
            controller.chat = engine.chat(controller.state.chat)
        self._apply_appearance()
        self.window = self._new_window(active=True)
        self._poll_timer = QTimer(self, interval=POLL_MS)
        self._poll_timer.timeout.connect(controller.poll)
        self._poll_timer.start()
        # Queued, because the widget that changed a setting may not outlive the change.
        controller.settings_changed.connect(
            self._settings_changed, Qt.ConnectionType.QueuedConnection
        )
        controller.run_ended.connect(self._index)
        app.styleHints().colorSchemeChanged.connect(self._settings_changed)

    def bring_to_front(self) -> None:
        self.window.setWindowState(self.window.windowState() & ~Qt.WindowState.WindowMinimized)
        self.window.raise_()
        self.window.activateWindow()

    def report(self, error: BaseException) -> None:
        """Report an exception that a slot or a task did not catch."""
        if isinstance(error, StepglassError):
            self.controller.failed.emit(str(error))
            return
        log = self._engine.home.error_log
        log_error(log, error)
        if not self.quitting.is_set() and not (self._alert and isValid(self._alert)):
            self._alert = alert(self.window, unexpected_error_text(error, log))

    async def close(self) -> None:
        self.quitting.set()
        self._poll_timer.stop()
        self.window.save_geometry()
        self.window.hide()
        await self.controller.close()
        self.window.deleteLater()

    def _new_window(self, active: bool) -> MainWindow:
        window = MainWindow(self.controller)
        window.closed.connect(self.quitting.set)
        window.painted.connect(self._load)
        window.setAttribute(Qt.WidgetAttribute.WA_ShowWithoutActivating, not active)
        window.show()
        self._input_guard.watch(window.windowHandle())  # one can scroll it without the focus
        if active:  # without a window manager, it does not get the focus by itself
            window.activateWindow()
        return window

    def _apply_appearance(self) -> bool:
        """Apply the theme, language and text size. Return True if the window must be rebuilt."""
        settings, app = self._engine.settings, self._app
        system_dark = app.styleHints().colorScheme() == Qt.ColorScheme.Dark
        dark = system_dark if settings.theme == "system" else settings.theme == "dark"
        text_settings = settings.language or _system_language(), settings.text_size
        needs_rebuild = text_settings != self._text_settings
        if needs_rebuild:
            set_language(text_settings[0])
            app.removeTranslator(self._translator)
            folder = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
            if text_settings[0] == "zh" and self._translator.load("qtbase_zh_CN", folder):
                app.installTranslator(self._translator)
        if needs_rebuild or dark != self._dark:
            apply_theme(app, dark)
            apply_text_size(app, settings.text_size)  # a style sheet restores Windows's own fonts
        self._dark, self._text_settings = dark, text_settings
        return needs_rebuild

    def _settings_changed(self) -> None:
        if self.quitting.is_set():
            return
        if self._apply_appearance():
            old = self.window
            old.save_geometry()
            self.window = self._new_window(active=self._app.activeWindow() is not None)
            if not old.isMaximized():
                self.window.setGeometry(old.geometry())
            self.window.show_page(old.page)
            old.hide()
            old.deleteLater()
        self._load()

    def _index(self) -> None:
        self._engine.recall.index_soon()
        self._file_indexing.update()

    def _load(self) -> None:
        if self.loading is None and self._engine.profile():
            self.loading = self.controller.spawn(self._preload())
        elif self.loading and self.loading.done():
            self.window.chat.composer.tools.count()
        elif self.loading is None:  # there is no model yet
            self._file_indexing.update()

    async def _preload(self) -> None:
        # Each pass of the garbage collector over the imported objects would stall the window,
        # and none of them is garbage.
        gc.disable()
        try:
            await self._engine.toolbox.tools(start_servers=False)
            self.window.chat.composer.tools.count()
            await in_thread(importlib.import_module, "markdown_it")
            await in_thread(preload)
            await self._prepare_panes()
            gc.freeze()
        finally:
            gc.enable()
        self._index()

    async def _prepare_panes(self) -> None:
        """Spare the first chat that is shown a long stall. Widgets must be made in this thread."""
        from ...inspection import compile_phrases

        await in_thread(compile_phrases)
        for name in ("chat.markdown", "chat.transcript", "inspector.detail", "inspector.steps"):
            importlib.import_module(f"..{name}", __package__)
            await asyncio.sleep(PAUSE_SECONDS)
        self.window.chat.prepare()
        await asyncio.sleep(PAUSE_SECONDS)
        if self.window.inspector:
            self.window.inspector.prepare()


def _system_language() -> str:
    """Qt knows the desktop's language on macOS and Windows too, where no variable tells it."""
    return "zh" if QLocale.system().uiLanguages()[0].startswith("zh") else "en"
