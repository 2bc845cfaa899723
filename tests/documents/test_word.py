"""The many ways in which a .docx file can say the same thing."""

import io
import struct
import zipfile

import pytest

from stepglass.documents.formats import parse
from stepglass.documents.limits import Unreadable
from stepglass.documents.numerals import numeral
from stepglass.documents.word_forms import _value_and_caption

BASE = "http://schemas.openxmlformats.org"
LINKS = f"{BASE}/officeDocument/2006/relationships"
SPACES = (
    f'xmlns:w="{BASE}/wordprocessingml/2006/main" xmlns:m="{BASE}/officeDocument/2006/math" '
    f'xmlns:r="{LINKS}" xmlns:w14="http://schemas.microsoft.com/office/word/2010/wordml" '
    'xmlns:o="urn:schemas-microsoft-com:office:office" xmlns:v="urn:schemas-microsoft-com:vml"'
)
STRICT = {
    f"{BASE}/wordprocessingml/2006/": "http://purl.oclc.org/ooxml/wordprocessingml/",
    f"{BASE}/officeDocument/2006/": "http://purl.oclc.org/ooxml/officeDocument/",
}


def links(**targets):
    each = (f'<Relationship Id="{k}" Type="{LINKS}/{k}" Target="{v}"/>' for k, v in targets.items())
    return (
        f'<Relationships xmlns="{BASE}/package/2006/relationships">{"".join(each)}</Relationships>'
    )


def read(*body, is_strict=False, control="", page="", **parts):
    """Every file here also links to a header and a picture that are gone."""
    targets = {kind: f"{kind}.xml" for kind in (*parts, "header", "control")}
    files = {
        "_rels/.rels": links(officeDocument="word/document.xml"),
        "word/_rels/document.xml.rels": links(image="NULL", aFChunk="/a.html", **targets),
        "word/document.xml": f"<w:document {SPACES}><w:body>{''.join(body)}</w:body></w:document>",
        "a.html": page,
        "word/control.xml": control or "<none/>",
    }
    files |= {f"word/{k}.xml": f"<w:{k} {SPACES}>{xml}</w:{k}>" for k, xml in parts.items()}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, xml in files.items():
            for old, new in STRICT.items() if is_strict else ():
                xml = xml.replace(old, new)
            archive.writestr(name, xml)
    return parse(".docx", file.getvalue())[1]


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content if '<' in content else run(content)}</w:p>"


def value(name, setting):
    return f'<w:{name} w:val="{setting}"/>'


def style(name, kind, look="", base=""):
    head = f'<w:style w:type="{kind}" w:styleId="{name}">{value("basedOn", base)}'
    return f"{head}<w:rPr>{look}</w:rPr></w:style>"


def field(instruction, data=""):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin">{data}</w:fldChar></w:r>'
        f"<w:r><w:instrText>{instruction}</w:instrText></w:r>"
        '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


@pytest.mark.parametrize("is_strict", [False, True])
@pytest.mark.parametrize(
    ("look", "off", "shown"),
    [
        ("<w:strike/>", value("strike", "0"), "~~3~~"),
        ("<w:dstrike/>", value("dstrike", "false"), "~~3~~"),
        ("<w:vanish/>", value("vanish", "off"), ""),
        (value("vertAlign", "superscript"), value("vertAlign", "baseline"), "³"),
        (value("vertAlign", "subscript"), value("vertAlign", "baseline"), "₃"),
        (value("position", "8"), value("position", "2"), "³"),
    ],
)
def test_a_look_counts_however_it_is_set(look, off, shown, is_strict):
    styles = style("C", "character", look) + style("C2", "character", base="C")
    styles += style("P", "paragraph", look) + style("P2", "paragraph", base="P")
    styles += style("Off", "paragraph", off, base="P") + style("Loop", "paragraph", base="Loop")
    ways = [
        ("Loop", look, shown),
        ("", value("rStyle", "C2"), shown),
        ("P2", "", shown),
        ("P2", off, "3"),
        ("Off", "", "3"),
        ("", value("rStyle", "C") + off, "3"),
    ]
    body = (
        paragraph(run("a", off) + run("3", own), value("pStyle", name)) for name, own, _ in ways
    )
    content = read(*body, styles=styles, is_strict=is_strict)
    assert content.text.split() == [f"a{expected}" for *_, expected in ways]
    assert bool(content.notes) == (not shown)


def test_a_paragraph_that_its_style_hides_is_left_out():
    body = paragraph("secret", value("pStyle", "P")), paragraph("shown")
    assert read(*body, styles=style("P", "paragraph", "<w:vanish/>")).text == "shown"


def test_struck_in_both_kinds_of_style_is_not_struck():
    styles = style("C", "character", "<w:strike/>") + style("P", "paragraph", "<w:strike/>")
    content = run("old ") + run("new", value("rStyle", "C"))
    assert read(paragraph(content, value("pStyle", "P")), styles=styles).text == "~~old~~ new"


def test_a_word_saved_in_pieces_is_marked_once():
    up, cut = value("vertAlign", "superscript"), "<w:strike/>"
    pieces = [("x", ""), ("n", up), ("+1", up), (" 10", cut), ("-3", up + cut), (" g ", cut)]
    content = "".join(run(*piece) for piece in pieces) + "<w:r><w:tab/><w:t>b</w:t></w:r>"
    assert read(paragraph(content)).text == "x<sup>n+1</sup> ~~10⁻³ g~~ \tb"


def form_box(state):
    return field("FORMCHECKBOX", f"<w:ffData><w:checkBox>{state}</w:checkBox></w:ffData>")


def content_box(state, content):
    box = f'<w14:checkbox><w14:checked w14:val="{state}"/></w14:checkbox>'
    return f"<w:sdt><w:sdtPr>{box}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


CHOICES = value("result", 1) + value("listEntry", "Beef") + value("listEntry", "Fish")


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (form_box(value("default", 1)), "☒"),
        (form_box(value("default", 0) + "<w:checked/>"), "☒"),
        (form_box(value("default", 1) + value("checked", 0)), "☐"),
        (content_box(1, run("☒")), "☒"),
        (content_box(1, run("þ")), "☒"),
        (content_box(0, ""), "☐"),
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>', "☑"),
        ('<w:r><w:sym w:font="Wingdings 2" w:char="0052"/></w:r>', "☑"),
        ('<w:r><w:sym w:font="Wingdings 2" w:char="00A3"/></w:r>', "☐"),
        (run("o", '<w:rFonts w:ascii="Wingdings"/>'), "☐"),
        (run("5 m", '<w:rFonts w:ascii="Symbol"/>'), "5 μ"),
        (field(r'SYMBOL 254 \f "Wingdings" \s 10'), "☑"),
        (field(r"eq \o\ac(□,√)"), "☑"),
        (field(r'EQ \* jc2 \* "Font:宋体" \* hps10 \o\ad(\s\up 9(háng),行)'), "行(háng)"),
        (field(r"EQ \f(3,4)"), "(3)/(4)"),
        (field("FORMDROPDOWN", f"<w:ffData><w:ddList>{CHOICES}</w:ddList></w:ffData>"), "Fish"),
        ('<w:r><w:object><o:OLEObject ProgID="Equation.3"/></w:object></w:r>', "[equation]"),
    ],
)
def test_boxes_symbols_and_fields_show_what_word_draws(content, shown):
    assert read(paragraph(run("a ") + content + run(" b"))).text == f"a {shown} b"


def test_an_activex_tick_box_shows_its_state_and_caption():
    control = (
        '<ocx classid="{8BD21D40-EC42-11CE-9E0D-00AA006002F3}"><ocxPr name="Value" value="1"/>'
    )
    control += '<ocxPr name="Caption" value="Fish"/></ocx>'
    drawn = '<w:r><w:object><v:shape/><w:control r:id="control"/></w:object></w:r>'
    assert read(paragraph(drawn), control=control).text == "☒ Fish"
    mask = 1 << 6 | 1 << 8 | 1 << 22 | 1 << 23  # its style, size, value and caption
    saved = struct.pack("<4xQB3xII8x4s", mask, 4, 2**31 + 1, 2, b"1") + "鱼".encode("utf-16-le")
    assert _value_and_caption(saved) == ("1", "鱼")


def test_an_equation_is_latex_without_its_deleted_part():
    def math(text):
        return f"<m:r><m:rPr><m:sty m:val='p'/></m:rPr><m:t>{text}</m:t></m:r>"

    power = f"<m:sSup><m:e>{math('2')}</m:e><m:sup>{math('8')}</m:sup></m:sSup>"
    content = f"<m:oMath>{power}<w:del>{math('+1')}</w:del></m:oMath>"
    assert read(paragraph(run("Use ") + content)).text == "Use $2^{8}$"


def numbering(*levels):
    each = (
        f'<w:lvl w:ilvl="{index}">{value("start", 1)}{value("numFmt", kind)}'
        f"{value('lvlText', text)}</w:lvl>"
        for index, (kind, text) in enumerate(levels)
    )
    restart = f'<w:lvlOverride w:ilvl="0">{value("startOverride", 9)}</w:lvlOverride>'
    return f'<w:abstractNum w:abstractNumId="0">{"".join(each)}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{number}">{value("abstractNumId", 0)}{extra}</w:num>'
        for number, extra in ((1, ""), (2, ""), (3, restart))
    )


def clause(text, level=0, number=1, end=""):
    place = value("ilvl", level) + value("numId", number)
    return paragraph(text, f"<w:numPr>{place}</w:numPr><w:rPr>{end}</w:rPr>")


def test_clauses_count_on_through_lists_and_past_deleted_and_hidden_ones():
    content = read(
        clause("a"),
        clause("b", 1),
        clause(f"<w:del>{run('gone')}</w:del>", end="<w:del/>"),
        clause(run("secret", "<w:vanish/>"), end="<w:vanish/>"),
        paragraph("between"),
        clause("c", number=2),
        clause("d", number=3),
        numbering=numbering(("chineseCounting", "第%1条"), ("decimalEnclosedCircle", "%2")),
    )
    assert " ".join(content.text.split()) == "第一条 a ① b between 第二条 c 第九条 d"


def test_a_checklist_keeps_its_boxes():
    assert read(clause("Pack"), numbering=numbering(("bullet", "☐"))).text == "☐ Pack"


def test_numerals_are_written_as_word_writes_them():
    chinese = [numeral(number, "chinese") for number in (10, 21, 105, 110)]
    assert chinese == ["十", "二十一", "一百零五", "一百一十"]
    others = numeral(49, "upper_roman"), numeral(28, "lower_alpha"), numeral(21, "circled")
    assert others == ("XLIX", "bb", "21")


def test_deleted_rows_and_moved_text_are_gone_and_a_note_says_so():
    def row(text, properties=""):
        return f"<w:tr><w:trPr>{properties}</w:trPr>{f'<w:tc>{paragraph(text)}</w:tc>' * 2}</w:tr>"

    moved = f"<w:moveFrom>{run('x')}</w:moveFrom>{run('a')}<w:moveTo>{run('x')}</w:moveTo>"
    content = read(f"<w:tbl>{row('old', '<w:del/>')}{row('new')}</w:tbl>", paragraph(moved))
    assert content.text == "| new | new |\n\nax"
    assert content.notes == ("Its tracked changes are read as if they had all been accepted.",)


def test_rows_in_a_repeating_section_are_read():
    row = f"<w:tr>{f'<w:tc>{paragraph(run(1))}</w:tc>' * 2}</w:tr>"
    table = f"<w:tbl><w:sdt><w:sdtContent>{row}</w:sdtContent></w:sdt></w:tbl>"
    assert read(table).text == "| 1 | 1 |"


def test_a_web_page_that_word_would_insert_is_read():
    body = paragraph("a"), '<w:altChunk r:id="aFChunk"/>', paragraph("c")
    assert read(*body, page="<p>m<sup>2</sup></p>").text.split() == ["a", "m²", "c"]


def test_a_document_of_only_pictures_is_refused_as_a_scan():
    picture = '<w:r><w:pict><v:shape><v:imagedata r:id="image"/></v:shape></w:pict></w:r>'
    with pytest.raises(Unreadable, match="only pictures"):
        read(paragraph(picture))


def test_a_merged_label_is_repeated_and_a_merged_amount_is_not():
    def row(merge, *texts):
        cells = (f"<w:tc><w:tcPr>{merge}</w:tcPr>{paragraph(run(x))}</w:tc>" for x in texts)
        return f"<w:tr>{''.join(cells)}<w:tc>{paragraph(run('x'))}</w:tc></w:tr>"

    rows = row(value("vMerge", "restart"), "East", "€500") + row("<w:vMerge/>", "", "")
    lines = read(f"<w:tbl>{rows}</w:tbl>").text.splitlines()
    assert lines == ["| East | €500 | x |", "| East | (merged with the cell above) | x |"]
