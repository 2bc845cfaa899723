"""SQLite: one connection with our settings, its migrations, and its errors in plain words."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ..base.errors import StepglassError
from ..base.language import tr

BUSY_SECONDS = 20


class StorageError(StepglassError):
    """The database could not be read or written. Its earlier contents are intact."""


class Database:
    """Each migration is a script, run once; `PRAGMA user_version` counts those that have run.

    One thread at a time may use a Database. Give each further thread its own.
    """

    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.path = path
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._connection = sqlite3.connect(
                path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self.run("PRAGMA secure_delete = ON")  # deleted text leaves no trace in free pages
                if self._version() != len(migrations):
                    from filelock import FileLock

                    # Switching to WAL ignores the busy timeout, so first launches take turns.
                    with FileLock(f"{path}.lock"):
                        self._migrate(migrations)
                self.run("PRAGMA synchronous = NORMAL")
            except BaseException:
                self.close()
                raise

    def run(self, sql: str, *values: object) -> list[Any]:
        """Run one statement, and return its rows."""
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._explained():
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self, *, synced: bool = False) -> Iterator[None]:
        """A committed transaction survives a crash. If `synced`, it survives a power cut too."""
        if synced:
            self.run("PRAGMA synchronous = FULL")
        try:
            self.run("BEGIN IMMEDIATE")
            yield
            self.run("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.run("ROLLBACK")
            if synced:
                self.run("PRAGMA synchronous = NORMAL")

    def scrub(self) -> None:
        """After a deletion: empty the write-ahead log and drop the backups, which hold old text."""
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")
        for backup in self.path.parent.glob(f"{self.path.name}.v*.backup"):
            backup.unlink(missing_ok=True)

    def others_version(self) -> int:
        """A number that changes whenever another connection commits."""
        return int(self.run("PRAGMA data_version")[0][0])

    def close(self) -> None:
        self._connection.close()

    def _version(self) -> int:
        return int(self.run("PRAGMA user_version")[0][0])

    def _migrate(self, migrations: Sequence[str]) -> None:
        version = self._version()
        if version > len(migrations):
            raise StorageError(
                tr(
                    "{path} was written by a newer Stepglass. Update Stepglass to open it.",
                    path=self.path,
                )
            )
        if version == len(migrations):
            return
        if version:
            with closing(sqlite3.connect(f"{self.path}.v{version}.backup")) as backup:
                self._connection.backup(backup)
        self.run("PRAGMA journal_mode = WAL")
        script = ";\n".join(migrations[version:])
        self._connection.executescript(
            f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {len(migrations)}; COMMIT"
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> StorageError:
        if getattr(error, "sqlite_errorname", "") in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            remedy = tr("The file is damaged. Restore it from a backup, or move it away.")
        else:
            remedy = tr(
                "Check that the disk is not full and the folder is not read-only. "
                "What was saved before is unharmed."
            )
        return StorageError(
            tr("Cannot use {path}: {cause}. {remedy}", path=self.path, cause=error, remedy=remedy)
        )
