//! How a command is started under Seatbelt, the sandbox of macOS.

#[cfg(test)]
mod evaluator;
mod profile;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::Path;

use self::profile::Profile;
use crate::sandbox::Bounds;
use crate::sandbox::layout::Layout;

/// The program that applies a profile. It is named by its whole path, since PATH may lead into the workspace.
pub(super) const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// The options with which `sandbox-exec` keeps a program within `bounds` and the session's temporary folder.
pub(super) fn options(bounds: &Bounds, temporary: &Path, own_ports: &[u16]) -> Vec<OsString> {
    let mut bounds = bounds.clone();
    bounds.writable.push(temporary.to_owned());
    Profile::new(&Layout::new(&bounds), &bounds, own_ports).into_arguments()
}

/// The variables that lead those programs to the temporary folder which do not go by `TMPDIR`.
pub(super) fn variables(temporary: &Path) -> [(&'static str, OsString); 3] {
    [
        // `mktemp` and Apple's tools ask the system for the user's temporary folder, and it adds this name to that.
        ("DIRHELPER_USER_DIR_SUFFIX", temporary.file_name().unwrap_or_default().to_owned()),
        ("TMPPREFIX", temporary.join("zsh").into()),
        ("CLANG_MODULE_CACHE_PATH", temporary.join("clang").into()),
    ]
}
