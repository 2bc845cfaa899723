"""The tools that answer questions about tables with SQL, and save the answers."""

from pathlib import Path, PurePath
from typing import Annotated, Any

import msgspec

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.records import Json, Record
from ....base.text import storable
from ....base.threads import in_thread
from ....documents.table_records import ChartKind
from ...functions import tool
from ...plan import Outcome, Plan
from ...tool import ToolContext
from ..files import changes, folders, hard_links
from .jobs import Job, run_job
from .results import Preview
from .source import NotLoaded, Source

MAX_FILES = 50
MAX_SQL_CHARS = 100_000
MAX_UNDO_MEGABYTES = 400  # more than any file that `save_table` writes

Files = Annotated[list[str], "Paths, or names of attached files"]


class Saving(Record, frozen=True):
    """The plan's data: the result whose rows have `digest` replaces the file that is `before`."""

    files: list[str]
    sql: str
    digest: str
    rows: int
    path: str
    before: str
    is_linked: bool


@tool(kind="read")
async def query_tables(
    files: Files, sql: str, context: ToolContext, chart: ChartKind = ""
) -> Outcome:
    """Run one DuckDB SELECT over CSV, Excel or SQLite files. Use it for sums, counts, rankings.
    The table of sales.xlsx is "sales", and a sheet is "sales.Sheet name". The user sees the result
    as a table, and with chart also its first column against the others."""
    text, table = await _run("query", files, sql, context, chart)
    mask = context.keys.mask
    columns = tuple(msgspec.structs.replace(x, name=mask(x.name)) for x in table.columns)
    notes = tuple(map(mask, table.notes))
    return Outcome(text, table=msgspec.structs.replace(table, columns=columns, notes=notes))


@tool(kind="write")
async def save_table(files: Files, sql: str, path: str, context: ToolContext) -> Plan:
    """Save the whole result of a SELECT, as for query_tables, in an .xlsx or .csv file."""
    target = await in_thread(folders.locate, path, context)
    if target.suffix.lower() not in (".xlsx", ".csv"):
        raise StepglassError(tr("A table is saved as .xlsx or .csv. Change the end of the path."))
    before = await in_thread(lambda: changes.fingerprint(changes.read_if_present(target)))
    found: Preview = await _run("preview", files, sql, context, _is_workbook(target))
    is_linked = hard_links.is_linked(target)
    warnings = [hard_links.warning()] * is_linked
    if before:
        warnings.append(tr("This replaces the whole file, with any other sheets and formatting."))
    if found.formulas and not _is_workbook(target):
        warnings.append(
            tr(
                "Cells that a spreadsheet would take for a formula get an apostrophe in "
                "front: {count}.",
                count=found.formulas,
            )
        )
    size = tr("{rows:,} rows, {columns} columns", rows=found.rows, columns=found.columns)
    fields = [
        (tr("File"), str(target)),
        (tr("Table"), size),
        (tr("From"), ", ".join(files)),
        ("SQL", sql),
    ]
    if found.notes:
        fields.append((tr("Changes"), context.keys.mask("\n".join(found.notes))))
    return Plan(
        title=tr("Replace this file?") if before else tr("Create this file?"),
        button=tr("Replace file") if before else tr("Create file"),
        view="text",
        fields=tuple(fields),
        body=context.keys.mask(found.text) + "…" * (found.rows > found.shown),
        warnings=tuple(warnings),
        undoable=True,
        data=msgspec.to_builtins(
            Saving(files, sql, found.digest, found.rows, str(target), before, is_linked)
        ),
    )


@save_table.on_commit
async def _commit(plan: Plan, context: ToolContext) -> Outcome:
    saving = msgspec.convert(plan.data, Saving)
    is_workbook = _is_workbook(Path(saving.path))
    data, digest = await _run("export", saving.files, saving.sql, context, is_workbook)
    if digest != saving.digest:
        raise StepglassError(
            tr(
                "The result is not the one in the preview, so nothing was saved. A file has "
                "changed, or the query uses the current time. Ask again."
            )
        )

    def write() -> Outcome:
        path = folders.locate_again(saving.path, context)
        links = hard_links.check(path, saving.is_linked)
        text = tr("Saved {rows:,} rows in {path}.", rows=saving.rows, path=path) + links
        return Outcome(text, undo=changes.replace(path, saving.before, data), file=str(path))

    return await in_thread(write)


@save_table.on_undo
def _undo(receipt: Json, context: ToolContext) -> str:
    folders.locate_again(receipt["path"], context)
    return changes.restore(receipt, MAX_UNDO_MEGABYTES)


for _tool in (query_tables, save_table):
    _tool.offer_when(lambda settings: bool(settings.files.folders))
query_tables.reads_attached_tables = True


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


async def _run(job: Job, files: list[str], sql: str, context: ToolContext, option: object) -> Any:
    if not 0 < len(files) <= MAX_FILES:
        raise StepglassError(
            tr("Name 1 to {limit} files in files.", limit=MAX_FILES) + _attached(context)
        )
    if len(sql) > MAX_SQL_CHARS or "\0" in sql:
        raise StepglassError(
            tr("The SQL must be plain text of at most {limit:,} characters.", limit=MAX_SQL_CHARS)
        )
    sources = await in_thread(lambda: [*dict.fromkeys(_source(x, context) for x in files)])
    try:
        return await run_job(job, sources, storable(sql), option)
    except NotLoaded:  # reading an attachment from the log takes longer than most queries
        sources = await in_thread(lambda: [_with_data(each, context) for each in sources])
        return await run_job(job, sources, storable(sql), option)


def _source(file: str, context: ToolContext) -> Source:
    """An attachment's name wins over a path. Models often leave out its extension."""
    ids = context.attachment_ids
    if file in ids:
        return Source(file, ids[file])
    missing = tr("There is no file {path}. Check the path.", path=storable(file[:300]))
    if context.settings.files.folders:
        path = folders.locate(file, context)
        with changes.explain_os_errors(path):
            if path.exists():
                return Source.at(path)
    for name in reversed([*ids]):
        if file.casefold() in (name.casefold(), PurePath(name).stem.casefold()):
            return Source(name, ids[name])
    if file in context.attachment_names:
        raise _not_kept(file)
    raise StepglassError(missing + _attached(context))


def _with_data(source: Source, context: ToolContext) -> Source:
    if source.path:
        return source
    if (file := context.attachment(source.version)) is None:
        raise _not_kept(source.name)
    return Source(source.name, source.version, data=file.data)


def _not_kept(name: str) -> StepglassError:
    return StepglassError(
        tr("Only the text of {name} was kept. Attach it again to query it.", name=name)
    )


def _attached(context: ToolContext) -> str:
    names = ", ".join(context.attachment_names)
    return " " + tr("The attached files are: {names}", names=names) if names else ""
