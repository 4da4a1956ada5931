//! What HEAD holds, and how it has moved.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::index::index_identity;
use super::locate::{self, work_tree};
use super::objects::{contents, name_in};
use super::run::{line, run, run_with_input, words};
use crate::files::disk::decode;
use crate::files::platform::{self, Identity};
use crate::files::spelling::{are_alike, as_listed, fold_path, ignores_case};

/// A file's text in a commit, or `None` if it has none there.
pub(crate) fn text_in_commit(commit: &str, path: &Path) -> Option<String> {
    let top = work_tree(path)?;
    let blob = |path: &Path| {
        let name = name_in(commit, top, path);
        run(top, words("cat-file blob").chain([platform::path_of(&name).as_os_str()]))
    };
    decode(&blob(path).or_else(|| blob(&spelling_in_commit(commit, top, path)?))?).ok()
}

/// A file's path as a commit spells it, where the disk takes that for the same. Git keeps the spelling that a name
/// had when it was added.
fn spelling_in_commit(commit: &str, top: &Path, path: &Path) -> Option<PathBuf> {
    if !ignores_case(path.parent()?) {
        return None;
    }
    let names = run(top, words("ls-tree -r -z --name-only").chain([OsStr::new(commit)]))?;
    let mut paths = names.split(|byte| *byte == 0).map(|name| top.join(platform::path_of(name)));
    paths.find(|other| are_alike(other, path) && as_listed(other) == path)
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
    let by_folded: HashMap<_, _> = latest.iter().map(|entry| (fold_path(entry.0), entry)).collect();
    let committed = files.into_iter().filter_map(|(path, since)| {
        let in_other_spelling =
            || by_folded.get(&*fold_path(&path)).copied().filter(|(in_git, _)| as_listed(in_git) == path);
        let (in_git, time) = latest.get_key_value(&path).or_else(in_other_spelling)?;
        (*time >= since).then(|| (path, name_in("HEAD", top, in_git)))
    });
    let (paths, names): (Vec<PathBuf>, Vec<_>) = committed.unzip();
    paths.into_iter().zip(contents(top, names.iter().map(Vec::as_slice))).collect()
}

/// Each work tree's commit. It is asked for again only once git has written to its index or its log.
#[derive(Default)]
pub(crate) struct Heads(HashMap<Arc<Path>, Head>);

struct Head {
    commit: Option<String>,
    /// The index and the log as they were when the commit was asked for.
    signs: [Option<Identity>; 2],
}

impl Heads {
    pub fn commits(&self) -> HashMap<Arc<Path>, String> {
        self.0.iter().filter_map(|(top, head)| Some((top.clone(), head.commit.clone()?))).collect()
    }

    pub fn refresh<'a>(&mut self, tops: impl Iterator<Item = &'a Arc<Path>>) {
        let mut known = std::mem::take(&mut self.0);
        for top in tops {
            let log = locate::folder(top).and_then(|folder| platform::look_at(&folder.join("logs/HEAD")));
            let signs = [index_identity(top), log.map(|found| found.identity)];
            let commit = match known.remove(top).filter(|head| head.signs == signs) {
                Some(head) => head.commit,
                None => line(top, "rev-parse --verify --quiet HEAD"),
            };
            self.0.insert(top.clone(), Head { commit, signs });
        }
    }
}

/// Whether HEAD is at a commit of the work tree's own changes that was made since it was at `old`, and not at
/// one that a switch, a merge or a reset has brought.
pub(crate) fn has_just_committed(top: &Path, old: Option<&str>, new: &str) -> bool {
    let log = line(top, "log --walk-reflogs -50 --no-show-signature --format=%H%x20%gs HEAD");
    let moves = log.iter().flat_map(|log| log.lines()).filter_map(|line| line.split_once(' '));
    let mut since = moves.take_while(|(commit, _)| Some(*commit) != old);
    since.any(|(commit, how)| commit == new && how.starts_with("commit"))
}
