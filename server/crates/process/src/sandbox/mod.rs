//! Keeps a session's commands within bounds. This is only the means: the engine says what the bounds are.

mod bounds;
mod kind;
mod layers;
pub(crate) mod layout;

use std::io;
use std::sync::Arc;

use futures_util::future::BoxFuture;

pub use self::bounds::Bounds;
pub use self::kind::SandboxKind;
pub use self::layers::{LayerKind, LayerStatus, LayeredSandbox, Layers, OwnFolder};
use crate::spawner::{ShellCommand, SpawnedCommand};
use crate::trace::WriteObserver;

/// What a session's commands run in. They share its temporary folder and, if it has them, its processes and
/// its network. The provided methods are those of a sandbox with no processes and no network of its own.
pub trait Sandbox: Send + Sync {
    /// Starts a command that can reach only what `bounds` allow. If the sandbox can trace the command,
    /// `observer` hears which files it writes.
    fn spawn(
        &self,
        command: &ShellCommand,
        bounds: &Bounds,
        observer: Option<Arc<dyn WriteObserver>>,
    ) -> io::Result<SpawnedCommand>;

    /// The path of the temporary folder, as commands see it.
    fn temporary_path(&self) -> String;

    /// False once something outside has ended the sandbox, after which no command can start in it.
    fn is_intact(&self) -> bool {
        true
    }

    /// Lets commands reach these loopback ports of the user's, and no others.
    fn admit<'a>(&'a self, _ports: &'a [u16]) -> BoxFuture<'a, io::Result<()>> {
        Box::pin(async { Ok(()) })
    }

    /// Lets the user reach the ports that now listen inside, and no others. Returns the new ones.
    fn publish(&self) -> BoxFuture<'_, Vec<Published>> {
        Box::pin(async { Vec::new() })
    }

    fn published(&self) -> Vec<Published> {
        Vec::new()
    }

    /// How many TCP sockets are in use inside. This is much cheaper than `publish`.
    fn socket_count(&self) -> Option<u32> {
        None
    }
}

/// A port that listens inside, and where the user finds it: the same number, unless that is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Published {
    pub inside: u16,
    pub outside: u16,
}
