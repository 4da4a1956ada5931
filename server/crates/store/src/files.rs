//! What is kept of a session's files: its pending review, and the steps that a rewind takes back.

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

impl Store {
    /// `None` clears the file's review.
    pub fn save_review(&self, session: &str, path: String, review: Option<Review>) -> queued!(()) {
        let session = session.to_owned();
        self.run(move |connection| {
            match review.map(|review| serde_json::to_string(&review).expect("plain data")) {
                Some(body) => connection
                    .prepare_cached("INSERT OR REPLACE INTO reviews VALUES (?, ?, ?)")?
                    .execute([session, path, body]),
                None => connection
                    .prepare_cached("DELETE FROM reviews WHERE session = ? AND path = ?")?
                    .execute([session, path]),
            }
            .map(drop)
        })
    }

    /// Each with its file's path.
    pub fn reviews(&self, session: &str) -> queued!(Vec<(String, Review)>) {
        let session = session.to_owned();
        self.run(move |connection| {
            connection
                .prepare_cached("SELECT path, body FROM reviews WHERE session = ? ORDER BY path")?
                .query_map([session], |row| Ok((row.get(0)?, from_json(row.get_ref(1)?.as_str()?)?)))?
                .collect()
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
