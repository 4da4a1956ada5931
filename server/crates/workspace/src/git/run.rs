//! Runs git so that it cannot write to `.git`, reach the network, or start a program of the project's.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use pillion_text::PathStyle;

use super::locate::{self, work_tree};
use crate::blocking::off_thread;
use crate::files::paths::path_outside;
use crate::files::reach::check_path;
use crate::limits::MOST_FILE_BYTES;

const MOST_BATCH_BYTES: u64 = 512 << 20;
/// The variables by which git finds the user's settings, and those without which Windows starts no program properly.
const KEPT_VARIABLES: [&str; 8] = [
    "HOME",
    "XDG_CONFIG_HOME",
    "USERPROFILE",
    "HOMEDRIVE",
    "HOMEPATH",
    "APPDATA",
    "ProgramData",
    "SystemRoot",
];
/// A variable that is empty for git, so that `--config-env` can empty a setting.
pub(super) const EMPTY_VARIABLE: &str = "PILLION_EMPTY";

/// `None` if git is missing, fails or prints more than a file may hold.
pub(super) fn run<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a OsStr>) -> Option<Vec<u8>> {
    run_within(folder, arguments, Vec::new(), MOST_FILE_BYTES)
}

/// Runs git with a higher limit on its output, since it may print something for each of a work tree's files.
pub(crate) fn run_with_input<'a>(
    folder: &Path,
    arguments: impl IntoIterator<Item = &'a OsStr>,
    input: Vec<u8>,
) -> Option<Vec<u8>> {
    run_within(folder, arguments, input, MOST_BATCH_BYTES)
}

/// The one line that a command prints.
pub(crate) fn line(folder: &Path, command: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&run(folder, words(command))?).trim_end().to_owned())
}

fn start<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a OsStr>) -> Option<Child> {
    let kept = KEPT_VARIABLES.map(|name| std::env::var_os(name).map(|value| (name, value)));
    let search_path = path_outside(work_tree(folder).unwrap_or(folder));
    let mut git = Command::new(program(folder, &search_path)?);
    git.env_clear().envs(kept.into_iter().flatten());
    git.env("PATH", search_path);
    git.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_ALLOW_PROTOCOL", "none"), ("GIT_LITERAL_PATHSPECS", "1")]);
    git.envs([("GIT_NO_LAZY_FETCH", "1"), (EMPTY_VARIABLE, "")]);
    git.args(["-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=false"]).args(arguments);
    git.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()
}

/// The git to run in a folder. `None` if none may run there.
fn program(folder: &Path, search_path: &OsStr) -> Option<PathBuf> {
    if PathStyle::NATIVE == PathStyle::Unix {
        return Some("git".into());
    }
    // Git would follow a `.git` file to any network share.
    let mut repository =
        locate::folder(folder).into_iter().flat_map(|own| [locate::common_folder(&own), own]);
    repository.try_for_each(|folder| check_path(&folder)).ok()?;
    // A bare name that is not on the child's PATH would be looked for on ours, which has the project's folders.
    std::env::split_paths(search_path).map(|programs| programs.join("git.exe")).find(|git| git.is_file())
}

fn run_within<'a>(
    folder: &Path,
    arguments: impl IntoIterator<Item = &'a OsStr>,
    input: Vec<u8>,
    most_bytes: u64,
) -> Option<Vec<u8>> {
    let mut git = start(folder, arguments)?;
    let mut stdin = git.stdin.take()?;
    let stdout = git.stdout.take()?;
    let mut output = Vec::new();
    let length = std::thread::scope(|scope| {
        if input.is_empty() {
            drop(stdin);
        } else {
            scope.spawn(move || stdin.write_all(&input));
        }
        // Closing the pipe ends a git that has more to print.
        stdout.take(most_bytes + 1).read_to_end(&mut output)
    });
    (git.wait().ok()?.success() && length.ok()? as u64 <= most_bytes).then_some(output)
}

/// What git prints for a command that only reads. `None` if git is missing or fails.
pub async fn git_output(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let folder = folder.to_owned();
    let arguments = Vec::from_iter(arguments.iter().map(ToString::to_string));
    off_thread(move || run(&folder, arguments.iter().map(OsStr::new))).await
}

/// What a command that only reads has printed when it ends, or when the time is up.
pub async fn git_output_for(folder: &Path, arguments: &[&str], limit: Duration) -> Vec<u8> {
    let Some(mut git) = start(folder, arguments.iter().map(OsStr::new)) else { return Vec::new() };
    let stdout = git.stdout.take();
    let mut reading = std::pin::pin!(off_thread(move || {
        let mut output = Vec::new();
        let _ = stdout.map(|stdout| stdout.take(MOST_FILE_BYTES).read_to_end(&mut output));
        output
    }));
    let in_time = tokio::time::timeout(limit, &mut reading).await;
    off_thread(move || drop(git.kill().and_then(|()| git.wait()))).await;
    match in_time {
        Ok(output) => output,
        Err(_) => reading.await,
    }
}

pub(super) fn words(line: &str) -> impl Iterator<Item = &OsStr> {
    line.split(' ').map(OsStr::new)
}
