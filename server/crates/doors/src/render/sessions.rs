//! A stored session in a list.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use pillion_engine::history::Summary;
use pillion_protocol::SessionState;
use serde::Serialize;

/// A session as `--json` and an export give it. The times are in RFC 3339.
#[derive(Serialize)]
pub struct SessionJson {
    id: String,
    title: String,
    workspace: String,
    created_at: String,
    updated_at: String,
    state: &'static str,
}

impl From<&Summary> for SessionJson {
    fn from(session: &Summary) -> Self {
        Self {
            id: session.id.clone(),
            title: session.title.clone(),
            workspace: session.workspace.clone(),
            created_at: timestamp(session.created_at).to_string(),
            updated_at: timestamp(session.updated_at).to_string(),
            state: session.state.name(),
        }
    }
}

pub fn timestamp(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}

pub fn summary_line(session: &Summary) -> String {
    let time = timestamp(session.updated_at).to_zoned_datetime(TimeZone::system());
    let state = match session.state {
        SessionState::Idle => String::new(),
        state => format!("[{}] ", state.name()),
    };
    format!("{}  {}  {state}{}", session.id, time.strftime("%Y-%m-%d %H:%M"), session.title)
}
