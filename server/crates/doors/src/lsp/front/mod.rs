//! `pillion lsp` as the editor sees it: a small process that passes messages between the editor and the workspace's
//! host. Where no host can be had, it runs the engine itself, which then ends with the editor.

mod memory;
mod passing;

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use pillion_config::folders::Folders;
use pillion_engine::Hub;
use pillion_process::system::process_exit;
use pillion_process::system::terminal::interruption;
use pillion_workspace::off_thread;

use self::passing::{Ending, Passing};
use super::connection;
use super::door::Setting;
use super::folders::find_root;
use super::initialize::Initialization;
use crate::exit::Exit;
use crate::host::Hello;
use crate::rpc::{Framing, Incoming};

/// How long the host may take to close the editor's sessions.
const LEAVING_LIMIT: Duration = Duration::from_secs(25);

/// Serves an editor on stdin and stdout. `client_process_id` is the editor's process, if the command line names it.
pub async fn serve(hub: Arc<Hub>, folders: Folders, client_process_id: Option<u32>) -> Exit {
    let mut interrupted = std::pin::pin!(interruption());
    let first = tokio::select! {
        first = off_thread(passing::next_from_editor) => first,
        () = &mut interrupted => return Exit::Cancelled,
        () = exit_of(client_process_id) => return Exit::Failed,
    };
    let Some(first) = first else { return Exit::Done };
    // Any host can serve an editor that does not begin with `initialize`, so that one gets its current folder's.
    let params = match Incoming::parse(&first) {
        Ok(Incoming::Call { method, params, .. }) if method == "initialize" => params,
        _ => serde_json::Value::Null,
    };
    let initialization = Initialization::read(&params);
    let environment = hub.config.environment();
    let hello = Hello::of_this_process(environment);
    let started_in = hello.folder();
    let root = find_root(initialization.root, &initialization.capabilities, started_in.clone(), environment);
    let editor_died = [exit_of(client_process_id), exit_of(initialization.process_id)];
    let ended = async {
        tokio::select! {
            () = interrupted => Some(Exit::Cancelled),
            _ = futures_util::future::select_all(editor_died.map(Box::pin)) => None,
        }
    };

    let (passing, mut endings) = match Passing::connect(folders.clone(), root, hello) {
        Ok(connected) => connected,
        Err(error) => {
            tracing::warn!(%error, "there is no host, so this process runs the engine");
            let mut taken = Vec::new();
            Framing::Headers.write(&first, &mut taken);
            let input = io::Cursor::new(taken).chain(io::stdin());
            let setting = Setting { folders, started_in, shown_session: None };
            let exit =
                connection::serve(hub.clone(), setting, input, io::stdout(), async |_| ended.await).await;
            hub.shut_down().await;
            return exit;
        }
    };
    passing.start(first);
    let exit = tokio::select! {
        ending = endings.recv() => match ending {
            Some(Ending::EditorLeft) => passing.life_cycle().exit_status(),
            _ => return Exit::Failed,
        },
        exit = ended => exit.unwrap_or(passing.life_cycle().status_of_exit_notification()),
    };
    let _ = tokio::time::timeout(LEAVING_LIMIT, off_thread(move || passing.leave())).await;
    exit
}

/// An id that names no process of this user's never ends: the editor may be in a container or on another machine.
fn exit_of(process_id: Option<u32>) -> impl Future<Output = ()> {
    let exit = process_id.and_then(process_exit);
    async {
        match exit {
            Some(exit) => exit.await,
            None => std::future::pending().await,
        }
    }
}
