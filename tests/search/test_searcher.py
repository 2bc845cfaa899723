import asyncio
import os
import random
import subprocess
import sys
from contextlib import closing
from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stepglass.chats.engine import Engine
from stepglass.log import events as e
from stepglass.search import index, keywords
from stepglass.search.embedding import EMBED_BATCH_SIZE
from stepglass.search.searcher import Searcher
from stepglass.tools.plan import Outcome
from support.chats import until
from support.endpoint import calls, says
from support.searching import found, index_bytes, recalled, said

MIXED = "明天北京的天气不错，气温 20 度。Running in Zürich with iPhone15手机 and ＧＰＳ 🙂"


@pytest.mark.parametrize(
    "query",
    [
        *("天气", "京", "北京的天气", "天气 北京", "手机", "iphone15手机", "２０", "🙂"),
        *("RUNNING", "runni", "r", "ｒｕｎｎｉｎｇ", "zurich", "gps", '"zürich" (running)*'),
    ],
)
async def test_keywords_find_any_script_case_and_width(engine, query):
    chat = said(engine, MIXED)
    said(engine, "Else")
    assert await found(engine, query) == [chat]
    assert await recalled(engine, query) == [MIXED] or query in ("runni", "r")


@pytest.mark.parametrize(
    "query", ["气天", "错气", "running shoes", "unning", "running OR shoes", "", " ", "?!", "¦"]
)
async def test_the_chat_list_matches_only_when_every_word_is_there(engine, query):
    said(engine, MIXED)
    assert await found(engine, query) == []


async def test_words_may_stand_in_different_messages_of_one_chat(engine):
    together, apart = said(engine, "kiwi and plum"), said(engine, "kiwi", "plum")
    said(engine, "kiwi")
    assert await found(engine, "kiwi plum") == [together, apart]


async def test_a_title_comes_first_and_is_forgotten_when_renamed(engine):
    titled, other = said(engine, "Hello", title="Kyoto"), said(engine, "Kyoto", "Kyoto!")
    assert await found(engine, "kyoto") == [titled, other]
    engine.chat(titled).configure(title="Osaka")
    assert (await found(engine, "kyoto"), await found(engine, "osaka")) == ([other], [titled])


async def test_a_hit_names_its_event_and_starts_near_the_match(engine):
    chat = said(engine, "First", "word " * 300 + "needle")
    [hit] = await engine.recall.search_chats("needle")
    assert isinstance(engine.store.events(chat)[hit.seq - 1], e.UserMessage)
    assert hit.seq == 3
    assert "needle" in hit.text[:30]


@settings(max_examples=40)
@given(
    st.text(st.characters(), max_size=30)
    | st.sampled_from(
        ['"', "a\0b", "NEAR(a b)", "a AND", "-a", "a:b", "^*", "\ud800", "天a " * 10**5]
    )
)
async def test_any_typed_text_is_a_valid_query(engine, query):
    said(engine, "a b 天")
    assert set(await found(engine, query)) <= {row.id for row in engine.chats()}
    assert await engine.recall.passages_for_model(query)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("what did I say about the hotels we booked?", "Booking the hotel near the river"),
        ("我之前说的护照放在哪里了？", "护照在书房抽屉"),
    ],
)
async def test_a_question_is_ranked_by_its_telling_words(engine, question, answer):
    for text in (answer, "What did I say about the cat?", "我说的是在哪里吃饭", "A hotel", "Tea"):
        said(engine, text)
    assert (await recalled(engine, question))[0] == answer


async def test_words_too_common_to_score_still_find_something(engine, monkeypatch):
    monkeypatch.setattr(keywords, "MAX_SCORED", 2)
    said(engine, "tea one", "tea two", "tea milk", "tea four", "milk five", "milk six")
    assert await recalled(engine, "tea milk") == ["tea milk"]


async def test_replies_and_attachments_are_found_with_source_and_date(engine, endpoint):
    endpoint.play("Try the quince.")
    chat = engine.new_chat()
    await chat.send("Fruit?", [e.Attachment("a", "list.txt", "medlar")])
    told = await engine.recall.passages_for_model("quince medlar")
    assert f"Chat “Fruit?”, {date.today()}, the assistant said:\nTry the quince." in told
    assert "in an attached file:\nlist.txt\nmedlar" in told


async def test_the_tool_finds_other_chats_and_never_its_own_results(engine, endpoint):
    source = said(engine, "The gate code is zebra42")
    endpoint.play(calls("search_memory", query="gate code"), "Found.")
    chat = engine.new_chat()
    await chat.send("What is the gate code?")
    [call] = chat.history.calls.values()
    assert "zebra42" in call.result
    assert "What is" not in call.result
    assert await found(engine, "zebra42") == [source]


async def test_summaries_and_sub_agents_are_not_indexed(engine, endpoint):
    endpoint.play(calls("delegate", task="Look"), "aside", "final", "digest")
    chat = engine.new_chat()
    await chat.send("Go")
    await chat.summarise()
    assert [bool(await recalled(engine, x)) for x in ("aside", "final", "digest")] == [0, 1, 0]
    assert await found(engine, "digest") == []


async def test_a_chat_kept_out_of_memory_is_found_by_the_list_alone(engine):
    chat = said(engine, "private walrus")
    said(engine, "hidden walrus", listed=False)
    assert await recalled(engine, "walrus") == ["private walrus"]
    engine.chat(chat).configure(remembered=False)
    assert (await recalled(engine, "walrus"), await found(engine, "walrus")) == ([], [chat])


async def test_what_forks_share_is_recalled_once_and_not_to_the_fork(engine):
    chat = engine.new_chat()
    await chat.send("Otters hold hands")
    fork = chat.fork(2)
    assert [hit.chat for hit in (await engine.recall.passages("otters"))[0]] == [chat.id]
    assert await recalled(engine, "otters", fork.id) == []
    await engine.delete(chat.id)
    assert await found(engine, "otters") == [fork.id]


async def test_an_edited_message_replaces_the_old_one(engine):
    chat = engine.new_chat()
    await chat.send("Go to Oslo")
    fork = chat.fork(1, message="Go to Lima")
    assert (await found(engine, "oslo"), await found(engine, "lima")) == ([chat.id], [fork.id])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
async def test_notes_are_followed_as_they_are_added_edited_and_removed(engine, home, encoding):
    home.notes.mkdir()
    note = home.notes / "备忘.md"
    note.write_bytes("钥匙在花盆下面\r\n".encode(encoding))
    day = datetime(2024, 5, 6, 12).timestamp()
    os.utime(note, (day, day))
    told = await engine.recall.passages_for_model("花盆")
    assert told == "[1] Note “备忘”, 2024-05-06:\n备忘\n钥匙在花盆下面"
    assert await found(engine, "花盆") == []
    note.write_bytes("钥匙在门垫的下面\r\n".encode(encoding))
    assert await recalled(engine, "花盆") == []
    assert await recalled(engine, "门垫")
    note.unlink()
    assert await recalled(engine, "门垫") == []


async def test_a_search_sees_a_backlog_of_many_slices(engine, monkeypatch):
    monkeypatch.setattr(index, "MAX_PASS_SECONDS", 0)
    chats = [said(engine, f"item {number}") for number in range(5)]
    assert await found(engine, "item") == chats[::-1]


WRITER = """
import asyncio
from stepglass.chats.engine import Engine
from stepglass.config.home import Home
from stepglass.log import events as e

async def main():
    engine = Engine(Home.find())
    for _ in range(15):
        chat = e.new_id()
        engine.store.append(chat, 0, [e.UserMessage("m", f"shared {chat}")])
        assert [hit.chat for hit in await engine.recall.search_chats(chat)] == [chat]
    await engine.recall.rebuild()
    await engine.close()
asyncio.run(main())
"""


async def test_processes_share_the_index(engine):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER]) for _ in range(2)]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert len(await found(engine, "shared")) == 30


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
        lambda data: data[:60] + b"\0\0\0\x63" + data[64:],  # from a later release
    ],
)
async def test_a_damaged_index_is_rebuilt(engine, home, damage):
    chat = said(engine, "heron")
    await engine.recall.indexed()
    home.index.write_bytes(damage(home.index.read_bytes()))
    assert await found(engine, "heron") == [chat]


async def test_opening_an_engine_makes_no_index(home):
    await Engine(home).close()
    assert not home.index.exists()


# Each begins unlike any other word, so FTS5 cannot shorten it by the prefix of its neighbour.
SECRETS = ("Qzxwvjk", "qzxwvjk", "zxwvjk", "麒", "麟")


def traces(home):
    return [secret for secret in SECRETS if secret.encode() in index_bytes(home)]


async def test_a_deleted_chat_leaves_no_trace_in_the_index_files(engine, home):
    chance, doomed = random.Random(1), said(engine, "Qzxwvjk 麒麟")
    for length in range(2, 32):  # many passes, so that segments merge and pages split
        said(engine, *(" ".join(map(str, chance.sample(range(9999), 40))) for _ in range(10)))
        engine.store.append(doomed, length, [e.UserMessage(e.new_id(), "Qzxwvjk 麒麟 " * 9)])
        await engine.recall.indexed()
    assert traces(home) == list(SECRETS)
    await engine.delete(doomed)
    assert traces(home) == []
    assert await found(engine, "1")


async def test_a_pass_in_flight_does_not_bring_a_deleted_chat_back(engine, home, monkeypatch):
    doomed, loop = said(engine, "Qzxwvjk 麒麟"), asyncio.get_running_loop()
    reading, texts_of = asyncio.Event(), index.texts_of

    def slowly(*arguments):
        loop.call_soon_threadsafe(reading.set)
        asyncio.run_coroutine_threadsafe(until(lambda: not engine.exists(doomed)), loop).result()
        return texts_of(*arguments)

    monkeypatch.setattr(index, "texts_of", slowly)
    engine.recall.index_soon()
    await reading.wait()
    await engine.delete(doomed)
    assert traces(home) == []
    await engine.recall.indexed()
    assert traces(home) == []


async def test_a_deletion_cut_short_by_a_crash_is_finished_by_the_next_pass(engine, home):
    doomed = said(engine, "Qzxwvjk 麒麟")
    await engine.recall.indexed()
    engine.store.delete(doomed)
    await engine.recall.indexed()
    assert traces(home) == []


async def test_a_deleted_chat_goes_from_a_damaged_index_too(engine, home):
    doomed = said(engine, "Qzxwvjk 麒麟")
    await engine.recall.indexed()
    home.index.write_bytes(b"damage" + home.index.read_bytes()[6:])
    await engine.delete(doomed)
    assert traces(home) == []


@pytest.fixture
def listings(engine, monkeypatch):
    """Writes 100 notes, makes each indexing pass take one, and counts listings of the folder."""
    engine.home.notes.mkdir(exist_ok=True)
    for number in range(100):
        (engine.home.notes / f"{number}.md").write_text(f"word{number}x", "utf-8")
    counted, list_notes = [], index.note_files
    monkeypatch.setattr(index, "MAX_PASS_SECONDS", 0)
    monkeypatch.setattr(index, "note_files", lambda home: counted.append(1) or list_notes(home))
    return counted


async def test_the_notes_are_not_listed_again_for_each_indexing_pass(engine, listings):
    assert await recalled(engine, "word7x") == ["word7x"]
    assert len(listings) == 2


async def test_the_notes_are_not_listed_again_for_each_batch_of_vectors(engine, listings):
    sent = []

    async def embed(_, texts):
        sent.extend(texts)
        return [[1.0, 0.0]] * len(texts)

    engine.change_settings({("memory", "embedding"): "minilm"})
    await Searcher(engine.home, lambda: engine.settings, embed).indexed()
    assert (len(sent), len(listings)) == (100, 3)


async def test_a_note_that_is_deleted_during_embedding_is_not_sent(engine, listings):
    sent = []

    async def embed(_, texts):
        sent.extend(texts)
        for note in engine.home.notes.glob("*.md"):
            note.unlink()
        return [[1.0, 0.0]] * len(texts)

    engine.change_settings({("memory", "embedding"): "minilm"})
    await Searcher(engine.home, lambda: engine.settings, embed).indexed()
    assert len(sent) == EMBED_BATCH_SIZE


async def test_two_searches_that_share_the_first_indexing_index_each_note_once(engine, listings):
    both = await asyncio.gather(recalled(engine, "word7x"), recalled(engine, "word93x"))
    assert both == [["word7x"], ["word93x"]]
    with closing(index.Index(engine.home)) as opened:
        assert opened.db.run("SELECT count(*) FROM passages") == [(100,)]


async def test_a_tools_result_is_found_by_the_chat_list_but_not_recalled(engine, endpoint):
    endpoint.play(calls("calculate", expression="1111*1111"), says("Done."))
    chat = engine.new_chat()
    await chat.send("Square it.")
    assert await found(engine, "1234321") == [chat.id]
    assert await recalled(engine, "1234321") == []


async def test_an_index_from_before_tool_results_gains_them(engine, home, monkeypatch):
    chat = said(engine, "Square it.")
    engine.store.append(chat, 2, [e.ToolFinished("call", "ok", Outcome("1234321"))])
    with monkeypatch.context() as earlier:
        texts_of = index.texts_of
        earlier.setattr(index, "MIGRATIONS", index.MIGRATIONS[:1])
        earlier.setattr(index, "texts_of", lambda events, *rest: texts_of(events[:2], *rest))
        assert await found(engine, "1234321") == []
    assert await found(engine, "1234321 square") == [chat]
    assert await recalled(engine, "square") == ["Square it."]
    assert not list(home.root.glob("*.backup"))
