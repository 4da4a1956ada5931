//! The seam to the operating system. This file picks the code for the target, and nothing outside this
//! folder has a `cfg` for one.
//!
//! A system provides a `Spawner`, its kinds of `Sandbox`, the helper processes that those need, and the few
//! services that are exported here. `unix` has what all Unix systems share, and `linux` builds on it.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod other_unix;
mod shells;
mod unix;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod unsupported;

use std::process::ExitCode;

#[cfg(target_os = "linux")]
use self::linux as native;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
use self::linux::sandbox;
pub(crate) use self::native::listening_sockets;
pub use self::native::{cure_for_refused_namespaces, is_on_network};
#[cfg(not(target_os = "linux"))]
use self::other_unix as native;
pub use self::sandbox::{landlock_sandbox, layered_sandbox, namespace_sandbox};
pub use self::shells::{Invocation, Shell};
pub use self::unix::{
    TemporaryFolder, background, default_shell, desktop, local_socket, private, process_exit, shell, terminal,
};
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
use self::unsupported as sandbox;
use crate::spawner::Spawner;

pub(crate) fn spawner() -> impl Spawner {
    unix::UnixSpawner
}

/// Pillion's helper processes are its own binary in other roles. If the first argument names such a role,
/// this plays it, and returns the code to exit with.
pub fn run_helper() -> Option<ExitCode> {
    let role = std::env::args_os().nth(1)?.into_string().ok()?;
    sandbox::run_helper(&role).or_else(|| unix::helper::run::<native::Descendants>(&role))
}
