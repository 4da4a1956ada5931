//! `pillion sessions list` and `pillion sessions search`. With no folder, they cover every workspace.

use std::path::Path;

use pillion_doors::render::sessions::{SessionJson, summary_line};
use pillion_engine::Hub;
use pillion_engine::history::{MOST_MATCHES, Match};
use pillion_text::one_line;
use serde::Serialize;

use crate::cli::shared::ending::Failure;
use crate::terminal::{err, out, out_json};

/// A row of `search --json`.
#[derive(Serialize)]
struct MatchJson {
    #[serde(flatten)]
    session: SessionJson,
    excerpt: String,
}

pub async fn list(
    hub: &Hub,
    folder: Option<&Path>,
    limit: Option<u32>,
    after: Option<String>,
    as_json: bool,
) -> Result<(), Failure> {
    let last_before = match after {
        Some(id) => Some(hub.history.find(&id).await?),
        None => None,
    };
    let sessions =
        hub.history.list(folder, last_before.map(|last| (last.updated_at, last.id)), limit).await?;
    if as_json {
        out_json(&Vec::from_iter(sessions.iter().map(SessionJson::from)));
    } else if sessions.is_empty() && folder.is_some() {
        err("No sessions in this folder. --all lists every folder's.\n");
    } else if sessions.is_empty() {
        err("No sessions.\n");
    } else {
        let lines = sessions.iter().map(|session| match folder {
            Some(_) => format!("{}\n", summary_line(session)),
            None => format!("{}  ({})\n", summary_line(session), session.workspace),
        });
        out(&lines.collect::<String>());
    }
    Ok(())
}

pub async fn search(hub: &Hub, folder: Option<&Path>, text: &str, as_json: bool) -> Result<(), Failure> {
    let found = hub.history.search(folder, text, MOST_MATCHES).await?;
    if as_json {
        let row = |Match { session, excerpt }| MatchJson { session: SessionJson::from(&session), excerpt };
        out_json(&Vec::from_iter(found.into_iter().map(row)));
    } else if found.is_empty() {
        err("No session has that text.\n");
    } else {
        for Match { session, excerpt } in found {
            out(&format!("{}\n    {}\n", summary_line(&session), one_line(&excerpt, 200)));
        }
    }
    Ok(())
}
