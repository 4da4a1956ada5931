//! A stored session as Markdown or as JSON.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_engine::past::{Summary, subagents_in};
use pillion_engine::{Engine, Error};
use pillion_workspace::Workspace;
use serde::Deserialize;
use serde_json::{Value, json};

use super::sessions::to_json;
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

pub async fn text(engine: &Engine, session: &Summary, format: Format) -> Result<String, Error> {
    // A value may have become a secret since it was stored, or an older version may have stored it.
    engine.learn_secrets(session.workspace.as_ref()).await?;
    Ok(pillion_secrets::mask(&as_stored(engine, session, format).await?).into_owned())
}

async fn as_stored(engine: &Engine, session: &Summary, format: Format) -> Result<String, Error> {
    if format == Format::Json {
        return Ok(super::json::json_line(&whole(engine, session).await?));
    }
    let workspace = Workspace::new(PathBuf::from(&session.workspace), Arc::default(), None);
    let mut transcript =
        Transcript::new(&format!("# {}\n\nSession {} in {}", session.title, session.id, session.workspace));
    engine.replay(&session.id, &workspace).await?.iter().for_each(|event| transcript.push(event));
    Ok(pillion_text::plain_text(&format!("{}\n", transcript.text())))
}

async fn whole(engine: &Engine, session: &Summary) -> Result<Value, Error> {
    let (log, mut whole, mut below) = (engine.log(&session.id).await?, to_json(session), Vec::new());
    for key in subagents_in(&log.entries) {
        below.push(
            Box::pin(self::whole(engine, &engine.find(&format!("{}.{key}", session.id)).await?)).await?,
        );
    }
    (whole["entries"], whole["draft"], whole["subagents"]) =
        (json!(log.entries), json!(log.draft), json!(below));
    Ok(whole)
}

/// It replaces no file.
pub async fn write(engine: &Engine, session: &Summary, format: Format, file: &Path) -> Result<(), Error> {
    let text = text(engine, session, format).await?;
    let written = std::fs::File::create_new(file)
        .and_then(|mut new| std::io::Write::write_all(&mut new, text.as_bytes()));
    written.map_err(|error| match error.kind() {
        std::io::ErrorKind::AlreadyExists => {
            Error::Refused(format!("{} exists already. Give another name.", file.display()))
        }
        _ => Error::Refused(format!("Cannot write {}: {error}.", file.display())),
    })
}
