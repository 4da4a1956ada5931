//! `pillion sessions`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use pillion_agent::{Engine, Error, one_line, replay};
use pillion_store::{Mark, Match, Page, Summary};
use pillion_workspace::Workspace;
use serde_json::{Value, json};

use crate::cli::Sessions;
use crate::folders;
use crate::terminal::{Exit, err, fail, out, out_json};
use crate::transcript::Transcript;

pub const MOST_MATCHES: usize = 100;

pub async fn run(engine: &Arc<Engine>, command: Sessions) -> Exit {
    let outcome = match command {
        Sessions::List { all: true, json } => list(engine, None, json).await,
        Sessions::List { all: false, json } => match folders::current() {
            Ok(folder) => list(engine, Some(&folder), json).await,
            Err(message) => return fail(Exit::Usage, message),
        },
        Sessions::Search { text, all, json } => match folders::current() {
            Ok(folder) => search(engine, (!all).then_some(&folder), &text, json).await,
            Err(message) => return fail(Exit::Usage, message),
        },
        Sessions::Fork { id, turn } => fork(engine, &id, turn).await,
        Sessions::Delete { id } => delete(engine, &id).await,
        Sessions::Rewind(arguments) => return crate::rewind::command_line(engine, arguments).await,
        Sessions::Show { id, json, .. } => show(engine, &id, json).await,
    };
    outcome.map_or_else(|error| fail(Exit::Failed, error), |()| Exit::Done)
}

async fn list(engine: &Engine, folder: Option<&Path>, json: bool) -> Result<(), Error> {
    let workspace = folder.map(|folder| folder.to_string_lossy().into_owned());
    let sessions = engine.store.list(Page { workspace, ..Page::default() }).await?;
    if json {
        out_json(&sessions.iter().map(to_json).collect());
    } else if sessions.is_empty() {
        err(if folder.is_some() {
            "No sessions in this folder. --all lists every folder's.\n"
        } else {
            "No sessions.\n"
        });
    } else {
        let place = |session: &Summary| {
            if folder.is_some() { String::new() } else { format!("  ({})", session.workspace) }
        };
        out(&sessions
            .iter()
            .map(|session| format!("{}{}\n", summary_line(session), place(session)))
            .collect::<String>());
    }
    Ok(())
}

async fn search(engine: &Engine, folder: Option<&PathBuf>, text: &str, json: bool) -> Result<(), Error> {
    let workspace = folder.map(|folder| folder.to_string_lossy().into_owned());
    let found = engine.store.search(workspace, text, MOST_MATCHES).await?;
    let row = |found: &Match| {
        let mut row = to_json(&found.session);
        row["excerpt"] = found.excerpt.clone().into();
        row
    };
    match json {
        true => out_json(&found.iter().map(row).collect()),
        false if found.is_empty() => err("No session has that text.\n"),
        false => found.iter().for_each(|found| {
            out(&format!("{}\n    {}\n", summary_line(&found.session), one_line(&found.excerpt, 200)))
        }),
    }
    Ok(())
}

async fn fork(engine: &Engine, id: &str, turn: Option<u32>) -> Result<(), Error> {
    out(&format!("{}\n", engine.fork(&engine.find(id).await?, turn).await?.id));
    Ok(())
}

async fn delete(engine: &Engine, id: &str) -> Result<(), Error> {
    let session = engine.find(id).await?;
    engine.delete(&session).await?;
    out(&format!("Deleted {}\n", summary_line(&session)));
    Ok(())
}

async fn show(engine: &Engine, id: &str, json: bool) -> Result<(), Error> {
    let summary = engine.find(id).await?;
    if json {
        let (log, mut session) = (engine.store.log(&summary.id, Mark::default()).await?, to_json(&summary));
        (session["entries"], session["draft"]) = (json!(log.entries), json!(log.draft));
        out_json(&session);
        return Ok(());
    }
    let workspace = Workspace::new(PathBuf::from(&summary.workspace), Arc::default(), None);
    let mut transcript =
        Transcript::new(&format!("# {}\n\nSession {} in {}", summary.title, summary.id, summary.workspace));
    replay(&engine.store, &summary.id, &workspace).await?.iter().for_each(|event| transcript.push(event));
    out(&format!("{}\n", transcript.text()));
    Ok(())
}

fn to_json(session: &Summary) -> Value {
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
