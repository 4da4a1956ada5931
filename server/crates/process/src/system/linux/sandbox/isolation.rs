//! The namespaces of the full sandbox.
//!
//! A session's holder creates namespaces for users, mounts, process ids, IPC and the network. Each command's
//! supervisor enters those, builds its own mounts, and then goes into a user namespace of its own with no
//! capability. From there a command can neither undo a mount nor trace another command, which may have more rights.

use std::fs;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::io::retry_on_intr;
use rustix::process::{DumpableBehavior, WaitOptions, getegid, geteuid, set_dumpable_behavior, waitpid};
use rustix::thread::{CapabilitySet, CapabilitySets, UnshareFlags, move_into_link_name_space};

use super::{kernel, mounts};
use crate::sandbox::layout::Layout;
use crate::system::unix::helper::supervisor::close_stdin;

/// Returns in the first process of the new namespaces.
pub(super) fn create_namespaces() -> io::Result<()> {
    enter_new_user_namespace()?;
    let others = UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC | UnshareFlags::NEWNET;
    kernel::unshare(others).map_err(doing("creating namespaces"))?;
    go_on_in_child()?;
    mounts::replace_proc().map_err(doing("mounting /proc"))?;
    kernel::bring_up_loopback().map_err(doing("starting its loopback network"))
}

/// Returns in a child, since only a new process gets an id in the session's namespace.
pub(super) fn enter_namespaces(namespaces: Vec<OwnedFd>) -> io::Result<()> {
    rustix::process::setsid()?;
    for namespace in namespaces {
        move_into_link_name_space(namespace.as_fd(), None).map_err(doing("entering the sandbox"))?;
    }
    go_on_in_child()
}

/// Gives this process, and all that it starts, the files of `layout` and no way to others.
pub(super) fn confine(layout: &Layout, temporary: &Path) -> io::Result<()> {
    kernel::unshare(UnshareFlags::NEWNS).map_err(doing("creating a mount namespace"))?;
    mounts::build(layout, temporary)?;
    enter_new_user_namespace()?;
    let none = CapabilitySet::empty();
    rustix::thread::set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )?;
    // Without this, root would get its capabilities back with the next program.
    rustix::thread::set_no_new_privs(true)?;
    // The command must not trace its supervisor, which talks to Pillion.
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

/// The user keeps their ids there.
fn enter_new_user_namespace() -> io::Result<()> {
    let user = geteuid().as_raw();
    let group = getegid().as_raw();
    kernel::unshare(UnshareFlags::NEWUSER).map_err(doing("creating a user namespace"))?;
    fs::write("/proc/self/setgroups", "deny")
        .and_then(|()| fs::write("/proc/self/uid_map", format!("{user} {user} 1")))
        .and_then(|()| fs::write("/proc/self/gid_map", format!("{group} {group} 1")))
        .map_err(doing("setting up a user namespace"))
}

/// The parent stays, so that Pillion has a process to wait for, and ends with the child.
fn go_on_in_child() -> io::Result<()> {
    let Some(child) = kernel::fork()? else { return Ok(()) };
    let _ = close_stdin();
    let _ = retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()));
    std::process::exit(0)
}

fn doing<E: Into<io::Error>>(what: &str) -> impl FnOnce(E) -> io::Error {
    move |error| io::Error::other(format!("{what}: {}", error.into()))
}
