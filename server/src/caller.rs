//! Whose command line is being carried out: this process's own, or that of a guest whose session is live here. A
//! subcommand prints, finds its folder and hears of Ctrl-C through this, so that it works the same for both.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;

use pillion_config::{ConfigError, folders};
use pillion_doors::host::Hello;
use pillion_doors::rpc::Peer;
use pillion_process::system::terminal;
use tokio_util::sync::CancellationToken;

/// The notifications that a guest is sent. The first two have the text to print, and the last the exit status.
pub const STDOUT: &str = "stdout";
pub const STDERR: &str = "stderr";
pub const EXIT: &str = "exit";

tokio::task_local! {
    static CURRENT: Caller;
}

/// The default is this process itself.
#[derive(Clone, Default)]
pub struct Caller(Option<Arc<Guest>>);

struct Guest {
    hello: Hello,
    peer: Peer,
    interrupted: CancellationToken,
}

impl Caller {
    pub fn guest(hello: Hello, peer: Peer, interrupted: CancellationToken) -> Self {
        Self(Some(Arc::new(Guest { hello, peer, interrupted })))
    }

    pub fn current() -> Self {
        CURRENT.try_with(Clone::clone).unwrap_or_default()
    }

    /// Makes this the current caller for a subcommand.
    pub async fn run<T>(self, subcommand: impl Future<Output = T>) -> T {
        CURRENT.scope(self, subcommand).await
    }

    /// Makes this the current caller for a subscriber, which the engine calls from tasks of its own.
    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        CURRENT.sync_scope(self.clone(), work)
    }

    pub fn is_guest(&self) -> bool {
        self.0.is_some()
    }

    /// The folder that the command was started in.
    pub fn folder(&self) -> Result<PathBuf, ConfigError> {
        self.0.as_ref().map_or_else(folders::current, |guest| Ok(guest.hello.folder()))
    }

    /// The prompt that a guest's `exec` has read.
    pub fn prompt(&self) -> Option<String> {
        self.0.as_ref()?.hello.prompt.clone()
    }

    pub fn stdout_is_terminal(&self) -> bool {
        self.0
            .as_ref()
            .map_or_else(|| std::io::stdout().is_terminal(), |guest| guest.hello.stdout_is_terminal)
    }

    /// Resolves on Ctrl-C, `kill`, or a closed terminal. They are caught from this call on.
    pub fn interruption(&self) -> impl Future<Output = ()> + use<> {
        let of_guest = self.0.as_ref().map(|guest| guest.interrupted.clone());
        let of_process = of_guest.is_none().then(terminal::interruption);
        async move {
            match (of_guest, of_process) {
                (Some(interrupted), _) => interrupted.cancelled().await,
                (_, Some(signal)) => signal.await,
                (None, None) => {}
            }
        }
    }

    pub fn write_stdout(&self, text: &str) {
        self.write(STDOUT, std::io::stdout(), text);
    }

    pub fn write_stderr(&self, text: &str) {
        self.write(STDERR, std::io::stderr(), text);
    }

    /// A closed pipe is no failure.
    fn write(&self, name: &str, mut own: impl Write, text: &str) {
        match &self.0 {
            Some(guest) => guest.peer.notify(name, [text]),
            None => drop(own.write_all(text.as_bytes()).and_then(|()| own.flush())),
        }
    }
}
