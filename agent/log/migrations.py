"""The database's schema, as numbered steps. Add steps at the end, and never change one."""

from . import events as e
from .database import Database, Migration
from .encoding import decode_stored
from .plan_keys import add_keys


def _format_2(database: Database) -> None:
    database.run_script(
        """
        -- Chats that have been deleted, and whose text may still be in a file.
        CREATE TABLE erasing (chat TEXT PRIMARY KEY) WITHOUT ROWID;

        -- Hashes of each plan's arguments and recipients, so that a new plan reads few old ones.
        CREATE TABLE plan_keys (
            key  BLOB NOT NULL,
            chat TEXT NOT NULL,
            call TEXT NOT NULL,
            UNIQUE (key, chat, call)
        );
        CREATE INDEX plan_keys_by_chat ON plan_keys (chat)
        """
    )
    name = "approval_requested"
    for (rowid,) in database.run("SELECT rowid FROM events WHERE type = ?", name):
        query = "SELECT chat, CAST(body AS BLOB) FROM events WHERE rowid = ?"
        [(chat, body)] = database.run(query, rowid)
        if isinstance(event := decode_stored(name, body), e.ApprovalRequested):
            add_keys(database, chat, event)


MIGRATIONS: tuple[Migration, ...] = (
    """
    CREATE TABLE events (
        chat TEXT NOT NULL,
        seq  INTEGER NOT NULL,  -- from 1, with no gaps
        type TEXT NOT NULL,
        call TEXT,              -- repeats the body's, so that effects can be listed across chats
        body BLOB NOT NULL,     -- JSON
        UNIQUE (chat, seq)
    );
    CREATE INDEX events_by_call ON events (chat, call) WHERE call IS NOT NULL;
    CREATE INDEX approvals ON events (chat, call) WHERE type = 'approval_requested';

    -- A digest of each chat's events, so that listing chats reads none of them.
    CREATE TABLE chats (
        id         TEXT PRIMARY KEY,
        title      TEXT NOT NULL,
        status     TEXT NOT NULL,
        waiting    INTEGER NOT NULL,
        updated    REAL NOT NULL,
        length     INTEGER NOT NULL,
        origin     TEXT NOT NULL,     -- the chat it was forked from, which may be gone
        fork_step  INTEGER NOT NULL,
        inherited  INTEGER NOT NULL,  -- events up to this one happened elsewhere
        remembered INTEGER NOT NULL,
        listed     INTEGER NOT NULL
    );

    -- A row is written, and synced, before each effect. The key is what makes it at most once.
    CREATE TABLE claims (
        chat TEXT NOT NULL,
        call TEXT NOT NULL,
        PRIMARY KEY (chat, call)
    ) WITHOUT ROWID;

    -- Wire bodies. Each request repeats the one before it, so a body is kept as a chain of links
    -- to content-addressed slices, and is named by its last link.
    CREATE TABLE slices (
        id   BLOB NOT NULL UNIQUE,
        data BLOB NOT NULL          -- compressed with zlib
    );
    CREATE TABLE links (
        chat   TEXT NOT NULL,
        id     BLOB NOT NULL,
        parent BLOB NOT NULL,       -- empty at the start of a body
        slice  BLOB NOT NULL,
        PRIMARY KEY (chat, id)
    ) WITHOUT ROWID;
    CREATE INDEX links_by_slice ON links (slice)
    """,
    _format_2,
)
