//! The code that compiles only for macOS.

pub(super) mod libproc;
pub(crate) mod sandbox;

use std::collections::HashSet;
use std::io;
use std::path::Path;

use self::libproc::{Processes, listeners};
pub use super::desktop;
use super::family::{Family, ProcessTable, Tracked};
use super::sockets::Address;
use crate::system::unix::server_name::is_named_like_a_server;

pub(crate) type Descendants = Tracked<Processes>;

/// The TCP and Unix sockets on which the descendants of `supervisor` listen.
pub(crate) fn listening_sockets(supervisor: u32) -> HashSet<u64> {
    let members = Family::of(supervisor as i32).look(&Processes::entries());
    let servers = members.into_iter().flat_map(listeners).filter(|listener| match &listener.address {
        Address::Tcp { .. } => true,
        Address::Unix(path) => is_named_like_a_server(path),
    });
    servers.map(|listener| listener.handle).collect()
}

pub fn is_on_network(path: &Path) -> io::Result<bool> {
    Ok(rustix::fs::statfs(path)?.f_flags & libc::MNT_LOCAL as u32 == 0)
}

/// There is no cure, since only Linux has such namespaces.
pub fn cure_for_refused_namespaces() -> Option<String> {
    None
}
