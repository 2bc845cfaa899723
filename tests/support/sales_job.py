"""An office job from end to end: its made-up files, and the replies of a model that does it.

A test of the window runs it, and so do the pictures of the manual.
"""

import random
import tomllib
from datetime import date, timedelta
from pathlib import Path

from openpyxl import Workbook
from PySide6.QtGui import QFont, QPainter, QPdfWriter

from support.endpoint import says

WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
TOTALS = (412_300, 338_100), (287_900, 301_400), (198_000, 221_800)  # by region, then by quarter
QUARTERS = date(2026, 4, 1), date(2026, 7, 1)
ORDERS = 500  # of one region in one quarter


class SalesJob:
    def __init__(self, parent, language="en"):
        self.words = words = WORDS[language]
        self.folder, self.sheet = parent / words["folder"], parent / words["sheet"]
        self.folder.mkdir()
        _write_sheet(self.sheet, words)
        for name, pages in words["documents"].items():
            write_pdf(self.folder / name, pages)

    def query(self):
        words = self.words
        return "query_tables", {"files": [words["sheet"]], "sql": words["sql"], "chart": "bar"}

    def search(self):
        return "search_files", {"query": self.words["search"]}

    def write_report(self):
        return "write_file", {"path": self.words["report_name"], "content": self.words["report"]}

    def file_reports(self):
        words = self.words
        moves = [{"path": name, "to": f"{words['archive']}/{name}"} for name in words["old"]]
        return "move_files", {"moves": moves}

    def replies(self):
        """Those up to the list of changes."""
        changes = self.write_report(), self.file_reports()
        return [
            says("", self.query()),
            says("", self.search()),
            says(self.words["found"], *changes),
        ]


def write_pdf(path, pages):
    writer = QPdfWriter(str(path))
    writer.setResolution(96)
    with QPainter(writer) as painter:
        font = QFont(painter.font())
        font.setPointSize(10)
        painter.setFont(font)
        for number, page in enumerate(pages):
            if number:
                writer.newPage()
            for at, line in enumerate(page.splitlines()):
                painter.drawText(40, 60 + 20 * at, line)


def _write_sheet(path, words):
    """As people keep one: with a title above the header, and a total below the orders."""
    dice, orders = random.Random(1), []
    for region, totals in zip(words["regions"], TOTALS, strict=True):
        for start, total in zip(QUARTERS, totals, strict=True):
            cuts = sorted(dice.sample(range(1, total), ORDERS - 1))
            for low, high in zip([0, *cuts], [*cuts, total], strict=True):
                orders.append((start + timedelta(dice.randrange(91)), region, high - low))
    book = Workbook()
    total = words["total"], None, sum(map(sum, TOTALS))
    for row in [words["title"]], [], words["header"], *sorted(orders), total:
        book.active.append(row)
    book.save(path)
