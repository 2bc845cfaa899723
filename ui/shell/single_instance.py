"""One window for each home: a second launch raises the first."""

import hashlib
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QLockFile, QObject, Signal

if TYPE_CHECKING:
    from PySide6.QtNetwork import QLocalServer

CONNECT_TIMEOUT_SECONDS = 10  # how long to wait for the first launch to listen


class SingleInstance(QObject):
    launched_again = Signal()

    def __init__(self, home: Path) -> None:
        super().__init__()
        self._name = f"stepglass-{hashlib.sha256(os.fsencode(home)).hexdigest()[:16]}"
        self._lock = QLockFile(str(home / "window.lock"))
        self._lock.setStaleLockTime(0)  # stale only once its process has gone
        self._server: QLocalServer | None = None

    def claim(self) -> bool:
        """False if another process has the window, and has been asked to show it."""
        deadline = time.monotonic() + CONNECT_TIMEOUT_SECONDS
        while not self._lock.tryLock(0) and time.monotonic() < deadline:
            if self._lock.error() != QLockFile.LockError.LockFailedError:
                break  # a folder that cannot be written, which the engine explains better
            from PySide6.QtNetwork import QLocalSocket

            socket = QLocalSocket()
            socket.connectToServer(self._name)
            if socket.waitForConnected(500):
                return False
            time.sleep(0.1)
        return True

    def listen(self) -> None:
        from PySide6.QtNetwork import QLocalServer

        QLocalServer.removeServer(self._name)  # left by a crash
        self._server = QLocalServer(self)
        self._server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self._server.newConnection.connect(self._accept_connections)
        self._server.listen(self._name)

    def release(self) -> None:
        if self._server:
            self._server.close()
        self._lock.unlock()

    def _accept_connections(self) -> None:
        while self._server and (connection := self._server.nextPendingConnection()):
            connection.deleteLater()
        self.launched_again.emit()
