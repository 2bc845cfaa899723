"""PowerPoint files (.pptx), as Markdown. anydoc reads them, with the changes made here."""

from lxml import etree

from ..base.language import tr
from .blocks import read_blocks
from .content import Content
from .looks import Look
from .omissions import Omission
from .package import Element, Package, add_child, attribute, local_name
from .symbols import in_unicode


def read_slides(data: bytes) -> Content:
    package = Package(data)
    omissions: set[Omission] = set()
    _rewrite(package, omissions)
    return read_blocks(package.saved(), "pptx", omissions)


def _rewrite(package: Package, omissions: set[Omission]) -> None:
    main = package.first_related("", "officeDocument") or "ppt/presentation.xml"
    parts = package.related(main, "slide")
    for number, entry in enumerate(package.xml(main).iterfind("{*}sldIdLst/{*}sldId"), 1):
        name = next((parts.get(value, "") for key, value in entry.items() if "}" in key), "")
        slide, notes = package.xml(name), package.xml(package.first_related(name, "notesSlide"))
        heading = f"## {tr('Slide {number}', number=number)}"
        if slide.get("show") in ("0", "false"):
            omissions.add(Omission.HIDDEN_SLIDES)
            heading += f" {tr('(hidden)')}"
            for shapes in (*slide.iter("{*}spTree"), *notes.iter("{*}spTree")):
                shapes.clear()
        if package.related(name, "comments"):
            omissions.add(Omission.COMMENTS)
        for root in (slide, notes):
            _write_looks(root, omissions)
        _add_heading(slide, heading)


def _write_looks(root: Element, omissions: set[Omission]) -> None:
    for properties in list(root.iter("{*}cNvPr")):
        if properties.get("hidden") in ("1", "true"):
            shape = properties.getparent().getparent()
            if any(text.text for text in shape.iter("{*}t")):
                omissions.add(Omission.HIDDEN_TEXT)
            shape.getparent().remove(shape)
    if root.find(".//{*}oleObj") is not None:
        omissions.add(Omission.OBJECTS)
    if root.find(".//{*}blip") is not None:
        omissions.add(Omission.PICTURES)
    for text in root.iter("{*}t"):
        properties = text.getparent().find("{*}rPr")
        if properties is None or "math" in text.tag:
            continue
        look = Look(
            is_struck=properties.get("strike", "noStrike") != "noStrike",
            shift=round(float(properties.get("baseline", "0").removesuffix("%"))),
            font=attribute(properties.find("{*}latin"), "typeface"),
        )
        symbols = attribute(properties.find("{*}sym"), "typeface")  # for private characters only
        shown = (
            in_unicode(each, symbols) if each >= "\uf000" else each for each in text.text or ""
        )
        text.text = look.marked("".join(shown), omissions)


def _add_heading(slide: Element, heading: str) -> None:
    """anydoc does not say where a slide begins, so each slide gets a first shape that does."""
    if (shapes := slide.find("{*}cSld/{*}spTree")) is None:
        return
    drawing = slide.tag.removesuffix(local_name(slide)).replace("presentationml", "drawingml")
    shape = add_child(shapes, "sp")
    paragraph = etree.SubElement(add_child(shape, "txBody"), f"{drawing}p")
    add_child(add_child(paragraph, "r"), "t", heading)
    shapes.insert(0, shape)
