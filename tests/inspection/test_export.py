import base64
import hashlib
import os
import shutil
import subprocess

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from stepglass.inspection.conversation import as_conversation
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
    assert {tag.name for tag in page.find_all()} == {*ours.split(), "small", "path"}
    assert not any({"src", "href", "style"} & tag.attrs.keys() for tag in page.find_all())
    assert [pre.text.removeprefix("\n") for pre in page("pre")].count(MARKUP) == 4
    bars = {bar["class"][0] for bar in page.select("summary rect")}
    assert {"failed", "writing", "tool", "approval"} <= bars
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


async def test_the_page_draws_each_step_as_think_act_and_observe(engine, endpoint):
    endpoint.play(says("I will add.", ("calculate", {"expression": "1/0"})), "It has no value.")
    page = BeautifulSoup(as_html(await asked(engine)), "lxml")
    first, last = page.select(".loop .step")
    think, act, observe = first.select(".card")
    assert think.select_one(".words").text == "I will add."
    assert act.select_one(".argument").text == "expression 1/0"
    assert "error" in observe["class"] and first.select(".back")
    assert "It has no value." in last.text and not last.select(".back")


async def test_the_conversation_holds_what_was_said_and_no_steps(engine, endpoint):
    answer = "**42**, as `a<b` shows:\n\n```html\n<b>\n```"
    endpoint.play(calls("calculate", expression="6*7"), answer)
    text = as_conversation(await asked(engine, "Six sevens"))
    assert text == f"# Six sevens\n\n## You\n\nSix sevens\n\n## Assistant\n\n{answer}\n"


@pytest.mark.parametrize("text", [MARKUP, "```\nopen", "`a\n` <b> `", "<!-- x --> ![a](b)"])
async def test_in_the_conversation_html_stays_text_and_no_picture_loads(engine, endpoint, text):
    endpoint.play(text)
    page = BeautifulSoup(MarkdownIt().render(as_conversation(await asked(engine, text))), "lxml")
    assert not page(["script", "img", "b"]) and "<!--" not in str(page)
    assert [each.text for each in page("h2")] == ["You", "Assistant"]
