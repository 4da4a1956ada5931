//! `pillion sessions`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use pillion_engine::{Engine, Error, Event, Frontend, Session, one_line};
use pillion_store::{Match, Page, Summary};
use pillion_workspace::{Workspace, resolve};
use serde_json::{Value, json};

use crate::cli::Sessions;
use crate::deletion;
use crate::export::{self, Format};
use crate::folders;
use crate::terminal::{Exit, err, fail, out, out_as_is, out_json};
use crate::wording::counted;

pub const MOST_MATCHES: usize = 100;

pub async fn run(engine: &Arc<Engine>, command: Sessions) -> Exit {
    let here = |all: bool| (!all).then(folders::current).transpose().map_err(Error::Settings);
    let outcome = async {
        match command {
            Sessions::List { all, limit, after, json } => {
                list(engine, here(all)?.as_deref(), limit, after, json).await?
            }
            Sessions::Search { text, all, json } => search(engine, here(all)?.as_ref(), &text, json).await?,
            Sessions::Show { id, json, .. } => {
                export(engine, &id, Some(if json { Format::Json } else { Format::Markdown }), None).await?
            }
            Sessions::Export { id, format, output } => export(engine, &id, format, output).await?,
            Sessions::Fork { id, turn } => fork(engine, &id, turn).await?,
            Sessions::Rename { id, title } => engine.rename(&engine.find(&id).await?, &title).await?,
            Sessions::Move { id, folder } => relocate(engine, &id, folder).await?,
            Sessions::Delete { id } => delete(engine, &id).await?,
            Sessions::Prune { older_than, all, yes } => {
                prune(engine, here(all)?.as_deref(), older_than, yes).await?
            }
            Sessions::Diff(arguments) => return Ok(crate::diffs::command_line(engine, arguments).await),
            Sessions::Rewind(arguments) => return Ok(crate::rewind::command_line(engine, arguments).await),
        }
        Ok(Exit::Done)
    };
    outcome.await.unwrap_or_else(|error| {
        fail(if let Error::Settings(_) = error { Exit::Usage } else { Exit::Failed }, error)
    })
}

/// A stored session with its review, for a command that works on its files.
pub async fn open(engine: &Arc<Engine>, id: &str) -> Result<Arc<Session>, String> {
    let summary = engine.find(id).await.map_err(|error| error.to_string())?;
    let workspace = Workspace::with_review(summary.workspace.clone().into());
    engine.recover_files(&workspace).await.iter().for_each(|said| err(&format!("{said}\n")));
    engine.resume(&summary, workspace, Arc::new(Notices)).await.map_err(|error| error.to_string())
}

/// Waits until all that a command has done with a session from `open` is stored. The session is not closed,
/// since that would store its whole review as the disk has it, and an editor may hold newer texts.
pub async fn finish(engine: &Engine) -> Result<(), String> {
    let stored = engine.store.ready().await.map_err(|error| error.to_string());
    engine.leave_files();
    stored
}

/// Prints what a session has to tell the user.
struct Notices;

impl Frontend for Notices {
    fn has_user(&self) -> bool {
        false
    }

    fn event(&self, _: &Arc<Session>, event: &Event) {
        if let Event::Notice(text) = event {
            err(&format!("{text}\n"));
        }
    }
}

async fn list(
    engine: &Engine,
    folder: Option<&Path>,
    limit: Option<u32>,
    after: Option<String>,
    json: bool,
) -> Result<(), Error> {
    let workspace = folder.map(|folder| folder.to_string_lossy().into_owned());
    let after = match after {
        Some(id) => engine.find(&id).await.map(|last| Some((last.updated_at, last.id)))?,
        None => None,
    };
    let sessions = engine.store.list(Page { workspace, after, limit }).await?;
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
    deletion::delete(engine, &session).await?;
    out(&format!("Deleted {}\n", summary_line(&session)));
    Ok(())
}

async fn export(
    engine: &Engine,
    id: &str,
    format: Option<Format>,
    file: Option<PathBuf>,
) -> Result<(), Error> {
    let (session, format) =
        (engine.find(id).await?, format.or(file.as_deref().map(Format::of)).unwrap_or_default());
    match file {
        Some(file) => export::write(engine, &session, format, &file).await,
        None => export::text(engine, &session, format).await.map(|text| out_as_is(&text)),
    }
}

async fn relocate(engine: &Engine, id: &str, folder: Option<PathBuf>) -> Result<(), Error> {
    let folder = resolve(&folders::current().map_err(Error::Settings)?.join(folder.unwrap_or_default()));
    if !folder.is_dir() {
        return Err(Error::Settings(format!("There is no folder {}.", folder.display())));
    }
    engine.relocate(&engine.find(id).await?, &folder).await?;
    out(&format!("It now belongs to {}\n", folder.display()));
    Ok(())
}

async fn prune(engine: &Engine, folder: Option<&Path>, days: u32, is_meant: bool) -> Result<(), Error> {
    let old = engine.prunable(folder, days).await?;
    old.iter().for_each(|session| out(&format!("{}\n", summary_line(session))));
    err(&match old.len() {
        0 => format!(
            "No session is over {} old, but for any with a review pending.\n",
            counted(days as usize, "day")
        ),
        _ if is_meant => format!("Deleted {}.\n", counted(deletion::prune(engine, &old).await?, "session")),
        count => format!("Nothing was deleted. --yes deletes {} for good.\n", counted(count, "session")),
    });
    Ok(())
}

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
