-- Times are milliseconds since 1970, UTC.
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL,
    title      TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
) STRICT;
CREATE INDEX sessions_by_workspace ON sessions (workspace, updated_at, id);
CREATE INDEX sessions_by_time ON sessions (updated_at, id);

-- The append-only log. `body` is a `record::Entry` as JSON.
CREATE TABLE entries (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    session    TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    created_at INTEGER NOT NULL,
    body       TEXT NOT NULL
) STRICT;
CREATE INDEX entries_by_session ON entries (session, id);

-- The answer that is streaming now, in pieces, until its entry is written.
CREATE TABLE drafts (
    id      INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    text    TEXT NOT NULL
) STRICT;

-- Proposals that wait for a decision: a file's text without them (NULL for a new file) and with them.
CREATE TABLE proposals (
    session  TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    path     TEXT NOT NULL,
    base     TEXT,
    proposed TEXT NOT NULL,
    PRIMARY KEY (session, path)
) STRICT;
