import subprocess
import sys
import tomllib

import pytest

from stepglass.base.text import decode
from stepglass.config.settings_file import read_text
from support.shared import REPOSITORY, require

FILES = REPOSITORY.parent / "shared" / "files"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Herr Müller wartet für Sie.", "cp1252"),
        ("name,price\ntea,£5\ncafé,4 €\n", "cp1252"),
        ("It’s John’s book", "cp1252"),
        ("id,name\n1,山田太郎\n2,すずき\n", "cp932"),
        ("id,name\n1,陳大文\n2,管理委員會\n", "big5"),
        ("id,amount\n1,£5\n", "cp1252"),
        ("имя;город\nИван;Москва\n", "cp1251"),
        ("В субботу не будет воды.", "koi8-r"),
        ("Imię;Miasto\nPaweł;Łódź\nMałgorzata;Gdańsk\n", "cp1250"),
        ("Το Σάββατο δεν θα έχει νερό.", "cp1253"),
        ("이름,부서\n김민수,영업\n", "cp949"),
        ("土曜日は断水します。", "euc_jp"),
        ("# TODO\n买牛奶\n", "gbk"),
        ("杭州", "gbk"),
        ("报销单", "gbk"),
        ("see the report王芳.docx now", "gbk"),
        ("1042;杭州;Paper, A4;1200,50\n" * 300, "gbk"),
        ("plain words\n" * 30_000 + "会议纪要", "gbk"),
        ("plain words\n" * 30_000 + "é", "utf-8"),
        ("杭州 😀", "gb18030"),
        *(("a 杭州", each) for each in ("utf-8", "utf-8-sig", "utf-16", "utf-32")),
    ],
    ids=lambda value: value[-12:],
)
def test_text_is_read_in_the_encoding_that_it_was_saved_in(text, encoding):
    assert decode(text.encode(encoding))[-100:] == text[-100:]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_one_damaged_byte_costs_one_character_where_the_encoding_is_named(encoding):
    text = "杭州的天气很好，今天不下雨。"
    data = text.encode(encoding)
    assert decode(data + b"\xff" + data, encoding) == f"{text}\ufffd{text}"


@pytest.mark.parametrize(
    ("name", "encoding"), [("陈静", "gbk"), ("哈" * 12, "gbk"), ("喆", "gbk"), ("José", "cp1252")]
)
def test_a_settings_file_with_one_word_that_is_not_ascii_loads(tmp_path, name, encoding):
    text = f'[files]\nfolders = ["C:/Users/{name}"]\n'
    (tmp_path / "settings.toml").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "settings.toml") == text


def test_the_shared_legacy_texts_are_read_right():
    require(FILES.is_dir(), "the shared files are not here")
    encodings = {"text-cp1252": "cp1252", "text-edit": "cp1252", "text-shift-jis": "cp932"}
    encodings |= {"text-big5": "big5", "text-short-gbk": "gbk"}
    cases = tomllib.loads((FILES / "cases.toml").read_text("utf-8"))["case"]
    names = {case["kind"]: case["file"] for case in cases}
    for kind, encoding in encodings.items():
        data = (FILES / names[kind]).read_bytes()
        assert decode(data) == data.decode(encoding), kind


def test_ascii_does_not_load_the_detector():
    code = "from stepglass.base.text import decode; import sys; decode(b'a'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert "stepglass.base.text" in loaded and "chardet" not in loaded
