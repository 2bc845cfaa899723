import base64
import hashlib
import os
import shutil
import subprocess

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from stepglass.inspection.curl import as_curl
from stepglass.inspection.export import as_html, as_markdown
from support.chats import asked
from support.endpoint import calls, refuses, says

MARKUP = (
    "</pre></title><script>alert(1)</script><img src=http://127.0.0.1:9/x> ![a](http://127.0.0.1:9)"
    "\n```\n# out\n````\n~~~\n'\"$HOME $(echo no) `echo no` %s \\n $body 杭州"
)
KEY = "sk-test-0123456789abcdef"


@pytest.fixture
async def chat(engine, endpoint, monkeypatch):
    """Markup from the person, the model and a tool, and a key that the endpoint echoes."""
    monkeypatch.setenv("LLM_API_KEY", KEY)
    engine.change_settings({("text_size",): 100})
    endpoint.play(
        refuses(503, f"<b>Busy</b> {KEY}"),
        says(
            MARKUP, ("produce", {"size": 1, "letter": MARKUP}), ("<i>x</i>", {}), reasoning=MARKUP
        ),
        calls("save_note", title="<u>", content=MARKUP),
    )
    return await asked(engine, MARKUP)


async def test_the_page_holds_the_timeline_and_all_text_stays_text(chat, endpoint):
    html = as_html(chat)
    page = BeautifulSoup(html, "lxml")
    ours = "html head meta title style body h1 h2 p div pre details summary span b code svg rect"
    assert {tag.name for tag in page.find_all()} == {*ours.split(), "small"}
    assert not any({"src", "href", "style"} & tag.attrs.keys() for tag in page.find_all())
    assert [pre.text.removeprefix("\n") for pre in page("pre")].count(MARKUP) == 4
    assert {"failed", "writing", "tool", "approval"} <= {bar["class"][0] for bar in page("rect")}
    assert "Unknown tool" in page.text
    assert KEY in endpoint.headers[0]["Authorization"] and KEY not in html


async def test_the_pages_policy_allows_nothing_but_its_own_style(chat):
    page = BeautifulSoup(as_html(chat), "lxml")
    policy = page.find("meta", attrs={"http-equiv": "Content-Security-Policy"})["content"]
    digest = base64.b64encode(hashlib.sha256(page.style.string.encode()).digest()).decode()
    assert policy.startswith(f"default-src 'none'; style-src 'sha256-{digest}';")


async def test_in_markdown_no_content_breaks_out_of_its_fence(chat):
    text = as_markdown(chat)
    tokens = MarkdownIt("commonmark").parse(text)
    assert [token.content for token in tokens if token.type == "fence"].count(f"{MARKUP}\n") == 4
    inline = {child.type for token in tokens for child in token.children or ()}
    assert inline == {"text", "strong_open", "strong_close"}
    assert "html_block" not in {token.type for token in tokens}
    assert KEY not in text


async def test_a_message_that_got_no_step_is_exported_with_the_error(engine, home):
    home.settings.write_text("broken =")
    chat = await asked(engine, "Still here\nand here")
    for text in as_markdown(chat), as_html(chat):
        assert "Still here\nand here" in text
        assert "settings.toml" in text


@pytest.mark.skipif(os.name == "nt" or not shutil.which("curl"), reason="needs sh and curl")
async def test_the_curl_command_sends_the_same_bytes_with_the_key_from_a_variable(chat, endpoint):
    await chat.send("长" * 44_000)  # more than one argument may hold
    request = chat.history.steps[-1].request
    command = as_curl(request, chat.body(request.request))
    assert KEY not in command
    variables = {"PATH": os.environ["PATH"], "LLM_API_KEY": "another"}
    subprocess.run("sh", input=command.encode(), env=variables, check=True, capture_output=True)
    assert endpoint.bodies[-1] == endpoint.bodies[-2]
    assert len(endpoint.bodies[-1]) > 128 * 1024
    assert endpoint.headers[-1]["Authorization"] == "Bearer another"
