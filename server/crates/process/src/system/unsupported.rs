//! Stands in for the sandboxes on a system that has none.

use std::io;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use super::temporary::TemporaryFolder;
use crate::sandbox::{LayeredSandbox, Sandbox, SandboxKind};

pub const SANDBOX_KINDS: &[SandboxKind] = &[];

pub async fn start_sandbox(_: SandboxKind, _: Arc<TemporaryFolder>) -> io::Result<Arc<dyn Sandbox>> {
    Err(unsupported())
}

pub async fn layered_sandbox(_: Arc<TemporaryFolder>, _: &Path) -> io::Result<LayeredSandbox> {
    Err(unsupported())
}

pub(super) fn run_helper(_role: &str) -> Option<ExitCode> {
    None
}

fn unsupported() -> io::Error {
    io::Error::other("this system has no sandbox")
}
