//! What is kept of a session's files: its pending review, and the steps that a rewind takes back.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use rusqlite::{OptionalExtension, params};

use crate::queries::{SUMMARY, from_json, queued, summary};
use crate::record::{Review, Step};
use crate::{Error, Store, Summary};

pub struct StoredStep {
    pub turn: u32,
    pub path: String,
    /// `None` if it has made room for newer ones.
    pub step: Option<Step>,
}

/// A session's review as this process last read or wrote it.
#[derive(Default)]
pub(crate) struct SeenReview {
    /// Changes when any other process writes.
    data_version: Option<i64>,
    hashes: HashMap<String, u64>,
}

fn hash(body: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    body.hash(&mut hasher);
    hasher.finish()
}

impl Store {
    /// `None` clears the file's review.
    pub fn save_review(&self, session: &str, path: String, review: Option<Review>) -> queued!(()) {
        let (session, seen) = (session.to_owned(), self.seen_reviews.clone());
        self.run(move |connection| {
            let body = review.map(|review| serde_json::to_string(&review).expect("plain data"));
            match &body {
                Some(body) => connection
                    .prepare_cached("INSERT OR REPLACE INTO reviews VALUES (?, ?, ?)")?
                    .execute([&session, &path, body])?,
                None => connection
                    .prepare_cached("DELETE FROM reviews WHERE session = ? AND path = ?")?
                    .execute([&session, &path])?,
            };
            let mut seen = seen.lock();
            let hashes = &mut seen.entry(session).or_default().hashes;
            hashes.remove(&path);
            hashes.extend(body.map(|body| (path, hash(&body))));
            Ok(())
        })
    }

    /// Each with its file's path.
    pub fn reviews(&self, session: &str) -> queued!(Vec<(String, Option<Review>)>) {
        let (id, seen) = (session.to_owned(), self.seen_reviews.clone());
        drop(self.run(move |_| Ok(seen.lock().remove(&id))));
        self.changed_reviews(session)
    }

    /// Those that another process has written or cleared since this one last looked.
    pub fn changed_reviews(&self, session: &str) -> queued!(Vec<(String, Option<Review>)>) {
        let (session, seen) = (session.to_owned(), self.seen_reviews.clone());
        self.run(move |connection| {
            let data_version = Some(connection.query_row("PRAGMA data_version", [], |row| row.get(0))?);
            let mut seen = seen.lock();
            let seen = seen.entry(session.clone()).or_default();
            let (mut hashes, mut changed) = (HashMap::new(), Vec::new());
            if seen.data_version == data_version {
                return Ok(changed);
            }
            let mut statement =
                connection.prepare_cached("SELECT path, body FROM reviews WHERE session = ?")?;
            let mut rows = statement.query([session])?;
            while let Some(row) = rows.next()? {
                let (path, body): (String, _) = (row.get(0)?, row.get_ref(1)?.as_str()?);
                if seen.hashes.get(&path) != Some(&hash(body)) {
                    changed.push((path.clone(), Some(from_json(body)?)));
                }
                hashes.insert(path, hash(body));
            }
            let cleared = seen.hashes.keys().filter(|path| !hashes.contains_key(*path));
            changed.extend(cleared.map(|path| (path.clone(), None)));
            *seen = SeenReview { data_version, hashes };
            Ok(changed)
        })
    }

    /// The latest sessions of a workspace that have a review pending, newest first.
    pub fn with_reviews(&self, workspace: String, limit: u32) -> queued!(Vec<Summary>) {
        self.run(move |connection| {
            let sql = format!(
                "{SUMMARY} WHERE id IN (SELECT session FROM reviews) AND workspace = ? ORDER BY updated_at DESC LIMIT ?"
            );
            connection.prepare_cached(&sql)?.query_map(params![workspace, limit], summary)?.collect()
        })
    }

    /// Adds a step, and empties the oldest of any session until those of all fit in `most_bytes`.
    pub fn add_step(
        &self,
        session: &str,
        turn: u32,
        path: String,
        step: Step,
        most_bytes: i64,
    ) -> queued!(()) {
        let session = session.to_owned();
        self.run(move |connection| {
            let (body, transaction) =
                (serde_json::to_string(&step).expect("plain data"), connection.transaction()?);
            let so_far: Option<i64> = transaction
                .prepare_cached("SELECT upto FROM steps ORDER BY id DESC LIMIT 1")?
                .query_row([], |row| row.get(0))
                .optional()?;
            let upto = so_far.unwrap_or(0) + body.len() as i64;
            transaction
                .prepare_cached("INSERT INTO steps (session, turn, path, upto, body) VALUES (?, ?, ?, ?, ?)")?
                .execute(params![session, turn, path, upto, body])?;
            transaction
                .prepare_cached("UPDATE steps SET body = NULL WHERE body IS NOT NULL AND upto <= ?")?
                .execute([upto - most_bytes])?;
            transaction.commit()
        })
    }

    /// The steps of `turn` and later ones, in order.
    pub fn steps(&self, session: &str, turn: u32) -> queued!(Vec<StoredStep>) {
        let session = session.to_owned();
        self.run(move |connection| {
            connection
                .prepare_cached(
                    "SELECT turn, path, body FROM steps WHERE session = ? AND turn >= ? ORDER BY id",
                )?
                .query_map(params![session, turn], |row| {
                    let step = row.get_ref(2)?.as_str_or_null()?.map(from_json).transpose()?;
                    Ok(StoredStep { turn: row.get(0)?, path: row.get(1)?, step })
                })?
                .collect()
        })
    }
}
