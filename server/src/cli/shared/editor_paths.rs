//! Where editors keep their settings, and how they find programs.

use std::path::{Path, PathBuf};

/// The settings folder of `nvim`, `helix` or `zed`.
pub fn settings_folder(editor: &str) -> PathBuf {
    let variable =
        |name: &str| std::env::var_os(name).map(PathBuf::from).filter(|folder| folder.is_absolute());
    settings_folder_on(std::env::consts::OS, editor, &dirs::home_dir().unwrap_or_default(), variable)
}

/// `variable` gives the folder that an environment variable names.
fn settings_folder_on(
    system: &str,
    editor: &str,
    home: &Path,
    variable: impl Fn(&str) -> Option<PathBuf>,
) -> PathBuf {
    let app_data = |name, usual| variable(name).unwrap_or_else(|| home.join("AppData").join(usual));
    let xdg = variable("XDG_CONFIG_HOME");
    match (system, editor) {
        ("windows", "nvim") => xdg.unwrap_or_else(|| app_data("LOCALAPPDATA", "Local")).join(editor),
        ("windows", "zed") => app_data("APPDATA", "Roaming").join("Zed"),
        ("windows", _) => app_data("APPDATA", "Roaming").join(editor),
        ("macos", "zed") => home.join(".config").join(editor),
        _ => xdg.unwrap_or_else(|| home.join(".config")).join(editor),
    }
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    which::which(name).ok()
}

/// The path for an editor to start Pillion by: the one on PATH with its links unresolved, since that outlives an upgrade, or else the one that runs.
pub fn own_path() -> String {
    let program = find_program("pillion").or_else(|| std::env::current_exe().ok());
    program.unwrap_or("pillion".into()).to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_editor_has_its_own_folder_on_each_system() {
        for (system, editor, usual, with_variables) in [
            ("linux", "zed", "home/.config/zed", "XDG_CONFIG_HOME/zed"),
            ("macos", "helix", "home/.config/helix", "XDG_CONFIG_HOME/helix"),
            ("macos", "zed", "home/.config/zed", "home/.config/zed"),
            ("windows", "nvim", "home/AppData/Local/nvim", "XDG_CONFIG_HOME/nvim"),
            ("windows", "helix", "home/AppData/Roaming/helix", "APPDATA/helix"),
            ("windows", "zed", "home/AppData/Roaming/Zed", "APPDATA/Zed"),
        ] {
            let home = Path::new("home");
            assert_eq!(settings_folder_on(system, editor, home, |_| None), Path::new(usual));
            assert_eq!(
                settings_folder_on(system, editor, home, |name| Some(name.into())),
                Path::new(with_variables)
            );
        }
    }
}
