//! Renaming and moving sessions, and removing the traces of deleted ones.

use std::path::{MAIN_SEPARATOR, PathBuf};

use rusqlite::{Connection, params};

use crate::sessions::{SUMMARY, Summary, summary};

const FIRST_FORMAT_WITH_SEARCH: u32 = 3;
/// Where a path stands within a row's `body`.
const PATHS: [(&str, &str); 5] = [
    ("steps", "$.from"),
    ("reviews", "$.proposed.from"),
    ("reviews", "$.proposed.to"),
    ("reviews", "$.applied.from"),
    ("reviews", "$.applied.to"),
];

pub(crate) fn rename(connection: &Connection, session: &str, title: &str) -> rusqlite::Result<()> {
    connection.execute("UPDATE sessions SET title = ? WHERE id = ?", [title, session]).map(drop)
}

pub(crate) fn relocate(connection: &mut Connection, session: &Summary, to: &str) -> rusqlite::Result<()> {
    let within = |folder: &str| format!("{}{MAIN_SEPARATOR}", folder.trim_end_matches(MAIN_SEPARATOR));
    let id = session.id.clone();
    let old = within(&session.workspace);
    let new = within(to);
    let to = to.to_owned();
    let transaction = connection.transaction()?;
    let family = "UPDATE sessions SET workspace = ?2 WHERE id = ?1 OR id > ?1 || '.' AND id < ?1 || '/'";
    transaction.execute(family, [&id, &to])?;
    let moved = |path: &str| format!("?3 || substr({path}, length(?2) + 1)");
    let columns =
        ["steps", "reviews"].map(|table| (table, format!("path = {}", moved("path")), "path".to_owned()));
    let fields = PATHS.map(|(table, field)| {
        let path = format!("body ->> '{field}'");
        (table, format!("body = json_set(body, '{field}', {})", moved(&path)), path)
    });
    for (table, change, path) in columns.into_iter().chain(fields) {
        let sql =
            format!("UPDATE {table} SET {change} WHERE session = ?1 AND substr({path}, 1, length(?2)) = ?2");
        transaction.execute(&sql, [&id, &old, &new])?;
    }
    transaction.commit()
}

pub(crate) fn unused_since(
    connection: &Connection,
    workspace: Option<&str>,
    time: i64,
) -> rusqlite::Result<Vec<Summary>> {
    let sql = format!(
        "{SUMMARY} WHERE (?1 IS NULL OR workspace = ?1) AND updated_at < ?2 AND parent IS NULL
                 AND id NOT IN (SELECT session FROM reviews) ORDER BY updated_at"
    );
    connection.prepare(&sql)?.query_map(params![workspace, time], summary)?.collect()
}

pub(crate) fn scrub(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch("INSERT INTO said (said) VALUES ('optimize'); VACUUM")?;
    connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))
}

pub(crate) fn delete_from_backups(
    backups: Vec<(u32, PathBuf)>,
    sessions: Vec<String>,
) -> rusqlite::Result<()> {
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
}
