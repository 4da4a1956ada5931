-- Work on files that has begun and not ended. `owner` names the lease of the process that does it, so a
-- free lease means that the work was cut off. `kind` is a `record::IntentKind`.
CREATE TABLE intents (
    id      TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    owner   TEXT NOT NULL,
    kind    TEXT NOT NULL,
    turn    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- A step with an intent is written ahead: its file may or may not have been changed yet.
ALTER TABLE steps ADD COLUMN intent TEXT;
CREATE INDEX steps_by_intent ON steps (intent) WHERE intent IS NOT NULL;

-- The bytes of files, each stored once under its SHA-256.
CREATE TABLE contents (
    hash    TEXT PRIMARY KEY,
    used_at INTEGER NOT NULL,
    bytes   BLOB NOT NULL
) STRICT;

-- The contents of the binary files that a session's steps and hunks name.
CREATE TABLE content_uses (
    hash    TEXT NOT NULL,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    PRIMARY KEY (hash, session)
) STRICT, WITHOUT ROWID;

-- What the files that git lacks held at the last look, while a session watches its commands.
CREATE TABLE watched (
    intent TEXT NOT NULL REFERENCES intents ON DELETE CASCADE,
    path   TEXT NOT NULL,
    hash   TEXT NOT NULL,
    mode   INTEGER NOT NULL,
    PRIMARY KEY (intent, path)
) STRICT, WITHOUT ROWID;
