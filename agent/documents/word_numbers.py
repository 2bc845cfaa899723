"""Change the numbering of a .docx file so that anydoc counts and writes as Word does."""

import re

from . import numerals
from .package import Element, attribute
from .symbols import BOXES, in_unicode

_STYLES = {
    "chinese": "(chinese|taiwanese|japanese)Counting.*",
    "financial": "chineseLegalSimplified|ideographLegalTraditional",
    "circled": "decimalEnclosedCircle.*",
    "stems": "ideographTraditional",
    "branches": "ideographZodiac",
    "padded": "decimalZero",
}


def prepare_numbering(numbering: Element) -> dict[str, str]:
    """Returns the id to use for each list: Word counts on through lists of one definition."""
    for definition in numbering.iterfind("{*}abstractNum"):
        _mark_numerals(definition)
    same_list, first = {}, dict[str, str]()
    for each in numbering.iterfind("{*}num"):
        if all(len(override) == 0 for override in each.iterfind("{*}lvlOverride")):
            name, definition = attribute(each, "numId"), each.find("{*}abstractNumId")
            same_list[name] = first.setdefault(attribute(definition, "val"), name)
    return same_list


def set_value(element: Element, value: str) -> None:
    element.set(element.tag.rpartition("}")[0] + "}val", value)


def _mark_numerals(definition: Element) -> None:
    levels = definition.findall("{*}lvl")
    marks = {}
    for number, level in enumerate(levels, 1):
        kind = attribute(level.find("{*}numFmt"), "val")
        for style, pattern in _STYLES.items():
            if re.fullmatch(pattern, kind):
                marks[f"%{number}"] = numerals.marked(f"%{number}", style)
    for level in levels:
        label, kind = level.find("{*}lvlText"), level.find("{*}numFmt")
        if label is None or level.find("{*}isLgl") is not None:
            continue
        text = attribute(label, "val")
        if attribute(kind, "val") != "bullet":
            set_value(label, re.sub(r"%\d", lambda found: marks.get(found[0], found[0]), text))
            continue
        bullet = in_unicode(text, attribute(level.find("{*}rPr/{*}rFonts"), "ascii"))
        if bullet and bullet in BOXES + "□":  # a checklist; anydoc keeps only numbers' labels
            set_value(label, bullet)
            set_value(kind, "decimal")
