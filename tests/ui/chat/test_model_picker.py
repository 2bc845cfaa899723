from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from stepglass.ui.chat.model_picker import ModelPicker
from support.chats import until
from support.endpoint import calls, refuses
from support.window import press, say, window  # noqa: F401


async def open_picker(window):
    window.chat.model.click()
    menu = next(each for each in window.findChildren(QMenu) if each.isVisible())
    [action] = [each for each in menu.actions() if each.text().startswith("Models at 127.0.0.1")]
    action.trigger()
    menu.close()
    picker = window.findChild(ModelPicker)
    await until(picker.models.count)
    return picker


async def test_any_model_of_a_provider_is_used_with_its_key_and_no_new_profile(
    window, controller, endpoint, monkeypatch
):
    monkeypatch.setenv("LLM_API_KEY", "sk-one-key")
    controller.change_settings({("model", "input_price"): 1, ("model", "output_price"): 1})
    endpoint.models = ["big-1", "big-2", "small"]
    picker = await open_picker(window)
    QTest.keyClicks(picker.search, "BIG")
    QTest.keyClick(picker.search, Qt.Key.Key_Down)
    QTest.keyClick(picker.search, Qt.Key.Key_Return)
    say(window, "Hello")
    await until(lambda: controller.chat.history.answer)
    assert (endpoint.requests[0]["model"], window.chat.model.text()) == ("big-2", "big-2 ▾")
    assert endpoint.headers[0]["Authorization"] == "Bearer sk-one-key"
    assert controller.chat.history.steps[0].request.prices is None
    assert len(controller.engine.settings.profiles) == 1
    assert controller.engine.new_chat().profile.model == "scripted"


async def test_a_typed_model_can_become_the_profiles_own(window, controller, endpoint):
    own = {"url": endpoint.url, "model": "old"}
    controller.change_settings({("profiles", "b", key): value for key, value in own.items()})
    window.chat.model.choose("b")
    picker = await open_picker(window)
    picker.search.setText("unlisted")
    picker.keep.setChecked(True)
    picker.use.click()
    assert controller.engine.settings.profiles["b"].model == controller.chat.profile.model
    assert controller.chat.profile.model == "unlisted"


async def test_a_filtered_result_can_be_left_behind_with_one_button(window, controller, endpoint):
    endpoint.play(calls("calculate", expression="111*3"), refuses(400, "Content Exists Risk"))
    say(window, "Hello")
    await press(window.chat, "Go on without it")
    await until(lambda: controller.chat.history.answer)
    assert "333" not in endpoint.requests[-1]["messages"][-1]["content"]
