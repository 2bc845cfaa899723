import pytest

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
