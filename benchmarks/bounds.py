"""What files and servers that are made to be costly cost us, and that large ones are still read.

Each case runs the command line in a new home, under a memory cap. The peaks are sampled every
10 ms. Linux only, for the cap. Run: python benchmarks/bounds.py [WORD IN A CASE'S NAME]...
"""

import io
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

import docx
import openpyxl
import psutil

CAP_MEGABYTES = 2000  # for each process
MAX_SECONDS, MAX_MEGABYTES = 10, 500
FLOODING_SERVER = Path(__file__).resolve().parents[1] / "tests" / "support" / "flooding_server.py"
STEPGLASS = "import sys; from stepglass.ui.shell.launcher import main; sys.exit(main())"


def with_part(
    path: Path, part: str, old: bytes, pieces: Iterable[bytes], link: str = ""
) -> list[str]:
    """Save an empty Office file with `pieces` in place of `old`; return the command to read it."""
    empty = io.BytesIO()
    (docx.Document() if path.suffix == ".docx" else openpyxl.Workbook()).save(empty)
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for name in source.namelist():
            data = source.read(name)
            if name == "word/_rels/document.xml.rels":
                data = data.replace(b"</Relationships>", f"{link}</Relationships>".encode())
            with new.open(name, "w") as file:
                if name == part:
                    head, data = data.replace(b"<sheetData/>", b"<sheetData></sheetData>").split(
                        old
                    )
                    file.writelines([head, *pieces, old])
                file.write(data)
    return ["tool", "read_file", json.dumps({"path": str(path)})]


def word(folder: Path, pieces: Iterable[bytes], link: str = "") -> list[str]:
    return with_part(folder / "a.docx", "word/document.xml", b"<w:sectPr ", pieces, link)


def sheet(folder: Path, pieces: Iterable[bytes]) -> list[str]:
    return with_part(folder / "a.xlsx", "xl/worksheets/sheet1.xml", b"</sheetData>", pieces)


def one_link(folder: Path) -> list[str]:
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/hyperlink"
    target = "https://example.com/" + "a" * 100_000
    link = f'<Relationship Id="long" Type="{kind}" Target="{target}" TargetMode="External"/>'
    use = b'<w:p><w:hyperlink r:id="long"><w:r><w:t>a</w:t></w:r></w:hyperlink></w:p>'
    return word(folder, [use * 10_000], link)


def paragraphs(millions: int, folder: Path) -> list[str]:
    return word(folder, [b"<w:p/>" * 1_000_000] * millions)


def one_row(millions: int, folder: Path) -> list[str]:
    return sheet(folder, [b"<row>", *[b"<c/>" * 1_000_000] * millions, b"</row>"])


def diagonal(folder: Path) -> list[str]:
    letters = openpyxl.utils.get_column_letter
    rows = (f'<row r="{n}"><c r="{letters(n)}{n}"><v>1</v></c></row>' for n in range(1, 4400))
    return sheet(folder, (each.encode() for each in rows))


def long_report(folder: Path) -> list[str]:
    chance = random.Random(0)
    run = '<w:r><w:rPr><w:rFonts w:ascii="Arial"/><w:sz w:val="22"/></w:rPr><w:t>{} </w:t></w:r>'
    words = [f"word{number}" for number in range(5000)]
    runs = (
        "".join(run.format(" ".join(chance.choices(words, k=8))) for _ in range(5))
        for _ in range(30_000)
    )
    return word(folder, (f"<w:p>{each}</w:p>".encode() for each in runs))


def long_sheet(folder: Path) -> list[str]:
    cells = ("".join(f"<c><v>{row * n / 7}</v></c>" for n in range(10)) for row in range(50_000))
    return sheet(folder, (f"<row>{each}</row>".encode() for each in cells))


def endless_line(folder: Path) -> list[str]:
    server = {"command": sys.executable, "args": [str(FLOODING_SERVER), "start"]}
    (folder.parent / "home" / "mcp.json").write_text(json.dumps({"mcpServers": {"a": server}}))
    return ["tool", "a__flood", "{}"]


def foreign_import(folder: Path) -> list[str]:
    with (folder / "a.jsonl").open("wb") as file:
        file.writelines([b"x" * 2**20] * 600)
    return ["import", str(folder / "a.jsonl")]


COSTLY: dict[str, Callable[[Path], list[str]]] = {
    "Word, one long link 10,000 times": one_link,
    "Word, 20 million empty paragraphs": partial(paragraphs, 20),
    "Word, 5 million empty paragraphs": partial(paragraphs, 5),
    "Excel, one row of 25 million cells": partial(one_row, 25),
    "Excel, one row of 8 million cells": partial(one_row, 8),
    "Excel, 4,400 cells along the diagonal": diagonal,
    "MCP server that writes no line break": endless_line,
    "Import of 600 MB that is no chat": foreign_import,
}
ORDINARY = {
    "Ordinary Word, 30,000 paragraphs": long_report,
    "Ordinary Excel, 500,000 cells": long_sheet,
}


def cap_memory() -> None:
    import resource  # Windows has none, and the tests use the files above there too

    resource.setrlimit(resource.RLIMIT_DATA, (CAP_MEGABYTES * 2**20,) * 2)


def measure(name: str, prepare: Callable[[Path], list[str]], root: Path) -> bool:
    home, files = root / "home", root / "files"
    for folder in (home, files):
        folder.mkdir()
    (home / "settings.toml").write_text(f'language = "en"\n[files]\nfolders = ["{files}"]\n')
    command = [sys.executable, "-P", "-c", STEPGLASS, *prepare(files)]
    environment = os.environ | {"STEPGLASS_HOME": str(home)}
    parent = child = 0.0
    used, start = sum(os.times()[2:4]), time.monotonic()
    with (root / "output").open("w") as output:
        process = psutil.Popen(
            command, env=environment, stdout=output, stderr=subprocess.STDOUT, preexec_fn=cap_memory
        )
        while process.poll() is None:
            with suppress(psutil.Error, OSError):
                parent = max(parent, process.memory_info().rss / 2**20)
                lists = Path(f"/proc/{process.pid}/task").glob("*/children")
                children = [
                    psutil.Process(int(n)) for each in lists for n in each.read_text().split()
                ]
                child = max(child, sum(each.memory_info().rss for each in children) / 2**20)
            time.sleep(0.01)
    seconds, used = time.monotonic() - start, sum(os.times()[2:4]) - used
    text = (root / "output").read_text()
    if name in ORDINARY:
        passed = process.returncode == 0
    else:
        is_bounded = seconds <= MAX_SECONDS and parent + child <= MAX_MEGABYTES
        passed = is_bounded and "Traceback" not in text
    print(
        f"{'ok' if passed else 'MISSED'}  {name}: {seconds:.1f} s ({used:.1f} s of CPU), "
        f"parent {parent:.0f} MB, child {child:.0f} MB\n    {' '.join(text[:160].split())}",
        flush=True,
    )
    return passed


def main() -> int:
    results = []
    for name, prepare in (COSTLY | ORDINARY).items():
        if not sys.argv[1:] or any(each in name for each in sys.argv[1:]):
            with tempfile.TemporaryDirectory() as root:
                results.append(measure(name, prepare, Path(root)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
