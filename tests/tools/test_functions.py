from typing import Annotated

import pytest
from pydantic import Field

from stepglass import tool
from stepglass.tools.plan import Outcome, Plan
from stepglass.tools.tool import ToolContext


@pytest.mark.parametrize(("kind", "asks"), [("read", False), ("network", True), ("write", True)])
async def test_only_a_read_runs_without_approval(context, kind, asks):
    @tool(kind=kind)
    def ping(host: str):
        raise AssertionError("preparing must not run the tool")

    assert (await ping.prepare({"host": "a"}, context) is not None) == asks


async def test_a_tool_with_its_own_plan_changes_nothing_until_the_commit(context):
    lamps = []

    @tool
    def light(lamp: int, context: ToolContext):
        return Plan("Light it?", "Light", data={"lamp": lamp})

    @light.on_commit
    def switch_on(plan, context):
        lamps.append(plan.data["lamp"])
        return Outcome("It is on.", undo=plan.data)

    @light.on_undo
    def switch_off(receipt, context):
        lamps.remove(receipt["lamp"])
        return "It is off."

    assert list(light.spec.parameters["properties"]) == ["lamp"]
    plan = await light.prepare({"lamp": "2"}, context)
    assert (plan.title, lamps) == ("Light it?", [])
    outcome = await light.commit(plan, context)
    assert lamps == [2]
    assert (await light.undo(outcome.undo, context), lamps) == ("It is off.", [])


async def test_a_users_parameter_named_context_is_the_models_to_fill(context):
    @tool(kind="read")
    def echo(context: str):
        return context

    assert (await echo.run({"context": "hello"}, context)).text == "hello"


def test_arguments_are_described_by_annotated_and_by_the_docstring():
    @tool
    def book(
        city: Annotated[str, "Where to stay."],
        nights: Annotated[int, Field(description="How long.", ge=1)],
        guests: Annotated[int, Field(le=9)] = 1,
        floor: Annotated[int, "Which floor."] | None = None,
        view: bool = False,
        note: str = "",
    ):
        """Book a room.

        Args:
            city: Annotated comes first.
            guests (int): How many people,
                view: children included.
            view：是否要海景。
            gone: No such argument.

        Returns:
            note: The booking's number.
        """

    properties = book.spec.parameters["properties"]
    assert {name: each.get("description") for name, each in properties.items()} == {
        "city": "Where to stay.",
        "nights": "How long.",
        "guests": "How many people, view: children included.",
        "floor": "Which floor.",
        "view": "是否要海景。",
        "note": None,
    }
    assert (properties["nights"]["minimum"], properties["guests"]["maximum"]) == (1, 9)
    assert book.spec.description == (
        "Book a room. gone: No such argument. Returns: note: The booking's number."
    )
