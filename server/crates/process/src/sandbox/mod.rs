//! Keeps a session's commands within bounds. This is only the means: the engine says what the bounds are.

mod bubblewrap;
mod landlock;
mod namespaces;
mod ports;
mod temporary;

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::landlock::under_landlock;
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

/// What one command may reach. Every path is absolute and free of links. Of two that hold a file, the
/// longer counts. All else can be read, but for the folders where other programs keep their sockets.
#[derive(Clone, Debug, Default)]
pub struct Bounds {
    pub writable: Vec<PathBuf>,
    /// Landlock can only add rights, so it keeps to neither of these two.
    pub read_only: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Nor to this.
    pub network: bool,
}

/// What a session's commands share: a temporary folder and, under bubblewrap, processes and a network.
pub struct Sandbox {
    temporary: Arc<TemporaryFolder>,
    bubblewrap: Option<Bubblewrap>,
}

struct Bubblewrap {
    program: PathBuf,
    namespaces: Arc<Namespaces>,
    ports: Ports,
}

impl Sandbox {
    pub async fn bubblewrap(program: PathBuf, temporary: Arc<TemporaryFolder>) -> io::Result<Self> {
        let namespaces = Arc::new(Namespaces::start(&program, temporary.path()).await?);
        let ports = Ports::new(namespaces.clone());
        Ok(Self { temporary, bubblewrap: Some(Bubblewrap { program, namespaces, ports }) })
    }

    pub fn landlock(temporary: Arc<TemporaryFolder>) -> io::Result<Self> {
        under_landlock(&[], || Ok(()))?;
        Ok(Self { temporary, bubblewrap: None })
    }

    /// False once something outside has ended its first process, after which no command can start in it.
    pub fn is_intact(&self) -> bool {
        self.bubblewrap.as_ref().is_none_or(|bubblewrap| bubblewrap.namespaces.are_held())
    }

    /// Lets commands reach these loopback ports of the user's, and no others.
    pub async fn admit(&self, ports: &[u16]) -> io::Result<()> {
        match &self.bubblewrap {
            Some(bubblewrap) => bubblewrap.ports.admit(ports).await,
            None => Ok(()),
        }
    }

    /// Lets the user reach the ports that now listen inside, and no others. Returns the new ones.
    pub async fn publish(&self) -> Vec<Published> {
        match &self.bubblewrap {
            Some(bubblewrap) => bubblewrap.ports.publish().await,
            None => Vec::new(),
        }
    }

    /// How many TCP sockets are in use inside. This is much cheaper than `publish`.
    pub fn socket_count(&self) -> Option<u32> {
        self.bubblewrap.as_ref()?.namespaces.socket_count().ok()
    }

    pub fn published(&self) -> Vec<Published> {
        self.bubblewrap.iter().flat_map(|bubblewrap| bubblewrap.ports.published()).collect()
    }

    pub(crate) fn guard(&self, bounds: &Bounds, folder: &Path) -> Guard {
        match &self.bubblewrap {
            Some(Bubblewrap { program, .. }) => Guard::Bubblewrap {
                program: program.clone(),
                options: bubblewrap::options(bounds, self.temporary.path(), folder),
            },
            None => Guard::Landlock {
                writable: bounds.writable.iter().cloned().chain([self.temporary.path().to_owned()]).collect(),
            },
        }
    }

    /// Those that a command joins before bubblewrap starts.
    pub(crate) fn namespaces(&self, bounds: &Bounds) -> &[OwnedFd] {
        self.bubblewrap.as_ref().map_or(&[], |bubblewrap| bubblewrap.namespaces.to_join(bounds.network))
    }

    pub(crate) fn variables(&self, bounds: &Bounds) -> Vec<(String, String)> {
        let temporary =
            if self.bubblewrap.is_some() { "/tmp".into() } else { self.temporary.path().to_string_lossy() };
        let mut variables = vec![("TMPDIR", temporary.to_string())];
        // Go builds nothing, and uv runs nothing, without a cache that it can write to.
        variables.push(("GOCACHE", format!("{temporary}/go-build")));
        variables.extend((!bounds.network).then(|| ("UV_CACHE_DIR", format!("{temporary}/uv"))));
        if self.bubblewrap.is_some() && !bounds.network {
            let direct = [("no_proxy", LOOPBACK), ("NO_PROXY", LOOPBACK)];
            variables.extend(OFFLINE.into_iter().chain(direct).map(|(name, value)| (name, value.to_owned())));
        }
        variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }
}
