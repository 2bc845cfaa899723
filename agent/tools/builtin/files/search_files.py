"""Search the granted folders. The index is in `search/`; this words its results for a model."""

from collections.abc import Iterator, Sequence

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.text import one_line
from ...functions import tool
from ...plan import Outcome
from ...sources import Found, Source
from ...tool import ToolContext

MAX_NAMED_PROBLEMS = 10


@tool(kind="read")
async def search_files(query: str, context: ToolContext) -> Outcome:
    """Search the text of the documents in the user's folders. Use when you do not know which file
    holds the answer. In your answer, name the file and page that you used."""
    if context.search_files is None:
        raise StepglassError(tr("File search is not available here."))
    if not query.strip():
        raise StepglassError(tr("The query is empty. Give some words to search for."))
    found = await context.search_files(query)
    passages = [f"[{at}] {_place(x)}\n{x.text}" for at, x in enumerate(found.sources, 1)]
    parts = [
        "\n".join([_count(found.sources), *_progress(found)]),
        *passages,
        "\n".join(_left_out(found)),
    ]
    return Outcome("\n\n".join(filter(None, parts)), sources=tuple(found.sources))


search_files.offer_when(lambda settings: bool(settings.files.folders))


def _count(sources: Sequence[Source]) -> str:
    if not sources:
        return tr("No passage matches. Try other words.")
    if (files := len({each.path for each in sources})) > 1:
        return tr("{count} passages in {files} files", count=len(sources), files=files)
    return tr("{count} passages in 1 file", count=len(sources)) if sources[1:] else tr("1 passage")


def _place(source: Source) -> str:
    path = _printable(source.path)
    return tr("{path}, page {page}", path=path, page=source.page) if source.page else path


def _printable(path: str) -> str:
    return repr(path) if len(path.splitlines()) > 1 else path


def _progress(found: Found) -> Iterator[str]:
    if found.files is None:
        yield tr("The folders are still being listed. Search again later.")
    elif found.unread:
        yield tr(
            "Only {done:,} of {total:,} files have been indexed so far. Search again later.",
            done=found.files - found.unread,
            total=found.files,
        )


def _left_out(found: Found) -> Iterator[str]:
    if found.meaning_problem:
        yield tr("Only keywords were searched. {cause}", cause=found.meaning_problem)
    elif found.unembedded:
        yield tr("Passages found only by keywords so far: {count:,}", count=found.unembedded)
    if found.not_documents and not found.sources:
        yield tr(
            "Pictures, recordings, archives and programs are not searched ({count:,} here).",
            count=found.not_documents,
        )
    if found.problems:
        yield tr("Could not be read, or only in part ({count:,}):", count=len(found.problems))
    for path in sorted(found.problems)[:MAX_NAMED_PROBLEMS]:
        yield f"- {_printable(path)}: {one_line(found.problems[path], 200)}"
    if len(found.problems) > MAX_NAMED_PROBLEMS:
        yield tr("{count} more are not listed.", count=len(found.problems) - MAX_NAMED_PROBLEMS)
