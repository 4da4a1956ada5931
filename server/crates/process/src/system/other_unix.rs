//! The fallback for a Unix that has no folder of its own here, such as macOS.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use rustix::process::{Pid, Signal, kill_process_group};

use super::unix::helper::ProcessTree;

/// Without a subreaper, orphans are out of sight. The command's process group is all that can be reached.
pub(super) struct Descendants;

impl ProcessTree for Descendants {
    fn adopt_orphans() -> io::Result<()> {
        Ok(())
    }

    fn signal_all(group: Pid, signal: Signal) {
        let _ = kill_process_group(group, signal);
    }

    fn end_orphans(group: Pid) {
        Self::signal_all(group, Signal::KILL);
    }
}

/// Without `/proc`, no socket of another process is in sight.
pub(crate) fn listening_sockets(_supervisor: u32) -> HashSet<u64> {
    HashSet::new()
}

pub fn is_on_network(path: &Path) -> io::Result<bool> {
    const MNT_LOCAL: u32 = 0x1000;
    Ok(rustix::fs::statfs(path)?.f_flags as u32 & MNT_LOCAL == 0)
}

/// There is no cure, since only Linux has such namespaces.
pub fn cure_for_refused_namespaces() -> Option<String> {
    None
}
