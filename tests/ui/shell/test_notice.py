from support.chats import until
from support.window import say, shown, window  # noqa: F401


async def test_the_request_for_a_model_goes_when_one_is_chosen(
    window, controller, endpoint, monkeypatch
):
    for name in ("LLM_API_URL", "LLM_MODEL_NAME"):
        monkeypatch.delenv(name)
    controller.change_settings({("theme",): "light"})
    say(window, "Hello")
    controller.change_settings({("theme",): "dark"})
    assert "Choose a model first" in shown(window.notice)
    profile = {"url": endpoint.url, "model": "scripted"}
    controller.change_settings({("profiles", "mine"): profile, ("model", "profile"): "mine"})
    assert not window.notice.isVisible()


async def test_a_notice_goes_when_the_person_moves_on(window, controller):
    for move_on in (lambda: say(window, "Hello"), lambda: window.show_page("notes")):
        controller.failed.emit("That file is gone.")
        controller.change_settings({("theme",): "dark"})
        assert window.notice.isVisible()
        move_on()
        await until(window.notice.isHidden)
