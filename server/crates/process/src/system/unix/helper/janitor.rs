//! Removes the temporary folders of sessions that have no sandbox running, however Pillion ends.
//!
//! Its stdin is a pipe from Pillion, which carries the folders' paths. Each ends in a NUL.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, BufRead};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use crate::system::unix::temporary::remove_folder;

pub(super) fn remove_folders_at_end() -> io::Result<()> {
    let mut input = io::stdin().lock();
    let mut folders = BTreeSet::new();
    loop {
        let mut path = Vec::new();
        input.read_until(0, &mut path)?;
        // A path that was cut short would name another folder.
        if path.pop() != Some(0) {
            break;
        }
        folders.insert(PathBuf::from(OsString::from_vec(path)));
    }
    folders.iter().for_each(|folder| remove_folder(folder));
    Ok(())
}
