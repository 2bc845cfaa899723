"""Settings: a tab for each section, built when it is first opened."""

from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from ...base.language import tr
from ..shell.controller import Controller
from ..widgets.basic import column, label
from .backup import BackupSection
from .files import FilesSection
from .general import GeneralSection
from .limits import LimitsSection
from .mail import MailSection
from .mcp import McpSection
from .memory import MemorySection
from .models import ModelsSection
from .section import Section, scrolling
from .web import WebSection


class SettingsPage(QWidget):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller = controller
        self._kinds: dict[str, type[Section]] = {
            tr("General"): GeneralSection,
            tr("Models"): ModelsSection,
            tr("Limits"): LimitsSection,
            tr("Mail"): MailSection,
            tr("Files"): FilesSection,
            tr("Web"): WebSection,
            "MCP": McpSection,
            tr("Memory"): MemorySection,
            tr("Backup"): BackupSection,
        }
        self.sections: dict[str, Section] = {}
        self.tabs, self._stack = QTabBar(expanding=False), QStackedWidget()
        self.tabs.setAccessibleName(tr("Settings"))
        for name in self._kinds:
            self.tabs.addTab(name)
        self.tabs.currentChanged.connect(self._open)
        head = column(label(tr("Settings"), "heading"), self.tabs)
        head.setContentsMargins(24, 18, 24, 0)
        self.setLayout(column(head, self._stack, spacing=0))
        self.setFocusProxy(self.tabs)
        self._open()

    def _open(self) -> None:
        name = list(self._kinds)[self.tabs.currentIndex()]
        if name not in self.sections:
            self.sections[name] = self._kinds[name](self._controller)
            self._stack.addWidget(scrolling(self.sections[name]))
        self._stack.setCurrentIndex(list(self.sections).index(name))
