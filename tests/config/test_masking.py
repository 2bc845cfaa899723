import pytest

from stepglass.config.masking import mask
from stepglass.config.settings import Profile
from stepglass.models.compat.explain import explain
from stepglass.models.compat.failures import RequestFailure


@pytest.mark.parametrize(
    ("text", "secrets", "expected"),
    [
        ("a sk-123456, sk-123456.", ["sk-123456"], "a #, #."),
        ("sk-123456-long", ["sk-123456", "sk-123456-long"], "#"),
        ("<abcdefghi>", ["abcdef", "defghi"], "<#>"),
        ("abcdefuvwxyz", ["abcdef", "uvwxyz"], "##"),
        ("plain", ["", "sk-123456"], "plain"),
    ],
)
def test_no_part_of_a_secret_is_left(text, secrets, expected):
    assert mask(text, secrets, "#") == expected


@pytest.mark.parametrize(("key", "shown"), [("abcdef", "[key hidden]"), ("x", "x")])
def test_an_error_hides_even_a_short_key_but_not_a_single_letter(key, shown):
    fault = explain(RequestFailure("key", f"Bad key {key}"), Profile(), key)
    assert fault.message.splitlines()[1] == f"Bad key {shown}"
