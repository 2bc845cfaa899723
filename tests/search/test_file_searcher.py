import asyncio
import json
import os
import shutil
from pathlib import Path

import pytest

from stepglass.base.language import set_language
from stepglass.base.processes import OverBudget
from stepglass.documents.write_excel import workbook_bytes
from stepglass.documents.write_word import word_bytes
from stepglass.search import file_index, file_reading, file_scan, file_searcher
from support.chats import asked, told, until
from support.endpoint import Raw, calls, refuses, says
from support.real_model import use_real_models
from support.searching import found, pdf_of


@pytest.fixture
def folder(tmp_path, engine):
    (made := tmp_path.resolve() / "work").mkdir()
    grant(engine, made)
    return made


def grant(engine, *folders):
    engine.change_settings({("files", "folders"): tuple(map(str, folders)) or None})


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


async def search(engine, query):
    outcome = await engine.try_tool("search_files", {"query": query})
    assert outcome.ok, outcome.traceback or outcome.text
    return outcome


async def names(engine, query):
    return [Path(each.path).name for each in (await search(engine, query)).sources]


def index_bytes(home):
    return b"".join(path.read_bytes() for path in home.root.glob(f"{home.file_index.name}*"))


@pytest.fixture
def batches(monkeypatch):
    """The size of each batch that went to a child process."""
    sizes, in_process = [], file_reading.in_process

    async def counted(budget, work, batch):
        sizes.append(len(batch))
        return await in_process(budget, work, batch)

    monkeypatch.setattr(file_reading, "in_process", counted)
    return sizes


async def test_documents_of_each_kind_are_read_in_one_process(engine, folder, batches):
    files = {
        "east/contract.pdf": pdf_of("Terms of delivery", "", "The rebate needs 350,000"),
        "纪要.docx": word_bytes("# 会议\n\n华东区的返利门槛是三十五万。"),
        "stock.xlsx": workbook_bytes(["item"], [["walnuts"]]),
        "old.txt": "杭州仓库下周一开始盘点，请各部门提前做好准备。".encode("gbk"),
        "broken.pdf": b"%PDF-1.4 cut",
        "photo.jpg": b"\xff\xd8\xff",
    }
    write(folder, files)
    outcome = await search(engine, "rebates")
    assert f"[1] {folder / 'east' / 'contract.pdf'}, page 3\nThe rebate needs" in outcome.text
    assert f"- {folder / 'broken.pdf'}: It is damaged" in outcome.text
    assert await names(engine, "返利门槛是多少？") == ["纪要.docx"]
    assert await names(engine, "walnut") == ["stock.xlsx"]
    assert await names(engine, "盘点") == ["old.txt"]
    assert "are not searched (1 here)" in (await search(engine, '"unheard" OR *')).text
    assert batches == [5]


async def test_a_page_is_found_in_the_chinese_window_too(engine, folder):
    set_language("zh")
    write(folder, {"a.pdf": pdf_of("one", "## Page 9", "rebate")})
    assert [(x.page, x.text) for x in (await search(engine, "rebate")).sources] == [(3, "rebate")]


async def test_a_files_name_counts_and_one_file_does_not_fill_the_result(engine, folder):
    long = "\n".join(f"Rebate {number}. {'Filler text. ' * 25}" for number in range(20))
    write(folder, {"north.md": long, "east.md": "The rebate is 5%.", "other.md": "Filler " * 4000})
    assert (await names(engine, "east rebate"))[0] == "east.md"
    assert sorted(await names(engine, "rebate")) == ["east.md", *["north.md"] * 4]


async def test_passages_that_match_only_by_name_leave_room_for_the_answer(engine, folder):
    answer = f"The rebate is 5%. {'More words. ' * 25}"
    write(
        folder, {"east.txt": "".join(f"{x * 390}\n" for x in "vwxyz") + answer, "b.txt": "rebate"}
    )
    sources = [x for x in (await search(engine, "east rebate")).sources if "east.txt" in x.path]
    assert [each.text for each in sources] == [answer.strip()]


async def test_in_a_small_folder_a_word_that_most_files_hold_still_counts(engine, folder):
    files = {f"{name}.txt": "rebate threshold" for name in "abc"}
    write(folder, files | {f"east {name}.txt": "The rebate needs 350,000." for name in "abcd"})
    assert len(await names(engine, "rebate threshold East")) == 7


async def test_a_large_index_ranks_the_rare_word_first(engine, folder, monkeypatch):
    monkeypatch.setattr(file_index, "MAX_SMALL_INDEX", 0)
    write(folder, {f"{name}.txt": "price" for name in "abc"} | {"d.txt": "price of walnuts"})
    assert (await names(engine, "walnut price"))[0] == "d.txt"


def test_a_scanned_page_is_reported_and_an_empty_one_is_no_passage(monkeypatch):
    monkeypatch.setattr(file_reading.ocr, "is_installed", lambda: False)
    drawn = ") Tj ET 0 0 m " + "9 9 l 0 9 l " * 150 + "S BT ("  # letters drawn as shapes
    [read] = file_reading.parse_batch([file_reading.Unread("a.pdf", "", pdf_of("", drawn, "text"))])
    assert [(each.page, each.text) for each in read.passages] == [(3, "text")]
    assert read.problem == "Scanned pages that are not searched: 1"


async def test_changed_and_deleted_text_is_neither_quoted_nor_kept(engine, folder, home):
    write(folder, {"a.txt": "price zebrafish", "b.txt": "price marmoset", "c.txt": "price kept"})
    assert len(await names(engine, "price")) == 3
    assert b"zebrafish" in index_bytes(home)
    write(folder, {"a.txt": "price new"})
    (folder / "b.txt").unlink()
    texts = {each.text for each in (await search(engine, "price zebrafish")).sources}
    assert texts == {"price new", "price kept"}
    assert b"zebrafish" not in index_bytes(home) and b"marmoset" not in index_bytes(home)


async def test_a_folder_that_is_no_longer_granted_leaves_the_index(engine, folder, home):
    write(folder, {"a/one.txt": "price zebrafish", "b/two.txt": "price marmoset"})
    grant(engine, folder, folder / "b")
    assert sorted(await names(engine, "price")) == ["one.txt", "two.txt"]
    grant(engine, folder / "b")
    assert await names(engine, "price") == ["two.txt"]
    assert b"zebrafish" not in index_bytes(home)
    grant(engine)
    await engine.close()
    assert not home.file_index.exists()


async def test_a_broken_settings_file_takes_back_no_grant(engine, engine_with, folder, home):
    write(folder, {"a.txt": "zebrafish"})
    await names(engine, "zebrafish")
    home.settings.write_text("[files")
    await engine_with().close()
    assert b"zebrafish" in index_bytes(home)


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
async def test_hidden_files_links_and_our_own_home_are_skipped(engine, folder, home):
    root = folder.parent
    write(folder, {".held/a.txt": "price", ".env": "price", "~$a.docx": "price", "b.txt": "price"})
    write(root, {"outside/c.txt": "price", "home/notes/d.md": "price"})
    (folder / "link").symlink_to(root / "outside")
    (folder / "link.txt").symlink_to(root / "outside/c.txt")
    os.mkfifo(folder / "pipe.txt")
    assert await names(engine, "price") == ["b.txt"]
    shutil.rmtree(root / "outside")
    grant(engine, root, home.notes)
    assert await names(engine, "price") == ["b.txt"]


async def test_a_slow_update_says_how_far_it_is_and_quotes_nothing_stale(
    engine, folder, monkeypatch
):
    write(folder, {"a.txt": "price old", "b.txt": "price kept"})
    await names(engine, "price")
    go_on, read_next = asyncio.Event(), file_searcher.read_next

    async def held(*arguments):
        await go_on.wait()
        return await read_next(*arguments)

    monkeypatch.setattr(file_searcher, "read_next", held)
    monkeypatch.setattr(file_searcher, "MAX_WAIT_SECONDS", 0.01)
    write(folder, {"c.txt": "price added"})
    engine.file_search.update_soon()
    await until(lambda: engine.file_search.progress.unread)
    write(folder, {"a.txt": "price changed"})
    outcome = await search(engine, "price")
    assert [each.text for each in outcome.sources] == ["price kept"]
    assert "Only 2 of 3 files have been indexed" in outcome.text
    go_on.set()
    await engine.file_search.updated()
    assert len(await names(engine, "price")) == 3


async def test_a_file_that_ends_its_process_costs_no_other_file(engine, folder, monkeypatch):
    async def fails_on_one(budget, work, batch):
        if any("heavy" in each.path for each in batch):
            raise OverBudget("Too much.")
        return work(batch)

    monkeypatch.setattr(file_reading, "in_process", fails_on_one)
    monkeypatch.setattr(file_reading, "MAX_QUICK_BYTES", 0)
    monkeypatch.setattr(file_reading, "MAX_BATCH_SECONDS", -1)
    write(folder, {f"{name}.txt": "price" for name in ("a", "b", "heavy", "c", "d")})
    assert len(await names(engine, "price")) == 5


async def test_what_is_past_a_limit_or_missing_is_named(engine, folder, monkeypatch):
    monkeypatch.setattr(file_reading, "MAX_FILE_CHARS", 10)
    monkeypatch.setattr(file_scan, "MAX_FILES", 1)
    write(folder, {"a.txt": "price " * 3, "b.txt": "price " * 3})
    grant(engine, folder / "gone", folder)
    text = (await search(engine, "price")).text
    assert "Only its first 10 characters" in text and "Only the first 1 files" in text
    assert f"- {folder / 'gone'}: " in text


async def test_a_damaged_index_is_rebuilt_by_the_next_search(engine, folder, home):
    write(folder, {"a.txt": "price"})
    await names(engine, "price")
    home.file_index.write_bytes(b"damaged" * 1000)
    assert await names(engine, "price") == ["a.txt"]


async def test_sources_are_stored_masked_and_stay_out_of_the_chat_index(engine, folder, endpoint):
    engine.keys.hold("test", "sk-0123456789abcdef")
    write(folder, {"a.txt": "zebrafish sk-0123456789abcdef"})
    endpoint.play(calls("search_files", query="zebrafish"), says("Done."))
    [call] = (await asked(engine)).history.calls.values()
    [source] = call.outcome.sources
    assert source.text in told(endpoint) and "0123456789" not in source.text
    assert await found(engine, "zebrafish") == []


def embedding(request):
    rows = [["cat" in text or "猫" in text, "rain" in text] for text in request["input"]]
    data = [{"embedding": [*map(float, [*row, not any(row)])]} for row in rows]
    return Raw(json.dumps({"data": data}), content_type="application/json")


async def test_an_endpoint_gets_files_only_when_asked_and_each_text_once(engine, folder, endpoint):
    endpoint.otherwise = embedding
    engine.change_settings({("memory", "embedding"): "small"})
    write(folder, {"a.txt": "我的猫", "b.txt": "rain"})
    assert (await names(engine, "cat"), endpoint.requests) == ([], [])
    engine.change_settings({("memory", "embed_files"): True})
    assert await names(engine, "cat") == ["a.txt"]
    (folder / "a.txt").rename(folder / "moved.txt")
    assert await names(engine, "cat") == ["moved.txt"]
    await engine.file_search.search("private", is_private=True)
    sent = [text for request in endpoint.requests for text in request["input"]]
    assert sent.count("我的猫") == 1 and "private" not in sent


async def test_a_failing_embedding_model_leaves_keywords(engine, folder, endpoint):
    endpoint.otherwise = refuses(401, "Bad key")
    engine.change_settings({("memory", "embedding"): "small", ("memory", "embed_files"): True})
    write(folder, {"a.txt": "my cat"})
    text = (await search(engine, "cat")).text
    assert "my cat" in text and "Only keywords were searched" in text


@pytest.mark.real_model
async def test_the_built_in_model_finds_chinese_for_english(engine, folder, monkeypatch):
    use_real_models(monkeypatch, "minilm")
    write(
        folder, {"a.txt": "员工每年有十天带薪假期。", "b.txt": "打印机在三楼。", "c.txt": "Lunch"}
    )
    assert (await names(engine, "How much paid holiday do staff get?"))[0] == "a.txt"
