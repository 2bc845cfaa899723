"""SQLite: one connection with our settings, its migrations, and its errors in plain words."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from operator import methodcaller
from pathlib import Path
from typing import Any

from ..base.errors import StepglassError
from ..base.language import tr

BUSY_SECONDS = 20

Migration = str | Callable[["Database"], None]


class StorageError(StepglassError):
    """The database could not be read or written. Its earlier contents are intact."""


class DiskFull(StorageError):
    """A file of the database could not grow."""


class Database:
    """Each migration is a script or a function, run once. `PRAGMA user_version` counts them.

    One thread at a time may use a Database. Give each further thread its own.

    A full disk has no room for the file through which connections share the write-ahead log.
    Until it has, each statement or transaction opens the database for itself alone.
    """

    def __init__(self, path: Path, migrations: Sequence[Migration]) -> None:
        self.path, self._migrations = path, migrations
        self._connection: sqlite3.Connection | None = None
        self._closed = False
        self.outdated = False  # there was no room to migrate, so it can only be read for now
        try:
            with self._explained():
                path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            if (version := self._version()) != len(migrations):
                try:
                    self._migrate()
                except DiskFull:
                    if not version:
                        raise
                    self.outdated = True
        except BaseException:
            self.close()
            raise

    def run(self, sql: str, *values: object) -> list[Any]:
        """Run one statement, and return its rows."""
        if self._connection is None:
            with self._connected():
                return self.run(sql, *values)
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._explain(error) from error

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        if self._connection is None:
            with self._connected():
                return self.run_many(sql, rows)
        try:
            self._connection.executemany(sql, rows)
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from error

    def run_script(self, script: str) -> None:
        """Run several statements. Unlike `executescript`, this leaves a transaction open."""
        statement = ""
        for part in script.split(";"):
            statement += f"{part};"
            if sqlite3.complete_statement(statement):  # a comment may hold a semicolon too
                self.run(statement)
                statement = ""

    @contextmanager
    def transaction(self, *, synced: bool = False) -> Iterator[None]:
        """A committed transaction survives a crash. If `synced`, it survives a power cut too."""
        if self.outdated:
            self._migrate()
            self.outdated = False
        with self._transaction(synced):
            yield

    def scrub(self, wait_seconds: float = 0) -> bool:
        """After a deletion: drop the backups and empty the write-ahead log, which hold old text.

        Returns False if a reader still needs the log.
        """
        with self._explained():
            for backup in self.path.parent.glob(f"{self.path.name}.v*.backup"):
                backup.unlink(missing_ok=True)
        with self.waiting_at_most(wait_seconds):
            return not self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]

    @contextmanager
    def waiting_at_most(self, seconds: float) -> Iterator[None]:
        """Limit the wait for other connections."""
        with self._connected():
            [(before,)] = self.run("PRAGMA busy_timeout")
            self.run(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
            try:
                yield
            finally:
                self.run(f"PRAGMA busy_timeout = {before}")

    def copy_to(self, path: Path) -> None:
        """Write the database as it is at one moment, while others go on writing to it."""
        with (
            self._explained(),
            closing(sqlite3.connect(self.path, timeout=BUSY_SECONDS)) as source,
            closing(sqlite3.connect(path)) as copy,
        ):
            source.backup(copy)

    def others_version(self) -> int:
        """A number that changes whenever another connection commits."""
        return int(self.run("PRAGMA data_version")[0][0])

    def close(self) -> None:
        self._closed = True
        if self._connection:
            self._connection.close()

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        alone = False
        if self._connection is None:
            try:
                self._connection, alone = self._connect("NORMAL"), self._closed
            except DiskFull:
                self._connection, alone = self._connect("EXCLUSIVE"), True
        connection = self._connection
        try:
            yield connection
        finally:
            if alone:
                self._connection = None
                connection.close()

    def _connect(self, locking_mode: str) -> sqlite3.Connection:
        with self._explained():
            connection = sqlite3.connect(
                self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            # One damaged byte in a title must not fail the query for every row.
            connection.text_factory = methodcaller("decode", "utf-8", "replace")
            try:
                connection.executescript(
                    f"""PRAGMA locking_mode = {locking_mode};
                    PRAGMA secure_delete = ON;  -- deleted text leaves no trace in free pages
                    PRAGMA synchronous = NORMAL;
                    PRAGMA wal_autocheckpoint = 250;  -- pages: it must fit in the reserved space
                    PRAGMA journal_size_limit = {2**20};
                    PRAGMA user_version"""
                )
            except BaseException:
                connection.close()
                raise
            return connection

    @contextmanager
    def _transaction(self, synced: bool) -> Iterator[None]:
        with self._connected() as connection:
            if synced:
                self.run("PRAGMA synchronous = FULL")
            try:
                self.run("BEGIN IMMEDIATE")
                yield
                self.run("COMMIT")
            finally:
                if connection.in_transaction:
                    self.run("ROLLBACK")
                if synced:
                    self.run("PRAGMA synchronous = NORMAL")

    def _version(self) -> int:
        return int(self.run("PRAGMA user_version")[0][0])

    def _migrate(self) -> None:
        from filelock import FileLock

        # Switching to WAL ignores the busy timeout, so first launches take turns.
        with self._explained(), FileLock(f"{self.path}.lock"):
            version = self._version()
            if version > len(self._migrations):
                raise StorageError(
                    tr(
                        "{path} was written by a newer Stepglass. Update Stepglass to open it.",
                        path=self.path,
                    )
                )
            if version == len(self._migrations):
                return
            if version:
                self._back_up(Path(f"{self.path}.v{version}.backup"))
            with self._connected():
                if not self.run("PRAGMA auto_vacuum")[0][0]:
                    self.run("PRAGMA auto_vacuum = INCREMENTAL")  # so that the file can shrink
                    self.run("VACUUM")
                self.run("PRAGMA journal_mode = WAL")
            with self._transaction(synced=False):
                for migration in self._migrations[version:]:
                    if isinstance(migration, str):
                        self.run_script(migration)
                    else:
                        migration(self)
                self.run(f"PRAGMA user_version = {len(self._migrations)}")

    def _back_up(self, path: Path) -> None:
        try:
            with self._connected() as connection, closing(sqlite3.connect(path)) as backup:
                connection.backup(backup)
        except sqlite3.Error:
            path.unlink(missing_ok=True)
            raise

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> StorageError:
        name = getattr(error, "sqlite_errorname", "")
        if name in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
            remedy = tr("The file is damaged. Restore it from a backup, or move it away.")
        else:
            remedy = tr(
                "Check that the disk is not full and the folder is not read-only. "
                "What was saved before is unharmed."
            )
        full = name.startswith(("SQLITE_FULL", "SQLITE_IOERR_SHM", "SQLITE_IOERR_WRITE"))
        return (DiskFull if full else StorageError)(
            tr("Cannot use {path}: {cause}. {remedy}", path=self.path, cause=error, remedy=remedy)
        )
