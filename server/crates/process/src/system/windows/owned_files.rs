//! Makes files and folders that only their owner may open, by their access lists.
//!
//! A user's profile is private already, but `PILLION_HOME` may be anywhere.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::path::Path;

use tempfile::{NamedTempFile, TempDir};
use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_STANDARD_INFO, FileStandardInfo, GetFileInformationByHandleEx, LockFile,
    WRITE_DAC,
};

use super::busy::while_busy;
use super::calls::{check, has_code};
use super::user::{self, Descriptor};

/// Everyone, the local users, and all who have signed in, as SDDL names them.
const OTHERS: [&str; 3] = ["WD", "BU", "AU"];

pub fn create_folder(folder: &Path) -> io::Result<()> {
    if folder.as_os_str().is_empty() || folder.is_dir() {
        return Ok(());
    }
    folder.parent().map_or(Ok(()), create_folder)?;
    match std::fs::create_dir(folder) {
        Err(_) if folder.is_dir() => Ok(()),
        created => created.map(|()| restrict(folder)),
    }
}

/// Lets in only the user and the system, here and in all that is made below. Some disks, such as FAT ones, have no
/// access lists, as they have no modes on Unix.
fn restrict(path: &Path) {
    let apply = || {
        let list = format!("D:P(A;OICI;FA;;;{})(A;OICI;FA;;;SY)", user::identifier()?);
        let opened =
            File::options().access_mode(WRITE_DAC).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)?;
        Descriptor::parse(&list)?.apply_to(opened.as_handle())
    };
    let _ = apply();
}

/// The file can be read too, since Windows locks no file that is open only for appending.
pub(crate) fn open_to_append(file: &Path) -> io::Result<File> {
    let opened = File::options().read(true).append(true).create(true).open(file)?;
    if opened.metadata()?.len() == 0 {
        restrict(file);
    }
    Ok(opened)
}

pub(crate) fn open_to_lock(file: &Path) -> io::Result<File> {
    while_busy(|| File::options().read(true).write(true).create(true).truncate(false).open(file))
}

/// Returns false if somebody else holds the lock. Nobody else can read bytes that are locked, so this locks one that
/// lies far beyond the file's end.
pub(crate) fn try_lock(file: &File) -> io::Result<bool> {
    // SAFETY: the file is open.
    match check(unsafe { LockFile(file.as_raw_handle(), 0, 1 << 30, 1, 0) }) {
        Err(error) if has_code(&error, ERROR_LOCK_VIOLATION) => Ok(false),
        locked => locked.map(|()| true),
    }
}

pub(crate) fn is_removed(file: &File) -> io::Result<bool> {
    let mut status = FILE_STANDARD_INFO::default();
    let size = size_of_val(&status) as u32;
    // SAFETY: the call fills a structure of this kind.
    check(unsafe {
        GetFileInformationByHandleEx(file.as_raw_handle(), FileStandardInfo, (&raw mut status).cast(), size)
    })?;
    Ok(status.DeletePending || status.NumberOfLinks == 0)
}

/// Only its owner can read a temporary file, from its first byte on. It is an ordinary file, since one that
/// `tempfile` marks as temporary would keep that mark through a rename.
pub(crate) fn temporary_file_in(folder: &Path) -> io::Result<NamedTempFile> {
    let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    restrict(file.path());
    Ok(file)
}

/// Gives a temporary file the name `path`, in place of any file that has it. Unlike `tempfile`'s rename, that of the
/// standard library replaces a file that somebody is reading.
pub(crate) fn persist(file: NamedTempFile, path: &Path) -> io::Result<()> {
    let mut temporary = file.into_temp_path();
    while_busy(|| std::fs::rename(&temporary, path))?;
    temporary.disable_cleanup(true);
    Ok(())
}

pub(crate) fn temporary_folder_in(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).tempdir_in(parent).inspect(|folder| restrict(folder.path()))
}

pub fn is_open_to_others(file: &Path) -> bool {
    let list = File::open(file).and_then(|file| user::access_list_of(file.as_handle())).unwrap_or_default();
    // An entry is `(KIND;FLAGS;RIGHTS;;;WHO)`, and the kind `A` allows.
    let mut entries = list.split(['(', ')']).filter(|entry| entry.starts_with("A;"));
    entries.any(|entry| entry.rsplit(';').next().is_some_and(|who| OTHERS.contains(&who)))
}

/// The line with which the user can close a file to others.
pub fn line_to_close(file: &Path) -> String {
    let user = user::identifier().unwrap_or_default();
    let others = "*S-1-1-0 *S-1-5-11 *S-1-5-32-545";
    format!("icacls \"{}\" /inheritance:r /remove:g {others} /grant:r *{user}:F", file.display())
}

pub(crate) fn remove_folder(folder: &Path) {
    let _ = while_busy(|| std::fs::remove_dir_all(folder));
}
