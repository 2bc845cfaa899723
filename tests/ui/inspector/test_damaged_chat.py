from stepglass.ui.inspector.detail import INPUT_TAB, RAW_REPLY_TAB, RAW_REQUEST_TAB
from support.inspecting import click
from support.window import shown


async def test_a_damaged_body_is_explained_where_it_would_be_shown(panel, controller):
    await controller.chat.send("Hello")
    controller.engine.store.database.run("UPDATE slices SET data = x'00'")
    await click(panel, "1 Model")
    detail, errors = panel.steps.detail, []
    for tab in (RAW_REQUEST_TAB, INPUT_TAB, RAW_REPLY_TAB):
        detail.tabs.setCurrentIndex(tab)
        assert "is damaged" in shown(detail)
    controller.failed.connect(errors.append)
    detail.curl.click()
    assert "is damaged" in errors[0]
