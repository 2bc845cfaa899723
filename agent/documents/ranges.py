"""Name some of a file's pages, rows or columns in few words: "2-5, 9"."""

from collections.abc import Callable, Container, Iterable
from itertools import groupby

MAX_RANGES = 8


def list_ranges(
    numbers: Iterable[int], chosen: Container[int], label: Callable[[int], str] = str
) -> str:
    ranges = [list(each) for is_chosen, each in groupby(numbers, chosen.__contains__) if is_chosen]
    names = [label(x[0]) + (f"-{label(x[-1])}" if x[1:] else "") for x in ranges[:MAX_RANGES]]
    return ", ".join(names + ["…"] * (len(ranges) > MAX_RANGES))
