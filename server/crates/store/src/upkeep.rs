//! Renaming and moving sessions, and removing the traces of deleted ones.

use rusqlite::{Connection, params};

use crate::queries::{SUMMARY, queued, summary};
use crate::{Error, Store, Summary};

const FIRST_FORMAT_WITH_SEARCH: u32 = 3;
/// Where a path stands within a row's `body`.
const PATHS: [(&str, &str); 5] = [
    ("steps", "$.from"),
    ("reviews", "$.proposed.from"),
    ("reviews", "$.proposed.to"),
    ("reviews", "$.applied.from"),
    ("reviews", "$.applied.to"),
];

impl Store {
    pub fn rename(&self, session: &str, title: &str) -> queued!(()) {
        let (session, title) = (session.to_owned(), title.to_owned());
        self.run(move |connection| {
            connection.execute("UPDATE sessions SET title = ? WHERE id = ?", [title, session]).map(drop)
        })
    }

    /// Its review and its steps then mean the files of the same names in `to`.
    pub fn relocate(&self, session: &Summary, to: &str) -> queued!(()) {
        let within = |folder: &str| format!("{}/", folder.trim_end_matches('/'));
        let (id, old, new, to) = (session.id.clone(), within(&session.workspace), within(to), to.to_owned());
        self.run(move |connection| {
            let transaction = connection.transaction()?;
            let family =
                "UPDATE sessions SET workspace = ?2 WHERE id = ?1 OR id > ?1 || '.' AND id < ?1 || '/'";
            transaction.execute(family, [&id, &to])?;
            let moved = |path: &str| format!("?3 || substr({path}, length(?2) + 1)");
            let columns = ["steps", "reviews"]
                .map(|table| (table, format!("path = {}", moved("path")), "path".to_owned()));
            let fields = PATHS.map(|(table, field)| {
                let path = format!("body ->> '{field}'");
                (table, format!("body = json_set(body, '{field}', {})", moved(&path)), path)
            });
            for (table, change, path) in columns.into_iter().chain(fields) {
                let sql = format!(
                    "UPDATE {table} SET {change} WHERE session = ?1 AND substr({path}, 1, length(?2)) = ?2"
                );
                transaction.execute(&sql, [&id, &old, &new])?;
            }
            transaction.commit()
        })
    }

    /// Those that were last used before this time and have no review pending, oldest first.
    pub fn unused_since(&self, workspace: Option<String>, time: i64) -> queued!(Vec<Summary>) {
        self.run(move |connection| {
            let sql = format!(
                "{SUMMARY} WHERE (?1 IS NULL OR workspace = ?1) AND updated_at < ?2 AND parent IS NULL
                 AND id NOT IN (SELECT session FROM reviews) ORDER BY updated_at"
            );
            connection.prepare(&sql)?.query_map(params![workspace, time], summary)?.collect()
        })
    }

    /// Leaves no trace of deleted sessions, and gives their room back to the disk. SQLite would keep their text in
    /// free pages, in the search index and in the write-ahead log.
    pub fn scrub(&self) -> queued!(()) {
        self.run(|connection| {
            connection.execute_batch("INSERT INTO said (said) VALUES ('optimize'); VACUUM")?;
            connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))
        })
    }

    /// Deletes sessions from the copies that were made before upgrades.
    pub fn delete_from_backups(&self, sessions: Vec<String>) -> queued!(()) {
        let backups = crate::open::backups(self.path());
        self.run(move |_| {
            for (version, path) in backups {
                let backup = Connection::open(path)?;
                backup.execute_batch("PRAGMA foreign_keys = ON")?;
                let mut deleted = 0;
                for session in &sessions {
                    deleted += backup.execute("DELETE FROM sessions WHERE id = ?", [session])?;
                }
                if deleted > 0 && version >= FIRST_FORMAT_WITH_SEARCH {
                    backup.execute_batch("INSERT INTO said (said) VALUES ('optimize')")?;
                }
                if deleted > 0 {
                    backup.execute_batch("VACUUM")?;
                }
            }
            Ok(())
        })
    }
}
