//! The two sandboxes of Linux. The full one gives a session namespaces of its own. The other uses Landlock, for
//! a kernel that refuses namespaces.
//!
//! `backends`, `layers`, `namespaces` and `ports` run in Pillion. `helper`, and all that it calls, runs in helper processes.

mod backends;
mod helper;
mod holder;
mod isolation;
mod kernel;
mod landlock;
mod layers;
mod mounts;
mod namespaces;
mod network_filter;
mod overlay;
mod ports;
mod protocol;
mod seccomp;
mod trace;

pub use self::backends::{SANDBOX_KINDS, layered_sandbox, start_sandbox};
pub(crate) use self::helper::run_helper;
