"""Send work on tables to a child process, which keeps the tables for the next query."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from ....base.errors import StepglassError
from ....base.language import tr
from ....base.processes import Budget, KeptProcess, OverBudget, ProcessFailed
from .source import Source

BUDGET = Budget(seconds=600, megabytes=3000)  # the limit on a tool's time usually comes first
IDLE_SECONDS = 180

Job = Literal["describe", "query", "preview", "export"]

_process = KeptProcess(IDLE_SECONDS)


async def run_job(job: Job, sources: Sequence[Source], *args: object) -> Any:
    """Call the function `job` of `queries.py` on these files. Cancelling it ends the process."""
    # The folder is ours, so that it is also removed when the child is killed.
    with tempfile.TemporaryDirectory(prefix="stepglass-", ignore_cleanup_errors=True) as scratch:
        try:
            return await _process.run(BUDGET, _in_child, job, sources, Path(scratch), args)
        except OverBudget as error:
            raise StepglassError(
                tr("The query was ended. {cause} Use fewer rows, or a simpler query.", cause=error)
            ) from None
        except ProcessFailed as error:
            raise StepglassError(tr("The query failed. {cause} Try again.", cause=error)) from None


def _in_child(job: Job, sources: Sequence[Source], scratch: Path, args: Sequence[object]) -> Any:
    from . import queries  # only the child loads DuckDB

    return queries.run(job, sources, scratch, args)
