//! The hosts that a test's editors have started, as their records in the scratch home name them.

use std::path::Path;

use pillion_process::system::process_exit;
use serde_json::Value;

use crate::{eventually, system};

/// The process ids of the hosts that run in this home.
pub fn running(home: &Path) -> Vec<u32> {
    let host = |file: std::fs::DirEntry| {
        let record: Value = serde_json::from_slice(&std::fs::read(file.path()).ok()?).ok()?;
        let pid = record["pid"].as_u64().filter(|_| record["workspace"].is_string())? as u32;
        is_running_in(home, pid).then_some(pid)
    };
    home.join("hosts").read_dir().into_iter().flatten().flatten().filter_map(host).collect()
}

fn is_running_in(home: &Path, pid: u32) -> bool {
    if cfg!(target_os = "linux") {
        let variables = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        String::from_utf8_lossy(&variables).contains(&format!("PILLION_HOME={}\0", home.display()))
    } else {
        process_exit(pid).is_some()
    }
}

/// Sends `kill -9`, and waits until the host has let go of its files.
pub fn kill(pid: u32) {
    system::kill(pid);
    eventually(|| if has_files(pid) { Err(format!("the host {pid} still runs")) } else { Ok(()) });
}

fn has_files(pid: u32) -> bool {
    if cfg!(target_os = "linux") {
        let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        threads
            .filter_map(|thread| thread.path().join("fd").read_dir().ok())
            .any(|mut files| files.next().is_some())
    } else {
        process_exit(pid).is_some()
    }
}
