import pytest
from msgspec.structs import replace

from stepglass.models.http.pool import EndpointPool
from stepglass.models.probe import probe
from support.endpoint import Raw, calls, refuses


@pytest.mark.parametrize(
    ("reply", "label", "ok", "words"),
    [
        (calls("look_up_order", number="417"), "Tool call", True, "correctly"),
        ("It has shipped.", "Tool call", False, "did not call"),
        (refuses(401, "Bad key"), "Key", False, "Bad key"),
        (refuses(404, "The model `x` does not exist"), "Model", False, "these models: scripted"),
        (Raw("<html>Welcome</html>"), "Address", False, "/v1"),
    ],
)
async def test_the_probe_names_what_is_wrong(reply, label, ok, words, endpoints, endpoint, profile):
    endpoint.play(reply)
    *passed, last = await probe(endpoints, profile, "sk-mine")
    assert all(finding.ok for finding in passed)
    assert (last.label, last.ok) == (label, ok)
    assert words in last.message


def dropping_tools(request):
    """A chat template that ignores `tools`, so the model sees only what the messages say."""
    action = '{"action": "look_up_order", "action_input": {"number": 417}}'
    return action if "look_up_order" in str(request["messages"]) else "It has shipped."


@pytest.mark.parametrize(("protocol", "switched"), [("auto", True), ("native", False)])
async def test_a_template_that_drops_tools_moves_an_automatic_profile_to_json(
    protocol, switched, endpoints, endpoint, profile, home
):
    endpoint.otherwise = dropping_tools
    last = (await probe(endpoints, replace(profile, protocol=protocol), ""))[-1]
    assert (last.ok, "now uses" in last.message) == (switched, switched)
    assert (EndpointPool(home).model(profile, "").dialect.protocol == "json") == switched


async def test_one_missed_call_switches_nothing(endpoints, endpoint, profile):
    endpoint.play("It has shipped.", calls("look_up_order", number=417))
    assert (await probe(endpoints, profile, ""))[-1].ok
    assert endpoints.learned(profile) == []


async def test_the_probe_does_not_wait_out_a_rate_limit(endpoints, endpoint, profile):
    endpoint.otherwise = refuses(429, "Slow down.")
    assert "rate limit" in (await probe(endpoints, profile, ""))[-1].message
    assert len(endpoint.bodies) == 3
