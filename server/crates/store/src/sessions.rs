//! Sessions and their logs.

use pillion_protocol::SessionState;
use rusqlite::{Connection, Row, params};

use crate::columns::{from_json, now};
use crate::record::Entry;
use crate::standings::{self, StandingChange};

#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub id: String,
    pub workspace: String,
    pub title: String,
    /// Milliseconds since 1970.
    pub created_at: i64,
    pub updated_at: i64,
    /// The state as it was last written. A process that was killed has left it `Running` or `Waiting`.
    pub state: SessionState,
}

/// Which sessions to list, newest first.
#[derive(Clone, Debug, Default)]
pub struct Page {
    pub workspace: Option<String>,
    /// The `updated_at` and `id` of the last session on the page before.
    pub after: Option<(i64, String)>,
    pub limit: Option<u32>,
}

/// A place in a session's log. The default is its start.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mark(i64);

#[derive(Debug, Default)]
pub struct Log {
    pub entries: Vec<Entry>,
    /// Where the next read goes on.
    pub end: Mark,
    /// The part of an answer that had streamed when its process stopped, or is streaming now.
    pub draft: String,
}

pub(crate) const SUMMARY: &str = "SELECT id, workspace, title, created_at, updated_at,
    (SELECT state FROM standings WHERE session = sessions.id) FROM sessions";

pub(crate) fn summary(row: &Row<'_>) -> rusqlite::Result<Summary> {
    let id = row.get(0)?;
    let workspace = row.get(1)?;
    let title = row.get(2)?;
    let state = row.get_ref(5)?.as_str_or_null()?.and_then(SessionState::named).unwrap_or_default();
    Ok(Summary { id, workspace, title, created_at: row.get(3)?, updated_at: row.get(4)?, state })
}

pub(crate) fn add_entries(connection: &Connection, session: &str, entries: &[Entry]) -> rusqlite::Result<()> {
    let mut insert =
        connection.prepare_cached("INSERT INTO entries (session, created_at, body) VALUES (?, ?, ?)")?;
    for entry in entries {
        insert.execute(params![session, now(), serde_json::to_string(entry).expect("plain data")])?;
    }
    match standings::state_after(entries) {
        Some(state) => standings::change(connection, session, &StandingChange::State(state)),
        None => Ok(()),
    }
}

pub(crate) fn verify(connection: &Connection) -> rusqlite::Result<Option<String>> {
    connection.execute_batch("BEGIN IMMEDIATE; ROLLBACK")?;
    let found: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    Ok(Some(found).filter(|found| found != "ok"))
}

pub(crate) fn append(
    connection: &mut Connection,
    session: &str,
    workspace: &str,
    title: &str,
    entries: &[Entry],
) -> rusqlite::Result<Mark> {
    let ends_draft = entries.iter().any(|entry| matches!(entry, Entry::Reply(_) | Entry::End { .. }));
    let is_within_turn = entries
        .iter()
        .all(|entry| matches!(entry, Entry::Reply(_) | Entry::Result(_) | Entry::Decision { .. }));
    let transaction = connection.transaction()?;
    let now = now();
    transaction
                .prepare_cached(
                    // The user's own command names a session only until its first prompt. Within a turn, the
                    // time is kept to a second, which halves the pages that a step writes.
                    "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?4, NULL) ON CONFLICT DO UPDATE SET updated_at = ?4,
                     title = iif(substr(title, 1, 1) IN ('', '!') AND ?3 != '', ?3, title)
                     WHERE ?5 OR ?4 - updated_at NOT BETWEEN 0 AND 1000",
                )?
                .execute(params![session, workspace, title, now, !is_within_turn])?;
    add_entries(&transaction, session, entries)?;
    let end = Mark(transaction.last_insert_rowid());
    if ends_draft {
        transaction.prepare_cached("DELETE FROM drafts WHERE session = ?")?.execute([session])?;
    }
    transaction.commit().map(|()| end)
}

pub(crate) fn adopt(
    connection: &Connection,
    parent: &str,
    session: &str,
    workspace: &str,
    title: &str,
) -> rusqlite::Result<()> {
    let sql = "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?4, ?5) ON CONFLICT DO NOTHING";
    connection.execute(sql, params![session, workspace, title, now(), parent]).map(drop)
}

pub(crate) fn delete(connection: &Connection, session: &str) -> rusqlite::Result<()> {
    connection.execute("DELETE FROM sessions WHERE id = ?", [session])?;
    crate::contents::remove_spare(connection)
}

pub(crate) fn extend_draft(connection: &Connection, session: &str, text: &str) -> rusqlite::Result<()> {
    connection
        .prepare_cached("INSERT INTO drafts (session, text) VALUES (?, ?)")?
        .execute([session, text])?;
    Ok(())
}

pub(crate) fn log(connection: &mut Connection, session: &str, after: Mark) -> rusqlite::Result<Log> {
    // One snapshot, or a reply could show both as an entry and as the draft.
    let snapshot = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Deferred)?;
    let mut end = after;
    let entries = snapshot
        .prepare_cached("SELECT body, id FROM entries WHERE session = ? AND id > ? ORDER BY id")?
        .query_map(params![session, after.0], |row| {
            end = Mark(row.get(1)?);
            from_json(row.get_ref(0)?.as_str()?)
        })?
        .collect::<Result<_, _>>()?;
    Ok(Log { entries, end, draft: draft(&snapshot, session)? })
}

pub(crate) fn draft(connection: &Connection, session: &str) -> rusqlite::Result<String> {
    connection
        .prepare_cached("SELECT text FROM drafts WHERE session = ? ORDER BY id")?
        .query_map([session], |row| row.get::<_, String>(0))?
        .collect()
}

pub(crate) fn find(connection: &Connection, prefix: &str) -> rusqlite::Result<Vec<Summary>> {
    let sql = format!(
        "{SUMMARY} WHERE id >= ?1 AND id < ?1 || char(1114111) AND (parent IS NULL OR id = ?1) ORDER BY id LIMIT 2"
    );
    connection.prepare_cached(&sql)?.query_map([prefix], summary)?.collect()
}

pub(crate) fn list(connection: &Connection, page: Page) -> rusqlite::Result<Vec<Summary>> {
    let filter = if page.workspace.is_some() { "workspace = ?1" } else { "?1 IS NULL" };
    let sql = format!(
        "{SUMMARY} WHERE {filter} AND +parent IS NULL AND (updated_at, id) < (?2, ?3) ORDER BY updated_at DESC, id DESC LIMIT ?4"
    );
    let (time, id) = page.after.unwrap_or((i64::MAX, String::new()));
    let limit = page.limit.map_or(-1, i64::from);
    let mut statement = connection.prepare_cached(&sql)?;
    statement.query_map(params![page.workspace, time, id, limit], summary)?.collect()
}
