"""Deleting waits for no reader, and works on a full disk."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from stepglass.log import database
from stepglass.log import events as e
from stepglass.log.store import Store
from support.chats import until


def holds_text(home):
    # Another process reads: closing a file here would drop this process's SQLite locks on it.
    code = "import sys; sys.exit(any(b'wombat' in open(x, 'rb').read() for x in sys.argv[1:]))"
    files = home.root.glob("stepglass.db*")
    return subprocess.run([sys.executable, "-S", "-c", code, *files]).returncode == 1


@pytest.fixture
def read_while_deleted(home, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 3)
    with closing(Store(home.database)) as store, closing(sqlite3.connect(home.database)) as reader:
        store.append("chat", 0, [e.UserMessage("m", "wombat " * 5000)])
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM events").fetchall()
        store.delete("chat")
        assert store.chats() == [] and holds_text(home)
        yield store, reader


async def test_erasing_is_finished_when_the_reader_has_gone(read_while_deleted, home):
    _, reader = read_while_deleted
    reader.rollback()
    await until(lambda: not holds_text(home), 5)


async def test_an_engine_erases_a_deleted_chat_when_the_reader_has_gone(engine, home):
    engine.store.append("chat", 0, [e.UserMessage("m", "wombat")])
    with closing(sqlite3.connect(home.database)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM events").fetchall()
        await engine.delete("chat")
        reader.rollback()
        await until(lambda: not holds_text(home), 5)


def test_erasing_is_finished_by_the_next_start_if_we_exit_first(read_while_deleted, home):
    store, reader = read_while_deleted
    store.close()
    reader.rollback()
    with closing(Store(home.database)):
        assert not holds_text(home)


@pytest.mark.parametrize("case", ["closed", "open", "format 1"])
def test_on_a_full_disk_chats_can_be_listed_exported_and_deleted(case, tmp_path):
    mount = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=16m none "$0" && exec "$@"']
    if sys.platform != "linux" or subprocess.run([*mount, tmp_path, "true"]).returncode:
        pytest.skip("This computer does not let a test mount a small disk.")
    disk = tmp_path / "disk"
    disk.mkdir()
    tests = Path(__file__).parents[1]
    done = subprocess.run(
        [*mount, disk, sys.executable, tests / "support" / "full_disk.py", disk, case],
        capture_output=True,
        text=True,
        env=os.environ | {"STEPGLASS_HOME": str(disk)},
    )
    assert (done.returncode, done.stderr) == (0, "")
