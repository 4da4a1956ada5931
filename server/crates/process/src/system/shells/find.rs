//! Finds Git Bash, PowerShell, cmd and Python in a client's environment.

use std::io;
use std::path::{Path, PathBuf};

use pillion_protocol::ShellKind;

use crate::environment::Environment;

/// Where the installers put Git for Windows: a variable, and the folder below its value.
const GIT_FOLDERS: [(&str, &[&str]); 5] = [
    ("ProgramW6432", &["Git"]),
    ("ProgramFiles", &["Git"]),
    ("ProgramFiles(x86)", &["Git"]),
    ("LOCALAPPDATA", &["Programs", "Git"]),
    ("USERPROFILE", &["scoop", "apps", "git", "current"]),
];

/// An installed shell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shell {
    pub kind: ShellKind,
    pub program: PathBuf,
}

impl Shell {
    /// The wanted shell, or else the first that is installed of Git Bash, PowerShell and cmd. Another shell never stands
    /// in for a wanted one, since the rules have judged the line by that shell's syntax.
    pub fn find_on_windows(wanted: Option<ShellKind>, environment: &Environment) -> io::Result<Self> {
        let find = |kind| {
            let program = match kind {
                ShellKind::Bash => git_bash(environment),
                ShellKind::PowerShell => powershell(environment),
                ShellKind::Cmd => cmd(environment),
            };
            Some(Self { kind, program: program? })
        };
        let found = match wanted {
            Some(kind) => find(kind),
            None => [ShellKind::Bash, ShellKind::PowerShell, ShellKind::Cmd].into_iter().find_map(find),
        };
        found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, why_missing(wanted)))
    }

    /// The kind of shell that `find_on_windows` gives when none is wanted.
    pub fn default_on_windows(environment: &Environment) -> ShellKind {
        Self::find_on_windows(None, environment).map_or(ShellKind::Cmd, |shell| shell.kind)
    }

    /// Python as Windows names it. `WindowsApps` comes last, since its `python.exe` may only point to the Store.
    pub fn python_on_windows(environment: &Environment) -> Option<PathBuf> {
        let found =
            ["python.exe", "python3.exe", "py.exe"].into_iter().flat_map(|name| on_path(environment, name));
        found.min_by_key(|file| file.parent().is_some_and(|folder| is_named(folder, &["WindowsApps"])))
    }
}

fn why_missing(wanted: Option<ShellKind>) -> &'static str {
    match wanted {
        Some(ShellKind::Bash) => {
            "Git Bash was not found. Install Git for Windows and put its git.exe on PATH, or choose another shell in the settings"
        }
        Some(ShellKind::PowerShell) => {
            "PowerShell was not found. Put pwsh.exe on PATH, or choose another shell in the settings"
        }
        Some(ShellKind::Cmd) | None => "cmd.exe was not found. Check the variables ComSpec and SystemRoot",
    }
}

/// The files of this name on PATH. Relative folders are left out, since they may lead into the workspace.
fn on_path(environment: &Environment, name: &str) -> impl Iterator<Item = PathBuf> {
    let folders = environment.paths("PATH").into_iter().filter(|folder| folder.is_absolute());
    folders.map(move |folder| folder.join(name)).filter(|file| file.is_file())
}

fn below(environment: &Environment, variable: &str, names: &[&str]) -> Option<PathBuf> {
    let mut path = PathBuf::from(environment.get(variable)?);
    path.extend(names);
    path.is_absolute().then_some(path)
}

fn is_named(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|own| names.iter().any(|name| own.eq_ignore_ascii_case(name)))
}

/// PATH is never searched for `bash.exe` itself. The one that Windows has there starts WSL, which is another system.
fn git_bash(environment: &Environment) -> Option<PathBuf> {
    let beside_git = on_path(environment, "git.exe").filter_map(|git| installation_of(&git));
    let usual = GIT_FOLDERS.iter().filter_map(|(variable, names)| below(environment, variable, names));
    beside_git.chain(usual).find_map(|installation| {
        // The one in `bin` puts the Unix tools on PATH, and then starts the other.
        let launcher = installation.join("bin").join("bash.exe");
        let bash = installation.join("usr").join("bin").join("bash.exe");
        (launcher.is_file() && bash.is_file()).then_some(launcher)
    })
}

/// The top folder of the Git for Windows that has this `git.exe`.
fn installation_of(git: &Path) -> Option<PathBuf> {
    let above = git.parent().filter(|folder| is_named(folder, &["cmd", "bin"]))?.parent()?;
    let is_inner = is_named(above, &["mingw64", "mingw32", "ucrt64", "clangarm64"]);
    Some(if is_inner { above.parent()? } else { above }.to_owned())
}

/// PowerShell 7, or else the version 5 that comes with Windows.
fn powershell(environment: &Environment) -> Option<PathBuf> {
    let built_in = ["System32", "WindowsPowerShell", "v1.0", "powershell.exe"];
    on_path(environment, "pwsh.exe")
        .chain(below(environment, "ProgramFiles", &["PowerShell", "7", "pwsh.exe"]))
        .chain(below(environment, "SystemRoot", &built_in))
        .chain(on_path(environment, "powershell.exe"))
        .find(|file| file.is_file())
}

/// `ComSpec` may name another interpreter, whose syntax the rules do not know.
fn cmd(environment: &Environment) -> Option<PathBuf> {
    let named = below(environment, "ComSpec", &[]).filter(|file| is_named(file, &["cmd.exe"]));
    named
        .into_iter()
        .chain(below(environment, "SystemRoot", &["System32", "cmd.exe"]))
        .find(|file| file.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOWS: [&str; 3] = [
        "Windows/System32/bash.exe",
        "Windows/System32/cmd.exe",
        "Windows/System32/WindowsPowerShell/v1.0/powershell.exe",
    ];

    /// The shell's path on a disk that has these files, with these of its folders on PATH.
    fn found(wanted: Option<ShellKind>, files: &[&str], path: &[&str]) -> io::Result<PathBuf> {
        let disk = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| disk.path().join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let path = std::env::join_paths(path.iter().map(|folder| disk.path().join(folder))).unwrap();
        let environment = Environment::default()
            .with("PATH", path)
            .with("SystemRoot", disk.path().join("Windows"))
            .with("ProgramFiles", disk.path().join("Programs"));
        let shell = Shell::find_on_windows(wanted, &environment)?;
        Ok(shell.program.strip_prefix(disk.path()).unwrap().to_owned())
    }

    #[test]
    fn git_bash_is_found_beside_git_or_in_its_usual_folder() {
        let git = ["G/cmd/git.exe", "G/mingw64/bin/git.exe", "G/bin/bash.exe", "G/usr/bin/bash.exe"];
        for folder in ["G/cmd", "G/mingw64/bin"] {
            let shell = found(None, &[&WINDOWS[..], &git].concat(), &["Windows/System32", folder]);
            assert_eq!(shell.unwrap(), Path::new("G/bin/bash.exe"));
        }
        let usual = ["Programs/Git/bin/bash.exe", "Programs/Git/usr/bin/bash.exe"];
        assert_eq!(found(None, &usual, &[]).unwrap(), Path::new(usual[0]));
    }

    #[test]
    fn without_git_bash_the_order_is_pwsh_powershell_cmd_and_never_wsl() {
        let path = ["Windows/System32", "P"];
        let with_pwsh = [&WINDOWS[..], &["P/pwsh.exe"]].concat();
        assert_eq!(found(None, &with_pwsh, &path).unwrap(), Path::new("P/pwsh.exe"));
        assert_eq!(found(None, &WINDOWS, &path).unwrap(), Path::new(WINDOWS[2]));
        assert_eq!(found(None, &WINDOWS[..2], &path).unwrap(), Path::new(WINDOWS[1]));
    }

    #[test]
    fn no_other_shell_stands_in_for_the_wanted_one() {
        let error = found(Some(ShellKind::Bash), &WINDOWS, &["Windows/System32"]).unwrap_err();
        assert!(error.to_string().contains("Install Git for Windows"), "{error}");
        assert_eq!(found(Some(ShellKind::Cmd), &WINDOWS, &[]).unwrap(), Path::new(WINDOWS[1]));
    }

    #[test]
    fn the_stores_python_is_the_last_choice() {
        let disk = tempfile::tempdir().unwrap();
        let files = ["WindowsApps/python.exe", "Windows/py.exe"].map(|file| disk.path().join(file));
        for file in &files {
            std::fs::create_dir(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let path = std::env::join_paths(files.iter().filter_map(|file| file.parent())).unwrap();
        assert_eq!(Shell::python_on_windows(&Environment::default().with("PATH", path)).unwrap(), files[1]);
    }

    #[test]
    fn a_relative_folder_on_path_is_not_searched() {
        let here = std::env::current_dir().unwrap();
        let count =
            |folder: &Path| on_path(&Environment::default().with("PATH", folder), "Cargo.toml").count();
        assert_eq!((count(&here), count(Path::new("."))), (1, 0));
    }
}
