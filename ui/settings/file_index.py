"""How far the search index of the granted folders has got, and what could not be read."""

from PySide6.QtWidgets import QProgressBar, QWidget

from ...base.language import tr
from ..approval.text_views import LongText
from ..shell.controller import Controller
from ..shell.file_indexing import indexing_state
from ..widgets.basic import button, column, label, row
from .status import Status

MAX_LISTED = 1000


class FileIndexStatus(QWidget):
    def __init__(self, controller: Controller) -> None:
        super().__init__()
        self._controller, self._listed = controller, dict[str, str]()
        self.status, self.problem_count = Status(), Status()
        self.bar = QProgressBar(textVisible=False)
        self.bar.setAccessibleName(tr("Search index"))
        self.problems = LongText()
        self.problems.setFixedHeight(self.fontMetrics().height() * 9)
        rebuild = row(button(tr("Rebuild the index"), self._rebuild), None)
        title = label(tr("Search index"), "section")
        parts = title, self.status, self.bar, self.problem_count, self.problems, rebuild
        self.setLayout(column(*parts, spacing=12))
        controller.indexing_changed.connect(self.refresh)

    def refresh(self) -> None:
        engine = self._controller.engine
        self.setVisible(bool(engine.settings.files.folders))
        if self.isHidden():
            return
        now = engine.file_search.progress
        text, done, total = indexing_state(self._controller)
        if now.error:
            self.status.show_error(now.error)
        elif text or not now.is_listed:
            self.status.show_text(text or tr("Looking for files…"))
        else:
            self.status.show_success(tr("Up to date. Files: {count:,}", count=now.files))
        self.bar.setVisible(bool(total))
        self.bar.setMaximum(total or 1)
        self.bar.setValue(done)
        heading = tr("Could not be read, or only in part ({count:,}):", count=len(now.problems))
        self.problem_count.show_warning(heading if now.problems else "")
        self.problems.setAccessibleName(heading)
        self.problems.setVisible(bool(now.problems))
        if now.problems != self._listed:
            self._listed = now.problems
            lines = [f"{path}\n{now.problems[path]}" for path in sorted(now.problems)[:MAX_LISTED]]
            if (more := len(now.problems) - MAX_LISTED) > 0:
                lines.append(tr("{count} more are not listed.", count=more))
            self.problems.set_text("\n\n".join(lines))

    def _rebuild(self) -> None:
        rebuilding = self._controller.engine.file_search.rebuild()
        self._controller.spawn(rebuilding, failed=self.status.show_error)
