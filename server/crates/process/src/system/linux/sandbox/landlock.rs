//! The sandbox for a kernel that refuses namespaces. Landlock bounds reading and writing, and a seccomp filter
//! closes the network.
//!
//! Landlock can only grant rights to a whole folder. So a folder with something closed in it gets none, and each
//! of its other entries gets them instead. A read-only path within a writable one cannot be kept so.

use std::io;
use std::path::Path;

use landlock::{
    ABI, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope,
};
use rustix::fs::{FileType, Mode, OFlags, fstat, open};
use rustix::io::Errno;

use super::protocol::Network;
use super::{kernel, network_filter};
use crate::sandbox::layout::{Layout, View};

/// Devices that ordinary commands use.
const DEVICES: &str =
    "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx /dev/pts /dev/shm";

pub(super) fn check_landlock() -> io::Result<()> {
    under_landlock(&Layout::from(Vec::new()), "/dev/null".as_ref(), &Network::Closed, || Ok(()))
}

/// Does the work in a thread that is restricted, as are the processes that it starts.
pub(super) fn under_landlock<T: Send>(
    layout: &Layout,
    temporary: &Path,
    network: &Network,
    work: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    let restricted = || restrict(layout, temporary, network).and_then(|()| work());
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, restricted)?;
        thread.join().unwrap_or(Err(io::ErrorKind::Other.into()))
    })
}

fn restrict(layout: &Layout, temporary: &Path, network: &Network) -> io::Result<()> {
    let reading = BitFlags::from(AccessFs::ReadFile);
    let handled = reading | AccessFs::from_write(ABI::V3) | AccessFs::ResolveUnix;
    // With a device of its own making, root could write to a disk.
    let writing = handled & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let ruleset =
        Ruleset::default().handle_access(handled).and_then(|set| set.scope(Scope::AbstractUnixSocket));
    let mut rules = Rules {
        ruleset: ruleset.and_then(Ruleset::create).map_err(io::Error::other)?,
        closed: layout.entries().filter(|(_, view)| view.is_cover()).map(|(path, _)| path).collect(),
    };
    for (path, view) in layout.entries() {
        match view {
            View::ReadOnly => rules.grant_around_closed(path, reading)?,
            View::Writable => rules.grant_around_closed(path, writing)?,
            _ => {}
        }
    }
    for path in DEVICES.split(' ').map(Path::new).chain([temporary]) {
        rules.grant(path, writing)?;
    }
    // A command with a terminal starts through Pillion's own program.
    rules.grant("/proc/self/exe".as_ref(), reading)?;
    if rules.ruleset.restrict_self().map_err(io::Error::other)?.ruleset == RulesetStatus::NotEnforced {
        return Err(io::Error::other("this kernel has no Landlock"));
    }
    match network {
        Network::Open => Ok(()),
        Network::Ports(ports) if limit_ports(ports).is_ok() => {
            kernel::install_filter(&network_filter::only_tcp())
        }
        Network::Ports(_) | Network::Closed => kernel::install_filter(&network_filter::closed()),
    }
}

/// Fails before Linux 6.7.
fn limit_ports(ports: &[u16]) -> Result<(), RulesetError> {
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessNet::BindTcp | AccessNet::ConnectTcp)?
        .create()?;
    for port in ports {
        ruleset = ruleset.add_rule(NetPort::new(*port, AccessNet::ConnectTcp))?;
    }
    ruleset.restrict_self().map(drop)
}

struct Rules<'a> {
    ruleset: RulesetCreated,
    closed: Vec<&'a Path>,
}

impl Rules<'_> {
    fn grant_around_closed(&mut self, path: &Path, rights: BitFlags<AccessFs>) -> io::Result<()> {
        if !self.closed.iter().any(|closed| closed.starts_with(path)) {
            return self.grant(path, rights);
        }
        let entries = match std::fs::read_dir(path) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Ok(()),
            entries => entries?,
        };
        for entry in entries {
            let entry = entry?;
            // What a link leads to is judged where it really is.
            if !entry.file_type()?.is_symlink() && !self.closed.contains(&entry.path().as_path()) {
                self.grant_around_closed(&entry.path(), rights)?;
            }
        }
        Ok(())
    }

    fn grant(&mut self, path: &Path, mut rights: BitFlags<AccessFs>) -> io::Result<()> {
        let file = match open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) {
            Err(Errno::NOENT | Errno::ACCESS) => return Ok(()),
            file => file?,
        };
        if !FileType::from_raw_mode(fstat(&file)?.st_mode).is_dir() {
            rights &= AccessFs::from_file(ABI::V3) | AccessFs::ResolveUnix;
        }
        (&mut self.ruleset).add_rule(PathBeneath::new(file, rights)).map(drop).map_err(io::Error::other)
    }
}
