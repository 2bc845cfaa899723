import io

import docx

from stepglass.documents.write_word import CHINESE_FONT, word_bytes


def written(markdown):
    return docx.Document(io.BytesIO(word_bytes(markdown)))


def test_blocks_get_the_styles_that_word_knows():
    document = written("# 报告\n\ntext\n\n- a\n  1. b\n\n> said\n\n```\nx = 1\n  y\n```")
    assert [(each.style.name, each.text) for each in document.paragraphs] == [
        ("Heading 1", "报告"),
        ("Normal", "text"),
        ("List Bullet", "a"),
        ("List Number", "b"),
        ("Quote", "said"),
        ("Code", "x = 1\n  y"),
    ]
    assert document.element.xpath("//w:ilvl/@w:val") == ["0", "1"]
    assert set(document.styles.element.xpath("//w:rFonts/@w:eastAsia")) == {CHINESE_FONT}


def test_each_list_starts_at_its_own_number():
    document = written("1. a\n2. b\n\ntext\n\n5. c")
    first, second, third = document.element.xpath("//w:numId/@w:val")
    starts = document.part.numbering_part.element.xpath("//w:startOverride/@w:val")
    assert first == second != third and starts == ["1", "5"]


def test_bold_works_without_spaces_as_chinese_is_written():
    [paragraph] = written("**注意：**这里，*是*重点").paragraphs
    assert [(run.text, run.bold, run.italic) for run in paragraph.runs] == [
        ("注意：", True, None),
        ("这里，", None, None),
        ("是", None, True),
        ("重点", None, None),
    ]


def test_sums_paths_and_names_keep_their_characters():
    text = r"12*3*4, 单价*数量*折扣, 2**10 and 3**4 in C:\Users\me\.config\_old and __init__.py"
    assert written(text).paragraphs[0].text == text


def test_a_table_keeps_its_place_and_its_cells():
    document = written("before\n\n| a | b |\n|---|--:|\n| x<br>y | 1\\|2 |\n\nafter")
    before, table, after = document.iter_inner_content()
    assert (before.text, after.text) == ("before", "after")
    assert [[cell.text for cell in row.cells] for row in table.rows] == [
        ["a", "b"],
        ["x\ny", "1|2"],
    ]


def test_only_web_and_mail_links_are_live_and_no_text_is_lost():
    text = "[a](https://example.com/?a&b) [b](run.exe) ![c](d.png) List<String> <!-- e -->\a"
    [paragraph] = written(text).paragraphs
    assert [link.url for link in paragraph.hyperlinks] == ["https://example.com/?a&b"]
    assert paragraph.text == "a b (run.exe) c (d.png) List<String> <!-- e -->\ufffd"
