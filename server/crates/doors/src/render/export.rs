//! A stored session as Markdown or as JSON.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pillion_engine::history::{Entry, Summary, subagents_in};
use pillion_engine::{Error, Services};
use pillion_workspace::{Workspace, off_thread};
use serde::{Deserialize, Serialize};

use super::json::json_line;
use super::sessions::SessionJson;
use super::transcript::Transcript;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Markdown,
    Json,
}

impl Format {
    pub fn of(file: &Path) -> Self {
        if file.extension().is_some_and(|ending| ending == "json") { Self::Json } else { Self::Markdown }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("{0} exists already. Give another name.")]
    Exists(PathBuf),
    #[error("Cannot write {file}: {source}.")]
    Io { file: PathBuf, source: io::Error },
}

/// A session's whole log, and those of its subagents.
#[derive(Serialize)]
struct LogJson {
    #[serde(flatten)]
    session: SessionJson,
    entries: Vec<Entry>,
    /// The part of an answer that had streamed when its process stopped.
    draft: String,
    subagents: Vec<LogJson>,
}

/// The session's text, with its secrets masked.
pub async fn text(services: &Services, session: &Summary, format: Format) -> Result<String, Error> {
    // A value may have become a secret since it was stored, or an older version may have stored it.
    services.learn_secrets(session.workspace.as_ref()).await?;
    let unmasked = match format {
        Format::Markdown => markdown(services, session).await?,
        Format::Json => json_line(&log_json(services, session).await?),
    };
    Ok(pillion_secrets::mask(&unmasked).into_owned())
}

async fn markdown(services: &Services, session: &Summary) -> Result<String, Error> {
    let workspace = Workspace::new(PathBuf::from(&session.workspace), &Default::default());
    let mut transcript =
        Transcript::new(&format!("# {}\n\nSession {} in {}", session.title, session.id, session.workspace));
    for event in pillion_engine::replay(&services.history, &session.id, &workspace).await? {
        transcript.push(&event);
    }
    Ok(pillion_text::plain_text(&format!("{}\n", transcript.text())))
}

async fn log_json(services: &Services, session: &Summary) -> Result<LogJson, Error> {
    let log = services.history.log(&session.id).await?;
    let mut subagents = Vec::new();
    for key in subagents_in(&log.entries) {
        let subagent = services.history.find(&format!("{}.{key}", session.id)).await?;
        subagents.push(Box::pin(log_json(services, &subagent)).await?);
    }
    Ok(LogJson { session: session.into(), entries: log.entries, draft: log.draft, subagents })
}

/// Writes a new file, and never replaces one.
pub async fn write_new(file: &Path, text: String) -> Result<(), WriteError> {
    let path = file.to_owned();
    let written = off_thread(move || std::fs::File::create_new(path)?.write_all(text.as_bytes())).await;
    written.map_err(|source| match source.kind() {
        io::ErrorKind::AlreadyExists => WriteError::Exists(file.to_owned()),
        _ => WriteError::Io { file: file.to_owned(), source },
    })
}
