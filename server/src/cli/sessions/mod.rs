//! `pillion sessions`.

mod diff;
mod export;
mod list;
mod live;
mod open;
mod rewind;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Subcommand;
use pillion_config::folders::Folders;
use pillion_doors::deletion;
use pillion_doors::exit::Exit;
use pillion_doors::host::Holder;
use pillion_doors::render::export::Format;
use pillion_doors::render::sessions::summary_line;
use pillion_doors::render::wording::counted;
use pillion_engine::Hub;
use pillion_workspace::resolve_chosen;

use super::shared::ending::Failure;
use super::shared::here;
use super::visit;
use crate::terminal::{err, fail, out};

#[derive(Subcommand)]
pub enum Arguments {
    /// List this workspace's sessions, newest first
    List {
        /// Those of every workspace
        #[arg(long)]
        all: bool,
        /// At most this many
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
        /// Those after this one, which is the last of the page before
        #[arg(long, value_name = "ID")]
        after: Option<String>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Print one session
    Show {
        /// Its id, or the start of it
        id: String,
        /// Accepted for symmetry: an id is found in any workspace
        #[arg(long, hide = true)]
        all: bool,
        /// Print the whole log as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a session, and go on printing until its turn ends
    Follow {
        /// Its id, or the start of it
        id: String,
    },
    /// Stop a session's turn and its tasks
    Stop {
        /// Its id, or the start of it
        id: String,
    },
    /// Find the sessions with this text in a prompt or a reply, whatever its case
    Search {
        text: String,
        /// In every workspace
        #[arg(long)]
        all: bool,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Copy a conversation into a new session, and print its id
    Fork {
        /// Its id, or the start of it
        id: String,
        /// The last turn to copy [default: the last that has ended]
        #[arg(long, value_name = "N")]
        turn: Option<u32>,
    },
    /// Write a conversation as Markdown, or its whole log as JSON
    Export {
        /// Its id, or the start of it
        id: String,
        /// [default: markdown, or json for a file of that ending]
        #[arg(long, value_enum)]
        format: Option<export::FormatFlag>,
        /// A new file, in place of stdout
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Give a session another title
    Rename {
        /// Its id, or the start of it
        id: String,
        title: String,
    },
    /// Make a session belong to another folder, with its pending review
    Move {
        /// Its id, or the start of it
        id: String,
        /// [default: the current one]
        folder: Option<PathBuf>,
    },
    /// Delete this workspace's old sessions, but for those with a review pending. Without --yes it only lists them
    Prune {
        /// Those last used more than this many days ago
        #[arg(long, value_name = "DAYS", default_value_t = 90)]
        older_than: u32,
        /// Those of every workspace
        #[arg(long)]
        all: bool,
        /// Do it
        #[arg(long)]
        yes: bool,
    },
    /// Delete a session for good, with its pending review
    Delete {
        /// Its id, or the start of it
        id: String,
    },
    /// Take back a session's last turns. Without --yes it only shows what it would do
    Rewind(rewind::Arguments),
    /// Print what a session's last turns changed in the files
    Diff(diff::Arguments),
}

#[derive(Debug, thiserror::Error)]
#[error("There is no folder {0}.")]
struct NoSuchFolder(PathBuf);

/// Has the Pillion in which the session is live carry out the subcommand. `None` if it can be done here.
pub async fn run_elsewhere(hub: &Hub, folders: &Folders, arguments: &Arguments) -> Option<Exit> {
    let id = match arguments {
        Arguments::Follow { id }
        | Arguments::Stop { id }
        | Arguments::Rename { id, .. }
        | Arguments::Move { id, .. }
        | Arguments::Delete { id }
        | Arguments::Rewind(rewind::Arguments { id, .. })
        | Arguments::Diff(diff::Arguments { id, .. }) => id,
        _ => return None,
    };
    let holder = Holder::of(hub, folders, &hub.history.find(id).await.ok()?.id)?;
    visit::run(hub, folders, holder, None).await.unwrap_or_else(|error| Some(fail(Exit::Failed, error)))
}

pub async fn run(hub: &Arc<Hub>, arguments: Arguments) -> Result<(), Failure> {
    let folder_unless = |all: bool| (!all).then(here::folder).transpose();
    match arguments {
        Arguments::List { all, limit, after, json } => {
            list::list(hub, folder_unless(all)?.as_deref(), limit, after, json).await
        }
        Arguments::Search { text, all, json } => {
            list::search(hub, folder_unless(all)?.as_deref(), &text, json).await
        }
        Arguments::Show { id, json, .. } => {
            let format = if json { Format::Json } else { Format::Markdown };
            export::run(hub, &id, Some(format), None).await
        }
        Arguments::Export { id, format, output } => {
            export::run(hub, &id, format.map(Format::from), output).await
        }
        Arguments::Follow { id } => live::follow(hub, &id).await,
        Arguments::Stop { id } => live::stop(hub, &id).await,
        Arguments::Fork { id, turn } => fork(hub, &id, turn).await,
        Arguments::Rename { id, title } => {
            Ok(hub.history.rename(&hub.history.find(&id).await?, &title).await?)
        }
        Arguments::Move { id, folder } => relocate(hub, &id, folder).await,
        Arguments::Delete { id } => delete(hub, &id).await,
        Arguments::Prune { older_than, all, yes } => {
            prune(hub, folder_unless(all)?.as_deref(), older_than, yes).await
        }
        Arguments::Diff(arguments) => diff::run(hub, arguments).await,
        Arguments::Rewind(arguments) => rewind::run(hub, arguments).await,
    }
}

async fn fork(hub: &Hub, id: &str, turn: Option<u32>) -> Result<(), Failure> {
    let copy = hub.history.fork(&hub.history.find(id).await?, turn).await?;
    out(&format!("{}\n", copy.id));
    Ok(())
}

async fn relocate(hub: &Hub, id: &str, folder: Option<PathBuf>) -> Result<(), Failure> {
    let folder = resolve_chosen(&here::folder()?.join(folder.unwrap_or_default()));
    if !folder.is_dir() {
        return Err(Failure::usage(NoSuchFolder(folder)));
    }
    let session = hub.history.find(id).await?;
    hub.close_if_idle(&session.id).await?;
    hub.history.relocate(&session, &folder).await?;
    out(&format!("It now belongs to {}\n", folder.display()));
    Ok(())
}

async fn delete(hub: &Hub, id: &str) -> Result<(), Failure> {
    let session = hub.history.find(id).await?;
    deletion::delete(hub, &session).await?;
    out(&format!("Deleted {}\n", summary_line(&session)));
    Ok(())
}

async fn prune(hub: &Hub, folder: Option<&Path>, days: u32, is_confirmed: bool) -> Result<(), Failure> {
    let old = hub.history.prunable(folder, days).await?;
    for session in &old {
        out(&format!("{}\n", summary_line(session)));
    }
    if old.is_empty() {
        let age = counted(days as usize, "day");
        err(&format!("No session is over {age} old, but for any with a review pending.\n"));
    } else if is_confirmed {
        err(&format!("Deleted {}.\n", counted(deletion::prune(hub, &old).await?, "session")));
    } else {
        err(&format!("Nothing was deleted. --yes deletes {} for good.\n", counted(old.len(), "session")));
    }
    Ok(())
}
