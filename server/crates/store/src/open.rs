//! Opens the file and brings it to the current format.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pillion_process::system::{self, private};
use rusqlite::{Connection, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

use crate::Error;

/// Append only: a released migration never changes. The file's `user_version` counts those applied.
const MIGRATIONS: &[M<'static>] = &[
    M::up(include_str!("migrations/1-sessions.sql")),
    M::up(include_str!("migrations/2-review-and-steps.sql")),
    M::up(include_str!("migrations/3-subagents-and-search.sql")),
    M::up(include_str!("migrations/4-intents-and-contents.sql")),
    M::up(include_str!("migrations/5-standings.sql")),
];

/// NORMAL survives any crash of Pillion. A power cut may lose the last moments, but damages nothing.
const LOCAL_JOURNAL: &str = "PRAGMA synchronous = NORMAL; PRAGMA journal_mode = WAL;";
/// A write-ahead log needs memory that all of its users share, which two machines cannot. A rollback
/// journal needs only file locks.
const NETWORK_JOURNAL: &str = "PRAGMA synchronous = FULL; PRAGMA journal_mode = TRUNCATE;";

pub(crate) fn open(path: &Path) -> Result<Connection, Error> {
    let io = |error| Error::other(path, error);
    let sqlite = |error| Error::sqlite(path, error);
    // SQLite does not wait when two processes switch one new file to WAL, nor may both migrate it.
    let gate = private::append_to(&path.with_extension("db.lock")).map_err(io)?;
    gate.lock().map_err(io)?;
    if !path.exists() {
        private::append_to(path).map_err(io)?;
    }

    let mut connection = Connection::open(path).map_err(sqlite)?;
    connection.busy_timeout(Duration::from_secs(30)).map_err(sqlite)?;
    // A turn uses more statements than the usual sixteen that are kept prepared.
    connection.set_prepared_statement_cache_capacity(64);
    connection.set_transaction_behavior(TransactionBehavior::Immediate);
    let (version, tables): (u32, u32) = connection
        .query_row(
            "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version",
            [],
            |row| Ok((row.get(0)?, row.get(1)?)),
        )
        .map_err(sqlite)?;
    if version as usize > MIGRATIONS.len() {
        return Err(Error::Newer(path.to_owned()));
    }
    if version == 0 && tables > 0 {
        return Err(Error::Damaged(path.to_owned()));
    }
    if (1..MIGRATIONS.len()).contains(&(version as usize)) {
        back_up(&connection, path, version)?;
    }
    let journal = if system::is_on_network(path).map_err(io)? { NETWORK_JOURNAL } else { LOCAL_JOURNAL };
    connection.execute_batch(journal).map_err(sqlite)?;
    connection
        .execute_batch("PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 8388608;")
        .map_err(sqlite)?;
    Migrations::from_slice(MIGRATIONS).to_latest(&mut connection).map_err(|error| match error {
        rusqlite_migration::Error::RusqliteError { err, .. } => sqlite(err),
        other => Error::other(path, other),
    })?;
    Ok(connection)
}

fn backup_path(path: &Path, version: u32) -> PathBuf {
    path.with_extension(format!("format-{version}.db"))
}

/// The copies that exist, each with its format.
pub(crate) fn backups(path: &Path) -> Vec<(u32, PathBuf)> {
    let all = (1..MIGRATIONS.len() as u32).map(|version| (version, backup_path(path, version)));
    all.filter(|(_, backup)| backup.exists()).collect()
}

/// An older Pillion can use the copy. It has its name only once it is whole.
fn back_up(connection: &Connection, path: &Path, version: u32) -> Result<(), Error> {
    let partial = path.with_extension("db.partial");
    let whole = backup_path(path, version);
    let io = |error| Error::other(path, format!("cannot back it up before its upgrade: {error}"));
    private::replace(&partial, b"").map_err(io)?;
    if let Err(error) = connection.execute("VACUUM INTO ?", [partial.to_string_lossy()]) {
        let _ = std::fs::remove_file(&partial);
        return Err(Error::sqlite(path, error));
    }
    File::options()
        .write(true)
        .open(&partial)
        .and_then(|file| file.sync_all())
        .and_then(|()| std::fs::rename(&partial, whole))
        .map_err(io)
}
