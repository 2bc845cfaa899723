"""Settings for the step, token and time limits of a run."""

from ...base.language import tr
from ...config import Limits
from ..shell.controller import Controller
from ..widgets.basic import button, label, row
from .fields import Field, TableForm
from .section import Section


class LimitsSection(Section):
    def __init__(self, controller: Controller) -> None:
        super().__init__(controller)
        fields = [
            Field(
                "max_steps",
                tr("Step limit"),
                tr("This counts requests to the model, except summaries."),
            ),
            Field("max_tokens", tr("Token limit"), tr("Input and output. Empty means no limit.")),
            Field(
                "max_seconds",
                tr("Time limit (seconds)"),
                tr("Waiting for you does not count. Empty means no limit."),
            ),
            Field("tool_seconds", tr("Tool time-out (seconds)"), tr("For each read or MCP call.")),
        ]
        self.form = TableForm(fields, Limits())
        self.save = button(tr("Save"), self._save, "primary")
        about = tr("These apply to each message of yours. At a limit the chat stops and asks.")
        self.lay_out(label(about, "muted", wrap=True), self.form, row(None, self.save), self.status)

    def refresh(self) -> None:
        self.form.follow(self.engine.settings.limits)

    def _save(self) -> None:
        self.write(lambda: self.form.changes("limits"))
