"""Struck and raised text in the cells of an .xlsx file, which calamine reads as plain text."""

import re
from collections.abc import Iterable
from typing import Any

from lxml import etree

from ..looks import Look
from .sheet import Run, Sheet
from .sheet_xml import SheetXml

XML_PARSER = etree.XMLParser(resolve_entities=False, recover=True)
_LOOK = re.compile(rb"""<(?:\w+:)?strike(?! val=["'](?:0|false))|=["']su(?:per|b)script""")
_SHIFTS = {"superscript": 1, "subscript": -1}


class CellLooks:
    def __init__(self, fonts: Iterable[Any], styles: Iterable[Any], shared_strings: bytes) -> None:
        looks = {str(number): _look(font) for number, font in enumerate(fonts)}
        self._styles = [looks.get(style.get("fontId", "0"), Look()) for style in styles]
        self._struck = [number for number, look in enumerate(self._styles) if look.is_struck]
        self._shared: dict[int, list[Run]] = {}
        if self._struck or _LOOK.search(shared_strings):
            root = etree.fromstring(shared_strings or b"<sst/>", XML_PARSER)
            items = enumerate(map(_runs, root.iterfind("{*}si")))
            self._shared = {number: runs for number, runs in items if runs}

    def add_to(self, sheet: Sheet, xml: SheetXml) -> None:
        sheet.struck = xml.styled(self._struck)
        for position, number in xml.shared_strings() if self._shared else ():
            sheet.set_runs(position, self._shared.get(number, []))
        for position, text in xml.inline_runs():
            sheet.set_runs(position, _runs(etree.fromstring(text, XML_PARSER)))


def _runs(text: Any) -> list[Run]:
    return [
        (run.findtext("{*}t", ""), None if (font := run.find("{*}rPr")) is None else _look(font))
        for run in text.iterfind("{*}r")
    ]


def _look(font: Any) -> Look:
    settings = {str(each.tag).rpartition("}")[2]: each.get("val", "1") for each in font}
    is_struck = settings.get("strike", "0") not in ("0", "false")
    return Look(is_struck, shift=_SHIFTS.get(settings.get("vertAlign", ""), 0))
