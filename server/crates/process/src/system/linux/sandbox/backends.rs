//! The two implementations of `Sandbox`.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::landlock::check_landlock;
use super::layers::Overlays;
use super::namespaces::Namespaces;
use super::ports::Ports;
use super::protocol::{Guard, Network, SUPERVISE_IN_NAMESPACES, SUPERVISE_UNDER_LANDLOCK};
use super::trace::Traced;
use crate::sandbox::layout::Layout;
use crate::sandbox::{Bounds, LayeredSandbox, Layers, Published, Sandbox, SandboxKind};
use crate::spawner::{ShellCommand, SpawnedCommand};
use crate::system::temporary::TemporaryFolder;
use crate::system::unix::descriptors;
use crate::system::unix::supervised::WaitingSupervisor;
use crate::trace::{Tracer, WriteObserver};

pub const SANDBOX_KINDS: &[SandboxKind] = &[SandboxKind::Namespaces, SandboxKind::Landlock];

pub async fn start_sandbox(
    kind: SandboxKind,
    temporary: Arc<TemporaryFolder>,
) -> io::Result<Arc<dyn Sandbox>> {
    match kind {
        SandboxKind::Namespaces => namespace_sandbox(temporary).await,
        SandboxKind::Landlock => landlock_sandbox(temporary),
        SandboxKind::Seatbelt => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// Starts the full sandbox, which has its own processes and its own network.
async fn namespace_sandbox(temporary: Arc<TemporaryFolder>) -> io::Result<Arc<dyn Sandbox>> {
    let namespaces = Arc::new(Namespaces::start(temporary.path()).await?);
    let ports = Ports::new(namespaces.clone());
    Ok(Arc::new(NamespaceSandbox { temporary, namespaces, ports, layers: None }))
}

/// Starts a full sandbox for trials, whose layers are kept in `storage`. `temporary` must not be that of the
/// session's other sandbox, or a trial could reach a process that works on the real files through a socket there.
pub async fn layered_sandbox(temporary: Arc<TemporaryFolder>, storage: &Path) -> io::Result<LayeredSandbox> {
    let namespaces = Arc::new(Namespaces::start(storage).await?);
    let ports = Ports::new(namespaces.clone());
    let layers: Arc<dyn Layers> = Arc::new(Overlays::new(namespaces.clone(), storage.to_owned()));
    let sandbox = Arc::new(NamespaceSandbox { temporary, namespaces, ports, layers: Some(layers.clone()) });
    Ok(LayeredSandbox { sandbox, layers })
}

/// The sandbox for a kernel that refuses namespaces. It fails if the kernel lacks Landlock too.
fn landlock_sandbox(temporary: Arc<TemporaryFolder>) -> io::Result<Arc<dyn Sandbox>> {
    check_landlock()?;
    Ok(Arc::new(LandlockSandbox { temporary }))
}

struct NamespaceSandbox {
    temporary: Arc<TemporaryFolder>,
    namespaces: Arc<Namespaces>,
    ports: Ports,
    layers: Option<Arc<dyn Layers>>,
}

/// Refuses a command that could write to a real folder.
fn check_layered(layers: &dyn Layers, bounds: &Bounds) -> io::Result<()> {
    let folders = layers.folders();
    match bounds.writable.iter().find(|path| !folders.iter().any(|folder| path.starts_with(folder))) {
        Some(path) => Err(io::Error::other(format!("{} has no layer", path.display()))),
        None => Ok(()),
    }
}

impl Sandbox for NamespaceSandbox {
    fn spawn(
        &self,
        command: &ShellCommand,
        bounds: &Bounds,
        observer: Option<Arc<dyn WriteObserver>>,
    ) -> io::Result<SpawnedCommand> {
        if let Some(layers) = &self.layers {
            check_layered(&**layers, bounds)?;
        }
        let namespaces = self.namespaces.to_join(bounds.network);
        let supervisor =
            WaitingSupervisor::start(SUPERVISE_IN_NAMESPACES, command.input, namespaces, &command.inherited)?;
        // The layout takes a look at the disk, which is done while the supervisor starts.
        let guard =
            Guard::Namespaces { layout: Layout::new(bounds), temporary: self.temporary.path().to_owned() };
        let tracer = start_tracer(&supervisor, command, bounds, observer);
        supervisor.into_command(&(command, guard), tracer)
    }

    fn temporary_path(&self) -> String {
        "/tmp".to_owned()
    }

    fn is_intact(&self) -> bool {
        self.namespaces.are_held()
    }

    fn admit<'a>(&'a self, ports: &'a [u16]) -> BoxFuture<'a, io::Result<()>> {
        Box::pin(self.ports.admit(ports))
    }

    fn publish(&self) -> BoxFuture<'_, Vec<Published>> {
        Box::pin(self.ports.publish())
    }

    fn published(&self) -> Vec<Published> {
        self.ports.published()
    }

    fn socket_count(&self) -> Option<u32> {
        self.namespaces.socket_count().ok()
    }
}

struct LandlockSandbox {
    temporary: Arc<TemporaryFolder>,
}

impl Sandbox for LandlockSandbox {
    fn spawn(
        &self,
        command: &ShellCommand,
        bounds: &Bounds,
        observer: Option<Arc<dyn WriteObserver>>,
    ) -> io::Result<SpawnedCommand> {
        let files: &[OwnedFd] = &[];
        let supervisor =
            WaitingSupervisor::start(SUPERVISE_UNDER_LANDLOCK, command.input, files, &command.inherited)?;
        let network = match &bounds.host_ports[..] {
            _ if bounds.network => Network::Open,
            [] => Network::Closed,
            ports => Network::Ports(ports.to_vec()),
        };
        let guard = Guard::Landlock {
            layout: Layout::new(bounds),
            temporary: self.temporary.path().to_owned(),
            network,
        };
        let tracer = start_tracer(&supervisor, command, bounds, observer);
        supervisor.into_command(&(command, guard), tracer)
    }

    fn temporary_path(&self) -> String {
        self.temporary.path().to_string_lossy().into_owned()
    }
}

/// Sends the supervisor its socket to the tracer, or an empty message if the command is not to be traced.
///
/// Only a sandbox traces, since the filter needs `no_new_privs`, which would break `sudo` outside one.
fn start_tracer(
    supervisor: &WaitingSupervisor,
    command: &ShellCommand,
    bounds: &Bounds,
    observer: Option<Arc<dyn WriteObserver>>,
) -> Option<Box<dyn Tracer>> {
    // The tracer leaves out `/dev`, so it would miss the writes to a workspace in `/dev/shm`.
    let observer = observer.filter(|_| !command.folder.starts_with("/dev"));
    let (our_socket, their_socket) = observer.as_ref().and_then(|_| UnixStream::pair().ok()).unzip();
    if descriptors::send(&supervisor.control, their_socket.as_slice()).is_err() {
        // The supervisor expects this message even if it is empty. If it has ended, its output says why.
        let _ = descriptors::send(&supervisor.control, &[] as &[UnixStream]);
    }
    let supervisor = supervisor.process.id().unwrap_or_default();
    let traced = Traced::start(observer?, our_socket?, supervisor, bounds.reserved.clone()).ok()?;
    Some(Box::new(traced))
}
