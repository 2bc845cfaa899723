"""Text recognition for scanned pages, where the optional extra `ocr` is installed."""

import math
import os
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from PIL.Image import Image

    from .spans import Span


def is_installed() -> bool:
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))


def recognise(picture: "Image") -> "list[Span]":
    from .rows import as_rows
    from .spans import Span

    found = _engine()(picture)
    if not found.txts:
        return []
    lines = [(text, box.tolist()) for text, box in zip(found.txts, found.boxes, strict=True)]
    # A scan is seldom straight, and a slight slope would move a row's last cell to the next row.
    widest = max((box for _, box in lines), key=lambda box: box[1][0] - box[0][0])
    slope = (widest[1][1] - widest[0][1]) / max(widest[1][0] - widest[0][0], 1)
    spans = []
    for text, (start, end, lower_end, lower_start) in lines:
        size = max(min(math.dist(start, lower_start), math.dist(start, end)) * 0.8, 1)
        y = (start[1] + lower_end[1]) / 2 - slope * (start[0] + lower_end[0]) / 2
        if text.strip():
            characters = [(text, start[0])]
            spans.append(Span(start[0], end[0], y, size, 0, 0, characters, is_typed=True))
    for order, span in enumerate(span for row in as_rows(spans) for span in row):
        span.order = order  # a scan tells nothing of the order of drawing
    return spans


@cache
def _engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads this as it loads
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "error"})
