"""The look of a run in a .docx file, from the run's own properties and the styles behind it."""

import re

from .looks import Look, shift_of
from .package import Element, attribute, local_name
from .symbols import is_symbol_font

Properties = dict[str, str]

LOOK_NAMES = ("strike", "dstrike", "vanish", "vertAlign", "position", "rStyle")
_TOGGLES = ("strike", "vanish")  # set by two kinds of style, these switch off again
_OFF = ("0", "false", "off")


def is_on(element: Element) -> bool:
    return element is not None and attribute(element, "val") not in _OFF


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {attribute(each, "styleId"): each for each in root.iterfind("{*}style")}
        self._defaults = _properties(root.find("{*}docDefaults/{*}rPrDefault/{*}rPr"))
        self._usual = ""  # the style of a paragraph that names none
        for name, style in self._styles.items():
            is_default = attribute(style, "default", "0") not in _OFF
            if is_default and attribute(style, "type") == "paragraph":
                self._usual = name
        self._inherited = {name: self._inherit(name) for name in self._styles}
        self._tables: dict[Element, str] = {}
        self._looks: dict[object, Look] = {}
        names = (x for x, style in self._styles.items() if attribute(style, "type") != "character")
        # Whether any style gives a look to the runs of a paragraph or of a table.
        self.change_paragraphs = not all(_is_plain(self.look(("", x), None)) for x in ("", *names))

    def is_plain(self, paragraph: Element) -> bool:
        return _is_plain(self.look(self.around(paragraph), None))

    def around(self, paragraph: Element) -> tuple[str, str]:
        """The styles of a paragraph's table and of the paragraph."""
        table = next(paragraph.iterancestors("{*}tbl"), None)
        if table is not None and table not in self._tables:  # the search passes every row
            self._tables[table] = attribute(table.find("{*}tblPr/{*}tblStyle"), "val")
        return (
            self._tables.get(table, ""),
            attribute(paragraph.find("{*}pPr/{*}pStyle"), "val", self._usual),
        )

    def look(self, around: tuple[str, str], run_properties: Element) -> Look:
        own = _properties(run_properties)
        key = (around, *own.items())
        if key not in self._looks:
            self._looks[key] = self._resolve(around, own)
        return self._looks[key]

    def _resolve(self, around: tuple[str, str], own: Properties) -> Look:
        layers = [self._inherited.get(name, {}) for name in (*around, own.get("rStyle", ""))]
        found = self._defaults | layers[0] | layers[1] | layers[2]
        for name in _TOGGLES:
            if values := [layer[name] not in _OFF for layer in layers if name in layer]:
                found[name] = str(sum(values) % 2)
        found |= own
        shift = {"superscript": 1, "subscript": -1}.get(found.get("vertAlign", ""), 0)
        return Look(
            is_struck=any(found.get(name, "0") not in _OFF for name in ("strike", "dstrike")),
            is_hidden=found.get("vanish", "0") not in _OFF,
            shift=shift or shift_of(_points(found.get("position", ""))),
            font=found.get("rFonts", ""),
        )

    def _inherit(self, name: str) -> Properties:
        found: Properties = {}
        seen = set()
        while (style := self._styles.get(name)) is not None:
            seen.add(name)
            found = _properties(style.find("{*}rPr")) | found
            name = attribute(base := style.find("{*}basedOn"), "val")
            if name in seen:  # Word opens a file whose styles form a circle, and anydoc does not
                if base is not None:
                    style.remove(base)
                break
        return found


def _is_plain(look: Look) -> bool:
    return not (look.is_struck or look.is_hidden or look.shift or is_symbol_font(look.font))


def _properties(run_properties: Element) -> Properties:
    found = {}
    for child in () if run_properties is None else run_properties:
        if (name := local_name(child)) == "rFonts":
            if font := attribute(child, "ascii") or attribute(child, "asciiTheme"):
                found[name] = font
        elif name in LOOK_NAMES:
            found[name] = attribute(child, "val", "1")
    return found


def _points(position: str) -> float:
    found = re.fullmatch(r"(-?\d{1,5}(?:\.\d+)?)(pt)?", position)  # else in half points
    return float(found[1]) / (1 if found[2] else 2) if found else 0
