from support.chats import until
from support.endpoint import calls


async def test_a_chat_that_comes_to_wait_is_announced_even_when_it_is_not_visible(
    controller, endpoint
):
    endpoint.play(calls("save_note", title="a", content="b"))
    waiting, hidden = [], controller.engine.new_chat()
    controller.approval_needed.connect(waiting.append)
    controller.spawn(hidden.send("note it"))
    assert await until(lambda: waiting) == [hidden]


async def test_an_expected_error_reaches_the_person(controller):
    told = []
    controller.failed.connect(told.append)
    controller.spawn(controller.chat.send(" "))
    assert "empty" in (await until(lambda: told))[0]
