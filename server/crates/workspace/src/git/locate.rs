//! Finds a file's repository, without running git.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use crate::files::paths::{guarded, resolve};

/// The work tree that holds a path.
pub fn work_tree(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// Where the HEAD of a file's repository is. In a worktree or a submodule, `.git` only points there.
pub(crate) fn folder(path: &Path) -> Option<PathBuf> {
    let link = work_tree(path)?.join(".git");
    let pointer = link.is_file().then(|| std::fs::read_to_string(&link).ok()).flatten();
    match pointer {
        Some(text) => Some(resolve(&link.with_file_name(text.strip_prefix("gitdir:")?.trim()))),
        None => Some(link),
    }
}

/// Given a worktree's own folder in `.git`, the folder that all of the worktrees share.
pub(crate) fn common_folder(folder: &Path) -> PathBuf {
    let pointer = std::fs::read_to_string(folder.join("commondir"));
    pointer.map_or_else(|_| folder.to_owned(), |pointer| guarded(folder.join(pointer.trim())))
}

/// Git's name for a file in the work tree at `top`, which has `/` between its parts on every system.
pub(crate) fn name_in_tree(top: &Path, path: &Path) -> Vec<u8> {
    let name = path.strip_prefix(top).unwrap_or(path).as_os_str().as_encoded_bytes();
    name.iter().map(|&byte| if char::from(byte) == MAIN_SEPARATOR { b'/' } else { byte }).collect()
}
