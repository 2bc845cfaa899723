from PySide6.QtWidgets import QPushButton

from stepglass.backup.create import create_backup
from stepglass.config.home import Home
from stepglass.ui.settings.backup import BackupSection
from support.chats import until
from support.widgets import show  # noqa: F401


async def test_restored_tools_are_switched_on_one_by_one(controller, show, tmp_path):
    old = Home(tmp_path / "old")
    old.tools.mkdir(parents=True)
    for name in ("a.py", "b.py"):
        (old.tools / name).write_text("# Empty.")
    create_backup(old, tmp_path / "old.zip", [])
    section = show(BackupSection(controller))
    section.restore(str(tmp_path / "old.zip"))
    await until(section.load.isEnabled)
    assert "Restored" in section.status.text()
    buttons = section.findChildren(QPushButton)
    next(each for each in buttons if each.accessibleDescription() == "tools/a.py").click()
    assert controller.engine.toolbox.switched_off.names() == ["tools/b.py"]
    section.back_up(str(tmp_path / "new.zip"))
    await until(section.save.isEnabled)
    assert "Saved" in section.status.text() and (tmp_path / "new.zip").is_file()
