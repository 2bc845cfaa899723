"""Turn a CSV file, a workbook or a database into grids of text. This runs in the child process."""

import codecs
import csv
import io
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from ....base.language import tr
from ....base.text import encoding_of, one_line
from ....documents.limits import Unreadable
from ....documents.tables import find_separator
from .header import SEARCHED_ROWS, Header, find_header
from .numbers import EXACT, read_number
from .sql_text import quoted

if TYPE_CHECKING:
    from ....documents.workbooks.sheet import Sheet

SQLITE_START = b"SQLite format 3\0"
MAX_COLUMNS = 2000
MAX_COVER_ROWS = 30
START_BYTES = 2**19  # of a CSV file, in which the separator and the header are looked for

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP = re.compile(rb"(\xef\xbb\xbf)?\s*(<[!?a-z]|MIME-Version)", re.IGNORECASE)
_ONE_COLUMN = re.compile(rb"[^,\n]+(?:\n+-?[0-9.]+(?:,[0-9]+)?)+\n*")  # with decimal commas
_NOISE = re.compile(r"\x1b\[[0-9;]*m|[\0\ufeff\u200b\ufdd0]")  # colour codes and invisible padding


@dataclass
class Grid:
    names: list[str]  # the table's name, and other names that it also has
    header: Header
    rows: Iterable[Sequence[str]]  # those below the header
    separator: str = ""
    body: memoryview | None = None  # the same rows as UTF-8 CSV, for DuckDB to try first
    header_cells: int = 0  # in the widest line of a CSV file's header
    is_database: bool = False  # then every row is data
    notes: list[str] = field(default_factory=list)


def read_grids(name: str, data: bytes, journal: bytes, scratch: Path) -> Iterator[Grid]:
    """`journal` is a database's write-ahead log, if it has one."""
    stem, suffix = PurePath(name).stem, PurePath(name).suffix.lower()
    if data.startswith(SQLITE_START):
        return _database_grids(data, journal, scratch)
    if data.startswith(_WORKBOOK_STARTS):
        return _workbook_grids(name, stem, data)
    if not data:
        return iter(())
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    is_binary = data[:4096].count(0) > 40 and not is_utf16
    if is_binary or data.startswith(b"%PDF") or suffix in (".xlsx", ".xlsm", ".ods", ".db"):
        raise Unreadable(tr("It is not a table. Use a CSV file, a workbook or a SQLite database."))
    if suffix == ".xls" and _MARKUP.match(data):
        raise Unreadable(
            tr("It is a web page or XML under Excel's name. Open it and save it as .xlsx.")
        )
    return _csv_grids([stem, name], data)


def _csv_grids(names: list[str], data: bytes) -> Iterator[Grid]:
    data = _utf8(data)
    if data.startswith(b"```"):  # copied from a chat
        data = data.partition(b"\n")[2].rstrip().removesuffix(b"```")
    separator, declared = find_separator(data[:START_BYTES].decode(errors="ignore"))
    if separator == "," and _ONE_COLUMN.fullmatch(data[:4096].rpartition(b"\n")[0]):
        separator = ";"
    lines = io.BytesIO(data)
    if declared:
        lines.readline()
    rows = _csv_rows(lines, separator)
    first, ends = [], [lines.tell()]
    for row in rows:
        first.append(row)
        ends.append(lines.tell())
        if len(first) >= SEARCHED_ROWS and sum(map(any, first)) >= SEARCHED_ROWS:
            break
    if not any(map(any, first)):
        return
    header = find_header(first)
    is_plain = len(data) > START_BYTES and separator.isascii() and b"\0" not in data
    body = memoryview(data)[ends[header.start] :] if is_plain and b"\x1b" not in data else None
    cells = max(map(len, first[: header.start or 1]))
    yield Grid(names, header, itertools.chain(first[header.start :], rows), separator, body, cells)


def _utf8(data: bytes) -> bytes:
    """The text as UTF-8 with plain line ends."""
    if not (encoding := encoding_of(data)).startswith("utf-8"):
        data = data.decode(encoding, "replace").encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _csv_rows(lines: Iterable[bytes], separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(2**30)
    held: list[str] = []  # the lines of the current row

    def decoded() -> Iterator[str]:
        for line in lines:
            held.append(_NOISE.sub("", line.decode(errors="replace")))
            yield held[-1]

    reader = csv.reader(decoded(), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if len(held) > 1 or held[0].count('"') % 2:
            _check_quotes(held, row, separator, reader.line_num - len(held) + 1)
        held.clear()
        yield [cell.strip() for cell in row]


def _check_quotes(lines: list[str], row: list[str], separator: str, number: int) -> None:
    """A quote that is never closed would swallow the cells and rows after it."""
    try:
        next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        if len(lines) > 1 or "\n" in row[-1] or separator in row[-1]:
            raise Unreadable(
                tr(
                    "Line {number} has a quote that is not closed: {line} Close it or remove it.",
                    number=number,
                    line=one_line(lines[0], 80),
                )
            ) from None


def _workbook_grids(name: str, stem: str, data: bytes) -> Iterator[Grid]:
    from ....documents.workbooks.reading import read_workbook

    sheets = [sheet for sheet in read_workbook(data).sheets if sheet.rows]
    visible = [sheet for sheet in sheets if not sheet.is_hidden]
    first = min(visible, key=_is_cover, default=None)
    for sheet in sorted(sheets, key=lambda each: each is not first):
        rows = _sheet_rows(sheet)
        if not any(map(any, rows[:SEARCHED_ROWS])):
            continue
        header = find_header(rows[:SEARCHED_ROWS])
        own = f"{stem}.{sheet.name}"
        names = [stem, own, name] if sheet is first else [own]
        notes = _fill_merged(sheet, rows, header.start) + _sheet_notes(sheet)
        if sheet is first and sheet is not visible[0]:
            note = tr(
                "This is the sheet {name}. The sheets before it hold only notes.", name=sheet.name
            )
            notes.append(note)
        yield Grid(names, header, rows[header.start :], notes=notes)


def _is_cover(sheet: "Sheet") -> bool:
    """Whether it holds only a few lines of text, or of "Author: Li", and no amounts."""
    if len(sheet.rows) > MAX_COVER_ROWS:
        return False
    rows = [[cell for cell in row if cell != ""] for row in sheet.rows]
    wide = [row for row in rows if len(row) > 1 and not str(row[0]).endswith((":", "："))]
    amounts = [x for row in rows for x in row if isinstance(x, int | float) or read_number(str(x))]
    is_list = len(wide) == 0 and len(sheet.column_numbers) == 1 and len(rows) > 3
    is_list = is_list and not any(len(str(row[0])) > 30 for row in rows if row)
    return not is_list and len(wide) < 2 and len(amounts) < min(2, len(rows) - 1 or 1)


def _sheet_rows(sheet: "Sheet") -> list[list[str]]:
    rows = [[*map(_cell_text, row)] for row in sheet.rows]
    down = {number: at for at, number in enumerate(sheet.row_numbers)}
    across = {number: at for at, number in enumerate(sheet.column_numbers)}
    units = defaultdict(set)
    for (_, column), shown in sheet.shown.items():
        if (number := read_number(shown)) and number.unit not in ("", "%"):
            units[column].add(number.unit)
    for (row, column), shown in sheet.shown.items():
        # The format counts for an id with zeros in front, and where € stands among $.
        if (shown.isdigit() or len(units[column]) > 1) and row in down and column in across:
            rows[down[row]][across[column]] = shown
    for (row, column), text in sheet.marked.items():
        if row in down and column in across:
            rows[down[row]][across[column]] = _cell_text(text)
    return rows


def _fill_merged(sheet: "Sheet", rows: list[list[str]], start: int) -> list[str]:
    """A label that spans rows belongs to each of them. An amount does not: it would count twice."""
    is_filled = False
    for down, across in sheet.merged_indexes():
        is_amount = isinstance(sheet.rows[down[0]][across[0]], int | float)
        if down[0] >= start and not is_amount:
            for row in down[1:]:
                rows[row][across[0]], is_filled = rows[down[0]][across[0]], True
    return [tr("A merged label was repeated in each of its rows.")] * is_filled


def _sheet_notes(sheet: "Sheet") -> list[str]:
    notes = []
    if sheet.is_hidden:
        notes.append(tr("It is a hidden sheet."))
    if hidden := len(sheet.hidden_rows.intersection(sheet.row_numbers)):
        notes.append(tr("Hidden rows are included: {count}.", count=hidden))
    if struck := sorted({row + 1 for row, _ in sheet.struck}):
        rows = ", ".join([*map(str, struck[:8])] + ["…"] * (len(struck) > 8))
        notes.append(tr("Struck-out cells are included, in the rows {rows}.", rows=rows))
    if sheet.formulas:
        notes.append(
            tr(
                "Formulas without a saved result are empty: {count}. Open and save the workbook "
                "to calculate them.",
                count=len(sheet.formulas),
            )
        )
    return notes


def _cell_text(value: object) -> str:
    match value:
        case str():
            return _NOISE.sub("", value).strip()
        case bool():
            return str(value).lower()
        case float() if value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        case float():
            return f"{EXACT}{value:.15g}"  # the digits that a spreadsheet keeps
        case None:
            return ""
        case datetime() if value.time() == time():
            return str(value.date())
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case bytes():
            return f"({len(value)} B)"
    return str(value)


def _database_grids(data: bytes, journal: bytes, scratch: Path) -> Iterator[Grid]:
    """Read a copy, because SQLite makes files beside a database even to read it."""
    import sqlite3

    (scratch / "copy.db").write_bytes(data)
    (scratch / "copy.db-wal").write_bytes(journal)
    with closing(sqlite3.connect(scratch / "copy.db")) as database:
        database.text_factory = lambda raw: raw.decode(errors="replace")
        database.execute("PRAGMA trusted_schema = OFF")
        names = database.execute(
            "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
            "AND substr(name, 1, 7) != 'sqlite_' ORDER BY type"
        )
        for (name,) in names.fetchall():
            try:
                found = database.execute(f"SELECT * FROM {quoted(name)}")
            except sqlite3.OperationalError:  # it needs an extension, or a table that has gone
                continue
            header = Header([column[0] for column in found.description], 0, [])
            yield Grid([name], header, ([*map(_cell_text, row)] for row in found), is_database=True)
