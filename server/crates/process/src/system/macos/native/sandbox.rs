//! The implementation of `Sandbox` on macOS. The supervisor stays outside it, and starts the shell through `sandbox-exec`.

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use parking_lot::Mutex;

use super::libproc::{Processes, listeners};
use crate::sandbox::{Bounds, LayeredSandbox, Sandbox, SandboxKind};
use crate::spawner::{ShellCommand, SpawnedCommand};
use crate::system::macos::family::{Family, Identity, ProcessTable, Tracked};
use crate::system::macos::seatbelt;
use crate::system::macos::sockets::unshared_ports;
use crate::system::temporary::TemporaryFolder;
use crate::system::unix::helper::{shell, supervisor};
use crate::system::unix::role;
use crate::system::unix::supervised::WaitingSupervisor;
use crate::trace::WriteObserver;

const SUPERVISE_UNDER_SEATBELT: &str = "__seatbelt";

pub const SANDBOX_KINDS: &[SandboxKind] = &[SandboxKind::Seatbelt];

pub async fn start_sandbox(
    kind: SandboxKind,
    temporary: Arc<TemporaryFolder>,
) -> io::Result<Arc<dyn Sandbox>> {
    if kind != SandboxKind::Seatbelt {
        return Err(io::ErrorKind::Unsupported.into());
    }
    temporary.remove_after_exit()?;
    Ok(Arc::new(SeatbeltSandbox { temporary, supervisors: Mutex::default() }))
}

pub async fn layered_sandbox(_: Arc<TemporaryFolder>, _: &Path) -> io::Result<LayeredSandbox> {
    Err(io::ErrorKind::Unsupported.into())
}

/// None if `name` is no role of the sandbox's.
pub(crate) fn run_helper(name: &str) -> Option<ExitCode> {
    let start = |command: &ShellCommand, options: Vec<OsString>| {
        shell::start_through(command, seatbelt::SANDBOX_EXEC, &options)
    };
    (name == SUPERVISE_UNDER_SEATBELT)
        .then(|| role::exit_code(supervisor::supervise_command::<Tracked<Processes>, _>(start)))
}

struct SeatbeltSandbox {
    temporary: Arc<TemporaryFolder>,
    /// The supervisors of the commands that may still be running.
    supervisors: Mutex<Vec<Identity>>,
}

impl SeatbeltSandbox {
    /// The ports on which only this sandbox's commands listen.
    fn own_ports(&self) -> Vec<u16> {
        let mut supervisors = self.supervisors.lock();
        supervisors.retain(|known| Processes::entry(known.id).is_some_and(|entry| entry.identity == *known));
        if supervisors.is_empty() {
            return Vec::new();
        }
        let processes = Processes::entries();
        let members =
            Vec::from_iter(supervisors.iter().flat_map(|known| Family::of(known.id).look(&processes)));
        let own = Vec::from_iter(members.iter().copied().flat_map(listeners));
        if own.is_empty() {
            return Vec::new();
        }
        let strangers = processes.iter().map(|entry| entry.identity.id).filter(|id| !members.contains(id));
        unshared_ports(&own, &Vec::from_iter(strangers.flat_map(listeners)))
    }
}

impl Sandbox for SeatbeltSandbox {
    fn spawn(
        &self,
        command: &ShellCommand,
        bounds: &Bounds,
        _observer: Option<Arc<dyn WriteObserver>>,
    ) -> io::Result<SpawnedCommand> {
        let temporary = self.temporary.path();
        let variables = seatbelt::variables(temporary).into_iter();
        let inherited = variables.fold(command.inherited.clone(), |all, (name, value)| all.with(name, value));
        let files: &[OwnedFd] = &[];
        let supervisor =
            WaitingSupervisor::start(SUPERVISE_UNDER_SEATBELT, command.input, files, &inherited)?;
        let options = seatbelt::options(bounds, temporary, &self.own_ports());
        let started = supervisor.process.id().and_then(|id| Processes::entry(id as i32));
        self.supervisors.lock().extend(started.map(|entry| entry.identity));
        supervisor.into_command(&(command, options), None)
    }

    fn temporary_path(&self) -> String {
        self.temporary.path().to_string_lossy().into_owned()
    }

    /// macOS removes old temporary files by itself.
    fn is_intact(&self) -> bool {
        self.temporary.path().is_dir()
    }
}
