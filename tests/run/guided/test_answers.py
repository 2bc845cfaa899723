"""Answers that are asked for in fields, and questions about a table."""

import json
import re

import pytest
from forecasts import serving, weather_settings

from stepglass.chats.attachments import attach_data
from stepglass.models.messages import ToolSpec
from stepglass.run.guided.schemas import query_schema
from stepglass.run.guided.speaker import has_nothing_to_copy
from stepglass.run.guided.turns import Action, Round, Turn
from support.chats import asked, statuses

SHEET = b"Region,Revenue\nNorth,10\nSouth,31\nNorth,12\n"
BY_REGION = "SELECT Region, sum(Revenue) AS total FROM sales GROUP BY 1 ORDER BY 2 DESC"


@pytest.fixture(autouse=True)
def guided(home):
    with serving() as address:
        home.settings.write_text(
            f'[model]\nprotocol = "guided"\n{weather_settings(address)}', "utf-8"
        )
        yield


def written(**fields):
    return json.dumps(fields, ensure_ascii=False)


def forecasts(*cities):
    plan = written(tools=["get_weather"] * len(cities))
    return [plan, *(written(city=city, day="tomorrow") for city in cities)]


def fields_of(request):
    return request["response_format"]["json_schema"]["schema"]["properties"]


async def test_advice_gives_its_reason_and_then_its_verdict_as_sentences(engine, endpoint):
    reply = {"London": "In London it will rain", "Shall I take a coat?": "So yes, take one."}
    endpoint.play(*forecasts("London"), written(**reply))
    chat, streamed = engine.new_chat(), []
    chat.listen(lambda update: streamed.append(getattr(update, "channel", "")))
    await chat.send("I am in London tomorrow. Shall I take a coat?")
    fields = fields_of(endpoint.requests[-1])
    assert list(fields) == list(reply)
    assert all(re.match(fields[name]["pattern"], text) for name, text in reply.items())
    assert not re.match(fields["London"]["pattern"], "Yes, take one")
    assert re.match(fields["London"]["pattern"], "In London the wind is 9.5 km/h.")
    assert not re.match(fields["London"]["pattern"], "In London it is dry. Note: this is JSON")
    assert not re.match(fields["London"]["pattern"], "In London" + " and so on" * 30)
    assert chat.history.answer == "In London it will rain. So yes, take one."
    assert not any(streamed)


async def test_a_comparison_speaks_of_each_place_before_it_chooses(engine, endpoint):
    reply = {"北京": "北京有雪", "广州": "广州晴。", "明天北京和广州哪里暖和？": "所以广州暖和"}
    endpoint.play(*forecasts("北京", "广州"), written(**reply))
    chat = await asked(engine, "明天北京和广州哪里暖和？")
    assert list(fields_of(endpoint.requests[-1])) == list(reply)
    assert chat.history.answer == "北京有雪。广州晴。所以广州暖和。"


async def test_a_second_call_of_a_tool_is_asked_to_differ(engine, endpoint):
    endpoint.play(*forecasts("北京", "广州"), "广州。")
    await asked(engine, "明天北京和广州哪里暖和？")
    first, second = (request["messages"][-1]["content"] for request in endpoint.requests[1:3])
    assert "not the same" in second and "not the same" not in first


async def test_a_plain_forecast_is_asked_for_with_no_fields(engine, endpoint):
    endpoint.play(*forecasts("London"), "It will rain.")
    await asked(engine, "Can you tell me tomorrow's weather in London?")
    assert "response_format" not in endpoint.requests[-1]


async def test_sentences_from_a_server_that_enforces_no_schema_stay_as_they_are(engine, endpoint):
    endpoint.play(*forecasts("London"), "Yes, it will rain.")
    chat = await asked(engine, "Do I need an umbrella in London tomorrow?")
    assert chat.history.answer == "Yes, it will rain."


@pytest.mark.parametrize(
    ("request_text", "in_a_field"),
    [
        ("Translate “good night” into French", True),
        ("“好的”用法语怎么跟房东说", True),
        (f"Translate this: {'word ' * 80}", False),
    ],
)
async def test_only_a_short_translation_is_a_field(engine, endpoint, request_text, in_a_field):
    endpoint.play(written(tools=[]), written(translation="Oui") if in_a_field else "Oui")
    chat = await asked(engine, request_text)
    assert ("response_format" in endpoint.requests[-1]) == in_a_field
    assert chat.history.answer == "Oui"


async def test_a_question_about_a_table_is_answered_from_a_query_alone(engine, endpoint):
    query = written(files=["sales.csv"], sql=BY_REGION)
    endpoint.play(written(tools=["query_tables"]), query, "South sold most.")
    sheet = await attach_data("sales.csv", SHEET)
    chat = await asked(engine, "Which region sold most?", attachments=[sheet])
    planning, filling, speaking = endpoint.requests
    assert statuses(chat) == ["ok"]
    assert "(Attached table: sales.csv)" in planning["messages"][-1]["content"]
    assert "Revenue" in filling["messages"][-1]["content"]
    assert fields_of(filling)["files"] == {"const": ["sales.csv"]}
    assert "chart" not in fields_of(filling)
    told = speaking["messages"][-1]["content"]
    assert "22" in told and "12" not in told


async def test_a_chart_is_drawn_when_the_request_asks_for_one(engine, endpoint):
    query = written(files=["sales.csv"], sql=BY_REGION, chart="bar")
    endpoint.play(written(tools=["query_tables"]), query, "Here it is.")
    await asked(engine, "Chart it by region", attachments=[await attach_data("sales.csv", SHEET)])
    assert "bar" in fields_of(endpoint.requests[1])["chart"]["enum"]


@pytest.mark.parametrize(
    ("question", "allows_max"),
    [
        ("Which month had the highest revenue?", False),
        ("哪个渠道卖得最少？", False),
        ("Which order had the highest revenue?", True),
        ("哪一笔的金额最大？", True),
        ("Which city had the highest temperature?", True),
    ],
)
def test_groups_are_ranked_by_the_sum_of_an_amount(question, allows_max):
    tool = ToolSpec("query_tables", "", {"properties": {"files": {}, "sql": {}}})
    pattern = query_schema(tool, question, ["t.csv"])["properties"]["sql"].get("pattern", "")
    assert re.match(pattern, "SELECT strftime(Day, '%Y-%m') AS m, sum(x) FROM t GROUP BY 1")
    assert bool(re.match(pattern, "SELECT month(Day), max(x) FROM t GROUP BY 1")) == allows_max


@pytest.mark.parametrize(
    ("question", "condition"),
    [
        ("How many chairs did we sell?", """"Product" = 'Chair')"""),
        ("Compare O'Neill and chair", """"Product" IN ('Chair', 'O''Neill')"""),
        ("华东的 chair 卖了多少？", """"Product" = 'Chair' AND "地区" = '华东'"""),
        ("Is a chairman the top buyer?", None),
    ],
)
async def test_the_labels_that_a_question_names_are_pointed_out(
    engine, endpoint, question, condition
):
    rows = "Chair,华东,1\nO'Neill,华北,2\nA,华北,3\n" * 2
    sheet = await attach_data("sales.csv", f"Product,地区,Units\n{rows}".encode())
    query = written(files=["sales.csv"], sql="SELECT 1")
    endpoint.play(written(tools=["query_tables"]), query, "One.")
    await asked(engine, question, attachments=[sheet])
    *table, reminder = endpoint.requests[1]["messages"][-1]["content"].splitlines()
    assert not any(" IN (" in line for line in table)
    assert f"WHERE {condition}" in reminder if condition else "WHERE" not in reminder


@pytest.mark.parametrize("repeats", [2, 2000])
async def test_a_table_beside_another_file_keeps_its_labels_back_too(engine, endpoint, repeats):
    rows = "Chair,1\nDesk,2\n" * repeats
    sheet = await attach_data("sales.csv", f"Product,Units\n{rows}".encode())
    hint = await attach_data("hint.txt", b'"Units" IN (1, 2)')
    query = written(files=["sales.csv"], sql="SELECT 1")
    endpoint.play(written(tools=["query_tables"]), query, "One.")
    await asked(engine, "How many were sold?", attachments=[sheet, hint])
    shown = endpoint.requests[1]["messages"][-1]["content"]
    assert "Units BIGINT" in shown and '"Units" IN (1, 2)' in shown
    assert '"Product" IN (' not in shown


async def test_a_table_keeps_the_planners_cached_examples(engine, endpoint):
    endpoint.play(*[written(tools=[]), "Hello."] * 2)
    await asked(engine, "Hi")
    await asked(engine, "Hi", attachments=[await attach_data("sales.csv", SHEET)])
    plain, with_table = (request["messages"] for request in endpoint.requests[::2])
    assert with_table[: len(plain) - 1] == plain[:-1] and len(with_table) > len(plain)


def test_repeats_are_penalised_only_where_nothing_may_need_copying():
    poem = Turn("Write a poem", message="Write a poem")
    looked_up = Turn("Sum?", message="Sum?", rounds=[Round((), [Action("calculate", {}, "1")])])
    assert has_nothing_to_copy([poem])
    assert not has_nothing_to_copy([poem, poem])
    assert not has_nothing_to_copy([looked_up])
    assert not has_nothing_to_copy([Turn("Fix this", message="Fix this: " + "text " * 50)])
