import pytest

from stepglass.base.errors import UsageError
from stepglass.config.addresses import clean_key, clean_url
from support.chats import asked


@pytest.mark.parametrize(
    ("pasted", "url"),
    [
        (" https://api.example.com/v1/chat/completions\n", "https://api.example.com/v1"),
        ('"api.example.com/"', "https://api.example.com"),
        ("localhost:11434/v1/", "http://localhost:11434/v1"),
        ("[::1]:8080/v1/responses", "http://[::1]:8080/v1"),
        ("https：//api.example.com/v4\u200b", "https://api.example.com/v4"),
    ],
)
def test_a_pasted_address_is_cleaned_and_never_given_a_version(pasted, url):
    assert clean_url(pasted) == url


@pytest.mark.parametrize("pasted", ["ftp://example.com", "http://", "http://a:port", "two words"])
def test_what_is_no_address_is_refused(pasted):
    with pytest.raises(UsageError, match="not a web address"):
        clean_url(pasted)


@pytest.mark.parametrize("pasted", ["sk-1 \n", "Bearer sk-1", "“sk-1”", "\ufeffsk-1"])
def test_a_pasted_key_is_cleaned(pasted):
    assert clean_key(pasted) == "sk-1"


async def test_pasted_variables_reach_the_endpoint_clean(engine_with, endpoint, monkeypatch):
    monkeypatch.setenv("LLM_API_URL", endpoint.url.removeprefix("http://") + "/chat/completions ")
    monkeypatch.setenv("LLM_API_KEY", "sk-1\n")
    await asked(engine_with())
    assert endpoint.paths == ["/v1/chat/completions"]
    assert endpoint.headers[0]["Authorization"] == "Bearer sk-1"
