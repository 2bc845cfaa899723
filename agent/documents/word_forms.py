"""What the form controls of a .docx file show."""

import io
import struct

import olefile

from .package import Element, Package, attribute
from .symbols import box
from .word_styles import is_on

_CHOICE_CLASSES = ("{8BD21D40-", "{8BD21D50-")  # ActiveX's check box and option button
# The sizes of the values that may stand before a control's state, by their bit ([MS-OFORMS]).
_SIZES = (4, 4, 4, 4, 1, 1, 1, 1, 0, 2, 4, 2, 2, 2, 2, 2, 1, 1, 1, 0, 1, 1, 4, 4, 4, 4, 4, 2, 2, 2)
_VALUE, _CAPTION, _GROUP = 22, 23, 32


def form_field_text(start: Element) -> str:
    """For the start of an old form field. A text field gives "", since it saves its result."""
    if (tick := start.find("{*}ffData/{*}checkBox")) is not None:
        state = tick.find("{*}checked")
        return box(is_on(tick.find("{*}default") if state is None else state))
    if (choices := start.find("{*}ffData/{*}ddList")) is not None:
        usual = attribute(choices.find("{*}default"), "val", "0")
        chosen = attribute(choices.find("{*}result"), "val", usual)
        entries = enumerate(choices.iterfind("{*}listEntry"))
        return "".join(attribute(entry, "val") for index, entry in entries if str(index) == chosen)
    return ""


def control_text(package: Package, part: str) -> str:
    """An ActiveX tick box with its caption, or "" for another control."""
    control = package.xml(part)
    if not attribute(control, "classid").upper().startswith(_CHOICE_CLASSES):
        return ""
    values = {attribute(each, "name"): attribute(each, "value") for each in control}
    value, caption = values.get("Value", ""), values.get("Caption", "")
    if binary := package.first_related(part, "activeXControlBinary"):
        try:
            with olefile.OleFileIO(io.BytesIO(package.read(binary))) as file:
                value, caption = _value_and_caption(file.openstream("contents").read())
        except (OSError, struct.error):
            return ""
    return f"{box(value == '1')} {caption}".strip()


def _value_and_caption(data: bytes) -> tuple[str, str]:
    (mask,) = struct.unpack_from("<Q", data, 4)
    offset, lengths = 12, {}
    for bit, size in (*enumerate(_SIZES), (_GROUP, 4)):
        if size and mask >> bit & 1:
            offset += -offset % size
            lengths[bit] = int.from_bytes(data[offset : offset + size], "little")
            offset += size
    offset += -offset % 4 + 8  # the control's width and height come first
    texts = []
    for bit in (_VALUE, _CAPTION):
        is_latin, length = divmod(lengths.get(bit, 0), 2**31)
        text = data[offset : offset + length]
        texts.append(text.decode("latin-1" if is_latin else "utf-16-le", "replace"))
        offset += length + -length % 4
    return texts[0], texts[1]
