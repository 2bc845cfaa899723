"""How long large files take to read, and a large change to preview.

Run: python benchmarks/documents.py
"""

import io
import random
import time
from collections.abc import Callable

import openpyxl

from stepglass.documents.formats import parse
from stepglass.tools.builtin.files.diff import unified_diff


def report(label: str, work: Callable[[], object]) -> None:
    start = time.process_time()
    work()
    print(f"{label}: {time.process_time() - start:.1f} s of processor time", flush=True)


def main() -> None:
    line = "1042;杭州;Paper, A4;1200,50;2024-02-01\r\n".encode()
    table = line * (50 * 2**20 // len(line))
    report("50 MB of text", lambda: parse(".txt", table))
    report("50 MB of CSV", lambda: parse(".csv", table))

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in range(50_000):
        sheet.append([f"item {row}", *(row * column / 7 for column in range(9))])
    book.save(packed := io.BytesIO())
    label = f"500,000 cells of Excel ({packed.tell() / 2**20:.1f} MB)"
    report(label, lambda: parse(".xlsx", packed.getvalue()))

    lines = [f"line {number}\n" for number in range(200_000)]
    shuffled = random.Random(0).sample(lines, len(lines))
    before, after = "".join(lines), "".join(shuffled)
    report("diff of 200,000 shuffled lines", lambda: unified_diff(before, after, "a.txt"))


if __name__ == "__main__":
    main()
