//! Asks git about a repository, if there is one. Nothing that is run writes to `.git`.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::{Workspace, blocking, decode, disk, platform};

const MOST_BATCH_BYTES: u64 = 512 << 20;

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

/// Of a worktree's own folder in `.git`, the one that it shares with the others.
pub(crate) fn common_folder(folder: &Path) -> PathBuf {
    let pointer = std::fs::read_to_string(folder.join("commondir"));
    pointer.map_or_else(|_| folder.to_owned(), |pointer| folder.join(pointer.trim()))
}

/// `None` if git is missing, fails or prints more than a file may hold.
fn run<'a>(folder: &Path, arguments: impl IntoIterator<Item = &'a OsStr>) -> Option<Vec<u8>> {
    run_within(folder, arguments, Vec::new(), disk::MOST_BYTES)
}

/// For a command that prints something for each of a work tree's files.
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
    let kept = ["HOME", "XDG_CONFIG_HOME"].map(|name| std::env::var_os(name).map(|value| (name, value)));
    let mut git = Command::new("git");
    git.env_clear().envs(kept.into_iter().flatten());
    git.env("PATH", crate::path_outside(work_tree(folder).unwrap_or(folder)));
    git.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_ALLOW_PROTOCOL", "none"), ("GIT_LITERAL_PATHSPECS", "1")]);
    git.env("GIT_NO_LAZY_FETCH", "1");
    git.args(["-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=false"]).args(arguments);
    git.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()
}

fn run_within<'a>(
    folder: &Path,
    arguments: impl IntoIterator<Item = &'a OsStr>,
    input: Vec<u8>,
    most_bytes: u64,
) -> Option<Vec<u8>> {
    let mut git = start(folder, arguments)?;
    let (mut stdin, stdout, mut output) = (git.stdin.take()?, git.stdout.take()?, Vec::new());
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
    let (folder, arguments) = (folder.to_owned(), Vec::from_iter(arguments.iter().map(ToString::to_string)));
    blocking(move || run(&folder, arguments.iter().map(OsStr::new))).await
}

/// What a command that only reads has printed when it ends, or when the time is up.
pub async fn git_output_for(folder: &Path, arguments: &[&str], limit: Duration) -> Vec<u8> {
    let Some(mut git) = start(folder, arguments.iter().map(OsStr::new)) else { return Vec::new() };
    let stdout = git.stdout.take();
    let mut reading = std::pin::pin!(blocking(move || {
        let mut output = Vec::new();
        let _ = stdout.map(|stdout| stdout.take(disk::MOST_BYTES).read_to_end(&mut output));
        output
    }));
    let in_time = tokio::time::timeout(limit, &mut reading).await;
    blocking(move || drop(git.kill().and_then(|()| git.wait()))).await;
    match in_time {
        Ok(output) => output,
        Err(_) => reading.await,
    }
}

fn words(line: &str) -> impl Iterator<Item = &OsStr> {
    line.split(' ').map(OsStr::new)
}

/// Git passes a file that has only just been written through its filter, to compare it with the index.
fn options_against_filters(folder: &Path) -> Vec<String> {
    let names = line(folder, r"config --name-only --get-regexp ^filter\.").unwrap_or_default();
    names.lines().flat_map(|name| ["-c".to_owned(), format!("{name}=")]).collect()
}

pub(crate) struct Object {
    pub id: String,
    pub length: u64,
}

/// Git's name for a file in a commit.
pub(crate) fn name_in(commit: &str, top: &Path, path: &Path) -> Vec<u8> {
    [commit.as_bytes(), b":", path.strip_prefix(top).unwrap_or(path).as_os_str().as_encoded_bytes()].concat()
}

/// Asks one `cat-file` about many blobs. It answers each with `ID blob LENGTH`, and with `--batch` the bytes.
fn ask_for_blobs<'a, T>(
    top: &Path,
    option: &str,
    names: impl Iterator<Item = &'a [u8]>,
    mut answer: impl FnMut(Object, &mut &[u8]) -> Option<T>,
) -> Vec<Option<T>> {
    // A name with a line break cannot be asked for, and an empty one is missing.
    let names: Vec<&[u8]> = names.map(|name| if name.contains(&b'\n') { &[] } else { name }).collect();
    if names.is_empty() {
        return Vec::new();
    }
    let input = names.iter().flat_map(|name| name.iter().copied().chain([b'\n'])).collect();
    let output = run_with_input(top, words("cat-file --buffer").chain([OsStr::new(option)]), input)
        .unwrap_or_default();
    let mut rest = &output[..];
    let mut next = || {
        let (header, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
        rest = &after[1..];
        let [id, kind, length] = str::from_utf8(header).ok()?.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        answer(Object { id: id.to_owned(), length: length.parse().ok()? }, &mut rest)
            .filter(|_| kind == "blob")
    };
    names.iter().map(|_| next()).collect()
}

/// For each name, its blob, if git has one.
pub(crate) fn objects<'a>(top: &Path, names: impl Iterator<Item = &'a [u8]>) -> Vec<Option<Object>> {
    ask_for_blobs(top, "--batch-check", names, |object, _| Some(object))
}

/// For each name, the bytes of its blob, which pass through no filter.
pub(crate) fn contents<'a>(top: &Path, names: impl Iterator<Item = &'a [u8]>) -> Vec<Option<Vec<u8>>> {
    ask_for_blobs(top, "--batch", names, |object, rest| {
        let (bytes, after) = rest.split_at_checked(object.length as usize)?;
        *rest = after.get(1..)?;
        Some(bytes.to_vec())
    })
}

/// A file's text in HEAD, or `None` if it has none there.
fn text_in_head(path: &Path) -> Option<String> {
    let top = work_tree(path)?;
    let name = name_in("HEAD", top, path);
    decode(&run(top, words("cat-file blob").chain([platform::path_of(&name).as_os_str()]))?).ok()
}

/// The files that a commit has changed since their time, in seconds since 1970, each with its bytes in
/// HEAD if it has any there. All are in the work tree at `top`.
pub(crate) fn committed_since(top: &Path, files: Vec<(PathBuf, u64)>) -> Vec<(PathBuf, Option<Vec<u8>>)> {
    let Some(earliest) = files.iter().map(|(_, time)| *time).min() else { return Vec::new() };
    let command = format!(
        "log --max-age={earliest} --format=/%ct --name-only --no-renames --no-show-signature --root -c -z HEAD --"
    );
    let log = run_with_input(top, words(&command), Vec::new()).unwrap_or_default();
    // No file's name starts with a slash, so that marks a commit's time.
    let (mut latest, mut time) = (HashMap::<PathBuf, u64>::new(), 0);
    for word in log.split(|byte| *byte == 0).map(|word| word.strip_prefix(b"\n").unwrap_or(word)) {
        match word.strip_prefix(b"/") {
            Some(seconds) => time = String::from_utf8_lossy(seconds).trim().parse().unwrap_or(0),
            None => {
                let known = latest.entry(top.join(platform::path_of(word))).or_default();
                *known = time.max(*known);
            }
        }
    }
    let committed =
        files.into_iter().filter(|(path, since)| latest.get(path).is_some_and(|time| time >= since));
    let paths: Vec<PathBuf> = committed.map(|(path, _)| path).collect();
    let names: Vec<_> = paths.iter().map(|path| name_in("HEAD", top, path)).collect();
    paths.into_iter().zip(contents(top, names.iter().map(Vec::as_slice))).collect()
}

impl Workspace {
    /// The files that may differ from HEAD, untracked and unsaved ones too. `None` outside a repository.
    pub async fn uncommitted_files(&self) -> Option<BTreeSet<PathBuf>> {
        let root = self.root.clone();
        let mut paths: BTreeSet<PathBuf> = blocking(move || {
            let untracked = run(&root, words("ls-files -z --others --exclude-standard"))?;
            // Before the first commit there is no HEAD, and every tracked file is new.
            let (no_filters, diff) = (
                options_against_filters(&root),
                words("diff-index -z --name-only --relative --ignore-submodules HEAD"),
            );
            let changed = run(&root, no_filters.iter().map(OsStr::new).chain(diff))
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
