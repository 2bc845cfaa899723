"""Every connection here goes to our own site on loopback, and no name is really looked up."""

import gzip
from dataclasses import replace

import pytest
from msgspec.structs import replace as change

from stepglass.base.errors import StepglassError
from stepglass.config import proxy
from stepglass.config.settings import Web
from stepglass.tools.builtin.web import download, fetch_url
from support.website import site  # noqa: F401


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """Every name is our site. Gives the names that were asked for."""
    asked = []

    async def resolve(url):
        asked.append(url.host)
        return ["127.0.0.1"]

    for module in (download, fetch_url):
        monkeypatch.setattr(module, "resolve", resolve)
    for module in (download, proxy):
        monkeypatch.setattr(module, "proxy_for", lambda url: None)
    return asked


@pytest.fixture
def public(monkeypatch, site):
    """Our site as if it were on the internet."""
    for module in (download, fetch_url):
        monkeypatch.setattr(module, "is_private", lambda address: False)
    return f"http://news.example:{site.port}"


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.setattr(fetch_url, "_known_private_hosts", set())
    return fetch_url.fetch_url


@pytest.fixture
def read(tool, context):
    async def read(url, **more):
        typed = replace(context, typed=[f"请看{url}，谢谢"])
        assert await tool.prepare({"url": url}, typed) is None
        return (await tool.run({"url": url, **more}, typed)).text.removeprefix(f"{url}\n\n")

    return read


def test_it_is_offered_only_once_the_web_is_switched_on(tool, context):
    assert not tool.is_set_up(context.settings)
    assert tool.is_set_up(change(context.settings, web=Web(enabled=True)))


async def test_a_made_up_url_asks_and_is_not_even_looked_up(tool, context, site, public, lookups):
    site.page("/a?secret=1", "hello")
    context = replace(context, typed=[f"{public}/a"], found_urls=frozenset([f"{public}/a"]))
    arguments = {"url": f"{public}/a?secret=1"}
    plan = await tool.prepare(arguments, context)
    assert plan.host == f"news.example:{site.port}"
    assert arguments["url"] in plan.text()
    with pytest.raises(StepglassError, match="needs approval"):
        await tool.run(arguments, context)
    assert lookups == site.requests == []
    assert "hello" in (await tool.commit(plan, context)).text


async def test_a_search_hit_is_fetched_unasked_at_the_address_that_was_judged(
    tool, context, site, public, lookups
):
    site.page("/a", "hello")
    context = replace(context, found_urls=frozenset([f"{public}/a"]))
    assert await tool.prepare({"url": f"{public}/a"}, context) is None
    assert "hello" in (await tool.run({"url": f"{public}/a"}, context)).text
    assert site.requests[0].headers["Host"] == f"news.example:{site.port}"


async def test_an_allowed_host_covers_its_pages_and_no_other_port(tool, context, site):
    url = site.page("/a", "hello")
    plan = await tool.prepare({"url": f"{site.url}/first"}, context)
    context = replace(context, allowed_hosts=frozenset([plan.host]))
    assert await tool.prepare({"url": url}, context) is None
    assert "hello" in (await tool.run({"url": url}, context)).text
    assert await tool.prepare({"url": "http://127.0.0.1:9/"}, context)


@pytest.mark.parametrize("host", ["127.0.0.1", "news.example"])
async def test_a_search_hit_on_a_private_address_asks(tool, context, site, host):
    site.page("/a", "hello")
    url = f"http://{host}:{site.port}/a"
    context = replace(context, found_urls=frozenset([url]))
    plan = await tool.prepare({"url": url}, context)
    assert plan.warnings == ("This address is on your computer or your private network.",)
    assert site.requests == []
    assert "hello" in (await tool.commit(plan, context)).text


async def test_a_name_that_turns_private_after_its_check_is_not_fetched(
    tool, context, site, public, monkeypatch
):
    context = replace(context, allowed_hosts=frozenset([f"news.example:{site.port}"]))
    assert await tool.prepare({"url": public}, context) is None
    monkeypatch.setattr(download, "is_private", lambda address: True)
    with pytest.raises(StepglassError, match="needs approval"):
        await tool.run({"url": public}, context)
    assert site.requests == []


async def test_approving_a_public_looking_name_does_not_approve_a_private_address(
    tool, context, site
):
    site.page("/", "hello")
    arguments = {"url": f"http://wiki.example:{site.port}/"}
    with pytest.raises(StepglassError, match="needs approval"):
        await tool.commit(await tool.prepare(arguments, context), context)
    assert site.requests == []
    warned = await tool.prepare(arguments, context)
    assert "private network" in warned.text()
    assert "hello" in (await tool.commit(warned, context)).text


async def test_a_redirect_within_a_public_site_is_followed(read, site, public):
    site.page("/old", status=301, location=f"http://www.news.example:{site.port}/new")
    site.page("/new", "moved here")
    assert await read(f"{public}/old") == f"http://www.news.example:{site.port}/new\n\nmoved here"


async def test_a_redirect_to_another_site_is_named_and_not_followed(read, site, public, lookups):
    site.page("/old", status=302, location=f"http://other.example:{site.port}/new")
    with pytest.raises(StepglassError, match=f"http://other.example:{site.port}/new"):
        await read(f"{public}/old")
    assert (site.paths(), lookups) == (["/old"], ["news.example"])


async def test_a_redirect_to_an_untyped_private_address_is_not_followed(read, site):
    with pytest.raises(StepglassError, match=r"/admin.*needs approval"):
        await read(site.page("/old", status=302, location="/admin"))
    assert site.paths() == ["/old"]


async def test_a_redirect_to_a_typed_address_is_followed(tool, context, site):
    old, new = site.page("/old", status=307, location="/new"), site.page("/new", "here")
    assert "here" in (await tool.run({"url": old}, replace(context, typed=[old, new]))).text


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ({"status": 302, "location": "/a"}, "redirects too many times"),
        ({"status": 302, "location": "ftp://news.example/"}, "cannot be fetched"),
        ({"status": 404}, "HTTP 404"),
        ({"body": gzip.compress(b"a" * 11 * 2**20), "content_encoding": "gzip"}, "than 10 MB"),
        ({"body": b"not gzip", "content_encoding": "gzip"}, "cannot be reached"),
        ({"body": None}, "took longer than"),
    ],
)
async def test_a_page_that_cannot_be_read_says_why(read, site, monkeypatch, page, message):
    monkeypatch.setattr(fetch_url, "SECONDS", 0.3 if page == {"body": None} else 30)
    with pytest.raises(StepglassError, match=message):
        await read(site.page("/a", **page))


async def test_a_proxy_is_given_the_name(read, site, public, monkeypatch):
    for module in (download, proxy):
        monkeypatch.setattr(module, "proxy_for", lambda url: site.url)
    site.page("http://news.example/a", "through the proxy")
    assert await read("http://news.example/a") == "through the proxy"


PAGE = """<!doctype html><title>Tea &amp; more</title><style>p { color: red }</style>
<nav><a href="/menu">Menu</a></nav><script>track("<p>")</script><h1>Green   tea</h1>
<p>Brew it <b>warm</b>,
not hot.<p hidden>Unseen<p style="display: none">Unseen<ul><li>One<li>Two</ul>
<table><tr><th>Leaf<th>°C<tr><td>Longjing<td>80</table><pre>if hot:\n    wait()</pre>"""


async def test_a_page_gives_its_title_and_readable_text(read, site):
    assert (await read(site.page("/a", PAGE))).splitlines() == [
        *("# Tea & more", "", "# Green tea", "Brew it warm, not hot.", "- One", "- Two"),
        *("| Leaf | °C", "| Longjing | 80", "if hot:", "    wait()"),
    ]


async def test_links_are_given_when_asked_for(read, site):
    assert f"Menu <{site.url}/menu>" in await read(site.page("/a", PAGE), links=True)


async def test_an_article_is_read_without_its_surroundings(read, site):
    words = "Tea. " * 50
    page = f"<div>Subscribe!</div><article>{words}</article>"
    assert await read(site.page("/a", page)) == words.strip()


STORY = "<p>The harvest came early this year, and the pickers were out before dawn.</p>" * 6
TEASER = f"<article><h2>Read next</h2><p>{'Another story that you may like. ' * 9}</p></article>"


@pytest.mark.parametrize(
    "layout",
    [
        '<main><template id="B:1"></template>Loading</main><div hidden id="S:1">@</div>',
        f'<main>{TEASER}</main><div hidden="" id="app-S:1a">@</div>',
        '<body style="display: none"><div hidden="until-found">@</div></body>',
        f"{TEASER}<div>@</div>",
        f"<div>@</div><main>{TEASER * 20}</main>",
    ],
    ids=["streamed", "streamed beside a teaser", "folded", "one teaser", "many teasers"],
)
async def test_the_story_is_read_wherever_it_is_and_hidden_text_is_not(read, site, layout):
    hidden = '<p hidden id="menu">Unseen</p><p style="DISPLAY: none">Unseen</p>'
    text = await read(site.page("/a", layout.replace("@", STORY + hidden)))
    assert text.count("The harvest came early") == 6
    assert "Unseen" not in text


@pytest.mark.parametrize(
    "page", ["<div>" * 20_000 + "deep", "<![x]>deep", "<p>deep</p>" + "<a " * 50_000], ids=len
)
async def test_odd_markup_loses_no_text(read, site, page):
    assert await read(site.page("/a", page)) == "deep"


async def test_an_empty_page_says_so(read, site):
    assert "no readable text" in await read(site.page("/a", ""))


@pytest.mark.parametrize(
    ("text", "encoding", "content_type", "head"),
    [
        ("朱镕基的传记", "gbk", "text/html; charset=gb2312", ""),
        ("朱镕基的传记", "gbk", "text/html", '<meta charset="GBK">'),
        ("朱镕基的传记", "gbk", "text/plain", ""),
        ("臺灣的天氣", "big5", "text/html", '<meta charset="big5">'),
        ("杭州", "utf-8", "text/html; charset=iso-8859-1", ""),
        ("杭州", "utf-8", "text/html; charset=nonsense", '<meta charset="gbk">'),
        ("café “au lait”", "cp1252", "text/html; charset=ISO-8859-1", ""),
        ('{"a": "<b>杭州</b>"}', "utf-8", "application/json", ""),
    ],
)
async def test_text_is_read_in_its_own_encoding(read, site, text, encoding, content_type, head):
    url = site.page("/a", (head + text).encode(encoding), content_type=content_type)
    assert await read(url) == text


async def test_a_pdf_gives_its_text(read, site, qapp):
    from PySide6.QtCore import QBuffer
    from PySide6.QtGui import QPainter, QPdfWriter

    file = QBuffer()
    file.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(file)
    with QPainter(writer) as painter:
        painter.drawText(500, 500, "Longjing")
    data = bytes(file.data().data())
    assert "Longjing" in await read(site.page("/paper", data, content_type="application/pdf"))
