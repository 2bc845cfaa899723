"""Rich Text Format (.rtf), as Markdown. anydoc reads it, with the changes made here."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from .blocks import read_blocks
from .content import Content
from .looks import TAB, Look, shift_of
from .omissions import Omission
from .symbols import box, is_symbol_font
from .word_fields import field_text

_SIGN = r"\\(?:e[mn]dash|[lr](?:dbl)?quote|bullet)(?![a-z]) ?"
_TOKEN = re.compile(
    rf"(?P<text>(?:[^\\{{}}]+|\\'..|\\u(?:c|-)?\d+ ?|\\[\\{{}}~_-]|{_SIGN})++)"
    r"|\\(?P<word>[a-zA-Z]+)(?P<number>-?\d{1,10})? ?|\\.|.",
    re.DOTALL,
)
_CHARACTER = re.compile(
    r"\\u(-?\d+) ?(?:\\'..|[^\\])?|((?:\\'[0-9a-fA-F]{2})+)|\\([\\{}])|[\r\n]|\\uc\d+ ?"
)
_UNIT_COUNT = re.compile(r"\\uc\d+ ?")  # how many bytes follow each Unicode character
_FONT = re.compile(
    r"\\f(\d+)\\(?:[^;{}]|\{[^{}]*\}){,99}?(?<=[ }])(Symbol|W[a-z]+dings(?: 2)?)[;{]"
)
_NOT_TEXT = re.compile("fonttbl|colortbl|stylesheet|info|pict|objdata|listtable|fldinst|sp|xe|tc")
_EXTRA = re.compile("(header|footer)[lrf]?|(annotation)")
_UNSET = 25  # a tick box with this result is in its default state


@dataclass
class _Group:
    """The state between a pair of braces."""

    start: int  # in the output
    look: Look = field(default_factory=Look)
    is_deleted: bool = False
    is_text: bool = True
    in_instruction: bool = False
    kind: str = ""  # the control word that it begins with


def read_rtf(data: bytes) -> Content:
    omissions: set[Omission] = set()
    source = data.decode("latin-1")
    with suppress(UnicodeError):  # scripts write UTF-8, which the format does not provide for
        source = re.sub("[^\0-\x7f]+", lambda found: _escaped(found[0]), data.decode("utf-8-sig"))
    rewritten = _Rewriter(source, omissions).rewrite()
    return read_blocks(rewritten.encode("latin-1"), "rtf", omissions)


class _Rewriter:
    def __init__(self, source: str, omissions: set[Omission]) -> None:
        self._source, self._omissions = source[source.index("{") :], omissions
        self._fonts = {int(number): name for number, name in _FONT.findall(source[:200_000])}
        page = re.search(r"\\ansicpg(874|93[26]|949|950|125[0-8])\b", source[:1000])
        self._encoding = f"cp{page[1] if page else 1252}"
        self._has_labels = "\\listtext" in source  # each clause's number, as it was shown
        self._output: list[str] = []
        self._extras: dict[str, None] = {}
        self._groups = [_Group(0)]
        self._label = slice(0)  # in the output, a clause number that no text has followed yet
        self._instruction = ""
        self._form: dict[str, int] = {}

    def rewrite(self) -> str:
        for token in self._tokens():
            group = self._groups[-1]
            if token[0] == "{":
                self._groups.append(replace(group, start=len(self._output), kind=""))
                self._output.append("{")
            elif token[0] == "}":
                if len(self._groups) <= 2:
                    extras = "".join(rf"\par\pard\plain {extra}" for extra in self._extras)
                    return f"{''.join(self._output)}{extras}\\par}}"
                self._close(self._groups.pop())
            elif token["text"]:
                self._output.append(self._text(group, token[0]))
            else:
                self._output.append(self._control(group, token))
        raise ValueError("the file ends early")

    def _tokens(self) -> Iterator[re.Match[str]]:
        position = 0
        while token := _TOKEN.match(self._source, position):
            position = token.end()
            if token["word"] == "bin":  # raw bytes follow, of a picture
                position += max(int(token["number"] or 0), 0)
            else:
                yield token

    def _text(self, group: _Group, text: str) -> str:
        if group.in_instruction:
            self._instruction += text
        if not group.is_text or not _UNIT_COUNT.sub("", text).strip("\r\n"):
            return text
        if group.kind == "listtext":
            text = text.lstrip(" ")
        elif not (group.is_deleted or group.look.is_hidden):
            self._label = slice(0)
        if group.is_deleted or group.look.is_hidden or is_symbol_font(group.look.font):
            shown = group.look.marked(self._decoded(text, "latin-1"), self._omissions)
            return "".join(_UNIT_COUNT.findall(text)) + _escaped("" if group.is_deleted else shown)
        start, _, end = group.look.marked("x", self._omissions).partition("x")
        return _escaped(start) + text + _escaped(end) if start else text

    def _control(self, group: _Group, token: re.Match[str]) -> str:
        word, number = token["word"] or token[0], int(token["number"] or 1)
        if group.kind in ("", "\\*"):
            group.kind = word
        is_shown = not (group.is_deleted or group.look.is_hidden)
        match word:
            case "\\*":
                group.is_text = False
            case "shptxt" | "annotation" | "footnote" | "do":
                group.is_text, group.look = True, Look()
            case "field":
                self._instruction, self._form = "", {}
            case "ffres" | "ffdefres" | "fftype":
                self._form[word] = number
            case "plain":
                group.look, group.is_deleted = Look(), False
            case "deleted" | "revised":
                self._omissions.add(Omission.CHANGES)
                group.is_deleted = bool(number) if word == "deleted" else group.is_deleted
            case "object":
                self._omissions.add(Omission.OBJECTS)
            case "listtext":
                return "{}"
            case "ls" | "pn" if self._has_labels and group.is_text:
                return "{}"
            case "par" if not is_shown:
                self._output[self._label] = [""] * len(self._output[self._label])
                return "{}"
            case "line" | "tab" if not is_shown:
                return "{}"
            case "tab":
                return _escaped(" " if group.kind == "listtext" else TAB)
            case _ if _NOT_TEXT.fullmatch(word):
                group.is_text, group.in_instruction = False, word == "fldinst"
                if word == "pict":
                    self._omissions.add(Omission.PICTURES)
            case _:
                group.look = self._changed(group.look, word, number)
        return token[0]

    def _changed(self, look: Look, word: str, number: int) -> Look:
        match word:
            case "strike" | "striked":
                return replace(look, is_struck=bool(number))
            case "v":
                return replace(look, is_hidden=bool(number))
            case "super" | "sub" | "nosupersub":
                return replace(look, shift=number and {"super": 1, "sub": -1}.get(word, 0))
            case "up" | "dn":
                return replace(look, shift=shift_of(number / (2 if word == "up" else -2)))
            case "f":
                return replace(look, font=self._fonts.get(number, ""))
        return look

    def _close(self, group: _Group) -> None:
        self._output.append("}")
        if group.kind == "field" and (text := self._field_text()):
            shown = "" if group.is_deleted else group.look.marked(text, self._omissions)
            self._output[group.start :] = [_escaped(shown)]
            self._instruction = ""
        elif extra := _EXTRA.fullmatch(group.kind):
            # anydoc skips these, so they move to the end as ordinary paragraphs.
            tokens = self._output[group.start :]
            del self._output[group.start :]
            first = next(i for i, token in enumerate(tokens) if token.startswith(f"\\{group.kind}"))
            body = "".join(tokens[first + 1 :])
            if any(token.strip() and token[0] not in "\\{}" for token in tokens) or "\\'" in body:
                self._extras[f"{{[{extra[1] or 'comment'}]: {body}"] = None
        elif group.kind == "listtext":
            self._label = slice(group.start, len(self._output))
        elif group.kind == "pict":
            self._output[group.start :] = ["{}"]

    def _field_text(self) -> str:
        instruction = self._decoded(self._instruction, self._encoding)
        if "FORMCHECKBOX" not in instruction:
            return field_text(instruction)
        if not self._form:  # LibreOffice may save the box without its state
            return "[tick box, state not saved]"
        result = self._form.get("ffres", _UNSET)
        return box(bool(self._form.get("ffdefres") if result == _UNSET else result))

    def _decoded(self, text: str, encoding: str) -> str:
        def character(found: re.Match[str]) -> str:
            if found[1]:
                return chr(int(found[1]) % 0x10000)
            if found[2]:
                return bytes.fromhex(found[2].replace("\\'", "")).decode(encoding, "replace")
            return found[3] or ""

        return _CHARACTER.sub(character, text)


def _escaped(text: str) -> str:
    units = memoryview(text.encode("utf-16", "surrogatepass")).cast("h")[1:]
    return "{\\uc0 " + "".join(f"\\u{unit} " for unit in units) + "}"
