//! What is particular to Linux.

mod descendants;
pub mod desktop;
mod listeners;
mod network_disk;
// The seccomp filters know the system calls of only these two architectures.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(super) mod sandbox;
mod user_namespaces;

pub(super) use self::descendants::Descendants;
pub(crate) use self::listeners::listening_sockets;
pub use self::network_disk::is_on_network;
pub use self::user_namespaces::cure_for_refused_namespaces;
