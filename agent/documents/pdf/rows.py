"""Spans that share a baseline, from left to right."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate, groupby

from .spans import CELL_GAP, RIGHT_TO_LEFT, WORD_GAP, Span

Row = list[Span]

_BOXES = ("☐", "☑")
_LIST_MARK = re.compile(r"[•◦▪■●○‣·*☐☑\ue000-\uf8ff]|\(?(\d{1,2}|[a-z]|[ivx]{1,4})\)|\d{1,2}\.")


def as_rows(spans: Iterable[Span]) -> list[Row]:
    rows: list[Row] = []
    anchor = None
    for span in sorted(spans, key=lambda span: span.y):
        if anchor and span.y - anchor.y <= 0.5 * min(span.size, anchor.size):
            rows[-1].append(span)
        else:
            rows.append([anchor := span])
    return [_without_overprint(sorted(row, key=lambda span: span.left)) for row in rows]


def _without_overprint(row: Row) -> Row:
    """Some programs print text several times, a little apart, for a bold look or a shadow."""
    kept: Row = []
    for span in row:
        under = [each for each in kept[-8:] if each.right > span.left + 0.1 * span.size]
        if under and not span.is_typed:
            places: dict[str, list[float]] = {}
            for character, x in (pair for each in under for pair in each.characters):
                places.setdefault(character, []).append(x)
            new = [
                (character, x)
                for character, x in span.characters
                if not any(abs(x - old) < 0.15 * span.size for old in places.get(character, ()))
            ]
            first = next((x for character, x in new if character != " "), None)
            if first is None:
                continue
            # Two different texts in one place have a letter in common only by chance.
            if len(new) < len(span.characters) and first > under[-1].right - 0.3 * span.size:
                span = replace(span, left=first, characters=new)
        kept.append(span)
    return kept


def drawing_breaks(rows: list[Row]) -> list[int]:
    """The rows before which all above had been drawn, and nothing below."""
    latest = [*accumulate((max(span.order for span in row) for row in rows), max)]
    earliest = [*accumulate((min(span.order for span in row) for row in reversed(rows)), min)]
    return [index for index in range(1, len(rows)) if latest[index - 1] < earliest[-1 - index]]


def as_cells(row: Row) -> Row:
    """Join the spans that were drawn apart but stand close together."""
    cells = [row[0]]
    for span in row[1:]:
        last = cells[-1]
        gap = (span.left - last.right) / max(span.size, last.size)
        is_list_item = len(cells) == 1 and gap < 3 and _LIST_MARK.fullmatch(last.text)
        is_labelled = (span.is_typed and last.text.endswith((":", "："))) or (
            gap < 2 and last.text.endswith(_BOXES) and not span.text.startswith(_BOXES)
        )
        is_ruled = span.rule_before > last.right - 0.5
        if not is_labelled and (is_ruled or (gap > CELL_GAP and not is_list_item)):
            cells.append(span)
            continue
        first, second = (span, last) if RIGHT_TO_LEFT.match(span.text) else (last, span)
        # Two numbers that were drawn apart are not one number, however close they are.
        are_numbers = first.text[-1:].isdigit() and second.text[:1].isdigit()
        is_apart = are_numbers and abs(span.order - last.order) > 1
        is_apart = is_apart or span.is_typed or last.is_typed or not -0.5 < gap < WORD_GAP * 0.6
        characters = [*first.characters, *[(" ", span.left)] * is_apart, *second.characters]
        right = max(last.right, span.right)
        cells[-1] = replace(last, right=right, order=span.order, characters=characters)
    return [_in_reading_order(cell) if RIGHT_TO_LEFT.search(cell.text) else cell for cell in cells]


def _in_reading_order(cell: Span) -> Span:
    """In Arabic and Hebrew, PDFium puts a word's letters in order, but not always the words."""
    runs = groupby(cell.characters, lambda pair: pair[0] == " ")
    words = sorted((list(run) for is_space, run in runs if not is_space), key=lambda w: w[0][1])
    kinds = [_kind("".join(character for character, _ in word)) for word in words]
    is_reversed = kinds.count("rtl") >= kinds.count("ltr")
    foreign = "ltr" if is_reversed else "rtl"  # a run of such words is read the other way
    placed = list(zip(kinds, words, strict=True))[:: -1 if is_reversed else 1]
    characters = [
        pair
        for kind, run in groupby(placed, lambda each: each[0])
        for _, word in list(run)[:: -1 if kind == foreign else 1]
        for pair in [*word, (" ", word[-1][1])]
    ]
    return replace(cell, characters=characters)


def _kind(word: str) -> str:
    return "rtl" if RIGHT_TO_LEFT.search(word) else "ltr" if any(map(str.isalpha, word)) else ""
