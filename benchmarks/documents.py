"""How long large files take to read, and a large change to preview.

Run: python benchmarks/documents.py
"""

import io
import random
import time
from collections.abc import Callable
from pathlib import Path

import openpyxl
import pypdfium2
from PIL import Image

from stepglass.documents.formats import parse
from stepglass.tools.builtin.files.diff import unified_diff

SAMPLE_PDF = Path(__file__).parents[1] / "tests" / "documents" / "pdf" / "samples" / "harbour.pdf"


def report(label: str, work: Callable[[], object]) -> None:
    start = time.process_time()
    work()
    print(f"{label}: {time.process_time() - start:.1f} s of processor time", flush=True)


def pdf_and_pictures() -> None:
    sample, long = pypdfium2.PdfDocument(SAMPLE_PDF), pypdfium2.PdfDocument.new()
    for _ in range(100):
        long.import_pages(sample)
    long.save(pages := io.BytesIO())
    report(f"{len(long)} short pages of PDF", lambda: parse(".pdf", pages.getvalue()))

    page = sample[0].render(scale=200 / 72).to_pil()
    page.save(scan := io.BytesIO(), "PDF", save_all=True, append_images=[page] * 19)
    report("20 scanned pages", lambda: parse(".pdf", scan.getvalue()))

    screenshot = Image.new("RGB", (1080, 10_800))
    for top in range(0, screenshot.height, 900):
        screenshot.paste(page, (-100, top - 100))
    screenshot.save(packed := io.BytesIO(), "PNG")
    report("a screenshot of 1,080 x 10,800 pixels", lambda: parse(".png", packed.getvalue()))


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
    pdf_and_pictures()

    lines = [f"line {number}\n" for number in range(200_000)]
    shuffled = random.Random(0).sample(lines, len(lines))
    before, after = "".join(lines), "".join(shuffled)
    report("diff of 200,000 shuffled lines", lambda: unified_diff(before, after, "a.txt"))


if __name__ == "__main__":
    main()
