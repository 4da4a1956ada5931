//! Finds the sockets on which a command's processes listen, through `/proc`.

use std::collections::HashSet;
use std::fs;

use super::descendants::descendants_of;
use crate::system::unix::server_name::is_named_like_a_server;

/// The state of a TCP socket that listens, and the flags of a Unix socket that does.
const TCP_LISTENS: &str = "0A";
const UNIX_LISTENS: &str = "00010000";

/// The inodes of the TCP and Unix sockets on which the descendants of `supervisor` listen.
pub(crate) fn listening_sockets(supervisor: u32) -> HashSet<u64> {
    let mut listening = HashSet::new();
    for pid in descendants_of(supervisor) {
        let open = open_sockets(pid);
        if open.is_empty() {
            continue;
        }
        // Each process sees the tables of its own network namespace, which hold other programs' sockets too.
        for table in ["tcp", "tcp6", "unix"] {
            let rows = fs::read(format!("/proc/{pid}/net/{table}")).unwrap_or_default();
            let rows = String::from_utf8_lossy(&rows);
            listening
                .extend(rows.lines().filter_map(inode_if_listening).filter(|inode| open.contains(inode)));
        }
    }
    listening
}

fn open_sockets(pid: i32) -> HashSet<u64> {
    let inode = |descriptor: fs::DirEntry| {
        let target = fs::read_link(descriptor.path()).ok()?;
        target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
    };
    fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten().filter_map(inode).collect()
}

fn inode_if_listening(row: &str) -> Option<u64> {
    match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, TCP_LISTENS, _, _, _, _, _, inode, ..] => inode.parse().ok(),
        [_, _, _, UNIX_LISTENS, _, _, inode, .., name] if is_named_like_a_server(name) => inode.parse().ok(),
        _ => None,
    }
}
