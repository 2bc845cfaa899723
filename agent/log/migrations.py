"""The database's schema, as numbered steps. Add steps at the end, and never change one."""

MIGRATIONS = (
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
)
