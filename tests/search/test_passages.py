from hypothesis import given
from hypothesis import strategies as st

from stepglass.search.passages import MAX_PASSAGE_CHARS, cut


@given(
    st.lists(st.sampled_from(["word ", "天气。", "An end. ", "\n", "x" * 30 + " "]), max_size=300)
)
def test_passages_are_short_and_lose_nothing(pieces):
    text = "".join(pieces)
    passages = list(cut(text))
    assert all(0 < len(passage) <= MAX_PASSAGE_CHARS for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())


def test_a_phrase_is_whole_in_some_passage_even_where_there_is_nowhere_to_cut():
    for before in range(MAX_PASSAGE_CHARS - 8, MAX_PASSAGE_CHARS + 2):
        assert any("北京天气" in each for each in cut("啊" * before + "北京天气" + "啊" * 500))
