"""Struck text. A PDF only draws a line through it."""

from bisect import bisect
from itertools import pairwise

from .graphics import Box
from .spans import SLANTED, Span, upright

# Heights over the baseline, as parts of the font's size. An underline is below them.
MIN_HEIGHT, MAX_HEIGHT = 0.15, 0.5
NEAR_POINTS = 30


def mark_struck(spans: list[Span], rules: list[Box]) -> None:
    """Put `~~` round the characters that a line crosses."""
    for direction in {span.direction for span in spans if rules} - {SLANTED}:
        lines = sorted((x for x in spans if x.direction == direction), key=lambda x: x.y)
        heights = [span.y for span in lines]
        struck: dict[int, tuple[Span, set[int]]] = {}
        for left, bottom, right, top in rules:
            start, end, lower = upright(direction, left, bottom, right, top)
            thickness = right - left if direction % 2 else top - bottom
            y = lower - thickness / 2
            near = lines[bisect(heights, y - NEAR_POINTS) : bisect(heights, y + NEAR_POINTS)]
            if end - start > thickness and (span := _crossed(near, start, end, y)):
                edges = pairwise([*(x for _, x in span.characters), span.right])
                covered = (at for at, (a, b) in enumerate(edges) if start < (a + b) / 2 < end)
                struck.setdefault(id(span), (span, set()))[1].update(covered)
        for span, indexes in struck.values():
            _mark(span, indexes)


def _crossed(near: list[Span], start: float, end: float, y: float) -> Span | None:
    """A fraction's bar has text on both sides, and a chart's line runs on past the text."""
    touched = [
        span
        for span in near
        if span.left < end - 1 and span.right > start + 1 and -0.5 < (span.y - y) / span.size < 0.9
    ]
    if len(touched) != 1:
        return None
    [span] = touched
    is_within = span.left - span.size < start and end < span.right + span.size
    return span if is_within and MIN_HEIGHT < (span.y - y) / span.size < MAX_HEIGHT else None


def _mark(span: Span, indexes: set[int]) -> None:
    letters = [at for at, (character, _) in enumerate(span.characters) if character != " "]
    for before, at, after in zip([-1, *letters], letters, [*letters[1:], -1], strict=False):
        if at in indexes:
            character, x = span.characters[at]
            opening, closing = ("~~" * (each not in indexes) for each in (before, after))
            span.characters[at] = opening + character + closing, x
