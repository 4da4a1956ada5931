//! Finds the file that a traced thread means by a path. The thread has mounts of its own under bubblewrap, so
//! every lookup starts from its root and not from Pillion's.

use std::ffi::OsString;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, openat2, readlinkat, statat};
use rustix::io::{Errno, Result};

use super::kernel::read_memory;

/// These hold no files of the user's. The last is where bubblewrap builds the command's file system.
const LEFT_OUT: [&str; 3] = ["/proc", "/dev", "/newroot"];
/// Paths that lead through a process's own descriptors or folders, each with its name under `/proc/PID`.
const OWN_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "fd"),
    ("/proc/self/fd", "fd"),
    ("/proc/thread-self/fd", "fd"),
    ("/proc/self/cwd", "cwd"),
    ("/proc/self/root", "root"),
];
/// The kernel follows no more links than this in one path.
const MOST_LINKS: usize = 40;
/// A lookup through `..` must start again if anything on the system was renamed meanwhile.
const MOST_LOOKUPS: usize = 100;
/// No page of memory is smaller, so a read within such a block is either whole or fails.
const BLOCK_BYTES: u64 = 4096;
const USUAL_PATH_BYTES: usize = 256;

pub(super) struct Found {
    pub path: PathBuf,
    /// None if the folder has nothing of that name.
    pub kind: Option<FileType>,
}

fn is_left_out(path: &Path) -> bool {
    LEFT_OUT.iter().any(|folder| path.starts_with(folder))
}

/// Reads a path from the thread's memory.
pub(super) fn read(thread: u32, mut address: u64) -> Result<PathBuf> {
    let mut path = Vec::new();
    let mut buffer = [0; USUAL_PATH_BYTES];
    while path.len() < libc::PATH_MAX as usize {
        let wanted = buffer.len().min((BLOCK_BYTES - address % BLOCK_BYTES) as usize);
        let count = read_memory(thread, address, &mut buffer[..wanted])?;
        let end = buffer[..count].iter().position(|byte| *byte == 0);
        path.extend_from_slice(&buffer[..end.unwrap_or(count)]);
        if end.is_some() {
            return Ok(OsString::from_vec(path).into());
        }
        if count == 0 {
            break;
        }
        address += count as u64;
    }
    Err(Errno::FAULT)
}

/// A relative `path` starts from `descriptor`, or else from the working folder. The result is None if the path
/// is left out, or if the thread will not find its folder either.
pub(super) fn find(
    thread: u32,
    descriptor: Option<i32>,
    path: &Path,
    follows_link: bool,
) -> Result<Option<Found>> {
    let start = match descriptor {
        _ if path.is_absolute() => Ok(PathBuf::new()),
        Some(descriptor) => read_link(format!("/proc/{thread}/fd/{descriptor}")),
        None => read_link(format!("/proc/{thread}/cwd")),
    };
    match start.and_then(|start| resolve(thread, start.join(path), follows_link)) {
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
        found => found,
    }
}

fn resolve(thread: u32, mut path: PathBuf, follows_link: bool) -> Result<Option<Found>> {
    for _ in 0..MOST_LINKS {
        if let Some(real) = through_own_link(thread, &path)? {
            path = real;
        }
        // The descriptor of a pipe or a socket has a name that is no absolute path.
        if !path.is_absolute() || is_left_out(&path) {
            return Ok(None);
        }
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            let (_, path) = open_folder(thread, &path)?;
            return Ok(Some(Found { path, kind: Some(FileType::Directory) }));
        };
        let (folder, folder_path) = open_folder(thread, folder)?;
        if is_left_out(&folder_path) {
            return Ok(None);
        }
        let kind = match statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(status) => Some(FileType::from_raw_mode(status.st_mode)),
            Err(Errno::NOENT) => None,
            Err(Errno::ACCESS | Errno::NAMETOOLONG) => return Ok(None),
            Err(error) => return Err(error),
        };
        if kind != Some(FileType::Symlink) || !follows_link {
            return Ok(Some(Found { path: folder_path.join(name), kind }));
        }
        let target = readlinkat(&folder, name, Vec::new())?;
        path = folder_path.join(OsString::from_vec(target.into_bytes()));
    }
    Err(Errno::LOOP)
}

/// Turns `/dev/fd/3` and the like into the path that the thread's descriptor or folder has.
fn through_own_link(thread: u32, path: &Path) -> Result<Option<PathBuf>> {
    for (prefix, entry) in OWN_LINKS {
        let Ok(rest) = path.strip_prefix(prefix) else { continue };
        let mut rest = rest.components();
        let mut link = PathBuf::from(format!("/proc/{thread}/{entry}"));
        if entry == "fd" {
            link.push(rest.next().ok_or(Errno::NOENT)?);
        }
        return Ok(Some(read_link(link)?.join(rest)));
    }
    Ok(None)
}

/// Also returns the folder's path without links.
fn open_folder(thread: u32, path: &Path) -> Result<(OwnedFd, PathBuf)> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let root = rustix::fs::open(format!("/proc/{thread}/root"), flags, Mode::empty())?;
    for _ in 0..MOST_LOOKUPS {
        let folder = match openat2(&root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT) {
            Err(Errno::AGAIN) => continue,
            opened => opened?,
        };
        let real_path = read_link(format!("/proc/self/fd/{}", folder.as_raw_fd()))?;
        return Ok((folder, real_path));
    }
    Err(Errno::AGAIN)
}

fn read_link(link: impl AsRef<Path>) -> Result<PathBuf> {
    let target = readlinkat(CWD, link.as_ref(), Vec::new())?;
    Ok(OsString::from_vec(target.into_bytes()).into())
}
