//! What one command may reach.

use std::path::PathBuf;

use crate::environment::Environment;

/// What one command may reach. Every path is absolute, and only those in `revealed` may contain links. If two
/// paths contain a file, the longer one counts. Everything else can be read, except the folders where other
/// programs keep their sockets.
#[derive(Clone, Debug, Default)]
pub struct Bounds {
    pub writable: Vec<PathBuf>,
    /// Under Landlock, one of these stays writable if it is within a writable folder.
    pub read_only: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Folders in which a command sees only what the other lists name.
    pub concealed: Vec<PathBuf>,
    /// What can be read although it is in a concealed folder, unless it is hidden.
    pub revealed: Vec<PathBuf>,
    /// Places where nothing may be made or changed, which need not exist. The tracer sees to that, so it holds
    /// only for a command that is traced, and not against one that races the tracer.
    pub reserved: Vec<PathBuf>,
    /// Whether the command has the user's network.
    pub network: bool,
    /// The user's loopback ports that the command may reach even without `network`.
    pub host_ports: Vec<u16>,
    /// The client's variables, which say where its programs and its sockets are.
    pub environment: Environment,
}
