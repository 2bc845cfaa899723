"""Name some of a file's pages, rows or columns in few words: "2-5, 9"."""

from collections.abc import Callable, Container, Iterable
from itertools import groupby

MAX_RUNS = 8


def list_runs(
    numbers: Iterable[int], chosen: Container[int], label: Callable[[int], str] = str
) -> str:
    runs = [list(run) for is_chosen, run in groupby(numbers, chosen.__contains__) if is_chosen]
    names = [label(run[0]) + (f"-{label(run[-1])}" if run[1:] else "") for run in runs[:MAX_RUNS]]
    return ", ".join(names + ["…"] * (len(runs) > MAX_RUNS))
