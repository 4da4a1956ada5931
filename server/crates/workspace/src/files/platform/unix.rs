//! Files on Linux and macOS.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Access, AtFlags, CWD, FileType, Mode, OFlags, RenameFlags, XattrFlags};

use super::facts::{Birth, FileStatus, Identity, Kind, LINK_MODE, nanoseconds};

pub const WATCH_BLOCKS_RENAMES_ABOVE: bool = false;

pub fn look_at(path: &Path) -> Option<FileStatus> {
    look_in(CWD, path)
}

pub fn birth(path: &Path) -> Option<Birth> {
    let metadata = path.symlink_metadata().ok()?;
    let at = nanoseconds(metadata.created().or_else(|_| metadata.modified()).ok()?);
    Some(Birth { inode: metadata.ino(), at, has_other_names: metadata.nlink() > 1 })
}

/// A folder in which names are looked up, which is quicker than by their whole paths.
pub struct OpenFolder(OwnedFd);

impl OpenFolder {
    pub fn open(path: &Path) -> Option<Self> {
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        rustix::fs::open(path, flags, Mode::empty()).ok().map(Self)
    }

    pub fn look_at(&self, name: impl AsRef<Path>) -> Option<FileStatus> {
        look_in(self.0.as_fd(), name.as_ref())
    }
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
fn look_in(folder: BorrowedFd<'_>, name: &Path) -> Option<FileStatus> {
    let found = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
    let permissions = found.st_mode as u32 & 0o7777;
    let (kind, mode) = match FileType::from_raw_mode(found.st_mode) {
        FileType::RegularFile => (Kind::File, permissions),
        FileType::Symlink => (Kind::File, LINK_MODE),
        FileType::Directory => (Kind::Folder, permissions),
        _ => (Kind::Special, permissions),
    };
    let changed_at = found.st_ctime as i64 * 1_000_000_000 + found.st_ctime_nsec as i64;
    let identity = Identity { inode: found.st_ino as u64, length: found.st_size as u64, changed_at };
    Some(FileStatus { kind, identity, mode })
}

pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

pub fn set_mode_at(path: &Path, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(path, Permissions::from_mode(mode))
}

/// The file whose lock keeps other Pillions from writing in this folder.
pub fn open_lock_of(folder: &Path) -> io::Result<File> {
    File::open(folder)
}

pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(std::ffi::OsStr::from_bytes(bytes))
}

pub fn check_writable(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(path, Access::WRITE_OK)?)
}

/// It is never more open than `mode`.
pub fn create_new(path: &Path, mode: Option<u32>) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(mode.map_or(0o666, |mode| mode & 0o777)).open(path)
}

/// No program can keep another from a file here.
pub fn is_held_by_another(_: &io::Error) -> bool {
    false
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    std::fs::rename(from, to)
}

/// Removes a file or a link.
pub fn remove(path: &Path) -> io::Result<()> {
    std::fs::remove_file(path)
}

pub fn rename_unless_taken(from: &Path, to: &Path) -> io::Result<()> {
    Ok(rustix::fs::renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE)?)
}

/// Gives each of two files the other's name, in one step.
pub fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    Ok(rustix::fs::renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
}

pub fn make_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

pub fn write_at(file: &File, bytes: &[u8], offset: usize) -> io::Result<()> {
    file.write_all_at(bytes, offset as u64)
}

/// An empty file at `beside` with the owner and extended attributes of `path`, if one can be made and
/// can take its place.
pub fn twin(path: &Path, beside: &Path) -> Option<File> {
    let metadata = path.metadata().ok().filter(|metadata| metadata.nlink() == 1)?;
    #[cfg(target_os = "macos")]
    if has_access_list(path) {
        return None;
    }
    let twin = create_new(beside, Some(0o600)).ok()?;
    std::os::unix::fs::fchown(&twin, Some(metadata.uid()), Some(metadata.gid())).ok()?;
    copy_attributes(path, &twin).ok()?;
    Some(twin)
}

/// macOS keeps a file's access list apart from its extended attributes.
#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn has_access_list(path: &Path) -> bool {
    let Ok(path) = std::ffi::CString::new(path.as_os_str().as_bytes()) else { return false };
    let flags = libc::COPYFILE_CHECK | libc::COPYFILE_ACL;
    // SAFETY: with `COPYFILE_CHECK` the call only reads the source's name, and needs no destination and no state.
    let found = unsafe { libc::copyfile(path.as_ptr(), std::ptr::null(), std::ptr::null_mut(), flags) };
    found > 0 && found as u32 & libc::COPYFILE_ACL != 0
}

/// On Linux they hold access lists and security labels.
fn copy_attributes(from: &Path, to: &File) -> rustix::io::Result<()> {
    let mut names = vec![0; rustix::fs::listxattr_query(from).unwrap_or(0)];
    if !names.is_empty() {
        rustix::fs::listxattr(from, &mut names[..])?;
    }
    for name in names.split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        let mut value = vec![0; rustix::fs::getxattr_query(from, name)?];
        rustix::fs::getxattr(from, name, &mut value[..])?;
        rustix::fs::fsetxattr(to, name, &value, XattrFlags::empty())?;
    }
    Ok(())
}
