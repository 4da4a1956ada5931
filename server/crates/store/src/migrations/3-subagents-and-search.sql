-- A subagent's conversation is a session under the one that started it, and is in no list.
ALTER TABLE sessions ADD COLUMN parent TEXT REFERENCES sessions ON DELETE CASCADE;
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;

-- Which prompts and replies have each run of three characters. That needs no words, so it serves any script.
-- The type is the first field of every entry, so the others need no parsing.
CREATE VIRTUAL TABLE said USING fts5(text, tokenize = 'trigram', detail = none, content = '', contentless_delete = 1);
CREATE TRIGGER entry_added AFTER INSERT ON entries
WHEN substr(new.body, 1, 15) IN ('{"type":"prompt', '{"type":"reply"') AND new.body ->> 'text' != ''
BEGIN
    INSERT INTO said (rowid, text) VALUES (new.id, new.body ->> 'text');
END;
CREATE TRIGGER entry_deleted AFTER DELETE ON entries
WHEN substr(old.body, 1, 15) IN ('{"type":"prompt', '{"type":"reply"')
BEGIN
    DELETE FROM said WHERE rowid = old.id;
END;
INSERT INTO said (rowid, text)
SELECT id, body ->> 'text' FROM entries
WHERE substr(body, 1, 15) IN ('{"type":"prompt', '{"type":"reply"') AND body ->> 'text' != '';
