"""OpenDocument text (.odt), as Markdown. anydoc reads it, with the changes made here."""

import re
from collections.abc import Iterator

from . import limits, numerals
from .blocks import labelled, read_blocks
from .content import Content
from .looks import TAB, Look
from .omissions import Omission
from .package import Element, Package, attribute, local_name, replace_with_text
from .symbols import box

Properties = dict[str, str]

_FAMILIES = {"p": "paragraph", "h": "paragraph", "span": "text", "a": "text"}
_NEW_TEXT = ("note", "text-box")  # their text does not take the look of its surroundings
_NOT_TEXT = ("object", "image", "title", "desc", "note-citation")
_NUMERALS = {"一": "chinese", "壹": "financial", "①": "circled", "甲": "stems", "子": "branches"}


def read_odt(data: bytes) -> Content:
    package = Package(data)
    if package.xml("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
        raise limits.encrypted()
    omissions: set[Omission] = set()
    extras = list(_rewrite(package.xml("content.xml"), package.xml("styles.xml"), omissions))
    return read_blocks(package.saved(), "odt", omissions, extras)


def _rewrite(content: Element, styles: Element, omissions: set[Omission]) -> Iterator[str]:
    """Change the XML, and yield the headers, footers and comments."""
    for root, part in ((styles, "master-styles"), (content, "body")):
        _mark_numerals(root)
        for body in root.iterfind(f"{{*}}{part}"):
            _drop_unseen(body, omissions)
            _write_controls(body)
            _Looks([*styles.iterfind("{*}styles/*"), *root.iter("{*}style")], omissions).write(body)
    for element in styles.iterfind("{*}master-styles/*/*"):
        kind = local_name(element).partition("-")[0]
        if kind in ("header", "footer") and attribute(element, "display") != "false":
            yield from labelled(kind, _paragraphs(element))
    for number, comment in enumerate(list(content.iter("{*}annotation")), 1):
        yield from labelled(f"comment {number}", _paragraphs(comment))
        replace_with_text(comment, f"[comment {number}]")


def _drop_unseen(body: Element, omissions: set[Omission]) -> None:
    if body.find(".//{*}changed-region") is not None:
        omissions.add(Omission.CHANGES)
    if body.find(".//{*}object-ole") is not None:
        omissions.add(Omission.OBJECTS)
    for element in list(body.iter("{*}section", "{*}hidden-text", "{*}hidden-paragraph")):
        if attribute(element, "display") == "none" or attribute(element, "is-hidden") == "true":
            omissions.add(Omission.HIDDEN_TEXT)
            if local_name(element) == "hidden-paragraph":
                element = next(element.iterancestors("{*}p", "{*}h"), element)
            if element.getparent() is not None:
                replace_with_text(element)


def _write_controls(body: Element) -> None:
    controls = {}
    for control in body.iterfind(".//{*}form/*"):
        label = attribute(control, "label")
        if local_name(control) in ("checkbox", "radio"):
            state = attribute(control, "current-state") or attribute(control, "current-selected")
            label = f"{box(state in ('checked', 'true'))} {label}"
        controls[attribute(control, "id")] = label or attribute(control, "current-value")
    for element in list(body.iter("{*}control", "{*}fieldmark", "{*}ruby-text", "{*}tab")):
        match local_name(element):
            case "control":
                replace_with_text(element, controls.get(attribute(element, "control"), ""))
            case "fieldmark" if attribute(element, "type").endswith("FORMCHECKBOX"):
                values = {attribute(each, "name"): attribute(each, "value") for each in element}
                replace_with_text(element, box(values.get("Checkbox_Checked") == "true"))
            case "ruby-text" if reading := "".join(element.itertext()).strip():
                replace_with_text(element, f"({reading})")
            case "tab":
                replace_with_text(element, TAB)


def _mark_numerals(root: Element) -> None:
    for level in root.iter("{*}list-level-style-number", "{*}outline-level-style"):
        for key, value in level.items():
            style = key.endswith("}num-format") and _NUMERALS.get(value[:1])
            if style and attribute(level, "display-levels", "1") == "1":
                start, end = numerals.marked(" ", style).split()
                level.set(key.replace("-format", "-prefix"), attribute(level, "num-prefix") + start)
                level.set(key.replace("-format", "-suffix"), end + attribute(level, "num-suffix"))


class _Looks:
    def __init__(self, styles: list[Element], omissions: set[Omission]) -> None:
        self._styles = {(attribute(s, "family"), attribute(s, "name")): s for s in styles}
        self._omissions = omissions

    def write(self, element: Element, around: Properties | None = None) -> None:
        if (name := local_name(element)) in _NOT_TEXT:
            return
        properties = {} if name in _NEW_TEXT else around or {}
        if name in _FAMILIES:
            properties = properties | self._inherited(name, attribute(element, "style-name"))
        look = _look(properties)
        element.text = element.text and look.marked(element.text, self._omissions)
        for child in element:
            self.write(child, properties)
            child.tail = child.tail and look.marked(child.tail, self._omissions)

    def _inherited(self, kind: str, name: str) -> Properties:
        found: Properties = {}
        seen = set()
        while (style := self._styles.get((_FAMILIES[kind], name))) is not None and name not in seen:
            seen.add(name)
            for each in style.iterfind("{*}text-properties"):
                own = {key.rpartition("}")[2]: value for key, value in each.items()}
                if font := own.get("font-family") or own.get("font-name"):
                    own["font"] = font.strip("'")
                found = own | found
            name = attribute(style, "parent-style-name")
        return found


def _look(properties: Properties) -> Look:
    position = properties.get("text-position", "0%").partition(" ")[0]
    named = {"super": 1, "sub": -1}.get(position)
    return Look(
        is_struck=properties.get("text-line-through-style", "none") != "none",
        is_hidden=properties.get("display") == "none",
        shift=named or round(float(position.removesuffix("%") or 0) / 20),  # of the font's height
        # LibreOffice tells two uses of a font apart by a digit after its name.
        font=re.sub(r"(?<=[a-z])\d$|(?<= \d)\d$", "", properties.get("font", "")),
    )


def _paragraphs(element: Element) -> Iterator[str]:
    for space in element.iter("{*}s", "{*}line-break"):
        space.text = " "
    return ("".join(each.itertext()) for each in element.iter("{*}p", "{*}h"))
