"""An import is refused and stores nothing, or gives a chat that can be shown and exported."""

import io
import json
import tempfile
from datetime import date
from pathlib import Path
from types import SimpleNamespace

from stepglass.api.report import as_json, report_of
from stepglass.base.errors import StepglassError
from stepglass.inspection.export import as_html
from stepglass.log import archive
from stepglass.log.database import StorageError
from stepglass.log.journal import Journal
from stepglass.log.store import Store

HOME = tempfile.TemporaryDirectory()
STORE = Store(Path(HOME.name) / "stepglass.db")


def check(data):
    if b'"end"' not in data:  # a wrong count would refuse nearly every change of the lines
        data += b'\n{"end":%d}' % data.count(b'"event"')
    try:
        chat = import_bytes(data)
    except StorageError:
        raise  # the file is at fault, and the message would blame the disk
    except StepglassError as error:
        str(error).encode()
        assert not STORE.database.run("SELECT 1 FROM events")
        return
    date.fromtimestamp(STORE.chat(chat).updated)  # as the chat list does
    history = Journal(STORE, chat).history
    assert not history.waiting and not history.allowed_hosts and not history.typed
    json.dumps(as_json(report_of(chat, history)))
    as_html(SimpleNamespace(id=chat, history=history)).encode()
    STORE.delete(import_bytes(b"".join(archive.export_lines(STORE, chat))))
    STORE.delete(chat)


def import_bytes(data):
    return archive.import_stream(STORE, io.BufferedReader(io.BytesIO(data)))
