import io
import textwrap
from pathlib import Path

import pytest
from PIL import Image

from stepglass.documents import limits
from stepglass.documents.formats import parse
from stepglass.documents.pdf import ocr

SAMPLES = Path(__file__).parent / "samples"
WALL = (
    "The harbour wall will be rebuilt over the winter, and boats must leave the inner basin by "
    "the end of October. Owners who cannot move them should write to the office, which has a "
    "few places on the hard."
)
FERRY = (
    "The ferry keeps its summer times until the clocks change. After that the last boat leaves "
    "at six, and there is no crossing on Sundays unless ten people have booked by Friday noon."
)
ACCOUNTS = """Item | Details | Debit | Credit
Rope | Forty metres of braided line for the north pontoon | 120 |
Refund | Mooring |  | 45
Paint | Two tins | 7 |
"""
HELVETICA = "/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding"
SCAN = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q "


@pytest.fixture(autouse=True)
def without_ocr(request, monkeypatch):
    if "with_ocr" not in request.node.name:
        monkeypatch.setattr(ocr, "is_installed", lambda: False)


def pdf(*pages, font=HELVETICA, page_entries="", more=()):
    """The objects in `more` are numbered from 4. A reader rebuilds the missing index."""
    first = 4 + len(more)
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        f"<</Type/Font{font}>>",
        *more,
    ]
    for content in pages:
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents {len(objects) + 2} 0 R"
            f"/Resources<</Font<</F 3 0 R>>>>{page_entries}>>",
            stream(content),
        ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.7\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode()


def stream(content, entries=""):
    return f"<<{entries}/Length {len(content)}>>\nstream\n{content}\nendstream"


def at(x, y, text):
    return f"BT /F 10 Tf {x} {y} Td {text if text[0] == '<' else f'({text})'} Tj ET\n"


def read(data, text_only=False):
    return parse(".pdf", data, text_only)[1]


def page(*drawn, **options):
    return read(pdf("".join(drawn), **options)).text.removeprefix("## Page 1\n")


def cid_font(ordering, encoding="Identity-H"):
    system = f"/CIDSystemInfo<</Registry(Adobe)/Ordering({ordering})/Supplement 2>>"
    descriptor = "/FontDescriptor<</FontName/Mincho/Flags 6/Ascent 880/Descent -120>>"
    inner = f"<</Type/Font/Subtype/CIDFontType0/BaseFont/Mincho{system}{descriptor}/DW 1000>>"
    return f"/Subtype/Type0/BaseFont/Mincho/Encoding/{encoding}/DescendantFonts[{inner}]"


def test_a_file_from_libreoffice_reads_as_it_is_seen():
    content = read((SAMPLES / "harbour.pdf").read_bytes())
    flowing = " ".join(content.text.split())
    assert f"send back {WALL} {FERRY} The basin holds 4 × 10⁶ litres." in flowing
    assert f"Three columns {WALL} {FERRY} {WALL}" in flowing
    assert "报纸照常供应。游泳馆从下周一起提前一小时开放。八岁" in flowing.replace(" ", "")
    assert content.text.count(ACCOUNTS) == 2  # with cells aligned at the top, and centred
    assert (
        "Name of the boat: Sea Otter\n☑ Power ☐ Water\n[Comment: Check this figure]" in content.text
    )
    assert content.text.count("1250") == 1  # it has a shadow
    assert (content.notes, content.pictures) == ((), ())


TABLE = [
    ["Task", "Remark", "Hours"],
    ["Scrape the hull, then dry it.", "Use the wide blade on the keel.", "12"],
    ["Paint the hull, in two coats.", "Wait a day between the coats.", "7"],
    ["Check the ropes and the sails.", "Replace all that are worn out.", "350"],
]


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 842 0 cm ", "-1 0 0 -1 595 842 cm "])
@pytest.mark.parametrize("order", [lambda r, c: (r, c), lambda r, c: (c, r), lambda r, c: (-r, -c)])
def test_a_table_reads_by_rows_in_whatever_order_and_direction_it_was_drawn(order, turn):
    cells = sorted(((r, c) for r in range(4) for c in range(3)), key=lambda cell: order(*cell))
    drawn = [at(60 + 170 * c, 700 - 14 * r, TABLE[r][c]) for r, c in cells]
    assert page(turn, *drawn) == "\n".join(" | ".join(row) for row in TABLE)


def test_numbers_in_tight_cells_do_not_fuse():
    assert page(at(74, 700, "350"), at(60, 700, "12")) == "12 350"


def test_amounts_at_the_right_stay_under_a_heading_at_the_left():
    drawn = [at(60, 700, "Part"), at(150, 700, "Price"), at(60, 686, "Nut"), at(220, 686, "45")]
    assert page(*drawn) == "Part | Price\nNut | 45"


@pytest.mark.parametrize("offset", [0, 6])
@pytest.mark.parametrize("by_line", [True, False])
def test_columns_are_read_one_after_the_other_between_head_and_foot(by_line, offset):
    lines = [
        (row, at(60 + 250 * side, 700 - 12 * row - offset * side, line))
        for side, text in enumerate([WALL, FERRY])
        for row, line in enumerate(textwrap.wrap(text, 40))
    ]
    drawn = [line for _, line in (sorted(lines) if by_line else lines)]
    text = page(at(480, 728, "Autumn"), at(60, 615, "Sheet 3"), *drawn)
    assert " ".join(text.split()) == f"Autumn {WALL} {FERRY} Sheet 3"


def test_overprinted_text_is_read_once_and_double_letters_stay():
    courier = {"font": "/Subtype/Type1/BaseFont/Courier"}
    by_letter = [at(60 + 6 * i + d, 700, c) for i, c in enumerate("Bill 1100") for d in (0, 0.4)]
    assert page(*by_letter, **courier) == "Bill 1100"
    lines = [at(60 + d, 700 - 12 * n + d, f"Bill {n}") for d in (0, 0.5) for n in range(9)]
    assert page(*lines) == "\n".join(f"Bill {n}" for n in range(9))


@pytest.mark.parametrize(
    ("ordering", "encoding", "codes", "text"),
    [
        ("Japan1", "90ms-RKSJ-H", "<93FA967B8CEA>", "日本語"),
        ("CNS1", "ETen-B5-H", "<A4A4A4E5>", "中文"),
        ("Korea1", "UniKS-UCS2-H", "<D55CAE00>", "한글"),
        ("Japan1", "UniJIS-UCS2-V", "<65E5672C8A9E306E672C3067>", "日本語の本で"),
    ],
)
def test_east_asian_fonts_need_no_map(ordering, encoding, codes, text):
    assert page(at(60, 700, codes), font=cid_font(ordering, encoding)) == text


def test_a_font_that_does_not_name_its_characters_gives_a_picture_and_no_nonsense():
    content = read(pdf(at(60, 700, "<0E540DA30E5911A9>"), font=cid_font("Identity")))
    assert content.text.endswith("Its content can only be read as a picture.)")
    assert len(content.pictures) == 1


def annotated(*annotations, more=()):
    entries = "".join(f"<</Type/Annot{each}>>" for each in annotations)
    return page(at(60, 700, "Pay in ninety days:"), page_entries=f"/Annots[{entries}]", more=more)


@pytest.mark.parametrize(
    ("annotation", "end"),
    [
        ("/FreeText/Contents(by card)", " by card"),
        ("/FreeText/Contents<FEFF73B091D1>", " 现金"),
        ("/FreeText/Contents(by card)/F 2", ""),
        ("/Stamp/AP<</N 4 0 R>>", " | PAID"),
        ("/Text/Contents(Too long)", "\n[Comment: Too long]"),
        ("/StrikeOut/QuadPoints[90 709 116 709 90 698 116 698]", "\n[Struck out: ninety]"),
        ("/Widget/FT/Tx/T(way)/V(cash)", " cash\n\n## Form fields\nway: cash"),
        ("/Widget/Parent 5 0 R", " cheque\n\n## Form fields\nway: cheque"),
        ("/Widget/FT/Ch/Ff 131072/T(a)/V(2)/Opt[[(2)(May)]]", " May\n\n## Form fields\na: May"),
        ("/Widget/FT/Tx/Ff 8192/T(pin)/V(4471)", " •••\n\n## Form fields\npin: •••"),
    ],
)
def test_what_was_added_to_a_page_is_read_in_its_place(annotation, end):
    more = [
        stream(at(2, 4, "PAID"), "/Subtype/Form/BBox[0 0 90 16]/Resources<</Font<</F 3 0 R>>>>"),
        "<</FT/Tx/T(way)/V(cheque)>>",
    ]
    text = annotated(f"/Rect[200 696 290 712]/Subtype{annotation}", more=more)
    assert text == f"Pay in ninety days:{end}"


def test_scanned_pages_become_pictures_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PICTURES", 2)
    content = read(pdf(at(60, 700, "Cover"), SCAN, SCAN + at(60, 20, "Scanned by phone"), SCAN))
    assert [Image.open(io.BytesIO(each.data)).height for each in content.pictures] == [1800, 1800]
    assert "as a picture.)\nScanned by phone" in content.text
    assert content.text.endswith(
        "Page 4\n(This page is scanned or drawn, and its content is left out.)"
    )
    assert "text: 2-3. They are sent as pictures." in content.notes[0]
    assert "left out: 4." in content.notes[1]


def test_a_caller_can_ask_for_text_only():
    assert read(pdf(at(60, 700, "Cover"), SCAN), text_only=True).pictures == ()
    with pytest.raises(limits.Unreadable, match="scanned"):
        read(pdf(SCAN), text_only=True)


def test_a_picture_beside_text_is_noted():
    content = read(pdf(SCAN.replace("842", "200") + at(60, 700, "Figure 1")))
    assert content.notes == ("Pages whose pictures or handwriting are left out: 1.",)


@pytest.mark.skipif(not ocr.is_installed(), reason="the extra `ocr` is not installed")
def test_a_crooked_scan_is_read_with_ocr():
    import pypdfium2

    picture = pypdfium2.PdfDocument(SAMPLES / "harbour.pdf")[1].render(scale=2).to_pil()
    picture.rotate(1, Image.BICUBIC, fillcolor="white").save(scan := io.BytesIO(), "PDF")
    content = read(scan.getvalue())
    assert "Refund | Mooring |  | 45" in content.text
    assert "供暖设备。在\n此期间" in content.text
    assert content.notes == ("Pages read by OCR, which can misread: 1.",)


def test_a_table_under_columns_that_were_drawn_line_by_line_stays_whole():
    sides = zip(textwrap.wrap(WALL, 40), textwrap.wrap(FERRY, 34), strict=True)
    drawn = [at(60, 700 - 12 * n, a) + at(310, 700 - 12 * n, b) for n, (a, b) in enumerate(sides)]
    for y, row in [(612, "Item Count Price"), (600, "Nut 7 45")]:
        drawn += [at(60 + 125 * column, y, cell) for column, cell in enumerate(row.split())]
    assert " ".join(page(*drawn).split()) == f"{WALL} {FERRY} Item | Count | Price Nut | 7 | 45"


def test_a_file_from_qt_keeps_tight_cells_apart_and_hebrew_in_order():
    text = read((SAMPLES / "invoice.pdf").read_bytes()).text
    assert "A | Qty | Sum\nNut | 7 | 45\nBolt | 1200 | 350\n螺母 | 数量 | 金额\n" in text
    assert "\nשלום עולם זה מבחן 123 סוף\n" in text
    assert "Bold office affair" in text


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 842 0 cm "])
@pytest.mark.parametrize("rule", ["71.6 696 m 71.6 712 l S ", "71.4 696 0.4 16 re f "])
def test_a_line_between_two_numbers_keeps_them_apart(rule, turn):
    assert page(turn, rule, at(60, 700, "12"), at(72, 700, "350")) == "12 | 350"


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("100 703 m 127 703 l S", "~~ninety~~ thirty days"),
        ("100 702 27 0.5 re 100 704 27 0.5 re f", "~~ninety~~ thirty days"),
        ("100 703 m 127 703 l 152 703 l S", "~~ninety thirty~~ days"),
        ("100 698.5 m 127 698.5 l S", "ninety thirty days"),  # underlined
        ("20 703 m 500 703 l S", "ninety thirty days"),  # a line of a chart
    ],
)
def test_a_line_through_words_strikes_them(line, text):
    assert page(at(100, 700, "ninety thirty days"), f" {line} ") == text


def test_a_lowered_digit_does_not_join_its_number():
    assert page("BT /F 10 Tf 100 700 Td (101) Tj /F 6 Tf -1.5 Ts (2) Tj ET") == "101₂"
