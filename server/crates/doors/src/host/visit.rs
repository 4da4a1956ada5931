//! Connects to another Pillion as its guest.

use std::io::{self, Read, Write};
use std::time::Duration;

use pillion_config::folders::Folders;
use pillion_engine::{Error, Hub};
use pillion_process::system::local_socket::Stream;
use pillion_workspace::off_thread;

use super::address::{Address, Record, VERSION};
use super::hello::{Hello, WELCOME};
use super::surroundings;

/// How long the other process may take to answer a hello.
const WELCOME_LIMIT: Duration = Duration::from_secs(10);

impl Address {
    /// Blocks until the other process has welcomed this one.
    pub fn visit(&self, hello: &Hello) -> io::Result<Stream> {
        let mut stream = Stream::connect(&self.socket())?;
        let hello = Hello { token: self.record()?.token, ..hello.clone() };
        stream.write_all(&[serde_json::to_vec(&hello)?, vec![b'\n']].concat())?;
        stream.set_read_limit(Some(WELCOME_LIMIT))?;
        let mut answer = [0];
        stream.read_exact(&mut answer)?;
        stream.set_read_limit(None)?;
        if answer == [WELCOME] { Ok(stream) } else { Err(io::ErrorKind::InvalidData.into()) }
    }
}

/// What a guest will do in the other process.
#[derive(Clone, Copy, PartialEq)]
pub enum Visit {
    /// The guest sends prompts, which must run in its own surroundings.
    WithPrompts,
    WithoutPrompts,
}

/// The other process in which a session is live.
pub struct Holder {
    pub address: Address,
    pub record: Record,
    session_id: String,
}

impl Holder {
    /// `None` if the session is live here or nowhere.
    pub fn of(hub: &Hub, folders: &Folders, session_id: &str) -> Option<Self> {
        let address = Address::named(folders, hub.history.holder_of(session_id)?);
        let record = address.running()?;
        Some(Self { address, record, session_id: session_id.to_owned() })
    }

    /// `None` if the process has ended meanwhile, so that the session is free.
    pub async fn visit(
        self,
        hub: &Hub,
        folders: &Folders,
        hello: Hello,
        visit: Visit,
    ) -> Result<Option<Stream>, Error> {
        let is_alike = self.record.surroundings == surroundings::digest(folders, hub.config.environment());
        if self.record.version != VERSION || visit == Visit::WithPrompts && !is_alike {
            return Err(Error::OpenElsewhere(self.session_id));
        }
        Ok(off_thread(move || self.address.visit(&hello).ok()).await)
    }
}
