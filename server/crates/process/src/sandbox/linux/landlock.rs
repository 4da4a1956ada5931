//! The fallback: the kernel refuses writes, and where it can, other programs' sockets. It filters ports
//! and not addresses, so it is not used for the network.

use std::io;
use std::path::PathBuf;

/// Devices that ordinary commands write to.
#[cfg(target_os = "linux")]
const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

/// Does the work in a thread that is restricted, as are the processes that it starts.
#[cfg(target_os = "linux")]
pub(crate) fn under_landlock<T: Send>(
    writable: &[PathBuf],
    work: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    use landlock::{
        ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
    };
    let restrict = || {
        let rights = AccessFs::from_write(ABI::V3) | AccessFs::ResolveUnix;
        // With a device of its own making, root could write to a disk.
        let granted = rights & !(AccessFs::MakeBlock | AccessFs::MakeChar);
        Ruleset::default()
            .handle_access(rights)?
            .scope(Scope::AbstractUnixSocket)?
            .create()?
            .add_rules(path_beneath_rules(writable, granted))?
            .add_rules(path_beneath_rules(DEVICES, granted))?
            .restrict_self()
    };
    let restricted = || match restrict().map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => Err(io::Error::other("this kernel has no Landlock")),
        _ => work(),
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, restricted)?;
        thread.join().unwrap_or(Err(io::ErrorKind::Other.into()))
    })
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn under_landlock<T>(_: &[PathBuf], _: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    Err(io::Error::other("only Linux has Landlock"))
}
