"""What every reader returns."""

from dataclasses import dataclass

from ..base.records import Image


@dataclass(frozen=True)
class Content:
    text: str
    notes: tuple[str, ...] = ()  # translated sentences on what was left out or is unsure
    pictures: tuple[Image, ...] = ()  # an image or its parts, or scanned pages
