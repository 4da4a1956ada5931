//! Searching, forking, renaming and exporting stored sessions, which need not be open.

use std::path::PathBuf;

use pillion_engine::Engine;
use pillion_engine::past::{MOST_MATCHES, Match};
use pillion_text::one_line;
use pillion_workspace::resolve;
use serde::Deserialize;
use serde_json::json;

use crate::api::session::session_info;
use crate::render::export::{self, Format};
use crate::rpc::Outcome;

#[derive(Deserialize)]
pub(super) struct Search {
    query: String,
    cwd: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Fork {
    session_id: String,
    turn: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rename {
    session_id: String,
    title: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Export {
    session_id: String,
    format: Option<Format>,
}

pub(super) async fn rename(engine: &Engine, Rename { session_id, title }: Rename) -> Outcome {
    engine.rename(&engine.find(&session_id).await?, &title).await?;
    Ok(json!({}))
}

pub(super) async fn export(engine: &Engine, Export { session_id, format }: Export) -> Outcome {
    Ok(
        json!({ "text": export::text(engine, &engine.find(&session_id).await?, format.unwrap_or_default()).await? }),
    )
}

pub(super) async fn search(engine: &Engine, Search { query, cwd }: Search) -> Outcome {
    let workspace = cwd.as_deref().map(resolve);
    let found = engine.search(workspace.as_deref(), &query, MOST_MATCHES).await?;
    let row = |Match { session, excerpt }| {
        let mut row = json!(session_info(session, cwd.clone()));
        row["excerpt"] = one_line(&excerpt, 200).into();
        row
    };
    Ok(json!({ "sessions": Vec::from_iter(found.into_iter().map(row)) }))
}

pub(super) async fn fork(engine: &Engine, Fork { session_id, turn }: Fork) -> Outcome {
    Ok(json!(session_info(engine.fork(&engine.find(&session_id).await?, turn).await?, None)))
}
