-- How each session stands, beside its log.
CREATE TABLE standings (
    session TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    -- `running`, `waiting`, `interrupted` or `idle`. The first two hold only while the session's lease is taken.
    state   TEXT NOT NULL DEFAULT 'idle',
    -- A `record::Choices` as JSON.
    choices TEXT,
    -- The messages that wait for a turn, as a JSON array of `record::Unsent`.
    unsent  TEXT
) STRICT, WITHOUT ROWID;

INSERT INTO standings (session, state)
SELECT id, 'interrupted' FROM sessions
WHERE (
    SELECT body ->> 'type' = 'prompt' OR body ->> 'status' = 'interrupted' FROM entries
    WHERE session = sessions.id AND json_valid(body) AND body ->> 'type' IN ('prompt', 'end', 'rewind')
    ORDER BY id DESC LIMIT 1
);
