-- What waits for a decision in one file. `body` is a `record::Review` as JSON.
CREATE TABLE reviews (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    path    TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (session, path)
) STRICT;
INSERT INTO reviews
SELECT session, path, json_object(
    'text', coalesce(base, ''),
    'outline', proposed,
    'proposed', json(iif(base IS NULL, '{"fate":"created"}', 'null'))
) FROM proposals;
DROP TABLE proposals;

-- What a rewind takes back. `body` is a `record::Step` as JSON, or NULL once it has made room for newer
-- ones. `upto` counts the bytes of all bodies so far, so that finding the oldest needs no sum.
CREATE TABLE steps (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    turn    INTEGER NOT NULL,
    path    TEXT NOT NULL,
    upto    INTEGER NOT NULL,
    body    TEXT
) STRICT;
CREATE INDEX steps_by_turn ON steps (session, turn);
CREATE INDEX steps_with_body ON steps (upto) WHERE body IS NOT NULL;
