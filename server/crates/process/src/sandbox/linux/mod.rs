//! What confines a command on Linux. All of this runs in Pillion's helpers, and never in Pillion itself.

mod isolation;
mod kernel;
mod landlock;
mod mounts;
mod network_filter;

pub(crate) use self::isolation::{confine, create_namespaces, enter_namespaces};
pub(crate) use self::landlock::{check_landlock, under_landlock};
