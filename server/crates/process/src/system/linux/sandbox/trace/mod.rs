//! Tracing on Linux. A seccomp filter holds each system call that would change a file by name, until the
//! tracer thread has told the observer. inotify then tells the tracer when that write is over.
//!
//! `install` runs in the supervisor, and `tracer` in Pillion.

mod calls;
mod filter;
mod install;
mod kernel;
mod observer;
mod paths;
mod pending;
mod processes;
mod tracer;
mod watches;
mod write;

pub(crate) use self::install::with_filter;
pub(crate) use self::tracer::Traced;
