//! Lists the stored sessions, a page at a time.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use pillion_engine::history::Summary;
use pillion_protocol::wire;
use pillion_workspace::resolve_chosen;

use crate::api::door::ApiDoor;
use crate::api::error::Error;
use crate::api::to_wire;
use crate::render::sessions::timestamp;

const PAGE_LENGTH: u32 = 100;

pub async fn list(
    door: &Arc<dyn ApiDoor>,
    request: acp::ListSessionsRequest,
) -> Result<acp::ListSessionsResponse, Error> {
    let after = request.cursor.map(|cursor| parse_cursor(&cursor).ok_or(Error::ForeignCursor)).transpose()?;
    let workspace = request.cwd.as_deref().map(resolve_chosen);
    let page = door.live().hub.history.list(workspace.as_deref(), after, Some(PAGE_LENGTH)).await?;
    let last = page.last().filter(|_| page.len() == PAGE_LENGTH as usize);
    let next_cursor = last.map(|last| format!("{}:{}", last.updated_at, last.id));
    let sessions = page.into_iter().map(|summary| {
        let paths = door.client_paths(&summary.id);
        let additional = paths.additional().iter().map(|folder| folder.named.clone()).collect();
        session_info(&**door, summary, request.cwd.clone()).additional_directories(additional)
    });
    Ok(acp::ListSessionsResponse::new(sessions.collect()).next_cursor(next_cursor))
}

/// A cursor holds the time and the id of the last session on the page before.
fn parse_cursor(cursor: &str) -> Option<(i64, String)> {
    let (time, id) = cursor.split_once(':')?;
    Some((time.parse().ok()?, id.to_owned()))
}

/// A row of the list. `cwd` is the name that the request gave the session's folder, if it gave one.
pub fn session_info(door: &dyn ApiDoor, summary: Summary, cwd: Option<PathBuf>) -> acp::SessionInfo {
    let workspace = Path::new(&summary.workspace);
    let cwd = cwd.or_else(|| door.relay()?.folders.cwd(&summary.id, workspace));
    acp::SessionInfo::new(summary.id, cwd.unwrap_or_else(|| workspace.to_owned()))
        .title(summary.title)
        .meta(to_wire::meta(wire::SessionMeta { state: summary.state.name() }))
        .updated_at(timestamp(summary.updated_at).to_string())
}
