import pytest

from stepglass.base.errors import UsageError
from support.chats import asked, configure, statuses, told
from support.endpoint import refuses, says

SUM = ("calculate", {"expression": "(87+15)*4"})


async def test_a_failure_keeps_the_message_and_resume_retries_it(engine, endpoint):
    endpoint.play(refuses(401, "Incorrect API key provided"))
    chat = await asked(engine, "Remember me.")
    assert chat.history.status == "failed"
    assert "Incorrect API key provided" in chat.history.error
    await chat.resume()
    assert (chat.history.answer, told(endpoint)) == ("Done.", "Remember me.")


async def test_broken_settings_fail_the_run_and_lose_no_message(engine, endpoint, home):
    good = home.settings.read_text()
    configure(home, "[limits]\nmax_steps = many")
    chat = await asked(engine, "Remember me.")
    assert chat.history.status == "failed"
    assert "settings.toml" in chat.history.error and "line" in chat.history.error
    home.settings.write_text(good, "utf-8")
    await chat.resume()
    assert told(endpoint) == "Remember me."


async def test_the_model_can_be_switched_in_the_middle_of_a_chat(engine, endpoint, home):
    configure(
        home, f'[profiles.other]\nurl = "{endpoint.url}"\nmodel = "m2"\ninstructions = "Rhyme."'
    )
    chat = await asked(engine)
    chat.configure(profile="other")
    await chat.send("Again.")
    assert [request["model"] for request in endpoint.requests] == ["scripted", "m2"]
    assert "Rhyme." in endpoint.requests[1]["messages"][0]["content"]


async def test_only_tools_that_are_set_up_and_on_are_offered_or_run(engine, endpoint):
    endpoint.play(says("", SUM))
    chat = engine.new_chat()
    chat.configure(tools_off=("calculate",))
    await chat.send("Go.")
    offered = {each["function"]["name"] for each in endpoint.requests[0]["tools"]}
    assert "send_email" in offered
    assert not offered & {"calculate", "read_file", "fetch_url"}
    assert statuses(chat) == ["error"]


async def test_an_empty_message_is_refused_and_makes_no_chat(engine):
    with pytest.raises(UsageError):
        await asked(engine, " \n")
    assert engine.chats() == []
