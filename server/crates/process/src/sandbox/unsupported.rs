//! Stands in for the sandbox on a system that has none.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use super::{Layout, Network};

fn unsupported<T>() -> io::Result<T> {
    Err(io::Error::other("only Linux has a sandbox"))
}

pub(crate) fn create_namespaces() -> io::Result<()> {
    unsupported()
}

pub(crate) fn enter_namespaces(_: Vec<OwnedFd>) -> io::Result<()> {
    unsupported()
}

pub(crate) fn confine(_: &Layout, _: &Path) -> io::Result<()> {
    unsupported()
}

pub(crate) fn check_landlock() -> io::Result<()> {
    unsupported()
}

pub(crate) fn under_landlock<T>(
    _: &Layout,
    _: &Path,
    _: &Network,
    _: impl FnOnce() -> io::Result<T>,
) -> io::Result<T> {
    unsupported()
}
