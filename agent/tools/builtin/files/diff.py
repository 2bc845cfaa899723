"""A unified diff that hides no change, and stays quick where difflib would take minutes."""

import bisect
import difflib
import re
from collections import Counter
from collections.abc import Iterator

_LINE = re.compile(r".*\n|.+")
_MAX_PASSES = 4


def unified_diff(before: str, after: str, name: str) -> str:
    old, new = _LINE.findall(before), _LINE.findall(after)
    # Line ends are spelt out only where they differ, or every line of a Windows file would be.
    mixed = len({line.endswith("\r\n") for line in old + new if line.endswith("\n")}) > 1

    def diff_lines(sign: str, lines: list[str]) -> Iterator[str]:
        for line in lines:
            text = line.removesuffix("\n") if mixed else line.removesuffix("\r\n")
            yield sign + text.removesuffix("\n").replace("\r", "⟦CR⟧")
            if not line.endswith("\n"):
                yield "\\ No newline at end of file"

    lines = [f"--- {name}", f"+++ {name}"]
    for hunk in _Matcher(old, new).get_grouped_opcodes():
        lines.append(
            f"@@ -{_hunk_range(hunk[0][1], hunk[-1][2])} +{_hunk_range(hunk[0][3], hunk[-1][4])} @@"
        )
        for change, start, end, new_start, new_end in hunk:
            lines += diff_lines(" " if change == "equal" else "-", old[start:end])
            if change != "equal":
                lines += diff_lines("+", new[new_start:new_end])
    return "\n".join(lines)


def _hunk_range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


class _Matcher(difflib.SequenceMatcher[str]):
    """Finds matching lines by the patience diff algorithm. difflib groups them into hunks."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[difflib.Match]:
        blocks: list[list[int]] = []
        for i, j in self._matches(0, len(self._old), 0, len(self._new), _MAX_PASSES):
            if blocks and i - blocks[-1][0] == j - blocks[-1][1] == blocks[-1][2]:
                blocks[-1][2] += 1
            else:
                blocks.append([i, j, 1])
        blocks.append([len(self._old), len(self._new), 0])
        return [difflib.Match(*block) for block in blocks]

    def _matches(
        self, i: int, i_end: int, j: int, j_end: int, passes: int
    ) -> Iterator[tuple[int, int]]:
        """Pairs of equal lines, in order: the common start and end, and anchors in between."""
        old, new, tail = self._old, self._new, 0
        while i < i_end and j < j_end and old[i] == new[j]:
            yield i, j
            i, j = i + 1, j + 1
        while i < i_end and j < j_end and old[i_end - 1] == new[j_end - 1]:
            i_end, j_end, tail = i_end - 1, j_end - 1, tail + 1
        if passes and i < i_end and j < j_end:
            anchors = [(i + x, j + y) for x, y in _anchors(old[i:i_end], new[j:j_end])]
            for x, y in anchors:
                yield from self._matches(i, x, j, y, passes - 1)
                yield x, y
                i, j = x + 1, y + 1
            if anchors:
                yield from self._matches(i, i_end, j, j_end, passes - 1)
        yield from ((i_end + step, j_end + step) for step in range(tail))


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Find the longest sequence of lines that both sides have in the same order.

    Only lines that occur once on each side count, unless there are none.
    """
    in_old, in_new = Counter(old), Counter(new)
    usable = {line for line in in_old if in_old[line] == in_new[line] == 1} or in_old.keys()
    places: dict[str, list[int]] = {}
    for y in reversed(range(len(new))):
        if new[y] in usable:
            places.setdefault(new[y], []).append(y)
    pairs = [(x, places[line].pop()) for x, line in enumerate(old) if places.get(line)]
    ends: list[int] = []  # for each length, the pair that ends the best run of that length
    previous = []
    for index, (_, y) in enumerate(pairs):
        length = bisect.bisect_left(ends, y, key=lambda end: pairs[end][1])
        previous.append(ends[length - 1] if length else -1)
        ends[length : length + 1] = [index]
    run, index = [], ends[-1] if ends else -1
    while index >= 0:
        run.append(pairs[index])
        index = previous[index]
    return run[::-1]
