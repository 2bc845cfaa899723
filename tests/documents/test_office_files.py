"""Two documents and a talk, saved by LibreOffice 7.4 in each format.

To save one again: soffice --headless --convert-to docx agreement.fodt
"""

from pathlib import Path

import pytest

from stepglass.documents import doc
from stepglass.documents.formats import parse
from stepglass.documents.limits import Unreadable

FILES = Path(__file__).parent / "office"
KINDS = [".docx", ".odt", ".doc", ".rtf"]
IN_EVERY_KIND = [
    "# Supply agreement",
    "The tank holds 10⁵ litres of H₂O on 40 m².",
    "Pay within ~~sixty~~ ten days.",
    "~~No refunds.~~ Returns are free.",
    "We deliver on Friday.[footnote 1]",
    "4. Goods",
    "4.2 Labels",
    "(a) Weight",
    "5.1 Tax",
    "☑ Insured ☐ Express",
    "请到重庆(chóngqìng)提货",
    "| Rope | €12 |",
    "| Rope | €15 |",
    "[footnote 1]: Before noon.",
    "[header]: Harbour Works",
]


def read(name, suffix=""):
    return parse(suffix or Path(name).suffix, (FILES / name).read_bytes())[1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_document_reads_as_it_looks_in_every_format(kind):
    content = read(f"agreement{kind}")
    lines = [line.strip() for line in content.text.splitlines()]
    assert [line for line in lines if line in IN_EVERY_KIND and line[0] != "["] == IN_EVERY_KIND[
        :-2
    ]
    assert set(IN_EVERY_KIND[-2:]) <= set(lines)
    for words in (r"[the terms](https://example.com/terms) in C:\a_b, 2*3*4.", "Boxed words"):
        assert content.text.count(words) == 1
    assert "]: Check this link." in content.text
    notes = " ".join(content.notes)
    assert all(word in notes for word in ("pictures", "not shown", "tracked changes"))


@pytest.mark.parametrize("kind", KINDS)
def test_what_a_format_does_not_hold_is_marked_or_noted(kind):
    content = read(f"agreement{kind}")
    assert ("[tick box, state not saved]Rail" if kind == ".rtf" else "☒Rail ☐Road") in content.text
    if kind == ".doc":
        assert "第11条 付款" in content.text and "old equations" in " ".join(content.notes)
    else:
        assert "第十一条 付款" in content.text and r"is $\frac{2}{5}$ of" in content.text


@pytest.mark.parametrize("name", [*(f"agreement{kind}" for kind in KINDS), "talk.pptx"])
def test_the_content_decides_the_format_and_half_a_file_is_refused(name):
    assert read(name, ".doc") == read(name, ".bin") == read(name)
    data = (FILES / name).read_bytes()
    with pytest.raises(Unreadable, match="damaged"):
        parse(Path(name).suffix, data[: len(data) // 2])


def test_an_old_word_file_whose_looks_cannot_be_placed_says_so(monkeypatch):
    monkeypatch.setattr(doc._Rewriter, "is_restored", lambda self: False)
    content = read("agreement.doc")
    assert "105 litres" in content.text and "may be read as ordinary text" in content.notes[-1]


def test_slides_are_numbered_with_their_groups_tables_and_notes():
    content = read("talk.pptx")
    assert content.text.split("\n\n") == [
        "## Slide 1",
        "New store",
        "It has 300 m² and opens in ~~May~~ June",
        "Left of the group",
        "Right of the group",
        "[speaker notes]: Thank the builders.",
        "## Slide 2 (hidden)",
        "## Slide 3",
        "| Rent | 900 |",
    ]
    assert content.notes == ("Its pictures are left out.", "Its hidden slides are left out.")


@pytest.mark.parametrize("kind", [".docx", ".odt"])
def test_numbered_headings_and_form_controls_are_read(kind):
    text = read(f"order{kind}").text
    for line in ("# Article 3 One m²", "## 3.2 Sub2", "☒ Vegan 素", "☐ Meat", "]: end ~~e~~"):
        assert line in text
    assert "hiddenclause" not in text
