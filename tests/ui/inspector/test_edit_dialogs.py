from PySide6.QtWidgets import QScrollArea, QWidget

from stepglass.ui.inspector.edit_dialogs import EditDialog, edit_arguments
from stepglass.ui.widgets.basic import flush_layouts
from support.chats import until
from support.widgets import show  # noqa: F401


async def test_the_form_for_arguments_shows_every_field_whole(controller, show):
    mail = {"to": "lin@example.com", "subject": "Run", "body": "At seven?\n" * 10}
    await controller.chat.call_by_hand("send_email", mail)
    parent = show(QWidget())
    edit_arguments(controller, parent, controller.chat.history.waiting[0])
    dialog = await until(lambda: parent.findChild(EditDialog))
    flush_layouts()
    area = dialog.findChild(QScrollArea)
    assert area.verticalScrollBar().maximum() == 0
    assert not any(x.verticalScrollBar().maximum() for x in area.widget()._fields.values())
