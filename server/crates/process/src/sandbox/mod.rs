//! Keeps a session's commands within bounds. This is only the means: the engine says what the bounds are.

mod layout;
mod namespaces;
mod ports;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#[path = "linux/mod.rs"]
pub(crate) mod system;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "unsupported.rs"]
pub(crate) mod system;
mod temporary;

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::layout::{Layout, View};
use self::namespaces::Namespaces;
pub(crate) use self::namespaces::{KEEP_FOLDER, NAMESPACES};
use self::ports::Ports;
pub use self::ports::Published;
pub use self::temporary::TemporaryFolder;
pub(crate) use self::temporary::remove_folder;
use crate::launch::Guard;

/// So that tools fail at once, or use what they have, and do not wait for a network that is not there.
const OFFLINE: [(&str, &str); 7] = [
    ("CARGO_NET_OFFLINE", "true"),
    ("npm_config_offline", "true"),
    ("npm_config_update_notifier", "false"),
    ("PIP_RETRIES", "0"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("UV_OFFLINE", "1"),
    ("GOPROXY", "off"),
];
const LOOPBACK: &str = "localhost,127.0.0.1,::1";

/// What one command may reach. Every path is absolute and, but for `revealed`, free of links. Of two that hold a
/// file, the longer counts. All else can be read, but for the folders where other programs keep their sockets.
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
    /// The user's loopback ports that it may reach without that.
    pub host_ports: Vec<u16>,
}

impl Bounds {
    /// Whether a command finds nothing at this path, whatever is really there.
    pub fn is_out_of_view(&self, path: &Path) -> bool {
        let layout = Layout::new(self);
        let holds_something = layout.entries().any(|(listed, _)| listed.starts_with(path));
        layout.view_of(path).is_cover() && !holds_something
    }
}

/// What a command under Landlock may connect to.
#[derive(Serialize, Deserialize)]
pub(crate) enum Network {
    Open,
    /// These TCP ports of any host, since Landlock knows no addresses.
    Ports(Vec<u16>),
    Closed,
}

/// What a session's commands share: a temporary folder and, in the full sandbox, processes and a network.
pub struct Sandbox {
    temporary: Arc<TemporaryFolder>,
    /// None under Landlock.
    isolation: Option<Isolation>,
}

struct Isolation {
    namespaces: Arc<Namespaces>,
    ports: Ports,
}

impl Sandbox {
    /// The full sandbox.
    pub async fn with_namespaces(temporary: Arc<TemporaryFolder>) -> io::Result<Self> {
        let namespaces = Arc::new(Namespaces::start(temporary.path()).await?);
        let ports = Ports::new(namespaces.clone());
        Ok(Self { temporary, isolation: Some(Isolation { namespaces, ports }) })
    }

    pub fn with_landlock(temporary: Arc<TemporaryFolder>) -> io::Result<Self> {
        system::check_landlock()?;
        Ok(Self { temporary, isolation: None })
    }

    /// False once something outside has ended its first process, after which no command can start in it.
    pub fn is_intact(&self) -> bool {
        self.isolation.as_ref().is_none_or(|isolation| isolation.namespaces.are_held())
    }

    /// Lets commands reach these loopback ports of the user's, and no others.
    pub async fn admit(&self, ports: &[u16]) -> io::Result<()> {
        match &self.isolation {
            Some(isolation) => isolation.ports.admit(ports).await,
            None => Ok(()),
        }
    }

    /// Lets the user reach the ports that now listen inside, and no others. Returns the new ones.
    pub async fn publish(&self) -> Vec<Published> {
        match &self.isolation {
            Some(isolation) => isolation.ports.publish().await,
            None => Vec::new(),
        }
    }

    /// How many TCP sockets are in use inside. This is much cheaper than `publish`.
    pub fn socket_count(&self) -> Option<u32> {
        self.isolation.as_ref()?.namespaces.socket_count().ok()
    }

    pub fn published(&self) -> Vec<Published> {
        self.isolation.iter().flat_map(|isolation| isolation.ports.published()).collect()
    }

    pub(crate) fn guard(&self, bounds: &Bounds) -> Guard {
        let layout = Layout::new(bounds);
        let temporary = self.temporary.path().to_owned();
        let network = match &bounds.host_ports[..] {
            _ if bounds.network => Network::Open,
            [] => Network::Closed,
            ports => Network::Ports(ports.to_vec()),
        };
        match &self.isolation {
            Some(_) => Guard::Namespaces { layout, temporary },
            None => Guard::Landlock { layout, temporary, network },
        }
    }

    /// Those that a command's supervisor enters.
    pub(crate) fn namespaces(&self, bounds: &Bounds) -> &[OwnedFd] {
        self.isolation.as_ref().map_or(&[], |isolation| isolation.namespaces.to_join(bounds.network))
    }

    pub(crate) fn variables(&self, bounds: &Bounds) -> Vec<(String, String)> {
        let temporary =
            if self.isolation.is_some() { "/tmp".into() } else { self.temporary.path().to_string_lossy() };
        let mut variables = vec![("TMPDIR", temporary.to_string())];
        // Go builds nothing, and uv runs nothing, without a cache that it can write to.
        variables.push(("GOCACHE", format!("{temporary}/go-build")));
        if !bounds.network {
            variables.push(("UV_CACHE_DIR", format!("{temporary}/uv")));
            let direct = [("no_proxy", LOOPBACK), ("NO_PROXY", LOOPBACK)];
            variables.extend(OFFLINE.into_iter().chain(direct).map(|(name, value)| (name, value.to_owned())));
        }
        variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }
}
