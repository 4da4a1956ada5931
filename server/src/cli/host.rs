//! `pillion host`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Subcommand;
use pillion_config::folders::Folders;
use pillion_doors::exit::Exit;
use pillion_doors::host::{Address, Entrance, Hello, Record};
use pillion_engine::Hub;
use pillion_process::system::background;
use pillion_process::system::terminal::interruption;
use pillion_workspace::{off_thread, resolve_chosen};
use serde::Serialize;

use super::guests::{Guests, Serve};
use super::shared::ending::Failure;
use super::shared::here;
use crate::terminal::{err, out, out_json};

/// How long a new host waits for the editor that has started it.
const FIRST_GUEST_LIMIT: Duration = Duration::from_secs(10);
/// How long a host may take to stop. It may be taking back a change to many files.
const STOP_LIMIT: Duration = Duration::from_secs(30);
const STOP_POLL: Duration = Duration::from_millis(10);

#[derive(Subcommand)]
pub enum Arguments {
    /// List the hosts that run
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// End the hosts. Their turns are interrupted, and their tasks end
    Stop {
        /// Only the host of this workspace
        folder: Option<PathBuf>,
    },
    /// Be a host. `pillion lsp` starts this
    #[command(hide = true)]
    Run { address: String, workspace: PathBuf },
}

/// A row of `list --json`.
#[derive(Serialize)]
struct HostJson<'a> {
    pid: u32,
    version: &'a str,
    workspace: &'a str,
}

#[derive(Debug, thiserror::Error)]
#[error("The host of {workspace} does not stop. End it with `{}`, which loses nothing.", background::line_to_kill(*.pid))]
struct DoesNotStop {
    workspace: String,
    pid: u32,
}

pub async fn run(
    hub: &Arc<Hub>,
    folders: &Folders,
    serve: impl Serve,
    arguments: Arguments,
) -> Result<(), Failure> {
    match arguments {
        Arguments::List { json } => list(folders, json),
        Arguments::Stop { folder } => stop(folders, folder).await?,
        Arguments::Run { address, workspace } => match Entrance::of_host(hub, folders, address, &workspace) {
            Ok(Some(entrance)) => be_host(hub, folders, Guests::new(hub, folders, entrance, serve)).await?,
            Ok(None) => {}
            // The editor's process reads stdout.
            Err(error) => {
                out(&format!("cannot listen in {}: {error}", folders.hosts().display()));
                return Err(Failure::already_reported(Exit::Failed));
            }
        },
    }
    Ok(())
}

/// The hosts that run, each with its workspace, in the order of those.
fn hosts(folders: &Folders) -> Vec<(String, Address, Record)> {
    let all = Address::all(folders).into_iter();
    let mut hosts = Vec::from_iter(
        all.filter_map(|(address, record)| Some((record.workspace.clone()?, address, record))),
    );
    hosts.sort_by(|a, b| a.0.cmp(&b.0));
    hosts
}

fn list(folders: &Folders, as_json: bool) {
    let hosts = hosts(folders);
    let rows = hosts.iter().map(|(workspace, _, record)| HostJson {
        pid: record.pid,
        version: &record.version,
        workspace,
    });
    if as_json {
        out_json(&Vec::from_iter(rows));
    } else if hosts.is_empty() {
        err("No host is running.\n");
    } else {
        rows.for_each(|row| out(&format!("{}  {}  {}\n", row.pid, row.version, row.workspace)));
    }
}

async fn stop(folders: &Folders, folder: Option<PathBuf>) -> Result<(), Failure> {
    let mut hosts = hosts(folders);
    if let Some(folder) = folder {
        let folder = resolve_chosen(&here::folder()?.join(folder));
        hosts.retain(|(workspace, ..)| *workspace == folder.to_string_lossy());
    }
    if hosts.is_empty() {
        err("No host is running.\n");
    }
    for (workspace, address, record) in hosts {
        let asked = address.clone();
        // A host that does not take the request may have ended by itself.
        let _ = off_thread(move || asked.visit(&Hello::asking_to_stop())).await;
        let ended = async {
            while address.running().is_some_and(|running| running.pid == record.pid) {
                tokio::time::sleep(STOP_POLL).await;
            }
        };
        let does_not_stop = |_| DoesNotStop { workspace: workspace.clone(), pid: record.pid };
        tokio::time::timeout(STOP_LIMIT, ended).await.map_err(does_not_stop)?;
        out(&format!("Stopped the host of {workspace}\n"));
    }
    Ok(())
}

/// Serves until there is no guest and no session, or until it is told to stop.
async fn be_host(hub: &Arc<Hub>, folders: &Folders, mut guests: Guests<impl Serve>) -> Result<(), Failure> {
    let mut interrupted = std::pin::pin!(interruption());
    let asked_to_stop = guests.asked_to_stop.clone();
    hub.become_host();
    background::report_ready()?;
    let _ = tokio::time::timeout(FIRST_GUEST_LIMIT, guests.next_change()).await;
    let folders = folders.clone();
    // Listing the entrances removes the files that killed processes have left.
    tokio::task::spawn_blocking(move || Address::all(&folders));
    loop {
        let has_no_guests = guests.is_empty();
        tokio::select! {
            biased;
            () = &mut interrupted => break,
            () = asked_to_stop.cancelled() => break,
            () = guests.next_change() => {}
            () = hub.until_no_sessions(), if has_no_guests => break,
        }
    }
    hub.shut_down().await;
    guests.send_away().await;
    Ok(())
}
