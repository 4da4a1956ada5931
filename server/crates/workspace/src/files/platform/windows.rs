//! Files on Windows. A file has no mode there, so it is given one that says only whether it is read-only.

#![allow(unsafe_code, reason = "the standard library gives neither a file's identity nor its access list")]

use std::fs::{File, Metadata};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::fs::{FileTypeExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};

use pillion_process::system::while_busy;
use pillion_text::stable_hash;
use windows_sys::Win32::Foundation::{ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetKernelObjectSecurity, OWNER_SECURITY_INFORMATION,
};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, DELETE, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES, FileBasicInfo, GetFileInformationByHandle,
    GetFileInformationByHandleEx, MoveFileExW, READ_CONTROL,
};

use super::facts::{Birth, FileStatus, Identity, Kind, LINK_MODE, nanoseconds};

/// A watch keeps its folder open, and Windows renames no folder that has anything open below it.
pub const WATCH_BLOCKS_RENAMES_ABOVE: bool = true;

/// Windows counts time in units of 100 ns since 1601. This is 1970.
const UNIX_EPOCH_IN_TICKS: i64 = 116_444_736_000_000_000;

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Opens a file, a folder or a link itself. With no right to its bytes, this is in no other program's way.
fn open_name(path: &Path, rights: u32) -> io::Result<File> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
    File::options().access_mode(FILE_READ_ATTRIBUTES | rights).custom_flags(flags).open(path)
}

/// A file's index, and how many names it has.
fn index_and_names(file: &File) -> io::Result<(u64, u32)> {
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the file is open, and the call fills this structure.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) })?;
    Ok((u64::from(found.nFileIndexHigh) << 32 | u64::from(found.nFileIndexLow), found.nNumberOfLinks))
}

fn changed_at(file: &File) -> io::Result<i64> {
    let mut times = FILE_BASIC_INFO::default();
    let size = size_of_val(&times) as u32;
    // SAFETY: the file is open, and the call fills a structure of this kind.
    check(unsafe {
        GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut times).cast(), size)
    })?;
    // FAT disks keep only the time of the last write.
    let ticks = if times.ChangeTime == 0 { times.LastWriteTime } else { times.ChangeTime };
    Ok((ticks - UNIX_EPOCH_IN_TICKS).saturating_mul(100))
}

pub fn look_at(path: &Path) -> Option<FileStatus> {
    let file = open_name(path, 0).ok()?;
    let metadata = file.metadata().ok()?;
    let identity = Identity {
        inode: index_and_names(&file).ok()?.0,
        length: metadata.len(),
        changed_at: changed_at(&file).ok()?,
    };
    let (kind, mode) = match metadata.file_type() {
        kind if kind.is_symlink() => (Kind::File, LINK_MODE),
        kind if kind.is_dir() => (Kind::Folder, 0o755),
        kind if kind.is_file() => (Kind::File, mode(&metadata)),
        _ => (Kind::Special, mode(&metadata)),
    };
    Some(FileStatus { kind, identity, mode })
}

pub fn birth(path: &Path) -> Option<Birth> {
    let file = open_name(path, 0).ok()?;
    let (inode, names) = index_and_names(&file).ok()?;
    Some(Birth { inode, at: nanoseconds(file.metadata().ok()?.created().ok()?), has_other_names: names > 1 })
}

/// A folder in which names are looked up.
pub struct OpenFolder(PathBuf);

impl OpenFolder {
    pub fn open(path: &Path) -> Option<Self> {
        path.symlink_metadata().is_ok_and(|found| found.is_dir()).then(|| Self(path.to_owned()))
    }

    pub fn look_at(&self, name: impl AsRef<Path>) -> Option<FileStatus> {
        look_at(&self.0.join(name))
    }
}

pub fn mode(metadata: &Metadata) -> u32 {
    if metadata.permissions().readonly() { 0o444 } else { 0o644 }
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(mode & 0o222 == 0);
    file.set_permissions(permissions)
}

pub fn set_mode_at(path: &Path, mode: u32) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(mode & 0o222 == 0);
    std::fs::set_permissions(path, permissions)
}

/// The file whose lock keeps other Pillions from writing in this folder. A folder itself cannot be locked, so all
/// folders share 256 empty files.
pub fn open_lock_of(folder: &Path) -> io::Result<File> {
    let locks = std::env::temp_dir().join("pillion-locks");
    std::fs::create_dir_all(&locks)?;
    let hash = stable_hash(folder.to_string_lossy().to_lowercase().as_bytes());
    File::options().write(true).create(true).truncate(false).open(locks.join(&hash[hash.len() - 2..]))
}

/// Git writes names in UTF-8 here. Other bytes give a name that Windows refuses, and so never another file's.
pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(str::from_utf8(bytes).unwrap_or("<not UTF-8>"))
}

/// It also fails while another program keeps the file to itself, and the error says so.
pub fn check_writable(path: &Path) -> io::Result<()> {
    while_busy(|| File::options().write(true).open(path).map(drop))
}

/// The file gets its folder's access list.
pub fn create_new(path: &Path, _mode: Option<u32>) -> io::Result<File> {
    File::create_new(path)
}

/// Whether a file could not be opened or read because another program has it open, or has locked it.
pub fn is_held_by_another(error: &io::Error) -> bool {
    error
        .raw_os_error()
        .is_some_and(|code| [ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION].contains(&(code as u32)))
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    while_busy(|| std::fs::rename(from, to))
}

/// Removes a file or a link. A link to a folder, or a junction, is removed as a folder is.
pub fn remove(path: &Path) -> io::Result<()> {
    if path.symlink_metadata()?.file_type().is_symlink_dir() {
        return std::fs::remove_dir(path);
    }
    while_busy(|| std::fs::remove_file(path))
}

pub fn rename_unless_taken(from: &Path, to: &Path) -> io::Result<()> {
    let from = verbatim(from)?;
    let to = verbatim(to)?;
    // SAFETY: both paths end in a NUL.
    while_busy(|| check(unsafe { MoveFileExW(from.as_ptr(), to.as_ptr(), 0) }))
}

/// A path in UTF-16, in the form that may be longer than 260 characters.
#[allow(clippy::disallowed_methods, reason = "the verbatim form is wanted")]
fn verbatim(path: &Path) -> io::Result<Vec<u16>> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(folder.canonicalize()?.join(name).as_os_str().encode_wide().chain([0]).collect())
}

/// Windows cannot give two files each other's names in one step.
pub fn exchange(_one: &Path, _other: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Windows lets only administrators make links, unless its developer mode is on.
pub fn make_link(target: &Path, link: &Path) -> io::Result<()> {
    if link.parent().is_some_and(|folder| folder.join(target).is_dir()) {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

pub fn write_at(mut file: &File, bytes: &[u8], offset: usize) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset as u64))?;
    file.write_all(bytes)
}

/// An empty file at `beside` with the owner, access list, attributes and other streams of `path`, if one can be made
/// and can take its place. It cannot while another program has the file open and forbids its removal, as most do.
pub fn twin(path: &Path, beside: &Path) -> Option<File> {
    let original = open_name(path, READ_CONTROL | DELETE).ok()?;
    let (_, names) = index_and_names(&original).ok()?;
    let access = owner_and_access_list(&original);
    drop(original);
    if names != 1 || owner_and_access_list(&File::create_new(beside).ok()?) != access {
        return None;
    }
    std::fs::copy(path, beside).ok()?;
    let twin = File::options().write(true).open(beside).ok()?;
    twin.set_len(0).ok().map(|()| twin)
}

/// Empty on a disk that has neither.
fn owner_and_access_list(file: &File) -> Vec<u32> {
    // No access list is longer than 64 KB.
    let mut descriptor = vec![0_u32; 17 << 10];
    let parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
    let size = size_of_val(&descriptor[..]) as u32;
    // SAFETY: the file is open, and the call fills at most `size` bytes.
    match unsafe {
        GetKernelObjectSecurity(file.as_raw_handle(), parts, descriptor.as_mut_ptr().cast(), size, &mut 0)
    } {
        0 => Vec::new(),
        _ => descriptor,
    }
}
