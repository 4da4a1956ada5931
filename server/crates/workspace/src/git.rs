//! Asks git about a repository, if there is one. Nothing that is run writes to `.git`.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Workspace, blocking, decode, disk, platform};

/// The work tree that holds a path.
pub fn work_tree(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// Where the HEAD of a file's repository is. In a worktree or a submodule, `.git` only points there.
pub(crate) fn folder(path: &Path) -> Option<PathBuf> {
    let link = work_tree(path)?.join(".git");
    let pointer = link.is_file().then(|| std::fs::read_to_string(&link).ok()).flatten();
    match pointer {
        Some(text) => Some(crate::resolve(&link.with_file_name(text.strip_prefix("gitdir:")?.trim()))),
        None => Some(link),
    }
}

/// `None` if git is missing, fails or prints more than a file may hold.
fn run<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a OsStr>) -> Option<Vec<u8>> {
    let kept = ["HOME", "XDG_CONFIG_HOME"].map(|name| std::env::var_os(name).map(|value| (name, value)));
    let mut git = Command::new("git");
    git.env_clear().envs(kept.into_iter().flatten());
    git.env("PATH", crate::path_outside(work_tree(folder).unwrap_or(folder)));
    git.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_ALLOW_PROTOCOL", "none"), ("GIT_LITERAL_PATHSPECS", "1")]);
    git.args(["-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=false"])
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null());
    let (mut git, mut output) = (git.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?, Vec::new());
    // Closing the pipe ends a git that has more to print.
    let length = git.stdout.take()?.take(disk::MOST_BYTES + 1).read_to_end(&mut output);
    (git.wait().ok()?.success() && length.ok()? as u64 <= disk::MOST_BYTES).then_some(output)
}

/// What git prints for a command that only reads. `None` if git is missing or fails.
pub async fn git_output(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let (folder, arguments) = (folder.to_owned(), Vec::from_iter(arguments.iter().map(ToString::to_string)));
    blocking(move || run(&folder, arguments.iter().map(OsStr::new))).await
}

fn words(line: &str) -> impl Iterator<Item = &OsStr> {
    line.split(' ').map(OsStr::new)
}

/// A file's text in HEAD, or `None` if it has none there.
fn text_in_head(path: &Path) -> Option<String> {
    let top = work_tree(path)?;
    let name = OsString::from_iter([OsStr::new("HEAD:"), path.strip_prefix(top).ok()?.as_os_str()]);
    decode(&run(top, words("cat-file blob").chain([&*name]))?).ok()
}

/// If a commit has changed the file since `time`, in seconds since 1970: its text in HEAD.
pub(crate) fn committed_since(path: &Path, time: u64) -> Option<Option<String>> {
    let (top, command) = (work_tree(path)?, format!("rev-list -1 --max-age={time} HEAD --"));
    let commit = run(top, words(&command).chain([path.strip_prefix(top).ok()?.as_os_str()]))?;
    (!commit.is_empty()).then(|| text_in_head(path))
}

impl Workspace {
    /// The files that may differ from HEAD, untracked and unsaved ones too. `None` outside a repository.
    pub async fn uncommitted_files(&self) -> Option<BTreeSet<PathBuf>> {
        let root = self.root.clone();
        let mut paths: BTreeSet<PathBuf> = blocking(move || {
            let untracked = run(&root, words("ls-files -z --others --exclude-standard"))?;
            // Before the first commit there is no HEAD, and every tracked file is new.
            let changed = run(&root, words("diff-index -z --name-only --relative --ignore-submodules HEAD"))
                .or_else(|| run(&root, words("ls-files -z")))?;
            let names = [changed, untracked].concat();
            let names = names.split(|byte| *byte == 0).filter(|name| !name.is_empty());
            Some(names.map(|name| root.join(platform::path_of(name))).collect())
        })
        .await?;
        paths.extend(
            self.unsaved()
                .await
                .into_iter()
                .map(|file| file.path)
                .filter(|path| path.starts_with(&self.root)),
        );
        Some(paths)
    }

    pub async fn committed_text(&self, path: &Path) -> Option<String> {
        let path = path.to_owned();
        blocking(move || text_in_head(&path)).await
    }
}
