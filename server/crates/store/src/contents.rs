//! The bytes of files that git lacks, stored once by their hash, so that a command cannot destroy them.

use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, params};

use crate::columns::now;
use crate::intents::Intent;

/// The contents that no running watch and no step or hunk needs. They only spare storing a file again.
const IS_SPARE: &str =
    "hash NOT IN (SELECT hash FROM watched) AND hash NOT IN (SELECT hash FROM content_uses)";

pub struct StoredContent {
    pub hash: String,
    pub bytes: Arc<[u8]>,
}

pub struct WatchedFile {
    pub path: String,
    pub hash: String,
    /// The kind of file and its permissions, as `st_mode` has them.
    pub mode: u32,
}

/// How a session's watch over its commands stands after a look at the files.
pub struct WatchUpdate {
    pub intent: Intent,
    /// The files that were noted before are out of date.
    pub starts_anew: bool,
    pub added: Vec<WatchedFile>,
    /// The paths of files that are gone, or that git has now.
    pub dropped: Vec<String>,
    /// How many bytes all contents together may take.
    pub most_bytes: i64,
}

pub(crate) fn insert(connection: &Connection, content: &StoredContent) -> rusqlite::Result<()> {
    let sql = "INSERT INTO contents VALUES (?, ?, ?) ON CONFLICT DO NOTHING";
    connection.prepare_cached(sql)?.execute(params![content.hash, now(), &*content.bytes]).map(drop)
}

pub(crate) fn remove_spare(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute(&format!("DELETE FROM contents WHERE {IS_SPARE}"), []).map(drop)
}

/// Removes contents until the rest fit: first the spare ones, then the oldest, and never a watched file's.
fn make_room(connection: &Connection, most_bytes: i64) -> rusqlite::Result<()> {
    let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    if connection.prepare_cached(sql)?.query_row([], |row| row.get::<_, i64>(0))? <= most_bytes {
        return Ok(());
    }
    let sql = format!(
        "DELETE FROM contents WHERE hash NOT IN (SELECT hash FROM watched) AND rowid IN (
             SELECT rowid FROM (
                 SELECT rowid, sum(length(bytes)) OVER (ORDER BY ({IS_SPARE}), used_at DESC, rowid) AS so_far
                 FROM contents
             ) WHERE so_far > ?
         )"
    );
    connection.prepare_cached(&sql)?.execute([most_bytes]).map(drop)
}

pub(crate) fn save_watch(
    connection: &mut Connection,
    update: &WatchUpdate,
    contents: &[StoredContent],
) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    let intent = &update.intent;
    intent.write(&transaction)?;
    if update.starts_anew {
        transaction.prepare_cached("DELETE FROM watched WHERE intent = ?")?.execute([&intent.id])?;
    }
    contents.iter().try_for_each(|content| insert(&transaction, content))?;
    for path in &update.dropped {
        let sql = "DELETE FROM watched WHERE intent = ? AND path = ?";
        transaction.prepare_cached(sql)?.execute([&intent.id, path])?;
    }
    for WatchedFile { path, hash, mode } in &update.added {
        let sql = "INSERT OR REPLACE INTO watched VALUES (?, ?, ?, ?)";
        transaction.prepare_cached(sql)?.execute(params![intent.id, path, hash, mode])?;
    }
    if !contents.is_empty() {
        make_room(&transaction, update.most_bytes)?;
    }
    transaction.commit()
}

pub(crate) fn watched(connection: &Connection, intent: &str) -> rusqlite::Result<Vec<WatchedFile>> {
    let file =
        |row: &rusqlite::Row<'_>| Ok(WatchedFile { path: row.get(0)?, hash: row.get(1)?, mode: row.get(2)? });
    let sql = "SELECT path, hash, mode FROM watched WHERE intent = ?";
    connection.prepare_cached(sql)?.query_map([intent], file)?.collect()
}

pub(crate) fn get(connection: &Connection, hash: &str) -> rusqlite::Result<Option<Vec<u8>>> {
    let sql = "SELECT bytes FROM contents WHERE hash = ?";
    connection.prepare_cached(sql)?.query_row([hash], |row| row.get(0)).optional()
}
