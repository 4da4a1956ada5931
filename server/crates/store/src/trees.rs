//! A session's log together with those of its subagents, in the order in which the entries were written.

use rusqlite::{Connection, TransactionBehavior, params};

use crate::columns::{from_json, now};
use crate::record::Entry;
use crate::sessions;

/// The entries of a session and of all the subagents below it.
#[derive(Debug, Default)]
pub struct TreeLog {
    pub entries: Vec<TreeEntry>,
    /// The session's own draft.
    pub draft: String,
}

#[derive(Debug)]
pub struct TreeEntry {
    /// What the id of the entry's session adds to the id at the top: nothing, or a dot and a key for each level.
    pub branch: String,
    pub entry: Entry,
}

/// A session that is stored at once with its subagents.
pub struct NewTree {
    pub id: String,
    pub workspace: String,
    /// The branch and the title of each session. A parent comes before its subagents.
    pub titles: Vec<(String, String)>,
    pub entries: Vec<TreeEntry>,
}

pub(crate) fn log(connection: &mut Connection, session: &str) -> rusqlite::Result<TreeLog> {
    let snapshot = connection.transaction_with_behavior(TransactionBehavior::Deferred)?;
    // A slash is the character after a dot.
    let sql = "SELECT id, substr(session, length(?1) + 1), body FROM entries
               WHERE session = ?1 OR (session > ?1 || '.' AND session < ?1 || '/')";
    let mut rows: Vec<(i64, TreeEntry)> = snapshot
        .prepare_cached(sql)?
        .query_map([session], |row| {
            let entry = from_json(row.get_ref(2)?.as_str()?)?;
            Ok((row.get(0)?, TreeEntry { branch: row.get(1)?, entry }))
        })?
        .collect::<Result<_, _>>()?;
    rows.sort_by_key(|(id, _)| *id);
    let entries = rows.into_iter().map(|(_, entry)| entry).collect();
    Ok(TreeLog { entries, draft: sessions::draft(&snapshot, session)? })
}

pub(crate) fn add(connection: &mut Connection, tree: NewTree) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    let id_of = |branch: &str| format!("{}{branch}", tree.id);
    for (branch, title) in &tree.titles {
        let parent = branch.rsplit_once('.').map(|(above, _)| id_of(above));
        let values = params![id_of(branch), tree.workspace, title, now(), parent];
        transaction.execute("INSERT INTO sessions VALUES (?1, ?2, ?3, ?4, ?4, ?5)", values)?;
    }
    for TreeEntry { branch, entry } in &tree.entries {
        sessions::add_entries(&transaction, &id_of(branch), std::slice::from_ref(entry))?;
    }
    transaction.commit()
}
