//! How a session stands beside its log: whether it is at work, what the user has chosen for it, and what waits.

use pillion_protocol::{SessionState, TurnStatus};
use rusqlite::{Connection, OptionalExtension, params};

use crate::columns::from_json;
use crate::record::{Choices, Entry, Unsent};

#[derive(Debug, Default)]
pub struct Standing {
    pub choices: Choices,
    pub unsent: Vec<Unsent>,
}

/// One part of a standing. Each is written alone, since two processes may have the session open.
pub enum StandingChange {
    State(SessionState),
    Choices(Choices),
    Unsent(Vec<Unsent>),
}

/// The state that a session is in after these entries, if they change it.
pub(crate) fn state_after(entries: &[Entry]) -> Option<SessionState> {
    entries.iter().rev().find_map(|entry| match entry {
        Entry::Prompt { .. } => Some(SessionState::Running),
        Entry::End { status: TurnStatus::Interrupted, .. } => Some(SessionState::Interrupted),
        Entry::End { .. } | Entry::Rewind { .. } => Some(SessionState::Idle),
        _ => None,
    })
}

/// Does nothing for a session that is not stored.
pub(crate) fn change(
    connection: &Connection,
    session: &str,
    change: &StandingChange,
) -> rusqlite::Result<()> {
    let (column, value) = match change {
        StandingChange::State(state) => ("state", state.name().to_owned()),
        StandingChange::Choices(choices) => ("choices", serde_json::to_string(choices).expect("plain data")),
        StandingChange::Unsent(unsent) => ("unsent", serde_json::to_string(unsent).expect("plain data")),
    };
    let sql = format!(
        "INSERT INTO standings (session, {column}) SELECT id, ?2 FROM sessions WHERE id = ?1
         ON CONFLICT DO UPDATE SET {column} = ?2"
    );
    connection.prepare_cached(&sql)?.execute(params![session, value]).map(drop)
}

pub(crate) fn read(connection: &Connection, session: &str) -> rusqlite::Result<Standing> {
    let sql = "SELECT ifnull(choices, '{}'), ifnull(unsent, '[]') FROM standings WHERE session = ?";
    let found = connection.prepare_cached(sql)?.query_row([session], |row| {
        Ok(Standing {
            choices: from_json(row.get_ref(0)?.as_str()?)?,
            unsent: from_json(row.get_ref(1)?.as_str()?)?,
        })
    });
    Ok(found.optional()?.unwrap_or_default())
}
