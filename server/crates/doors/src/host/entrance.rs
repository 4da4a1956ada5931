//! Lets guests in.

use std::io::{self, BufReader, Write};
use std::path::Path;
use std::time::Duration;

use pillion_config::folders::Folders;
use pillion_engine::{Hub, new_id};
use pillion_process::system::local_socket::{Listener, Stream};
use pillion_workspace::off_thread;

use super::address::{Address, Claim, Record, VERSION};
use super::hello::{Hello, WELCOME};
use super::surroundings;
use crate::rpc::Framing;

/// How long a connection may take to say who it is.
const HELLO_LIMIT: Duration = Duration::from_secs(10);
/// The pause after a connection could not be accepted, as when descriptors have run out.
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// Dropping it removes its files.
pub struct Entrance {
    listener: Listener,
    token: String,
    _claim: Claim,
}

/// Dropping it ends the connection.
pub struct Guest {
    pub hello: Hello,
    pub stream: Stream,
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.stream.close();
    }
}

impl Entrance {
    /// Opens a host's entrance. `None` if another process has that address.
    pub fn of_host(hub: &Hub, folders: &Folders, name: String, workspace: &Path) -> io::Result<Option<Self>> {
        Self::open(
            hub,
            folders,
            Address::named(folders, name),
            Some(workspace.to_string_lossy().into_owned()),
        )
    }

    /// Opens an entrance that guests find only through the sessions that run here.
    pub fn unlisted(hub: &Hub, folders: &Folders) -> io::Result<Option<Self>> {
        Self::open(hub, folders, Address::named(folders, new_id()), None)
    }

    fn open(
        hub: &Hub,
        folders: &Folders,
        address: Address,
        workspace: Option<String>,
    ) -> io::Result<Option<Self>> {
        let Some(claim) = address.claim()? else { return Ok(None) };
        let token = [new_id(), new_id(), new_id()].concat();
        claim.publish(&Record {
            pid: std::process::id(),
            version: VERSION.to_owned(),
            workspace,
            surroundings: surroundings::digest(folders, hub.config.environment()),
            token: token.clone(),
        })?;
        let listener = Listener::bind(&address.socket())?;
        hub.history.set_address(address.name);
        Ok(Some(Self { listener, token, _claim: claim }))
    }

    /// Waits for a connection. The future that it returns waits for that one's hello, so a silent one holds up no other.
    pub async fn accept(&self) -> impl Future<Output = Option<Guest>> + use<> {
        let stream = loop {
            match self.listener.accept().await {
                Ok(stream) => break stream,
                Err(error) => tracing::warn!(%error, "cannot accept a connection"),
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        };
        let token = self.token.clone();
        off_thread(move || greet(stream, &token))
    }
}

fn greet(mut stream: Stream, token: &str) -> Option<Guest> {
    stream.set_read_limit(Some(HELLO_LIMIT)).ok()?;
    // A guest sends nothing more until it is welcomed, so the buffer takes nothing but this line.
    let line = Framing::Lines.read(&mut BufReader::new(stream.clone())).ok()??.ok()?;
    let hello = serde_json::from_slice::<Hello>(&line).ok().filter(|hello| hello.token == token)?;
    stream.set_read_limit(None).ok()?;
    stream.write_all(&[WELCOME]).ok()?;
    Some(Guest { hello, stream })
}
