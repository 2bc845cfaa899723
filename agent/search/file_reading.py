"""Turn files into passages. Many small files share one child process, which is slow to start."""

import re
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple

from ..base.errors import StepglassError
from ..base.language import tr
from ..base.processes import ProcessFailed, in_process
from ..base.threads import in_thread
from ..documents import formats, limits
from ..documents.pdf import ocr
from ..documents.reading import parse_document
from .file_scan import cannot_open, is_current
from .passages import cut
from .tokenizer import indexed

MAX_FILE_CHARS = 2_000_000  # the rest of a file is not searched
MAX_BATCH_FILES = 200
MAX_BATCH_BYTES = 4 * 2**20
MAX_BATCH_SECONDS = 4  # then the child returns what it has, so that progress is saved
MAX_QUICK_BYTES = 2**17  # plain text of this size is read sooner than a process starts


class Unread(NamedTuple):
    path: str
    stamp: str
    data: bytes = b""


class FilePassage(NamedTuple):
    page: int  # 0 if the file has no pages
    text: str
    words: str


@dataclass(frozen=True)
class ReadFile:
    path: str
    stamp: str  # "" if the next check should try it again
    passages: Sequence[FilePassage] = ()
    problem: str = ""  # why some or all of it cannot be searched


async def read_next(waiting: deque[Unread], folders: Sequence[Path]) -> list[ReadFile]:
    """Take some files from the start of the queue, and read them."""
    batch, failed = await in_thread(_load, list(_take(waiting)), folders)
    read = await _parse(batch) if batch else []
    waiting.extendleft(each._replace(data=b"") for each in reversed(batch[len(read) :]))
    return failed + read


def words_of(path: str, passage: str) -> str:
    """A file's name counts in each passage: a contract need not repeat whose it is."""
    return indexed(f"{PurePath(path).stem}\n{passage}")[1]


def size_of(file: Unread) -> int:
    return int(file.stamp.rpartition(" ")[2])


def _take(waiting: deque[Unread]) -> Iterator[Unread]:
    room = MAX_BATCH_BYTES
    for count in range(min(len(waiting), MAX_BATCH_FILES)):
        if (room := room - size_of(waiting[0])) < 0 and count:
            return
        yield waiting.popleft()


def _load(files: list[Unread], folders: Sequence[Path]) -> tuple[list[Unread], list[ReadFile]]:
    loaded, failed = [], []
    for file in files:
        try:
            limits.check_size(size_of(file))
            if is_current(file.path, file.stamp, folders):
                loaded.append(file._replace(data=Path(file.path).read_bytes()))
            else:
                failed.append(ReadFile(file.path, "", problem=tr("It is being changed.")))
        except OSError as error:  # another program may hold it for a moment
            failed.append(ReadFile(file.path, "", problem=cannot_open(error)))
        except StepglassError as error:
            failed.append(ReadFile(file.path, file.stamp, problem=str(error)))
    return loaded, failed


async def _parse(batch: list[Unread]) -> list[ReadFile]:
    """The result is for a start of the batch, and at least for its first file."""
    size = sum(len(each.data) for each in batch)
    if size <= MAX_QUICK_BYTES and all(formats.is_plain(_suffix(x), x.data) for x in batch):
        return await in_thread(parse_batch, batch)
    if len(batch) == 1:
        return [await _parse_alone(batch[0])]
    try:
        budget = limits.budget(size, is_image=ocr.is_installed(), is_word=True)
        return await in_process(budget, parse_batch, batch)
    except (ProcessFailed, MemoryError):  # halve it until the file that is to blame is alone
        return await _parse(batch[: len(batch) // 2])


async def _parse_alone(file: Unread) -> ReadFile:
    """With the limits that any other reading of this file has."""
    name = PurePath(file.path).name
    try:
        document = await parse_document(name, file.data, text_only=not ocr.is_installed())
    except StepglassError as error:
        subject = tr("Cannot read {name}. {reason}", name=name, reason="")
        return ReadFile(file.path, file.stamp, problem=str(error).removeprefix(subject))
    return await in_thread(_split, file, document.media_type, document.text, document.notes)


def parse_batch(batch: list[Unread]) -> list[ReadFile]:
    read, deadline = [], time.monotonic() + MAX_BATCH_SECONDS
    for file in batch:
        try:
            media_type, content = formats.parse(
                _suffix(file), file.data, text_only=not ocr.is_installed()
            )
            read.append(_split(file, media_type, content.text, content.notes))
        except StepglassError as error:
            read.append(ReadFile(file.path, file.stamp, problem=str(error)))
        if time.monotonic() > deadline:
            break
    return read


def _suffix(file: Unread) -> str:
    return PurePath(file.path).suffix.lower()


def _split(file: Unread, media_type: str, text: str, notes: Sequence[str]) -> ReadFile:
    pages, problem = [(0, text[:MAX_FILE_CHARS])], ""
    if media_type == "application/pdf":
        pages, scanned = _without_remarks(_pages(pages[0][1], tr("Page {number}", number="#")))
        if scanned:
            problem = tr("Scanned pages that are not searched: {count:,}", count=scanned)
    elif media_type.endswith(".presentation"):
        pages = list(_pages(pages[0][1], tr("Slide {number}", number="#")))
    passages = [
        FilePassage(number, passage, words_of(file.path, passage))
        for number, page in pages
        for passage in cut(page)
    ]
    if len(text) > MAX_FILE_CHARS:
        problem = tr("Only its first {limit:,} characters are searched.", limit=MAX_FILE_CHARS)
    elif not passages:
        problem = problem or " ".join(notes)
    return ReadFile(file.path, file.stamp, passages, problem)


def _pages(text: str, title: str) -> Iterator[tuple[int, str]]:
    """Split a text at the reader's headings, which count up from 1. In `title`, # is a number."""
    heading = r"(\d+)".join(map(re.escape, title.split("#")))
    ending = re.escape(tr("Form fields"))
    number = start = 0
    for found in re.finditer(rf"^## (?:{heading}(?=\W|$)|{ending}$)", text, re.MULTILINE):
        if not found[1] or int(found[1]) == number + 1:
            yield number, text[start : found.start()]
            number, start = int(found[1] or 0), found.end()
    yield number, text[start:]


def _without_remarks(pages: Iterable[tuple[int, str]]) -> tuple[list[tuple[int, str]], int]:
    """What the reader says of a page is no passage of it. Also counts the pages that are scans."""
    scans = (
        tr("(This page is scanned or drawn. Its content can only be read as a picture.)"),
        tr("(This page is scanned or drawn, and its content is left out.)"),
    )
    kept, scanned = [], 0
    for number, page in pages:
        first, _, rest = page.strip().partition("\n")
        scanned += first in scans
        kept.append((number, rest if first in (*scans, tr("(This page is empty.)")) else page))
    return kept, scanned
