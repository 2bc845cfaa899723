"""Documents that are saved as text with markup: RTF, mail and web pages."""

import base64
from email.message import EmailMessage

import pytest

from stepglass.documents.formats import parse
from stepglass.documents.limits import Unreadable


def read(suffix, data):
    return parse(suffix, data if isinstance(data, bytes) else data.encode())[1]


BOX = r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres%d\ffdefres%d}}}{\fldrslt}}"


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (r"10\super 6\nosupersub  and H\dn6 2\dn0 O", "10⁶ and H₂O"),
        (r"a \strike b\par c\plain  d\v e\v0 f", "a ~~b~~\n\n~~c~~ df"),
        (r"{\f1 \'d6\'d0{\strike \'ce\'c4}}", "中~~文~~"),
        (r"{\strike caf\u233?} \{x\}", "~~café~~ {x}"),
        (r"{\strike \uc0 \u55357\uc1 \u56832? a}", "~~😀 a~~"),
        (r"{\listtext 1.\tab}{\deleted a\par}{\listtext 1.\tab}b", "1. b"),
        ("café 中文", "café 中文"),
        (r"{\f2 \'fe} yes {\f3 m}g", "☑ yes μg"),
        (BOX % (25, 1) + BOX % (0, 1) + BOX % (1, 0), "☒☐☒"),
        (r"a{\pict\bin3 }{}}b", "ab"),
    ],
)
def test_rtf_reads_as_it_looks(source, text):
    fonts = r"{\f0\fnil Arial;}{\f1\fcharset134 SimSun;}{\f2\fnil\fcharset2 Wingdings;}"
    fonts += r"{\f3\fbidi \froman\fcharset2{\*\panose 05050102010706020507}Symbol;}"
    assert read(".rtf", rf"{{\rtf1\ansi{{\fonttbl{fonts}}}\f0 {source}}}").text == text


def test_mail_gives_what_a_mail_program_shows_and_names_its_files():
    mail, earlier = EmailMessage(), EmailMessage()
    mail["From"], mail["Subject"] = "Zoë <z@example.com>", "Größe " * 20 + "Ende"
    mail.set_content("Pay 90 30")
    mail.add_alternative("<p>Pay <s>90</s> 30</p>", subtype="html")
    earlier["Subject"] = "First"
    earlier.set_content("Привет", charset="koi8-r")
    mail.add_attachment(earlier)
    mail.add_attachment(b"%PDF-", "application", "pdf", filename="发票.pdf")
    content = read(".eml", mail.as_bytes())
    assert content.text == (
        f"From: Zoë <z@example.com>\nSubject: {mail['Subject']}\n\nPay ~~90~~ 30\n\n"
        "Subject: First\n\nПривет"
    )
    assert content.notes == ("The files attached to it are left out: 发票.pdf.",)


def test_mail_in_gbk_is_read_whether_it_is_called_gb2312_or_not_named():
    word = base64.b64encode("王喆".encode("gbk")).decode()
    head = f"From: =?gb2312?B?{word}?= <w@example.com>\r\nSubject: 会议\r\n"
    data = f"{head}Content-Type: text/plain; charset=gb2312\r\n\r\n请找王喆\r\n".encode("gbk")
    assert read(".eml", data).text == "From: 王喆 <w@example.com>\nSubject: 会议\n\n请找王喆"


def test_spaces_after_a_header_change_nothing():
    assert read(".eml", "Content-Transfer-Encoding: base64  \n\nSGk=  \n").text == "Hi"


def test_encrypted_mail_is_refused():
    with pytest.raises(Unreadable, match="encrypted"):
        read(".eml", "Content-Type: application/pkcs7-mime; smime-type=enveloped-data\n\nMIAG")


@pytest.mark.parametrize("suffix", [".html", ".doc"])
def test_a_saved_page_is_read_whole_with_its_looks_and_columns(suffix):
    page = """<html><meta charset=windows-1251><style>p {color: red}</style><nav>Меню</nav>
        <main><p>10<sup>6</sup> <del>old</del> <span hidden>no</span><input type=checkbox checked>A
        <ol start=3><li><p>c<li>d</ol>
        <table><tr><td rowspan=2><p>x</p><td><p>1</p><td>2<tr><td colspan=1>3<td>4</table>
        </main><footer>Terms</footer>"""
    content = read(suffix, page.encode("cp1251"))
    lines = ["Меню", "10⁶ ~~old~~ ☒ A", "3. c", "4. d", "| x | 1 | 2", "| | 3 | 4", "Terms"]
    assert content.text.splitlines() == lines
    assert "HTML source" in content.notes[0] and "not shown" in content.notes[1]


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (
            "<style>.a,span.b{text-decoration: line-through}.c{vertical-align:super}</style>"
            "<p class=b>Now <span class='x b'>€90</span> €30 for 10<i class=c>6</i>",
            "Now ~~€90~~ €30 for 10⁶",
        ),
        ("2<math><mfrac><mn>3</mn><mrow><mn>4</mn><mi>x</mi></mrow></mfrac></math>", "2 (3)/(4x)"),
        ("<math><msup><mn>10</mn><mn>6</mn></msup><annotation>10^6</annotation></math>", "10^(6)"),
        ("Name<input value=Li><input type=password value=x>", "Name Li"),
        ("Size<select><option>S<option selected>M</select>", "Size M"),
    ],
)
def test_a_saved_page_keeps_looks_from_classes_formulas_and_filled_fields(source, text):
    assert read(".html", f"<meta charset=utf-8>{source}".encode()).text == text


def test_japanese_mail_in_seven_bits_is_read():
    mail = EmailMessage()
    mail.set_content("土曜日は断水します。", charset="iso-2022-jp")
    assert read(".eml", bytes(mail)).text == "土曜日は断水します。"
