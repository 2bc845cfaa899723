"""The zip file of an Office or OpenDocument file, whose XML a reader changes for anydoc."""

import io
import posixpath
import zipfile
from typing import Any, TypeAlias
from urllib.parse import unquote

from lxml import etree

Element: TypeAlias = Any  # lxml's, whose stubs allow bytes and None for every text


class Package:
    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self.names = dict.fromkeys(self._archive.namelist())
        self._trees: dict[str, Element] = {}

    def read(self, name: str) -> bytes:
        return self._archive.read(name)

    def xml(self, name: str) -> Element:
        """The part's root, which is empty if the part is missing. `saved` keeps changes to it."""
        if name not in self.names:
            return etree.Element("missing")
        if name not in self._trees:
            parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
            with self._archive.open(name) as file:
                self._trees[name] = etree.parse(file, parser).getroot()
        return self._trees[name]

    def related(self, name: str, kind: str) -> dict[str, str]:
        """The parts of that kind which a part links to, by the link's id. "" is the package."""
        folder, file = posixpath.split(name)
        targets = {
            link.get("Id"): posixpath.join("/", folder, unquote(link.get("Target", "")))
            for link in self.xml(posixpath.join(folder, "_rels", f"{file}.rels"))
            if link.get("Type", "").endswith(f"/{kind}")
        }
        parts = {key: posixpath.normpath(target).lstrip("/") for key, target in targets.items()}
        return {key: part for key, part in parts.items() if part in self.names}

    def first_related(self, name: str, kind: str) -> str:
        return next(iter(self.related(name, kind).values()), "")

    def saved(self) -> bytes:
        """The changed package. Pictures and other data are emptied, since nothing reads them."""
        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for name in self.names:
                if name in self._trees:
                    archive.writestr(name, etree.tostring(self._trees.pop(name), encoding="utf-8"))
                else:
                    is_needed = name.endswith((".xml", ".rels", "mimetype"))
                    archive.writestr(name, self.read(name) if is_needed else b"")
        return file.getvalue()


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element, name: str, default: str = "") -> str:
    """An attribute in any namespace: Strict files use other namespaces for the same names."""
    for key, value in () if element is None else element.items():
        if key.rpartition("}")[2] == name:
            return str(value)
    return default


def add_child(parent: Element, name: str, text: str | None = None) -> Element:
    """A new last child in its parent's namespace."""
    child = etree.SubElement(parent, parent.tag.removesuffix(local_name(parent)) + name)
    child.text = text
    return child


def replace_with_text(element: Element, text: str = "") -> None:
    """Take an element out, and keep the text that follows it."""
    parent, previous = element.getparent(), element.getprevious()
    if text := text + (element.tail or ""):
        if previous is None:
            parent.text = (parent.text or "") + text
        else:
            previous.tail = (previous.tail or "") + text
    parent.remove(element)
