"""Word documents (.docx), as Markdown.

anydoc reads the structure, the clause numbers and the equations. What it would drop or misread is
first rewritten here as ordinary text.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from lxml import etree

from .blocks import labelled, read_blocks
from .content import Content
from .eml import read_mail
from .looks import TAB, Look
from .omissions import Omission
from .package import Element, Package, add_child, attribute, local_name
from .symbols import BOXES, box, is_symbol_font
from .web_page import whole_page
from .word_fields import field_text
from .word_forms import control_text, form_field_text
from .word_numbers import prepare_numbering, set_value
from .word_styles import LOOK_NAMES, Styles, is_on

_DELETED = ("{*}del", "{*}moveFrom")
# anydoc skips a table row or a paragraph that stands inside some of these.
_WRAPPERS = ("{*}sdt", "{*}sdtContent", "{*}customXml", "{*}ins", "{*}moveTo")
# These would only count towards anydoc's limit on elements.
_LAYOUT = [f"{{*}}{name}" for name in ("tcBorders", "tcMar", "tcW", "shd", "vAlign", "spacing")]
_SIGNS = [  # that a run is more than plain text
    f"{{*}}{name}"
    for name in (*LOOK_NAMES, "sym", "tab", "ptab", "noBreakHyphen", "commentReference")
]
_KEEP_SPACES = "{http://www.w3.org/XML/1998/namespace}space"


def read_word(data: bytes) -> Content:
    package = Package(data)
    main = package.first_related("", "officeDocument") or "word/document.xml"
    omissions: set[Omission] = set()
    extras = list(_Rewriter(package, main, omissions).rewrite())
    return read_blocks(package.saved(), "docx", omissions, extras)


class _Rewriter:
    def __init__(self, package: Package, main: str, omissions: set[Omission]) -> None:
        self._package, self._main, self._omissions = package, main, omissions
        self._style_part = package.xml(package.first_related(main, "styles"))
        self._styles = Styles(self._style_part)
        self._same_list = prepare_numbering(package.xml(package.first_related(main, "numbering")))

    def rewrite(self) -> Iterator[str]:
        """Change the package, and yield the headers, footers and comments, which anydoc skips."""
        self._join_lists(self._style_part)
        self._part(self._main)
        for kind in ("footnotes", "endnotes", "header", "footer", "comments"):
            for name in self._package.related(self._main, kind).values():
                root = self._part(name)
                if kind in ("header", "footer"):
                    yield from labelled(kind, _paragraphs(root))
                for comment in root.iterfind("{*}comment"):
                    yield from labelled(f"comment {attribute(comment, 'id')}", _paragraphs(comment))

    def _part(self, name: str) -> Element:
        root = self._package.xml(name)
        self._accept_changes(root)
        self._join_lists(root)
        self._objects(root, name)
        _write_fields(root)
        _write_guides(root)
        hidden = list(self._hidden_paragraphs(root))
        properties = root.tag.removesuffix(local_name(root)) + "rPr"  # not those of an equation
        paragraph, around = None, ("", "")
        for run in self._unusual_runs(root):
            if run.getparent() is not paragraph:
                paragraph = next(run.iterancestors("{*}p"), root)
                around = self._styles.around(paragraph)
            self._run(run, self._styles.look(around, next(run.iterchildren(properties), None)))
        if next(root.iter("{*}oMath"), None) is None:
            etree.strip_elements(root, properties)
        else:
            for each in [x for x in root.iter(properties) if "math" not in x.getparent().tag]:
                _remove(each)
        for paragraph in hidden:
            etree.strip_elements(paragraph, "{*}pPr")
        _write_tick_boxes(root)
        etree.strip_elements(root, "{*}sdtPr", "{*}sdtEndPr", *_LAYOUT)
        etree.strip_tags(root, *_WRAPPERS)
        return root

    def _unusual_runs(self, root: Element) -> list[Element]:
        """Those that `_run` may change. To visit every run would double the time."""
        signs = [*root.iter(*_SIGNS)]
        signs += (x for x in root.iter("{*}rFonts") if any(map(is_symbol_font, x.values())))
        runs = [run for sign in signs for run in islice(sign.iterancestors("{*}r"), 1)]
        owners = [*root.iter("{*}oMath")]
        if self._styles.change_paragraphs:
            owners += (x for x in root.iter("{*}p") if not self._styles.is_plain(x))
        return [*dict.fromkeys(runs + [run for each in owners for run in each.iter("{*}r")])]

    def _accept_changes(self, root: Element) -> None:
        if next(root.iter(*_DELETED, "{*}ins", "{*}moveTo"), None) is not None:
            self._omissions.add(Omission.CHANGES)
        ends = []
        for change in list(root.iter(*_DELETED)):
            owner = change.getparent()
            if local_name(owner) == "trPr":
                _remove(owner.getparent())
            elif local_name(owner) != "rPr":
                _remove(change)
            elif local_name(owner.getparent()) == "pPr":
                ends.append(owner.getparent().getparent())
        for paragraph in ends:  # with its end deleted, it joins the next one and has no number
            content = [child for child in paragraph if local_name(child) != "pPr"]
            following = paragraph.getnext()
            if following is not None and local_name(following) == "p":
                start = int(following.find("{*}pPr") is not None)
                following[start:start] = content
                _remove(paragraph)
            elif paragraph.find(".//{*}r") is None:
                _remove(paragraph)

    def _join_lists(self, root: Element) -> None:
        for element in root.iter("{*}numId"):
            if first := self._same_list.get(attribute(element, "val")):
                set_value(element, first)

    def _objects(self, root: Element, name: str) -> None:
        controls = self._package.related(name, "control")
        for element in list(root.iter("{*}control", "{*}OLEObject", "{*}objectEmbed")):
            text = control_text(self._package, controls.get(attribute(element, "id"), ""))
            if not text:
                self._omissions.add(Omission.OBJECTS)
                is_equation = attribute(element, "ProgID").startswith("Equation")
                text = "[equation]" if is_equation else "[object]"
            _make_text(element.getparent(), text)
        if next(root.iter("{*}blip", "{*}imagedata"), None) is not None:
            self._omissions.add(Omission.PICTURES)
        inserted = self._package.related(name, "aFChunk")
        for element in list(root.iter("{*}altChunk")):
            self._insert_page(element, inserted.get(attribute(element, "id"), ""))

    def _insert_page(self, place: Element, part: str) -> None:
        """Web sites export a document as a web page, which Word inserts when it opens the file."""
        if part.endswith((".mht", ".mhtml")):
            text = read_mail(self._package.read(part)).text
        elif part.endswith((".htm", ".html", ".xhtml")):
            text = whole_page(self._package.read(part), "", self._omissions)
        else:
            self._omissions.add(Omission.OBJECTS)
            return
        for line in re.sub("[\0-\x08\x0b-\x1f]", "", text).splitlines():
            place.addprevious(paragraph := add_child(place, "p"))
            _add_text(add_child(paragraph, "r"), line)

    def _hidden_paragraphs(self, root: Element) -> Iterator[Element]:
        """Those that are hidden with their end, and so take no clause number."""
        if all(next(each.iter("{*}vanish"), None) is None for each in (root, self._style_part)):
            return
        for paragraph in root.iterfind(".//{*}p[{*}pPr]"):
            around, owners = self._styles.around(paragraph), paragraph.iter("{*}pPr", "{*}r")
            if all(self._styles.look(around, each.find("{*}rPr")).is_hidden for each in owners):
                yield paragraph

    def _run(self, run: Element, look: Look) -> None:
        # In an equation marks would break the LaTeX, and only letters need to be set upright.
        is_math = "math" in run.tag
        look = Look(is_hidden=look.is_hidden) if is_math else look
        is_styled = is_math and any(map(str.isalpha, "".join(run.itertext())))
        for child in list(run):
            match local_name(child):
                case "t":
                    if (shown := look.marked(text := child.text or "", self._omissions)) != text:
                        child.text = shown
                case "sym":
                    symbol = chr(max(int(attribute(child, "char", "20"), 16), 32))
                    in_font = replace(look, font=attribute(child, "font"))
                    _make_text(child, in_font.marked(symbol, self._omissions))
                case "fldChar" | "instrText":
                    pass
                case name if look.is_hidden or (name == "rPr" and not is_styled):
                    run.remove(child)  # anydoc limits the number of elements
                case "tab" | "ptab":
                    _make_text(child, TAB)
                case "noBreakHyphen":
                    _make_text(child, look.marked("-", self._omissions))
                case "commentReference":
                    _make_text(child, f"[comment {attribute(child, 'id')}]")


def _write_fields(root: Element) -> None:
    open_fields: list[tuple[Element, list[str]]] = []
    for element in list(root.iter("{*}fldChar", "{*}instrText", "{*}fldSimple")):
        match attribute(element, "fldCharType") or local_name(element):
            case "begin":
                open_fields.append((element, []))
            case "instrText" if open_fields:
                open_fields[-1][1].append(element.text or "")
            case "end" if open_fields:
                start, instruction = open_fields.pop()
                if text := form_field_text(start) or field_text("".join(instruction)):
                    start.addprevious(_add_text(start.getparent(), text))
            case "fldSimple" if element.find(".//{*}t") is None:
                _add_text(add_child(element, "r"), field_text(attribute(element, "instr")))


def _write_guides(root: Element) -> None:
    """Put a pinyin guide or furigana in brackets after its word."""
    for ruby in list(root.iter("{*}ruby")):
        run = ruby.getparent()
        base, guide = ruby.findall("{*}rubyBase//{*}r"), ruby.findall("{*}rt//{*}t")
        if base and (reading := "".join(piece.text or "" for piece in guide).strip()):
            _add_text(base[-1], f"({reading})")
        rest = run.makeelement(run.tag)
        rest.extend(list(ruby.itersiblings()))
        run.remove(ruby)
        for each in reversed([*base, rest]):
            run.addnext(each)


def _write_tick_boxes(root: Element) -> None:
    """A content control may draw its state with any character, or with none."""
    for tick in root.iterfind(".//{*}sdtPr/{*}checkbox"):
        content = tick.getparent().getparent().find("{*}sdtContent")
        if content is None:
            continue
        state, shown = box(is_on(tick.find("{*}checked"))), content.find(".//{*}t")
        if shown is None:
            _add_text(add_child(next(content.iter("{*}p"), content), "r"), state)
        elif len(shown.text or "") == 1 and shown.text not in BOXES:
            shown.text = state


def _paragraphs(root: Element) -> Iterator[str]:
    etree.strip_elements(root, "{*}Fallback")  # it repeats a text box
    text = ""
    for element in root.iter("{*}p", "{*}t"):
        if local_name(element) == "p":
            yield text
            text = ""
        else:
            text += element.text or ""
    yield text


def _add_text(run: Element, text: str) -> Element:
    element = add_child(run, "t", text)
    element.set(_KEEP_SPACES, "preserve")
    return element


def _make_text(element: Element, text: str) -> None:
    if (run := element.getparent()) is not None:
        run.replace(element, _add_text(run, text))


def _remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)
