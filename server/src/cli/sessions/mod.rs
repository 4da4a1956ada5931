//! `pillion sessions`.

mod diff;
mod rewind;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_config::folders;
use pillion_doors::deletion;
use pillion_doors::exit::Exit;
use pillion_doors::render::export::{self, Format};
use pillion_doors::render::sessions::{summary_line, to_json};
use pillion_doors::render::wording::counted;
use pillion_engine::past::{MOST_MATCHES, Match, Summary};
use pillion_engine::{Engine, Error, Event, Frontend, Session};
use pillion_text::one_line;
use pillion_workspace::{Workspace, resolve};

use crate::cli::Sessions;
use crate::terminal::{err, fail, out, out_as_is, out_json};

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
            Sessions::Export { id, format, output } => {
                export(engine, &id, format.map(Format::from), output).await?
            }
            Sessions::Fork { id, turn } => fork(engine, &id, turn).await?,
            Sessions::Rename { id, title } => engine.rename(&engine.find(&id).await?, &title).await?,
            Sessions::Move { id, folder } => relocate(engine, &id, folder).await?,
            Sessions::Delete { id } => delete(engine, &id).await?,
            Sessions::Prune { older_than, all, yes } => {
                prune(engine, here(all)?.as_deref(), older_than, yes).await?
            }
            Sessions::Diff(arguments) => return Ok(diff::command_line(engine, arguments).await),
            Sessions::Rewind(arguments) => return Ok(rewind::command_line(engine, arguments).await),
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
    let stored = engine.history_ready().await.map_err(|error| error.to_string());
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
    let after = match after {
        Some(id) => engine.find(&id).await.map(|last| Some((last.updated_at, last.id)))?,
        None => None,
    };
    let sessions = engine.list(folder, after, limit).await?;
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
    let found = engine.search(folder.map(PathBuf::as_path), text, MOST_MATCHES).await?;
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
