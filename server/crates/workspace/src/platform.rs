//! All that this crate knows of the operating system's files: modes, owners, attributes and identities.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Access, CWD, RenameFlags, XattrFlags};

pub fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub fn permissions(mode: u32) -> Permissions {
    Permissions::from_mode(mode)
}

/// Differs for a file that was made anew under the same name.
pub fn identity(metadata: &Metadata) -> u64 {
    metadata.ino()
}

/// When its content or attributes last changed, in nanoseconds since 1970. No program can set it back.
pub fn changed_at(metadata: &Metadata) -> i128 {
    i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec())
}

pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(std::ffi::OsStr::from_bytes(bytes))
}

pub fn check_writable(path: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(path, Access::WRITE_OK)?)
}

/// It is never more open than `mode`.
pub fn create_new(path: &Path, mode: Option<u32>) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(mode.unwrap_or(0o666)).open(path)
}

pub fn rename_unless_taken(from: &Path, to: &Path) -> io::Result<()> {
    Ok(rustix::fs::renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE)?)
}

pub fn write_at(file: &File, bytes: &[u8], offset: usize) -> io::Result<()> {
    file.write_all_at(bytes, offset as u64)
}

/// An empty file beside `path` with its owner and extended attributes, if one can be made and
/// can take its place.
pub fn twin(path: &Path, metadata: &Metadata) -> Option<tempfile::NamedTempFile> {
    if metadata.nlink() != 1 {
        return None;
    }
    let twin = tempfile::Builder::new().prefix(".pillion-").tempfile_in(path.parent()?).ok()?;
    std::os::unix::fs::fchown(twin.as_file(), Some(metadata.uid()), Some(metadata.gid())).ok()?;
    copy_attributes(path, twin.as_file()).ok()?;
    Some(twin)
}

/// They hold access lists and security labels.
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
