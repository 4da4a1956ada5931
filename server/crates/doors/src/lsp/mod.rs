//! The LSP door. `sync` follows the editor's documents and sends it edits. `stock` is the user interface that
//! any editor can show, made of diagnostics, code actions, messages and files. `quirks` has what single editors
//! need beyond the specification. Plugins also get the methods of `api` on the same connection.

mod capabilities;
mod client;
mod door;
mod folders;
mod initialize;
mod quirks;
mod server;
mod stock;
mod sync;
mod uris;

use std::path::PathBuf;
use std::sync::Arc;

use pillion_engine::Hub;
use pillion_process::system::terminal::interruption;
use tokio_util::sync::CancellationToken;

use self::server::Router;
use crate::exit::Exit;
use crate::rpc::{self, Framing, Peer};

/// Serves an editor on stdin and stdout. `client_process_id` is the editor's process, if the command line names it.
pub async fn serve(hub: Arc<Hub>, pages_folder: PathBuf, client_process_id: Option<u32>) -> Exit {
    let peer = Peer::new(std::io::stdout(), Framing::Headers);
    let client_died = CancellationToken::new();
    let mut router = Router::new(hub.clone(), peer.clone(), pages_folder, client_died.clone());
    router.watch_client_process(client_process_id);
    let exit = tokio::select! {
        () = rpc::serve(std::io::stdin(), &peer, &mut router) => router.exit_status(),
        () = client_died.cancelled() => router.status_of_exit_notification(),
        () = interruption() => Exit::Cancelled,
    };
    match router.door() {
        Some(door) => door.shut_down().await,
        None => hub.shut_down().await,
    }
    peer.close().await;
    exit
}
