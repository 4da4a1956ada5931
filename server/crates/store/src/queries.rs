//! Sessions and their logs.

use std::time::{SystemTime, UNIX_EPOCH};

use rusqlite::types::Type;
use rusqlite::{Connection, Row, params};
use serde::de::DeserializeOwned;

use crate::record::Entry;
use crate::{Error, Store};

#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub id: String,
    pub workspace: String,
    pub title: String,
    /// Milliseconds since 1970.
    pub created_at: i64,
    pub updated_at: i64,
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

pub(crate) const SUMMARY: &str = "SELECT id, workspace, title, created_at, updated_at FROM sessions";

pub(crate) fn summary(row: &Row<'_>) -> rusqlite::Result<Summary> {
    let (id, workspace, title) = (row.get(0)?, row.get(1)?, row.get(2)?);
    Ok(Summary { id, workspace, title, created_at: row.get(3)?, updated_at: row.get(4)? })
}

pub(crate) fn from_json<T: DeserializeOwned>(body: &str) -> rusqlite::Result<T> {
    serde_json::from_str(body)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))
}

pub(crate) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as i64)
}

pub(crate) fn add_entries(connection: &Connection, session: &str, entries: &[Entry]) -> rusqlite::Result<()> {
    let mut insert =
        connection.prepare_cached("INSERT INTO entries (session, created_at, body) VALUES (?, ?, ?)")?;
    for entry in entries {
        insert.execute(params![session, now(), serde_json::to_string(entry).expect("plain data")])?;
    }
    Ok(())
}

/// A queued job's outcome. It borrows nothing, and dropping it cancels nothing.
macro_rules! queued {
    ($type:ty) => { impl Future<Output = Result<$type, Error>> + Send + use<> };
}
pub(crate) use queued;

impl Store {
    /// Takes the write lock and checks every page. Returns the first damage that it finds.
    pub async fn verify(&self) -> Result<Option<String>, Error> {
        self.run(|connection| {
            connection.execute_batch("BEGIN IMMEDIATE; ROLLBACK")?;
            let found: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
            Ok(Some(found).filter(|found| found != "ok"))
        })
        .await
    }

    /// Resolves once the file is open and every earlier job is done.
    pub fn ready(&self) -> queued!(()) {
        self.run(|_| Ok(()))
    }

    /// Adds entries, all or none. The first ones create the session, under `title`. A reply replaces
    /// the draft.
    pub fn append(&self, session: &str, workspace: &str, title: &str, entries: &[Entry]) -> queued!(Mark) {
        let (session, workspace, title) = (session.to_owned(), workspace.to_owned(), title.to_owned());
        let ends_draft = entries.iter().any(|entry| matches!(entry, Entry::Reply(_) | Entry::End { .. }));
        let is_within_turn = entries
            .iter()
            .all(|entry| matches!(entry, Entry::Reply(_) | Entry::Result(_) | Entry::Decision { .. }));
        let entries = entries.to_vec();
        self.run(move |connection| {
            let (transaction, now) = (connection.transaction()?, now());
            transaction
                .prepare_cached(
                    // The user's own command names a session only until its first prompt. Within a turn, the
                    // time is kept to a second, which halves the pages that a step writes.
                    "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?4, NULL) ON CONFLICT DO UPDATE SET updated_at = ?4,
                     title = iif(substr(title, 1, 1) IN ('', '!') AND ?3 != '', ?3, title)
                     WHERE ?5 OR ?4 - updated_at NOT BETWEEN 0 AND 1000",
                )?
                .execute(params![session, workspace, title, now, !is_within_turn])?;
            add_entries(&transaction, &session, &entries)?;
            let end = Mark(transaction.last_insert_rowid());
            if ends_draft {
                transaction.prepare_cached("DELETE FROM drafts WHERE session = ?")?.execute([&session])?;
            }
            transaction.commit().map(|()| end)
        })
    }

    /// Creates a subagent's session, unless it is there.
    pub fn adopt(&self, parent: &str, session: &str, workspace: &str, title: &str) -> queued!(()) {
        let [parent, session, workspace, title] = [parent, session, workspace, title].map(str::to_owned);
        self.run(move |connection| {
            let sql = "INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?4, ?5) ON CONFLICT DO NOTHING";
            connection.execute(sql, params![session, workspace, title, now(), parent]).map(drop)
        })
    }

    /// With all that belongs to it.
    pub fn delete(&self, session: &str) -> queued!(()) {
        let session = session.to_owned();
        self.run(move |connection| {
            connection.execute("DELETE FROM sessions WHERE id = ?", [session])?;
            crate::contents::remove_spare(connection)
        })
    }

    pub fn extend_draft(&self, session: &str, text: String) -> queued!(()) {
        let session = session.to_owned();
        self.run(move |connection| {
            connection
                .prepare_cached("INSERT INTO drafts (session, text) VALUES (?, ?)")?
                .execute([session, text])?;
            Ok(())
        })
    }

    /// The session's log from `after` on.
    pub fn log(&self, session: &str, after: Mark) -> queued!(Log) {
        let session = session.to_owned();
        self.run(move |connection| {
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
            let draft = snapshot
                .prepare_cached("SELECT text FROM drafts WHERE session = ? ORDER BY id")?
                .query_map([&session], |row| row.get::<_, String>(0))?
                .collect::<Result<_, _>>()?;
            Ok(Log { entries, end, draft })
        })
    }

    /// Up to two sessions whose id starts with `prefix`. A subagent's needs its whole id.
    pub fn find(&self, prefix: &str) -> queued!(Vec<Summary>) {
        let prefix = prefix.to_owned();
        self.run(move |connection| {
            let sql = format!(
                "{SUMMARY} WHERE id >= ?1 AND id < ?1 || char(1114111) AND (parent IS NULL OR id = ?1) ORDER BY id LIMIT 2"
            );
            connection.prepare_cached(&sql)?.query_map([prefix], summary)?.collect()
        })
    }

    pub fn list(&self, page: Page) -> queued!(Vec<Summary>) {
        self.run(move |connection| {
            let filter = if page.workspace.is_some() { "workspace = ?1" } else { "?1 IS NULL" };
            let sql = format!(
                "{SUMMARY} WHERE {filter} AND +parent IS NULL AND (updated_at, id) < (?2, ?3) ORDER BY updated_at DESC, id DESC LIMIT ?4"
            );
            let (time, id) = page.after.unwrap_or((i64::MAX, String::new()));
            let limit = page.limit.map_or(-1, i64::from);
            let mut statement = connection.prepare_cached(&sql)?;
            statement.query_map(params![page.workspace, time, id, limit], summary)?.collect()
        })
    }
}
