"""Symbol fonts, which draw a tick box or a Greek letter where the file holds another character."""

import re

TICKED, UNTICKED = "☒", "☐"
BOXES = "☐☑☒"

_FONTS = {
    "symbol": (
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
        '"$-@^~\xa2\xa3\xa5\xab\xac\xad\xae\xaf\xb2\xb3\xb4\xb5\xb6\xb7\xb8\xb9\xba\xbb\xbc'
        "\xc6\xc7\xc8\xcc\xce\xd1\xd2\xd3\xd4\xd5\xd6\xd7\xdb\xde\xe5\xf2",
        "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖαβχδεφγηιϕκλμνοπθρστυϖωξψζ"
        "∀∃−≅⊥∼′≤∞↔←↑→↓″≥×∝∂•÷≠≡≈…∅∩∪⊂∈∇®©™∏√⋅⇔⇒∑∫",
    ),
    "wingdings": (
        "()*JKLlmnopqrux\x9f\xa1\xa4\xa7\xa8\xab\xd8\xdf\xe0\xe1\xe2\xe8\xfb\xfc\xfd\xfe",
        "☎✆✉☺😐☹●○■☐☐☐☐◆☒•○◉▪☐★➢←→↑↓→✗✓☒☑",
    ),
    "wingdings 2": ("*OPQRSTUV\x97\x98\x99\xa2\xa3", "☐✗✓☒☑☒☒⊗⊗•●○■☐"),
    "webdings": ("acgr", "✓☐■✗"),
}
_TABLES = {font: str.maketrans(*pair) for font, pair in _FONTS.items()}
_PRIVATE = re.compile("[\uf020-\uf0ff]")  # where Word keeps the characters of such fonts


def is_symbol_font(font: str) -> bool:
    return font.lower() in _TABLES


def in_unicode(text: str, font: str) -> str:
    """The characters that `font` draws for `text`. A picture that we do not know becomes U+FFFD."""
    if (table := _TABLES.get(font.lower())) is None:
        return text
    text = _PRIVATE.sub(lambda found: chr(ord(found[0]) - 0xF000), text).translate(table)
    return text if font.lower() == "symbol" else re.sub("[!-\xff]", "\ufffd", text)


def box(is_ticked: bool) -> str:
    return TICKED if is_ticked else UNTICKED
