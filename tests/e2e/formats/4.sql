PRAGMA foreign_keys = OFF;
BEGIN TRANSACTION;
CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    workspace  TEXT NOT NULL,
    title      TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
, parent TEXT REFERENCES sessions ON DELETE CASCADE) STRICT;
CREATE TABLE entries (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    session    TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    created_at INTEGER NOT NULL,
    body       TEXT NOT NULL
) STRICT;
CREATE TABLE drafts (
    id      INTEGER PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    text    TEXT NOT NULL
) STRICT;
CREATE TABLE reviews (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    path    TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (session, path)
) STRICT;
CREATE TABLE steps (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    turn    INTEGER NOT NULL,
    path    TEXT NOT NULL,
    upto    INTEGER NOT NULL,
    body    TEXT
, intent TEXT) STRICT;
CREATE TABLE intents (
    id      TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    owner   TEXT NOT NULL,
    kind    TEXT NOT NULL,
    turn    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE contents (
    hash    TEXT PRIMARY KEY,
    used_at INTEGER NOT NULL,
    bytes   BLOB NOT NULL
) STRICT;
CREATE TABLE content_uses (
    hash    TEXT NOT NULL,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    PRIMARY KEY (hash, session)
) STRICT, WITHOUT ROWID;
CREATE TABLE watched (
    intent TEXT NOT NULL REFERENCES intents ON DELETE CASCADE,
    path   TEXT NOT NULL,
    hash   TEXT NOT NULL,
    mode   INTEGER NOT NULL,
    PRIMARY KEY (intent, path)
) STRICT, WITHOUT ROWID;
CREATE VIRTUAL TABLE said USING fts5(text, tokenize = 'trigram', detail = none, content = '', contentless_delete = 1);
CREATE INDEX sessions_by_workspace ON sessions (workspace, updated_at, id);
CREATE INDEX sessions_by_time ON sessions (updated_at, id);
CREATE INDEX entries_by_session ON entries (session, id);
CREATE INDEX steps_by_turn ON steps (session, turn);
CREATE INDEX steps_with_body ON steps (upto) WHERE body IS NOT NULL;
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
CREATE INDEX steps_by_intent ON steps (intent) WHERE intent IS NOT NULL;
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
INSERT INTO "sessions" VALUES('c4d0aaaa6d49','/project','Run it',1798791667468,1798791667609,NULL);
INSERT INTO "entries" VALUES(1,'c4d0aaaa6d49',1798791667469,'{"type":"epoch","model":"script/one","mode":"full-auto","system":"You are Pillion.","tools":[{"name":"read","description":"Read a text file as the editor has it, unsaved changes included. Each line starts with its number and a tab, which are not part of the file. It also shows you an image file.","parameters":{"type":"object","properties":{"path":{"type":"string","description":"Relative to the workspace, or absolute."},"offset":{"type":"integer","description":"First line, from 1."},"limit":{"type":"integer"}},"required":["path"]}}],"wire":"chat","topics":["date"]}');
INSERT INTO "entries" VALUES(2,'c4d0aaaa6d49',1798791667469,'{"type":"prompt","text":"Run it"}');
INSERT INTO "entries" VALUES(3,'c4d0aaaa6d49',1798791667477,'{"type":"reply","text":"","calls":[{"id":"call_1_0","name":"shell","arguments":"{\"command\":\"echo two > a; printf ''\\\\0new'' > image\"}"}],"usage":{"input":100,"cached":0,"cache_written":0,"output":10,"reasoning":0,"cost_usd":null},"context":110}');
INSERT INTO "entries" VALUES(4,'c4d0aaaa6d49',1798791667532,'{"type":"decision","call_id":"call_1_0","ruling":"allowed","by":"mode"}');
INSERT INTO "entries" VALUES(5,'c4d0aaaa6d49',1798791667595,'{"type":"result","call_id":"call_1_0","status":"done","content":"{\"task_id\":\"d2f598a9991c45e0\",\"state\":\"exited\",\"exit_code\":0,\"signal\":null,\"output\":\"\",\"omitted_bytes\":0}"}');
INSERT INTO "entries" VALUES(6,'c4d0aaaa6d49',1798791667596,'{"type":"note","text":"Your commands changed a, image."}');
INSERT INTO "entries" VALUES(7,'c4d0aaaa6d49',1798791667601,'{"type":"reply","text":"Finished.","usage":{"input":100,"cached":0,"cache_written":0,"output":10,"reasoning":0,"cost_usd":null},"context":110}');
INSERT INTO "entries" VALUES(8,'c4d0aaaa6d49',1798791667603,'{"type":"end","status":"done","changes":[{"name":"a","from":null,"change":"changed","standing":"applied","lines":[1,1]},{"name":"image","from":null,"change":"changed","standing":"applied","lines":null}]}');
INSERT INTO "entries" VALUES(9,'c4d0aaaa6d49',1798791667609,'{"type":"prompt","text":"Delete them"}');
INSERT INTO "entries" VALUES(10,'c4d0aaaa6d49',1798791667613,'{"type":"reply","text":"","calls":[{"id":"call_3_0","name":"apply_patch","arguments":"{\"input\":\"*** Begin Patch\\n*** Delete File: gone\\n*** Delete File: z/1\\n*** End Patch\"}"}],"usage":{"input":100,"cached":0,"cache_written":0,"output":10,"reasoning":0,"cost_usd":null},"context":110}');
INSERT INTO "entries" VALUES(11,'c4d0aaaa6d49',1798791667617,'{"type":"decision","call_id":"call_3_0","ruling":"allowed","by":"mode"}');
INSERT INTO "reviews" VALUES('c4d0aaaa6d49','/project/a','{"text":"two\n","hunks":[{"applied":true,"swap":[0,4,"one\n",1],"original":"two\n","conflicted":false,"whole_file":false,"orphaned":false}],"proposed":null,"applied":null,"form":null,"applied_at":1798791667}');
INSERT INTO "reviews" VALUES('c4d0aaaa6d49','/project/image','{"text":"￼ A binary file of 4 bytes, SHA-256 b61041bd83ba1fe2c275a467d09da726e1b89d8f69640d8e5dc2d1d8ebb0f956\n","hunks":[{"applied":true,"swap":[0,103,"￼ A binary file of 4 bytes, SHA-256 2a6013f83555ed1c5f4c16e2eba14a1cf64b3bf6be8268fe291e2a000378193d\n",1],"original":"￼ A binary file of 4 bytes, SHA-256 b61041bd83ba1fe2c275a467d09da726e1b89d8f69640d8e5dc2d1d8ebb0f956\n","conflicted":false,"whole_file":true,"orphaned":false}],"proposed":null,"applied":null,"form":null,"applied_at":1798791667}');
INSERT INTO "steps" VALUES(1,'c4d0aaaa6d49',1,'/project/a',202,'{"cause":"known_command","from":null,"chain":"8a8334dbbdb2","drift":[[0,0,"one\n",0]],"edits":[[0,4,"two\n",1]],"owner":1,"existed":true,"exists":true,"form":null,"was_in_review":false,"made_folders":0}',NULL);
INSERT INTO "steps" VALUES(2,'c4d0aaaa6d49',1,'/project/image',604,'{"cause":"known_command","from":null,"chain":"1eca5c7d6852","drift":[[0,0,"￼ A binary file of 4 bytes, SHA-256 2a6013f83555ed1c5f4c16e2eba14a1cf64b3bf6be8268fe291e2a000378193d\n",0]],"edits":[[0,103,"￼ A binary file of 4 bytes, SHA-256 b61041bd83ba1fe2c275a467d09da726e1b89d8f69640d8e5dc2d1d8ebb0f956\n",1]],"owner":1,"existed":true,"exists":true,"form":null,"was_in_review":false,"made_folders":0}',NULL);
INSERT INTO "steps" VALUES(3,'c4d0aaaa6d49',2,'/project/gone',844,'{"cause":"edit","from":null,"chain":"11068edbce10","drift":[[0,0,"bye\n",0]],"edits":[[0,4,"",2]],"owner":2,"existed":true,"exists":false,"form":{"encoding":"UTF-8","byte_order_mark":false,"mode":420},"was_in_review":false,"made_folders":0}','9bc53fe27465cdc4');
INSERT INTO "steps" VALUES(4,'c4d0aaaa6d49',2,'/project/z/1',1082,'{"cause":"edit","from":null,"chain":"8f53c5889d26","drift":[[0,0,"1\n",0]],"edits":[[0,2,"",2]],"owner":2,"existed":true,"exists":false,"form":{"encoding":"UTF-8","byte_order_mark":false,"mode":420},"was_in_review":false,"made_folders":0}','9bc53fe27465cdc4');
INSERT INTO "intents" VALUES('362970500e4a9527','c4d0aaaa6d49','process-be865e791285a7a6','"watch"',1);
INSERT INTO "intents" VALUES('9bc53fe27465cdc4','c4d0aaaa6d49','process-be865e791285a7a6','"edit"',2);
INSERT INTO "contents" VALUES('4355a46b19d348dc2f57c046f8ef63d4538ebb936000f3c9ee954a27460dd865',1798791667541,X'310a');
INSERT INTO "contents" VALUES('53c234e5e8472b6ac51c1ae1cab3fe06fad053beb8ebfd8977b010655bfdd3c3',1798791667541,X'320a');
INSERT INTO "contents" VALUES('2c8b08da5ce60398e1f19af0e5dccc744df274b826abe585eaba68c525434806',1798791667541,X'6f6e650a');
INSERT INTO "contents" VALUES('abc6fd595fc079d3114d4b71a4d84b1d1d0f79df1e70f8813212f2a65d8916df',1798791667541,X'6279650a');
INSERT INTO "contents" VALUES('2a6013f83555ed1c5f4c16e2eba14a1cf64b3bf6be8268fe291e2a000378193d',1798791667541,X'006f6c64');
INSERT INTO "contents" VALUES('27dd8ed44a83ff94d557f9fd0412ed5a8cbca69ea04922d88c01184a07300a5a',1798791667593,X'74776f0a');
INSERT INTO "contents" VALUES('b61041bd83ba1fe2c275a467d09da726e1b89d8f69640d8e5dc2d1d8ebb0f956',1798791667593,X'006e6577');
INSERT INTO "content_uses" VALUES('2a6013f83555ed1c5f4c16e2eba14a1cf64b3bf6be8268fe291e2a000378193d','c4d0aaaa6d49');
INSERT INTO "watched" VALUES('362970500e4a9527','/project/a','27dd8ed44a83ff94d557f9fd0412ed5a8cbca69ea04922d88c01184a07300a5a',420);
INSERT INTO "watched" VALUES('362970500e4a9527','/project/gone','abc6fd595fc079d3114d4b71a4d84b1d1d0f79df1e70f8813212f2a65d8916df',420);
INSERT INTO "watched" VALUES('362970500e4a9527','/project/image','b61041bd83ba1fe2c275a467d09da726e1b89d8f69640d8e5dc2d1d8ebb0f956',420);
INSERT INTO "watched" VALUES('362970500e4a9527','/project/z/1','4355a46b19d348dc2f57c046f8ef63d4538ebb936000f3c9ee954a27460dd865',420);
INSERT INTO "watched" VALUES('362970500e4a9527','/project/z/2','53c234e5e8472b6ac51c1ae1cab3fe06fad053beb8ebfd8977b010655bfdd3c3',420);
COMMIT;
PRAGMA user_version = 4;
