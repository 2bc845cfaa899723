"""How far one message may run."""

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
            Field("max_steps", tr("Most steps"), tr("Requests to the model, summaries aside.")),
            Field("max_tokens", tr("Most tokens"), tr("Input and output. Empty means no limit.")),
            Field(
                "max_seconds",
                tr("Most seconds"),
                tr("Waiting for you does not count. Empty means no limit."),
            ),
            Field("tool_seconds", tr("Seconds for a tool"), tr("For each read or MCP call.")),
        ]
        self.form = TableForm(fields, Limits())
        self.save = button(tr("Save"), self._save, "primary")
        about = tr("These apply to each message of yours. At a limit the chat stops and asks.")
        self.lay_out(label(about, "muted", wrap=True), self.form, row(None, self.save), self.status)

    def refresh(self) -> None:
        self.form.follow(self.engine.settings.limits)

    def _save(self) -> None:
        self.write(lambda: self.form.changes("limits"))
