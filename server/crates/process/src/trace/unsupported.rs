//! Stands in for the tracer on a system where commands cannot be traced.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Progress, WriteObserver};

pub(crate) enum Traced {}

impl Traced {
    pub fn start(_: Arc<dyn WriteObserver>, _: UnixStream, _: u32, _: Vec<PathBuf>) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub async fn catch_up(&self, _: Progress) -> io::Result<()> {
        match *self {}
    }
}

pub(crate) fn with_filter<T>(_: UnixStream, start: impl Fn() -> io::Result<T>) -> io::Result<T> {
    start()
}
