//! Enters a sandbox's namespaces, and starts the supervisor there. It takes a process of its own, since
//! only one without threads may enter, and only its children get the new process ids.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use rustix::thread::move_into_link_name_space;

use super::{Role, let_go_of_input};
use crate::descriptors;

pub(super) fn join() -> io::Result<()> {
    rustix::process::setsid()?;
    let control = UnixStream::from(io::stderr().as_fd().try_clone_to_owned()?);
    for namespace in descriptors::receive(&control)? {
        move_into_link_name_space(namespace.as_fd(), None)?;
    }
    let mut supervisor = Role::Supervise.command()?.spawn()?;
    let_go_of_input()?;
    supervisor.wait().map(drop)
}
