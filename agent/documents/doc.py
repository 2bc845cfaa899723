"""Word 97-2003 files (.doc), as Markdown.

anydoc reads the structure, but sends deleted and hidden text as if it stood. Nothing can be
inserted into this format, so text that must change is overwritten with placeholders of the same
length. As anydoc returns them, they are replaced in turn by what a user sees.
"""

import io
import re
import struct
from bisect import bisect_right
from collections import defaultdict, deque
from dataclasses import dataclass, field
from itertools import accumulate

import olefile

from . import limits
from .blocks import labelled, read_blocks
from .content import Content
from .doc_runs import DATA_OFFSET, DELETED, INSERTED, SYMBOL, Run, Runs
from .looks import TAB
from .omissions import Omission
from .symbols import box
from .word_fields import field_text

# The parts of the text, in the order of the file. anydoc reads those that have a placeholder.
_PARTS = ("body", "footnotes", "header", "", "comment", "endnotes", "text box", "header")
_PLACEHOLDERS = {"body": "¤", "footnotes": "¦", "endnotes": "¨"}
_PLACEHOLDER = re.compile("[¤¦¨]")
_PIECE = re.compile("[^\0-\x08\n-\x1d]+|.", re.DOTALL)  # text, or one control character
_FIELD_START, _FIELD_RESULT, _FIELD_END = "\x13\x14\x15"
_IS_ENCRYPTED, _HAS_SECOND_TABLE = 0x100, 0x200
_FIRST_VERSION = 0xC0  # Word 97
_UNSET = 25  # a tick box with this result is in its default state


def read_doc(data: bytes) -> Content:
    with olefile.OleFileIO(file := io.BytesIO(data), write_mode=True) as container:

        def read(name: str) -> bytes:
            return container.openstream(name).read() if container.exists(name) else b""

        stream = read("WordDocument")
        version, flags = struct.unpack_from("<2xH6xH", stream)
        if flags & _IS_ENCRYPTED:
            raise limits.encrypted()
        if version < _FIRST_VERSION:
            raise limits.old_format()
        rewriter = _Rewriter(stream, read("Data"))
        for run in Runs(stream, read("1Table" if flags & _HAS_SECOND_TABLE else "0Table")):
            rewriter.add(run)
        container.write_stream("WordDocument", bytes(rewriter.stream))
        rewritten = file.getvalue()
    omissions, extras = rewriter.omissions, rewriter.extras()
    content = read_blocks(rewritten, "doc", omissions, extras, rewriter.restore)
    if rewriter.is_restored():
        return content
    # anydoc skipped some text, so the rest may have gone to the wrong places.
    omissions -= {Omission.HIDDEN_TEXT, Omission.CHANGES}
    return read_blocks(data, "doc", omissions | {Omission.LOOKS}, extras)


@dataclass
class _Field:
    places: list[tuple[Run, int, int]] = field(default_factory=list)
    instruction: str = ""
    has_result: bool = False
    is_ticked: bool = False


class _Rewriter:
    def __init__(self, stream: bytes, form_data: bytes) -> None:
        self.stream, self._form_data = bytearray(stream), form_data
        self.omissions: set[Omission] = set()
        self._part_ends = list(accumulate(struct.unpack_from("<8I", stream, 0x4C)))
        self._waiting: dict[str, deque[str]] = defaultdict(deque)  # for each placeholder
        self._skipped: dict[str, str] = defaultdict(str)  # the parts that anydoc does not read
        self._fields: list[_Field] = []
        self._is_in_step = True

    def add(self, run: Run) -> None:
        if run.properties.get(DELETED) or run.properties.get(INSERTED):
            self.omissions.add(Omission.CHANGES)
        for piece in _PIECE.finditer(run.text):
            text, place = piece[0], (run, *piece.span())
            if text == _FIELD_START:
                self._fields.append(_Field())
            if self._fields:
                self._fields[-1].places.append(place)
            if text == _FIELD_END and self._fields:
                self._end_field(self._fields.pop())
            elif text == _FIELD_RESULT and self._fields:
                self._fields[-1].has_result = True
            elif any(not each.has_result for each in self._fields):
                self._fields[-1].instruction += text if text >= " " else ""
                if text == "\x01" and DATA_OFFSET in run.properties:
                    self._fields[-1].is_ticked = self._is_ticked(run.properties[DATA_OFFSET])
            else:
                self._add_text(text, *place)

    def extras(self) -> list[str]:
        return [
            line
            for part, text in self._skipped.items()
            for paragraph in text.split("\r")
            for line in labelled(part, [re.sub("[\0-\x1f]", " ", paragraph)])
        ]

    def restore(self, text: str) -> str:
        def original(found: re.Match[str]) -> str:
            waiting = self._waiting[found[0]]
            self._is_in_step &= bool(waiting)
            return waiting.popleft() if waiting else ""

        return _PLACEHOLDER.sub(original, text)

    def is_restored(self) -> bool:
        return self._is_in_step and not any(self._waiting.values())

    def _add_text(self, text: str, run: Run, start: int, end: int) -> None:
        if len(text) == 1 and text < " " and text not in "\t\x1e\x1f":
            if text == "\x01":
                self.omissions.add(Omission.PICTURES)
            if text == "\r" and run.properties.get(DELETED):
                self._write("", run, start, end)
            elif (part := self._part(run, start)) not in _PLACEHOLDERS:
                self._skipped[part] += text
            return
        plain = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if SYMBOL in run.properties:
            plain = chr(run.properties[SYMBOL] >> 16) * len(text)
        shown = self._shown(plain.translate({9: TAB, 0x1E: "-", 0x1F: ""}), run)
        if (
            shown != text
            or _PLACEHOLDER.search(text)
            or self._part(run, start) not in _PLACEHOLDERS
        ):
            self._write(shown, run, start, end)

    def _end_field(self, ended: _Field) -> None:
        if ended.instruction.lstrip().startswith(("EMBED", "CONTROL")):
            self.omissions.add(Omission.OBJECTS)
        is_box = "FORMCHECKBOX" in ended.instruction
        text = box(ended.is_ticked) if is_box else field_text(ended.instruction)
        if text and all(each.has_result for each in self._fields):
            text = self._shown(text, ended.places[0][0])
            for place in ended.places:
                self._write(text, *place)
                text = ""

    def _is_ticked(self, offset: int) -> bool:
        form = self._form_data[offset + 72 : offset + 200].ljust(128, b"\0")  # after its header
        bits, name_length = struct.unpack_from("<H4xH", form)
        result = bits >> 2 & 31
        return any(form[10 + 2 * name_length :][:2]) if result == _UNSET else bool(result)

    def _shown(self, text: str, run: Run) -> str:
        return "" if run.properties.get(DELETED) else run.look.marked(text, self.omissions)

    def _part(self, run: Run, start: int) -> str:
        return (*_PARTS, "")[bisect_right(self._part_ends, run.position + start)]

    def _write(self, shown: str, run: Run, start: int, end: int) -> None:
        part = self._part(run, start)
        if not (placeholder := _PLACEHOLDERS.get(part)):
            self._skipped[part] += shown
            return
        self._waiting[placeholder].extend([shown, *[""] * (end - start - 1)])
        filler = ord(placeholder).to_bytes(run.width, "little") * (end - start)
        self.stream[run.offset + start * run.width : run.offset + end * run.width] = filler
