//! Searching, forking, renaming and exporting stored sessions, which need not be open.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use pillion_engine::history::{MOST_MATCHES, Match};
use pillion_protocol::wire;
use pillion_text::one_line;
use pillion_workspace::resolve_chosen;

use crate::api::door::ApiDoor;
use crate::api::error::Error;
use crate::api::session::list::session_info;
use crate::render::export::{self, Format};

pub async fn search(
    door: &Arc<dyn ApiDoor>,
    params: wire::SearchParams,
) -> Result<wire::SearchResult, Error> {
    let workspace = params.cwd.as_deref().map(resolve_chosen);
    let found = door.live().hub.history.search(workspace.as_deref(), &params.query, MOST_MATCHES).await?;
    let row = |Match { session, excerpt }| wire::FoundSession {
        info: session_info(&**door, session, params.cwd.clone()),
        excerpt: one_line(&excerpt, 200),
    };
    Ok(wire::SearchResult { sessions: found.into_iter().map(row).collect() })
}

pub async fn fork(door: &Arc<dyn ApiDoor>, params: wire::ForkParams) -> Result<acp::SessionInfo, Error> {
    let hub = &door.live().hub;
    let fork = hub.history.fork(&hub.history.find(&params.session_id).await?, params.turn).await?;
    Ok(session_info(&**door, fork, None))
}

pub async fn rename(door: &Arc<dyn ApiDoor>, params: wire::RenameParams) -> Result<wire::Empty, Error> {
    let hub = &door.live().hub;
    hub.history.rename(&hub.history.find(&params.session_id).await?, &params.title).await?;
    Ok(wire::Empty {})
}

pub async fn export(
    door: &Arc<dyn ApiDoor>,
    params: wire::ExportParams,
) -> Result<wire::ExportResult, Error> {
    let hub = &door.live().hub;
    let format = match params.format {
        None | Some(wire::ExportFormat::Markdown) => Format::Markdown,
        Some(wire::ExportFormat::Json) => Format::Json,
    };
    Ok(wire::ExportResult {
        text: export::text(hub, &hub.history.find(&params.session_id).await?, format).await?,
    })
}
