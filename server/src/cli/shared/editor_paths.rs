//! Where editors keep their settings, and how they find programs.

use std::path::PathBuf;

/// Neovim, Helix and Zed use `~/.config` on macOS too.
pub fn settings_folder(editor: &str) -> PathBuf {
    let named = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    named.unwrap_or_else(|| dirs::home_dir().unwrap_or_default().join(".config")).join(editor)
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    which::which(name).ok()
}

/// The path for an editor to start Pillion by: the one on PATH with its links unresolved, since that outlives an upgrade, or else the one that runs.
pub fn own_path() -> String {
    let program = find_program("pillion").or_else(|| std::env::current_exe().ok());
    program.unwrap_or("pillion".into()).to_string_lossy().into_owned()
}
