import pytest

from stepglass.base.errors import UsageError
from stepglass.base.language import LANGUAGES
from stepglass.checks.cases import (
    Case,
    case_from,
    change_case,
    load_cases,
    read_cases,
    starter_file,
)
from stepglass.tools.builtin.catalogue import BUILT_IN
from support.endpoint import calls

SUM = """\
# 我的用例
[[case]]
ask = "算一下 (87+15)*4"
calls = ["calculate"]
answer_contains = ["408"]
"""
SUM_CASE = Case("算一下 (87+15)*4", calls=("calculate",), answer_contains=("408",))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "checks.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_loads_however_it_was_saved(path, encoding, line_end):
    path.write_bytes(SUM.replace("\n", line_end).encode(encoding))
    assert load_cases(path) == [SUM_CASE]


def test_slips_with_one_meaning_are_forgiven(path):
    path.write_text('[Case]\nAsk = "q"\nCALLS = " calculate"\nanswer_contains = [408]')
    assert load_cases(path) == [Case("q", calls=("calculate",), answer_contains=("408",))]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", r"no case.*\[\[case\]\]"),
        ("# nothing", "no case"),
        ('[[case]]\nask = "a"\ncalls = [oops]', "line 3"),
        ('[[case]]\nask = "a"\n[[case]]\ncalls = []', "Case 2 .*`ask`"),
        ('[[case]]\nask = "a"\nanswer_contain = ["x"]', "Case 1 .*`answer_contain`"),
        ('[[case]]\nask = " "', "Case 1 .*empty"),
        ('[[case]]\nask = "a"\nanswer_contains = [""]', "Case 1 .*empty"),
        ('[[case]]\nask = "a"\nanswer_contains = [1.50]', "Case 1 .*answer_contains"),
        ('[[case]]\nask = "a"\nASK = "b"', "Case 1 .*twice"),
        ('[[cases]]\nask = "a"', "“cases” stands outside"),
        ("case = [3]", "Case 1 "),
        pytest.param("a = " + "[" * 5000, "has a mistake", id="deep"),
        pytest.param('[[case]]\nask = "a"\n' * 1001, "1,000 cases", id="many"),
        pytest.param("#" * (2**21 + 1), "2 MB", id="large"),
    ],
)
def test_a_broken_file_is_refused_with_the_place_of_its_mistake(path, text, told):
    path.write_text(text, "utf-8")
    with pytest.raises(UsageError, match=told):
        load_cases(path)


def test_a_missing_file_is_wrong_usage(path):
    with pytest.raises(UsageError, match="no file"):
        load_cases(path)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_starter_checks_name_only_tools_that_exist(language):
    cases = load_cases(starter_file(language))
    assert len(cases) == 5
    assert {name for case in cases for name in case.calls or ()} <= {x.name for x in BUILT_IN}


@pytest.mark.parametrize(
    "text", [SUM, SUM.rstrip(), SUM.replace("case", "Case"), SUM.replace("[[case]]", "[case]")]
)
def test_cases_are_added_changed_and_removed_around_what_the_person_wrote(path, text):
    path.write_text(text, encoding="utf-8")
    odd = Case('"""\n[[case]]\\ \x1b\x00 \'', name="odd", calls=())
    change_case(path, None, odd)
    assert read_cases(path) == [SUM_CASE, odd]
    change_case(path, SUM_CASE, Case("other"))
    assert read_cases(path) == [Case("other"), odd]
    change_case(path, odd, None)
    assert read_cases(path) == [Case("other")]
    assert "# 我的用例" in path.read_text(encoding="utf-8")


def test_a_broken_file_is_not_written_over(path):
    path.write_text("[[case")
    with pytest.raises(UsageError):
        change_case(path, None, SUM_CASE)
    assert path.read_text() == "[[case"


async def test_a_chat_gives_its_first_request_and_the_tools_that_answered_it(engine, endpoint):
    endpoint.play(calls("calculate", expression="1+1"), "2", calls("get_current_time"))
    chat = engine.new_chat()
    await chat.send("1+1?")
    await chat.send("And the time?")
    assert case_from(chat.history) == Case("1+1?", calls=("calculate",))
