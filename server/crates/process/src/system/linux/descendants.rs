//! A supervisor on Linux is a subreaper, so every descendant stays below it, and `/proc` lists them.

use std::io;

use rustix::process::{Pid, Signal, getpid, kill_process, set_child_subreaper};

use crate::system::unix::helper::ProcessTree;

pub(crate) struct Descendants;

impl ProcessTree for Descendants {
    fn prepare() -> io::Result<()> {
        Ok(set_child_subreaper(Some(getpid()))?)
    }

    fn signal_all(signal: Signal) {
        for pid in descendants_of(std::process::id()).into_iter().filter_map(Pid::from_raw) {
            let _ = kill_process(pid, signal);
        }
    }
}

pub(super) fn descendants_of(ancestor: u32) -> Vec<i32> {
    let parent_of = |entry: std::fs::DirEntry| {
        let pid: i32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // "pid (name) state parent ...", where the name may hold anything.
        let parent: i32 =
            String::from_utf8_lossy(&stat).rsplit(')').next()?.split_whitespace().nth(1)?.parse().ok()?;
        Some((pid, parent))
    };
    let processes: Vec<_> =
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(parent_of).collect();
    let mut found = vec![ancestor as i32];
    let mut next = 0;
    while let Some(&ancestor) = found.get(next) {
        found.extend(processes.iter().filter(|(_, parent)| *parent == ancestor).map(|(pid, _)| pid));
        next += 1;
    }
    found.split_off(1)
}
