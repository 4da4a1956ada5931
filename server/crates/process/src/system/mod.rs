//! The seam to the operating system. This file picks the code for the target, and nothing outside this
//! folder has a `cfg` for one.
//!
//! A system provides a `Spawner`, its kinds of `Sandbox`, the helper processes that those need, and the few
//! services that are exported here. `os` is `unix` or `windows`. `unix` has what all Unix systems share, and
//! `native` is what one of them adds to that.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(target_os = "macos", all(target_os = "linux", test)))]
mod macos;
pub mod private;
mod quiet;
mod shells;
mod temporary;
#[cfg(unix)]
mod unix;
#[cfg(not(any(
    target_os = "macos",
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))
)))]
mod unsupported;
#[cfg(windows)]
mod windows;

use std::process::ExitCode;

#[cfg(target_os = "linux")]
use self::linux as native;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
use self::linux::sandbox;
#[cfg(target_os = "macos")]
use self::macos::native::{self, sandbox};
pub(crate) use self::native::listening_sockets;
pub use self::native::{cure_for_refused_namespaces, desktop, is_on_network};
pub use self::os::{HOME_VARIABLE, background, default_shell, local_socket, process_exit, shell, terminal};
pub use self::sandbox::{SANDBOX_KINDS, layered_sandbox, start_sandbox};
pub use self::shells::{Invocation, Shell};
pub use self::temporary::TemporaryFolder;
use self::temporary::janitor;
#[cfg(unix)]
use self::unix as os;
#[cfg(not(any(
    target_os = "macos",
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))
)))]
use self::unsupported as sandbox;
#[cfg(windows)]
pub use self::windows::while_busy;
#[cfg(windows)]
use self::{windows as native, windows as os};
use crate::spawner::Spawner;

/// What the system keeps of a line that a terminal has yet to hand on.
pub(crate) const LONGEST_LINE: usize = if cfg!(target_os = "macos") { 1023 } else { 4095 };

pub(crate) fn spawner() -> impl Spawner {
    os::SystemSpawner
}

/// Pillion's helper processes are its own binary in other roles. If the first argument names such a role,
/// this plays it, and returns the code to exit with.
pub fn run_helper() -> Option<ExitCode> {
    let role = std::env::args_os().nth(1)?.into_string().ok()?;
    if role == janitor::ROLE {
        janitor::remove_folders_at_end();
        return Some(ExitCode::SUCCESS);
    }
    #[cfg(unix)]
    let run_own_helper = unix::helper::run::<native::Descendants>;
    #[cfg(windows)]
    let run_own_helper = windows::run_helper;
    sandbox::run_helper(&role).or_else(|| run_own_helper(&role))
}
