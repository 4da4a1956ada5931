//! A stored session in a list.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use pillion_engine::past::Summary;
use serde_json::{Value, json};

pub fn to_json(session: &Summary) -> Value {
    json!({
        "id": session.id,
        "title": session.title,
        "workspace": session.workspace,
        "created_at": timestamp(session.created_at).to_string(),
        "updated_at": timestamp(session.updated_at).to_string(),
    })
}

pub fn timestamp(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}

pub fn summary_line(session: &Summary) -> String {
    let time = timestamp(session.updated_at).to_zoned_datetime(TimeZone::system());
    format!("{}  {}  {}", session.id, time.strftime("%Y-%m-%d %H:%M"), session.title)
}
