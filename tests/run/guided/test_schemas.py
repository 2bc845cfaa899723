import pytest

from stepglass.run.guided.schemas import arguments_schema, plan_schema
from stepglass.tools.builtin.calculator.calculate import calculate
from stepglass.tools.builtin.clock import get_current_time
from stepglass.tools.builtin.mail.send_email import send_email
from stepglass.tools.builtin.weather import get_weather


@pytest.mark.parametrize(
    ("request_text", "days"),
    [
        ("杭州周二的天气", ["tuesday"]),
        ("上海这周天气怎么样", ["week"]),
        ("Oslo, the day after tomorrow?", ["day_after_tomorrow"]),
        ("Is Friday or tomorrow better?", ["tomorrow", "friday", "week"]),
        ("And in Paris?", get_weather.spec.parameters["properties"]["day"]["enum"]),
    ],
)
def test_a_forecast_is_for_a_day_that_the_request_names(request_text, days):
    schema = arguments_schema(get_weather.spec, "get_weather", request_text, "")
    assert schema["properties"]["day"]["enum"] == days


def test_a_mail_goes_only_to_addresses_that_stand_in_the_chat():
    request = "发给a@example.org和 b.c@example.net."
    schema = arguments_schema(send_email.spec, "send_email", request, f"z@example.com\n{request}")
    both = "a@example.org, b.c@example.net"
    assert schema["properties"]["to"]["enum"] == ["z@example.com", *both.split(", "), both]


@pytest.mark.parametrize(
    ("request_text", "needs_tool"),
    [
        ("今天几号来着？", True),
        ("What's the date today?", True),
        ("What is the date of the moon landing?", False),
        ("把“现在几点”翻译成英文", False),
    ],
)
def test_a_question_about_the_date_cannot_be_planned_with_no_tool(request_text, needs_tool):
    schema = plan_schema([get_current_time.spec], request_text)
    assert ("minItems" in schema["properties"]["tools"]) == needs_tool


@pytest.mark.parametrize(
    ("request_text", "allowed"),
    [
        ("What is (87+15)*4?", ["(87+15)*4"]),
        ("(128-53)÷5 是多少？", ["(128-53)÷5"]),
        ("What is half of (3+4)?", None),
    ],
)
def test_a_typed_expression_is_copied_exactly(request_text, allowed):
    schema = arguments_schema(calculate.spec, "calculate", request_text, "")
    assert schema["properties"]["expression"].get("enum") == allowed
