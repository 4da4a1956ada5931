//! What is kept of a session's files: its pending review, and the steps that a rewind takes back.

use rusqlite::{Connection, OptionalExtension, params};

use crate::columns::{from_json, now};
use crate::contents::{self, StoredContent};
use crate::intents::{self, Intent};
use crate::record::{Entry, Review, Step};
use crate::sessions::{SUMMARY, Summary, add_entries, summary};

pub struct StoredStep {
    pub turn: u32,
    pub path: String,
    /// `None` if it has made room for newer ones.
    pub step: Option<Step>,
}

/// All that one change to a session's files has to store. It is written whole or not at all.
pub struct FileWrite {
    /// Its earlier steps are removed, unless `has_come_true`. It stays only while `ahead` has steps.
    pub intent: Intent,
    /// The steps that were last written ahead have happened, just as they stand.
    pub has_come_true: bool,
    /// Steps that have happened, in order.
    pub steps: Vec<StoredStep>,
    /// Steps that are about to happen.
    pub ahead: Vec<StoredStep>,
    /// By path. `None` clears the file's review.
    pub reviews: Vec<(String, Option<Review>)>,
    /// The bytes of the binary files that the steps replace.
    pub contents: Vec<StoredContent>,
    pub entries: Vec<Entry>,
    /// The oldest steps of any session are emptied until those of all fit in this, but never this turn's.
    pub most_bytes: i64,
}

fn add_steps(
    connection: &Connection,
    session: &str,
    steps: &[StoredStep],
    intent: Option<&str>,
) -> rusqlite::Result<()> {
    let mut upto = bytes_so_far(connection)?;
    let mut insert = connection.prepare_cached(
        "INSERT INTO steps (session, turn, path, upto, body, intent) VALUES (?, ?, ?, ?, ?, ?)",
    )?;
    for StoredStep { turn, path, step } in steps {
        let body = step.as_ref().map(|step| serde_json::to_string(step).expect("plain data"));
        upto += body.as_ref().map_or(0, String::len) as i64;
        insert.execute(params![session, turn, path, upto, body, intent])?;
    }
    Ok(())
}

fn bytes_so_far(connection: &Connection) -> rusqlite::Result<i64> {
    let mut latest = connection.prepare_cached("SELECT upto FROM steps ORDER BY id DESC LIMIT 1")?;
    Ok(latest.query_row([], |row| row.get(0)).optional()?.unwrap_or(0))
}

fn write_steps(connection: &Connection, write: &FileWrite) -> rusqlite::Result<()> {
    let Intent { id, session, turn, .. } = &write.intent;
    if write.has_come_true {
        connection.prepare_cached("UPDATE steps SET intent = NULL WHERE intent = ?")?.execute([id])?;
    }
    intents::remove(connection, id)?;
    add_steps(connection, session, &write.steps, None)?;
    if !write.ahead.is_empty() {
        write.intent.write(connection)?;
        return add_steps(connection, session, &write.ahead, Some(id));
    }
    let sql = "UPDATE steps SET body = NULL
               WHERE body IS NOT NULL AND upto <= ? AND intent IS NULL AND NOT (session = ? AND turn = ?)";
    let oldest_kept = bytes_so_far(connection)? - write.most_bytes;
    connection.prepare_cached(sql)?.execute(params![oldest_kept, session, turn]).map(drop)
}

pub(crate) fn write(connection: &mut Connection, write: &FileWrite) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    let session = &write.intent.session;
    write_steps(&transaction, write)?;
    for content in &write.contents {
        contents::insert(&transaction, content)?;
        let sql = "INSERT INTO content_uses VALUES (?, ?) ON CONFLICT DO NOTHING";
        transaction.prepare_cached(sql)?.execute([&content.hash, session])?;
    }
    for (path, review) in &write.reviews {
        let body = review.as_ref().map(|review| serde_json::to_string(review).expect("plain data"));
        match &body {
            Some(body) => transaction
                .prepare_cached("INSERT OR REPLACE INTO reviews VALUES (?, ?, ?)")?
                .execute([session, path, body])?,
            None => transaction
                .prepare_cached("DELETE FROM reviews WHERE session = ? AND path = ?")?
                .execute([session, path])?,
        };
    }
    if !write.entries.is_empty() {
        add_entries(&transaction, session, &write.entries)?;
        let sql = "UPDATE sessions SET updated_at = ? WHERE id = ?";
        transaction.prepare_cached(sql)?.execute(params![now(), session])?;
    }
    transaction.commit()
}

pub(crate) fn reviews(connection: &Connection, session: &str) -> rusqlite::Result<Vec<(String, Review)>> {
    connection
        .prepare_cached("SELECT path, body FROM reviews WHERE session = ?")?
        .query_map([session], |row| Ok((row.get(0)?, from_json(row.get_ref(1)?.as_str()?)?)))?
        .collect()
}

pub(crate) fn with_reviews(
    connection: &Connection,
    workspace: &str,
    limit: u32,
) -> rusqlite::Result<Vec<Summary>> {
    let sql = format!(
        "{SUMMARY} WHERE id IN (SELECT session FROM reviews) AND workspace = ? ORDER BY updated_at DESC LIMIT ?"
    );
    connection.prepare_cached(&sql)?.query_map(params![workspace, limit], summary)?.collect()
}

pub(crate) fn steps(
    connection: &Connection,
    session: &str,
    turn: u32,
    intent: Option<&str>,
) -> rusqlite::Result<Vec<StoredStep>> {
    connection
        .prepare_cached(
            "SELECT turn, path, body FROM steps WHERE session = ? AND turn >= ? AND +intent IS ? ORDER BY id",
        )?
        .query_map(params![session, turn, intent], |row| {
            let step = row.get_ref(2)?.as_str_or_null()?.map(from_json).transpose()?;
            Ok(StoredStep { turn: row.get(0)?, path: row.get(1)?, step })
        })?
        .collect()
}
