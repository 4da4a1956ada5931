//! Linux and macOS.

use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

pub(crate) fn variables(home: &Path) -> Vec<(&'static str, OsString)> {
    vec![("HOME", home.into())]
}

pub(crate) fn mode(file: &Metadata) -> u32 {
    file.mode() & 0o777
}

/// Prepares a program that will be interrupted. A signal reaches only its own process, so there is nothing to do.
pub fn apart(command: &mut Command) -> &mut Command {
    command
}

pub fn signal(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}

/// Sends Ctrl-C's signal to a process that the test started.
pub fn interrupt(pid: u32) {
    signal(pid, Signal::INT);
}

pub(crate) fn pause(pid: u32) {
    signal(pid, Signal::STOP);
}

pub(crate) fn kill(pid: u32) {
    signal(pid, Signal::KILL);
}
