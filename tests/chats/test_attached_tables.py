from stepglass.chats.attachments import attach_data
from stepglass.tools.builtin.tables import jobs
from support.chats import configure, told
from support.endpoint import calls, says

SALES = ("region,amount\n" + "East,10.5\nWest,2\nWest,3\n" * 3000).encode()
SUM = "SELECT region, sum(amount) AS sold FROM sales GROUP BY 1 ORDER BY 2 DESC"


async def test_an_attached_table_is_queried_without_a_folder(engine, endpoint):
    chat = engine.new_chat()
    assert "query_tables" not in await chat.tools()
    file = await attach_data("sales.csv", SALES)
    [table] = file.tables
    assert (table.name, table.rows, table.columns[0].examples) == ("sales", 9000, ("West", "East"))
    endpoint.play(calls("query_tables", files=["sales.csv"], sql=SUM), says("East."))
    await chat.send("Which region sold most?", [file])
    asked = endpoint.requests[0]["messages"][-1]["content"]
    assert '"sales", 9,000 rows: region VARCHAR, amount DECIMAL' in asked
    assert len(asked) < 300
    assert told(endpoint).endswith("region,sold\nEast,31500.0\nWest,15000.0")

    # The tables come from the log once their process has ended, and only to this chat.
    await engine.delete((await other_chat(engine, endpoint)).id)
    assert "There is no file sales.csv" in told(endpoint)
    assert jobs._process._idle is None
    endpoint.play(calls("query_tables", files=["sales"], sql=SUM), says("East."))
    await chat.send("Again.")
    assert told(endpoint).endswith("West,15000.0")


async def other_chat(engine, endpoint):
    chat = engine.new_chat()
    endpoint.play(calls("query_tables", files=["sales.csv"], sql=SUM), says("No."))
    await chat.send("And here?", [await attach_data("other.csv", b"a\n1\n")])
    return chat


async def test_withdrawing_a_folder_ends_the_process_with_its_tables(home, engine, tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "sales.csv").write_bytes(SALES)
    earlier = home.settings.read_text()
    configure(home, f"[files]\nfolders = ['{tmp_path / 'work'}']")
    assert (await engine.try_tool("query_tables", {"files": ["sales.csv"], "sql": SUM})).ok
    child, _ = jobs._process._idle
    home.settings.write_text(earlier, "utf-8")
    assert not engine.settings.files.folders
    assert child.poll() is not None
