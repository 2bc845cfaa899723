"""What write_file does for a Word document or a workbook. The plan's body is the content."""

from pathlib import Path

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.text import one_line
from ....documents.typed_cells import formula_cells, typed_table
from ....documents.write_excel import workbook_bytes
from ...plan import Outcome, Plan
from ...tool import ToolContext
from . import changes, folders, hard_links

SUFFIXES = (".docx", ".xlsx")
MAX_CHARS = 1_000_000
MAX_EXAMPLES = 3


def prepare(path: Path, content: str) -> Plan:
    if len(content) > MAX_CHARS:
        raise StepglassError(
            tr(
                "The content is over the limit of {limit:,} characters for {suffix}. "
                "Split it into several files.",
                limit=MAX_CHARS,
                suffix=path.suffix,
            )
        )
    kind, warnings = tr("Word document"), []
    if path.suffix.lower() == ".xlsx":
        header, rows = typed_table(content)
        kind = tr("Excel workbook. Rows under the header: {rows:,}", rows=len(rows))
        if len(header) > 1 and (wider := [row for row in rows if len(row) > len(header)]):
            warnings.append(
                tr(
                    "Rows with more cells than the header: {count:,}. "
                    "A comma may have split a value.",
                    count=len(wider),
                )
            )
    before, is_linked = changes.read_if_present(path), hard_links.is_linked(path)
    if before is not None:
        warnings.append(
            tr(
                "This replaces the whole file. Its formatting, pictures, formulas and other "
                "sheets are not kept. Undo brings the file back."
            )
        )
    return Plan(
        title=tr("Create this file?") if before is None else tr("Replace this file?"),
        button=tr("Create file") if before is None else tr("Replace file"),
        view="document" if path.suffix.lower() == ".docx" else "text",
        fields=((tr("File"), str(path)), (tr("Format"), kind)),
        body=content,
        warnings=(*warnings, *[hard_links.warning()] * is_linked),
        undoable=True,
        data={
            "office": path.suffix.lower(),
            "path": str(path),
            "before": changes.fingerprint(before),
            "is_linked": is_linked,
        },
    )


def commit(plan: Plan, context: ToolContext) -> Outcome:
    if plan.data["office"] == ".xlsx":
        data = workbook_bytes(*typed_table(plan.body))
    else:
        from ....documents.write_word import word_bytes  # its libraries are slow to import

        data = word_bytes(plan.body)
    path = folders.locate_again(plan.data["path"], context)
    links = hard_links.check(path, plan.data["is_linked"])
    return Outcome(
        tr("Wrote {path} ({size} bytes).", path=path, size=len(data)) + links,
        undo=changes.replace(path, plan.data["before"], data),
        file=str(path),
    )


def formula_warnings(path: Path, text: str) -> list[str]:
    """A CSV file is written as given, and Excel runs the formulas in it."""
    if path.suffix.lower() not in (".csv", ".tsv") or not (cells := formula_cells(text)):
        return []
    return [
        tr(
            "Cells that a spreadsheet program may run as formulas: {count:,}, such as {examples}",
            count=len(cells),
            examples="  ".join(one_line(cell, 40) for cell in cells[:MAX_EXAMPLES]),
        )
    ]
