import pytest

from stepglass.base.invisible import reveal_invisible

# Default_Ignorable_Code_Point, as in Unicode's DerivedCoreProperties.txt.
IGNORABLE = (
    "AD 34F 61C 115F-1160 17B4-17B5 180B-180F 200B-200F 202A-202E 2060-206F 3164 FE00-FE0F FEFF "
    "FFA0 FFF0-FFF8 1BCA0-1BCA3 1D173-1D17A E0000-E0FFF"
)
FAMILY = "👨\u200d👩\u200d👧"


def flag(letters):
    return "🏴" + "".join(chr(0xE0000 + ord(each)) for each in letters) + "\U000e007f"


@pytest.mark.parametrize("span", IGNORABLE.split())
def test_every_default_ignorable_character_is_spelt_out(span):
    first, _, last = span.partition("-")
    for code in range(int(first, 16), int(last or first, 16) + 1):
        assert reveal_invisible(f"a{chr(code)}b") == f"a⟦U+{code:04X}⟧b"


@pytest.mark.parametrize(
    "emoji",
    [
        "❤\ufe0f",
        "❤",
        FAMILY,
        "1\ufe0f\u20e3",
        "🏳\ufe0f\u200d🌈",
        "👩🏽\u200d💻",
        "🇨🇳",
        flag("gbsct"),
    ],
)
def test_an_ordinary_emoji_stays_readable(emoji):
    assert reveal_invisible(f"好 {emoji}{emoji}!") == f"好 {emoji}{emoji}!"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("❤\ufe0f\ufe0f", "❤\ufe0f⟦U+FE0F⟧"),
        ("❤\ufe0e", "❤⟦U+FE0E⟧"),
        ("😀\ufe0f", "😀⟦U+FE0F⟧"),
        ("1\ufe0f2", "1⟦U+FE0F⟧2"),
        ("😀\u200d😀", "😀⟦U+200D⟧😀"),
        (f"{FAMILY}\u200d", f"{FAMILY}⟦U+200D⟧"),
        (flag("hi"), "🏴⟦U+E0068⟧⟦U+E0069⟧⟦U+E007F⟧"),
        (flag("gbsct") + "\U000e0068", flag("gbsct") + "⟦U+E0068⟧"),
    ],
)
def test_an_emoji_cannot_carry_hidden_characters(text, shown):
    assert reveal_invisible(text) == shown
