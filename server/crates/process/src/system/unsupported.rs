//! Stands in for the sandboxes on a system that has none.

use std::io;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use super::temporary::TemporaryFolder;
use crate::sandbox::{LayeredSandbox, Sandbox};

pub async fn namespace_sandbox(_: Arc<TemporaryFolder>) -> io::Result<Arc<dyn Sandbox>> {
    Err(unsupported())
}

pub async fn layered_sandbox(_: Arc<TemporaryFolder>, _: &Path) -> io::Result<LayeredSandbox> {
    Err(unsupported())
}

pub fn landlock_sandbox(_: Arc<TemporaryFolder>) -> io::Result<Arc<dyn Sandbox>> {
    Err(unsupported())
}

pub(super) fn run_helper(_role: &str) -> Option<ExitCode> {
    None
}

fn unsupported() -> io::Error {
    io::Error::other("only Linux has a sandbox")
}
