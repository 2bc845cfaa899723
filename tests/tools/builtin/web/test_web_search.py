import json
from dataclasses import replace

import pytest
from msgspec.structs import replace as change

from stepglass.base.errors import StepglassError
from stepglass.config.settings import Web
from stepglass.tools.builtin.web.web_search import web_search
from support.shared import RECORDINGS, require
from support.website import site  # noqa: F401


@pytest.fixture
def search(context):
    async def search(url, key="", query="龙井"):
        context.keys.hold(f"search:{url}", key)
        web = replace(context, settings=change(context.settings, web=Web(True, url)))
        assert web_search.is_set_up(web.settings)
        assert await web_search.prepare({"query": query}, web) is None
        return await web_search.run({"query": query}, web)

    return search


def test_it_is_off_by_default(context):
    assert not web_search.is_set_up(context.settings)


@pytest.mark.parametrize("name", ["tavily-search.json", "tavily-search-two-results.json"])
async def test_a_recorded_tavily_reply_gives_its_hits(search, site, name):
    path = RECORDINGS / "services" / name
    require(path.exists(), "the recordings are not beside the checkout")
    body = json.loads(path.read_bytes())["body"]
    hits = json.loads(body)["results"]
    outcome = await search(site.page("/search", body))
    assert outcome.urls == tuple(hit["url"] for hit in hits)
    assert outcome.text.startswith(f"1. {hits[0]['title']}\n{hits[0]['url']}\n")


async def test_tavily_is_asked_without_a_key_until_one_is_saved(search, site):
    url = site.page("/search", '{"results": []}')
    assert (await search(url)).text == "The search found nothing."
    await search(url, key="tvly-123456")
    keyless, keyed = site.requests
    assert json.loads(keyless.body) == {"query": "龙井", "max_results": 5}
    assert keyless.headers["X-Tavily-Access-Mode"] == "keyless"
    assert "Authorization" not in keyless.headers
    assert keyed.headers["Authorization"] == "Bearer tvly-123456"


async def test_bocha_is_known_by_its_path_and_needs_a_key(search, site):
    page = {"name": "西湖龙井", "url": "https://tea.example/", "snippet": "短", "summary": "绿茶"}
    url = site.page("/v1/web-search", json.dumps({"data": {"webPages": {"value": [page]}}}))
    with pytest.raises(StepglassError, match="needs a valid key"):
        await search(url)
    outcome = await search(url, key="sk-123456")
    assert outcome.text == "1. 西湖龙井\nhttps://tea.example/\n绿茶"
    assert [json.loads(r.body) for r in site.requests] == [
        {"query": "龙井", "count": 5, "summary": True}
    ]


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (
            401,
            '{"detail": {"error": "Bad key tvly-123456"}}',
            r"Bad key \[key hidden].*Check its key",
        ),
        (432, '{"detail": "Limit reached"}', "Limit reached.*quota"),
        (200, "<html>Sign in to the Wi-Fi</html>", "Sign in.*Check its address"),
        (200, '{"results": [{"url": 1}]}', "gave no results"),
    ],
)
async def test_a_refusal_gives_the_services_words_and_a_remedy(search, site, status, body, message):
    with pytest.raises(StepglassError, match=message):
        await search(site.page("/search", body, status), key="tvly-123456")


async def test_an_unreachable_service_is_named(search, site):
    site.close()
    with pytest.raises(StepglassError, match=f"{site.url}/search cannot be reached"):
        await search(f"{site.url}/search")
