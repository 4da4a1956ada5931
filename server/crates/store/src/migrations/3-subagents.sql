-- A subagent's conversation is a session under the one that started it, and is in no list.
ALTER TABLE sessions ADD COLUMN parent TEXT REFERENCES sessions ON DELETE CASCADE;
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
