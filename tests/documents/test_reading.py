import asyncio
import io
import sys
import zipfile
from datetime import date, datetime, timedelta

import bounds
import docx
import openpyxl
import pypdf
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from stepglass.base.errors import StepglassError
from stepglass.documents import limits, reading


def parse_document(name, data):
    return asyncio.run(reading.parse_document(name, data))


def read_document(path):
    return asyncio.run(reading.read_document(path))


def saved(save):
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(cells, *swaps):
    """The swaps turn openpyxl's XML into what other programs write."""
    book = openpyxl.Workbook()
    for address, value in cells.items():
        book.active[address] = value
    with zipfile.ZipFile(io.BytesIO(saved(book.save))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    for old, new in swaps:
        assert old in parts["xl/worksheets/sheet1.xml"]
        parts["xl/worksheets/sheet1.xml"] = parts["xl/worksheets/sheet1.xml"].replace(old, new, 1)
    return zipped(parts)


def pdf(*pages, password=None):
    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = pypdf.PdfWriter()
    font = named(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, stream = writer.add_blank_page(200, 200), StreamObject()
        stream.set_data(f"BT /F 12 Tf 10 100 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = named(Font=named(F=font))
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    return saved(writer.write)


def picture(kind, size=(8, 8)):
    return saved(lambda file: Image.new("RGB", size, "red").save(file, kind))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(encoding, end):
    data = f"# 会议记录{end}预算 1,200{end}".encode(encoding)
    assert parse_document("a.md", data).text == "# 会议记录\n预算 1,200\n"


@pytest.mark.parametrize(
    "text",
    [
        'id,价格,day\n007,"1,5",01/02/2024\n8,"a ""b""\nc",\n',
        'id;价格;day\r\n007;1,5;01/02/2024\r\n;;\r\n8;"a ""b""\r\nc";',
        'id\t价格\tday\n\n007\t1,5\t01/02/2024\n8\t"a ""b""\nc"\t\n',
        'sep=|\n"id"|"价格"|"day"|\n007|1,5|01/02/2024|\n8|"a ""b""\nc"||\n',
    ],
)
def test_a_table_reads_the_same_with_any_separator_and_no_value_is_guessed(text):
    table = 'id,价格,day\n007,"1,5",01/02/2024\n8,"a ""b""\nc"\n'
    assert parse_document("A.CSV", text.encode("gbk")).text == table


@pytest.mark.parametrize(
    "text",
    [
        'a,b\n"stray,1\nnext,2\n',
        "note\nfirst; second\nthird\n",
        "price\n1,5\n2,25\n",
        "a,b\nx;y;z,1\nu;v;w,2\n",
    ],
)
def test_a_stray_quote_or_separator_changes_nothing(text):
    assert parse_document("a.csv", text.encode()).text == text


def test_a_stray_nul_is_shown_and_does_not_make_a_file_binary():
    assert parse_document("a.csv", b"a;b\nx\0y;1\n").text == "a,b\nx␀y,1\n"


def test_every_sheet_is_read_with_the_values_that_excel_shows():
    book = openpyxl.Workbook()
    book.active.append([date(2024, 2, 1), datetime(2024, 2, 1, 9, 30), timedelta(hours=26)])
    book.active.append([])
    book.active.append([0.15, 501, 0.1 + 0.2, True, "007"])
    book.active["A3"].number_format, book.active["B3"].number_format = "0%", "00000"
    other = book.create_sheet("备注")
    other["C9"], other.sheet_state = "a,b", "hidden"
    assert parse_document("a.xlsx", saved(book.save)).text == (
        "## Sheet\n2024-02-01,2024-02-01 09:30:00,26:00:00\n15%,00501,0.3,TRUE,007\n\n"
        '## 备注\n(This sheet is hidden.)\n"a,b"\n'
    )


@pytest.mark.parametrize(
    ("result", "end"),
    [
        (b"<v>6</v>", "## Sheet\n3,6\n"),
        (b"<v></v>", "as written.)\n,B,C\n2,3,=B2*2\n"),
        (b"<v>0</v>", "as written.)\n,B,C\n2,3,=B2*2\n"),
    ],
)
def test_a_formula_gives_its_saved_result_or_else_itself(result, end):
    data = workbook({"B2": 3, "C2": "=B2*2"}, (b"<v></v>", result))
    assert parse_document("a.xlsx", data).text.endswith(end)


def test_neither_a_wrong_declared_size_nor_a_far_off_cell_loses_anything():
    data = workbook({"A1": "near", "XFD90000": "far"}, (b'ref="A1:XFD90000"', b'ref="A1"'))
    assert parse_document("a.xlsx", data).text == "## Sheet\nnear\n,far\n"


def test_a_sparse_giant_sheet_is_refused():
    diagonal = {f"{openpyxl.utils.get_column_letter(n)}{n}": 1 for n in range(1, 4500)}
    with pytest.raises(StepglassError, match="span over 20,000,000 cells"):
        parse_document("a.xlsx", workbook(diagonal))


def test_word_keeps_its_order_and_its_tracked_insertions():
    document = docx.Document()
    document.add_heading("报告", 2)
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "a|b"
    table.cell(1, 1).text = "5"
    paragraph = document.add_paragraph("Pay ", style="List Bullet")
    for change in (
        "<w:del {}><w:r><w:t>10</w:t></w:r></w:del>",
        "<w:ins {}><w:r><w:t>20</w:t></w:r></w:ins>",
    ):
        paragraph._p.append(parse_xml(change.format(nsdecls("w"))))
    document.sections[0].footer.paragraphs[0].text = "Draft"
    document.add_comment(paragraph.runs[0], "Why?")
    assert parse_document("a.docx", saved(document.save)).text == (
        "## 报告\n\n| a\\|b |  |\n|  | 5 |\n\n- Pay [comment 0]20\n\n"
        "[footer]: Draft\n\n[comment 0]: Why?"
    )


@pytest.mark.parametrize("password", [None, ""])
def test_a_pdf_is_read_by_page_and_a_page_without_text_is_marked(password):
    assert parse_document("download", pdf("Total 42", "", password=password)).text == (
        "## Page 1\nTotal 42\n\n## Page 2\n(This page is empty.)"
    )


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp"])
def test_an_image_is_known_by_its_content(kind):
    image = parse_document("photo.png", picture(kind)).image
    assert (image.media_type, image.data) == (f"image/{kind}", picture(kind))


def test_an_image_too_large_for_providers_is_scaled_down():
    image = parse_document("wide.png", picture("png", (8192, 40))).image
    assert Image.open(io.BytesIO(image.data)).size == (2048, 10)


OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
REFUSED = {
    "blank.pdf": (pdf(""), "pages are empty"),
    "locked.pdf": (pdf("x", password="secret"), "encrypted"),
    "locked.xlsx": (OLE + "EncryptedPackage".encode("utf-16-le"), "encrypted"),
    "old.ppt": (OLE, "old Office format"),
    "cut.pdf": (pdf("x")[:200], "damaged"),
    "cut.xlsx": (workbook({"A1": 1})[:900], "damaged"),
    "cut.png": (picture("png")[:45], "damaged"),
    "page.docx": (b"<html>Not found</html>", "damaged"),
    "program.txt": (bytes(range(256)), "binary"),
    "archive.zip": (zipped({"a.txt": "a"}), "unknown format"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(name):
    data, cause = REFUSED[name]
    with pytest.raises(StepglassError, match=f"Cannot read {name}. .*{cause}"):
        parse_document(name, data)


def test_the_limits_of_size_hold_before_anything_is_parsed(tmp_path):
    with (tmp_path / "big.txt").open("wb") as file:
        file.truncate(limits.MAX_MEGABYTES * 2**20 + 1)
    with pytest.raises(StepglassError, match="limit of 64 MB"):
        read_document(tmp_path / "big.txt")
    with pytest.raises(StepglassError, match="Unpacked"):
        parse_document(
            "a.docx", zipped({"word/document.xml": bytes(limits.MAX_WORD_MEGABYTES * 2**20 + 1)})
        )


def test_a_missing_file_or_a_folder_is_explained(tmp_path):
    with pytest.raises(StepglassError, match="Check its path"):
        read_document(tmp_path / "missing.txt")
    with pytest.raises(StepglassError, match="folder"):
        read_document(tmp_path)


def test_a_small_file_that_would_take_gigabytes_is_refused(tmp_path):
    bounds.one_link(tmp_path)
    with pytest.raises(StepglassError, match=r"a\.docx\. It needs over 400 MB of memory\. Split"):
        read_document(tmp_path / "a.docx")
    bounds.one_row(9, tmp_path)
    with pytest.raises(StepglassError, match="unpacks to over 400 times its size"):
        read_document(tmp_path / "a.xlsx")


def test_small_plain_text_needs_no_process(monkeypatch):
    for name in ("executable", "_base_executable"):
        monkeypatch.setattr(sys, name, "no-such-program")
    assert parse_document("a.csv", b"a;b\n1;2\n").text == "a,b\n1,2\n"
    with pytest.raises(StepglassError, match="process could not be started"):
        parse_document("a.pdf", b"%PDF-1.4")
