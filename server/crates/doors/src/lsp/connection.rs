//! Serves one editor, from its first message until it leaves.

use std::io::{Read, Write};
use std::sync::Arc;

use pillion_config::folders::Folders;
use pillion_engine::Hub;
use tokio_util::sync::CancellationToken;

use super::door::Setting;
use super::server::Router;
use crate::exit::Exit;
use crate::host::Guest;
use crate::rpc::{self, Framing, Peer};

/// Tells the front that the host is ending on purpose, so that it starts no other until the editor needs one.
pub(super) const HOST_STOPS: &str = "$/pillion/hostStops";

/// Serves an editor whose `pillion lsp` has come to this host.
pub async fn serve_guest(hub: Arc<Hub>, folders: Folders, guest: &Guest, host_stops: &CancellationToken) {
    let setting = Setting {
        folders,
        started_in: guest.hello.folder(),
        shown_session: guest.hello.shown_session.clone(),
    };
    let stopped = async |peer: &Peer| {
        host_stops.cancelled().await;
        peer.notify(HOST_STOPS, ());
        None
    };
    serve(hub, setting, guest.stream.clone(), guest.stream.clone(), stopped).await;
}

/// `ended` resolves if the connection must end though the editor has not closed it, with the status to exit with. With
/// `None`, that is the one for an editor which has died.
pub(super) async fn serve(
    hub: Arc<Hub>,
    setting: Setting,
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    ended: impl AsyncFnOnce(&Peer) -> Option<Exit>,
) -> Exit {
    let peer = Peer::new(output, Framing::Headers);
    let mut router = Router::new(hub, peer.clone(), setting);
    let exit = tokio::select! {
        () = rpc::serve(input, &peer, &mut router) => router.life_cycle.exit_status(),
        exit = ended(&peer) => exit.unwrap_or(router.life_cycle.status_of_exit_notification()),
    };
    if let Some(door) = router.door() {
        door.leave().await;
    }
    peer.close().await;
    exit
}
