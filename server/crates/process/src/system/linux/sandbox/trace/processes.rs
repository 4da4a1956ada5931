//! What `/proc` tells of a traced task. It is asked only where inotify's events leave a doubt.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

const OWNER_MAY_WRITE: u32 = 0o200;

/// Whether a thread has surely left the system call of that number. Of a running thread, nothing is known.
pub(super) fn has_left_call(thread: u32, number: i32) -> bool {
    match fs::read_to_string(format!("/proc/{thread}/syscall")) {
        // The file has "running", or the number of the call that the thread is blocked in, or -1 for none.
        Ok(state) => {
            let blocked_in = state.split_whitespace().next().and_then(|word| word.parse::<i32>().ok());
            blocked_in.is_some_and(|blocked_in| blocked_in != number)
        }
        // The thread could be inspected when it made the call, so a refusal also shows that it has moved on.
        Err(error) => {
            matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ESRCH | libc::EACCES | libc::EPERM))
        }
    }
}

/// Whether any process below `supervisor` can still write to the file without opening it again.
pub(super) fn holds_for_writing(supervisor: u32, path: &Path) -> io::Result<bool> {
    // One walk can miss a process that moves up the tree as its parent ends, or a descriptor that is renumbered.
    for is_last_walk in [false, true] {
        let mut waiting = children(supervisor)?;
        while let Some(process) = waiting.pop() {
            if has_descriptor(process, path) || (is_last_walk && has_shared_mapping(process, path)) {
                return Ok(true);
            }
            // Children are listed last, since a process may hand the file to a new one and then close it.
            waiting.extend(children(process)?);
        }
    }
    Ok(false)
}

/// A process that has ended has none.
fn children(process: u32) -> io::Result<Vec<u32>> {
    let threads = match fs::read_dir(format!("/proc/{process}/task")) {
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ESRCH)) => {
            return Ok(Vec::new());
        }
        threads => threads?,
    };
    let mut children = Vec::new();
    for thread in threads.flatten() {
        match fs::read_to_string(thread.path().join("children")) {
            Ok(list) => children.extend(list.split_whitespace().flat_map(str::parse::<u32>)),
            // A kernel can be built without these lists.
            Err(error) if thread.path().join("stat").exists() => return Err(error),
            Err(_) => {}
        }
    }
    Ok(children)
}

fn has_descriptor(process: u32, path: &Path) -> bool {
    let mut descriptors = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    descriptors.any(|descriptor| {
        // The permissions of the link say how the file was opened.
        fs::read_link(descriptor.path()).is_ok_and(|target| target == path)
            && descriptor.metadata().is_ok_and(|link| link.permissions().mode() & OWNER_MAY_WRITE != 0)
    })
}

fn has_shared_mapping(process: u32, path: &Path) -> bool {
    let mappings = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
    let ending = [b" ", path.as_os_str().as_bytes()].concat();
    // Each line is "addresses permissions offset device inode path".
    mappings
        .split(|byte| *byte == b'\n')
        .filter(|line| line.ends_with(&ending))
        .any(|line| matches!(line.split(|byte| *byte == b' ').nth(1), Some([_, b'w', _, b's'])))
}
