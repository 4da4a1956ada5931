//! Work on files that has begun and not ended, by which the next start finds what a kill has cut off.

use rusqlite::{Connection, params};

use crate::columns::from_json;
use crate::record::IntentKind;

#[derive(Clone, Debug)]
pub struct Intent {
    pub id: String,
    pub session: String,
    /// The name of the lease that its process holds.
    pub owner: String,
    pub kind: IntentKind,
    pub turn: u32,
}

impl Intent {
    pub(crate) fn write(&self, connection: &Connection) -> rusqlite::Result<()> {
        let kind = serde_json::to_string(&self.kind).expect("plain data");
        let sql =
            "INSERT INTO intents VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET kind = ?4, turn = ?5";
        connection.prepare_cached(sql)?.execute(params![
            self.id,
            self.session,
            self.owner,
            kind,
            self.turn
        ])?;
        Ok(())
    }
}

/// Removes an intent, with the steps that are still written ahead under it.
pub(crate) fn remove(connection: &Connection, id: &str) -> rusqlite::Result<()> {
    connection.prepare_cached("DELETE FROM steps WHERE intent = ?")?.execute([id])?;
    connection.prepare_cached("DELETE FROM intents WHERE id = ?")?.execute([id])?;
    Ok(())
}

pub(crate) fn of_workspace(connection: &Connection, workspace: &str) -> rusqlite::Result<Vec<Intent>> {
    let sql = "SELECT intents.id, session, owner, kind, turn FROM intents
                       CROSS JOIN sessions ON sessions.id = session WHERE workspace = ?";
    let intent = |row: &rusqlite::Row<'_>| {
        let kind = from_json(row.get_ref(3)?.as_str()?)?;
        Ok(Intent { id: row.get(0)?, session: row.get(1)?, owner: row.get(2)?, kind, turn: row.get(4)? })
    };
    connection.prepare_cached(sql)?.query_map([workspace], intent)?.collect()
}

pub(crate) fn remove_in_transaction(connection: &mut Connection, id: &str) -> rusqlite::Result<()> {
    let transaction = connection.transaction()?;
    remove(&transaction, id)?;
    transaction.commit()
}
