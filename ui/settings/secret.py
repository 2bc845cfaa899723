"""A field for a key or password. What is saved is never shown again."""

import re
from urllib.parse import urlsplit

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from ...base.errors import UsageError
from ...base.language import tr
from ..shell.controller import Controller
from ..widgets.basic import button, column, row
from .status import Status

_KEY_IN_QUERY = re.compile(r"(^|&)(api[-_]?key|key|token|access_token)=", re.IGNORECASE)


def require_no_secret(url: str) -> str:
    """An address is saved in settings.toml, where no secret may go."""
    parts = urlsplit(url)
    if parts.password or _KEY_IN_QUERY.search(parts.query):
        raise UsageError(
            tr("The address holds a secret, and would be saved in a file. Put it in API key.")
        )
    return url


def _no_keyring() -> str:
    return tr(
        "No keyring is available, so this is kept only until you quit. It is never written to a "
        "file. On Linux, install and unlock gnome-keyring or KWallet to keep it."
    )


class SecretField(QWidget):
    edited = Signal()

    def __init__(self, controller: Controller, name: str) -> None:
        super().__init__()
        self._controller, self._keys = controller, controller.engine.keys
        self._saved_as = ""
        self._asked_for_keyring = False
        self.line = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.line.setAccessibleName(name)
        self.line.textEdited.connect(self._edited)
        self.remove = button(tr("Remove"), self._remove)
        self.remove.hide()
        self.note = Status()
        self.setLayout(column(row(self.line, self.remove), self.note, spacing=3))
        self.setFocusProxy(self.line)

    def look_up(self, saved_as: str) -> None:
        """Say whether a secret is saved under that name in `Keys`."""
        self._saved_as = saved_as
        self._show_saved(False)
        if saved_as:
            self._controller.spawn(self._is_saved(saved_as), self._looked_up)

    async def _is_saved(self, saved_as: str) -> tuple[str, bool]:
        return saved_as, bool(await self._keys.get(saved_as))

    def _looked_up(self, found: tuple[str, bool]) -> None:
        if found[0] == self._saved_as:
            self._show_saved(found[1])

    def _show_saved(self, saved: bool) -> None:
        self.line.setPlaceholderText(tr("Saved. Type here to replace it.") if saved else "")
        self.remove.setVisible(saved)

    def save(self, saved_as: str, secret: str) -> None:
        if secret:
            self._keys.hold(saved_as, secret)  # usable at once, though the keyring may prompt
            self._controller.spawn(_store(self._controller, saved_as, secret))
        self.line.clear()
        self.look_up(saved_as)

    def _remove(self) -> None:
        self._controller.spawn(self._keys.save(self._saved_as, ""))
        self._show_saved(False)

    def _edited(self) -> None:
        if not self._asked_for_keyring:
            self._asked_for_keyring = True
            self._controller.spawn(self._keys.has_keyring(), self._keyring_known)
        self.edited.emit()

    def _keyring_known(self, works: bool) -> None:
        self.note.show_warning("" if works else _no_keyring())


async def _store(controller: Controller, saved_as: str, secret: str) -> None:
    """The form may close before the keyring answers, so the window shows any error."""
    if not await controller.engine.keys.save(saved_as, secret):
        controller.failed.emit(
            tr("No keyring could save the key or password, so it is kept until you quit.")
        )
