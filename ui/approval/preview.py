"""A plan's fields and body: a mail as a mail, a change as a diff, anything else as a table."""

from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from ...base.language import tr
from ...tools import Plan
from ..widgets.basic import column, label
from .document_view import DocumentView
from .text_views import LongText, text_view

MAX_ROWS = 60  # each row is two widgets; more fields are shown as one text


class Preview(QWidget):
    def __init__(self, plan: Plan, *, with_body: bool = True) -> None:
        super().__init__()
        box = column()
        self.body: QWidget | None = None
        if len(plan.fields) > MAX_ROWS:
            lines = (f"{name}: {value}".replace("\n", "\n    ") for name, value in plan.fields)
            box.addWidget(LongText("\n".join(lines)), 1)
        elif plan.fields:
            box.addLayout(_table(plan))
        if plan.body and with_body:
            is_diff = plan.view == "diff"
            body = self.body = _body(plan)
            body.setAccessibleName(tr("Changes") if is_diff else tr("Text"))
            if isinstance(body, LongText):  # it scrolls by itself, in whatever room is left
                body.setMinimumHeight(body.minimumSizeHint().height())
                body.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
            if is_diff:
                box.addWidget(label(_count_changed_lines(plan.body), "muted"))
            box.addWidget(body, 1)
        else:
            box.addStretch()
        self.setLayout(box)

    def limit_body(self, height: int) -> None:
        """In a list, a long body gets this height and scrolls, so the other changes stay near."""
        if isinstance(self.body, LongText):
            # A layout leaves no room for an ignored height, whatever its minimum.
            self.body.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            self.body.setFixedHeight(min(self.body.sizeHint().height(), height))
        elif isinstance(self.body, DocumentView):
            self.body.setMaximumHeight(height)


def _body(plan: Plan) -> QWidget:
    if plan.view == "document":
        from ...inspection import document_html  # it loads the Markdown parser

        if html := document_html(plan.body):
            return DocumentView(html)
    return LongText(plan.body, diff=True) if plan.view == "diff" else text_view(plan.body, "body")


def _table(plan: Plan) -> QGridLayout:
    grid = QGridLayout()
    grid.setHorizontalSpacing(16)
    grid.setVerticalSpacing(6)
    grid.setColumnStretch(1, 1)
    for index, (name, value) in enumerate(plan.fields):
        heading = text_view(name, "muted")
        heading.setFixedWidth(min(heading.sizeHint().width(), 150))
        is_addressed = plan.view == "mail" and name in (tr("To"), tr("Cc"))
        shown = text_view(value, "strong" if is_addressed else "")
        shown.setAccessibleName(name[:80])
        grid.addWidget(heading, index, 0)
        grid.addWidget(shown, index, 1)
    return grid


def _count_changed_lines(diff: str) -> str:
    hunks = diff[max(diff.find("\n@@"), 0) :] if "@@" in diff else ""
    return tr(
        "Lines added: {added:,} · removed: {removed:,}",
        added=hunks.count("\n+"),
        removed=hunks.count("\n-"),
    )
