//! The hosts that a test's editors have started, as their records in the scratch home name them.

use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::eventually;

/// The process ids of the hosts that run in this home.
pub fn running(home: &Path) -> Vec<u32> {
    let mark = format!("PILLION_HOME={}\0", home.display());
    let host = |file: std::fs::DirEntry| {
        let record: Value = serde_json::from_slice(&std::fs::read(file.path()).ok()?).ok()?;
        let pid = record["pid"].as_u64().filter(|_| record["workspace"].is_string())? as u32;
        let variables = std::fs::read(format!("/proc/{pid}/environ")).ok()?;
        String::from_utf8_lossy(&variables).contains(&mark).then_some(pid)
    };
    home.join("hosts").read_dir().into_iter().flatten().flatten().filter_map(host).collect()
}

pub fn signal(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}

/// Sends `kill -9`, and waits until the host has let go of its files.
pub fn kill(pid: u32) {
    signal(pid, Signal::KILL);
    let has_files = || {
        let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        threads
            .filter_map(|thread| thread.path().join("fd").read_dir().ok())
            .any(|mut files| files.next().is_some())
    };
    eventually(|| if has_files() { Err(format!("the host {pid} still runs")) } else { Ok(()) });
}
