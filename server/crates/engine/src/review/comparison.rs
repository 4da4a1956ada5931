//! Compares the files as the agent sees them with a commit, for `@diff` and `/review`. The diff is ours and not
//! git's, so that it has unsaved text and proposals, and no secret file.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use pillion_config::Config;
use pillion_text::{one_line, same_text};
use pillion_workspace::{ChangedFiles, Diff, NoBase, Workspace, is_lock_file};

use crate::shared::Shared;
use crate::wording::listed_files;

/// This leaves room for the names of what is left out, within the most that a mention may attach.
const MOST_DIFF_BYTES: usize = 56 << 10;
/// How many files are compared. Each is a call to git.
const MOST_FILES: usize = 2000;

#[derive(Default)]
pub(crate) struct Comparison {
    /// What the files were compared with, for a sentence.
    pub base: String,
    diff: String,
    /// The new text of each file that is in the diff.
    pub texts: BTreeMap<PathBuf, String>,
    lock_files: Vec<PathBuf>,
    /// Binary files, and others that cannot be read.
    not_text: Vec<PathBuf>,
    /// The files for which the diff has no room.
    too_much: Vec<PathBuf>,
    /// The files that cannot be compared with the commit, and may be the same as there.
    unsure: Vec<PathBuf>,
}

/// Compares with the merge base of HEAD and a revision, or without one with HEAD.
pub(crate) async fn compare(
    shared: &Shared,
    config: &Arc<Config>,
    revision: Option<&str>,
) -> Result<Comparison, NoBase> {
    let workspace = shared.workspace();
    let (commit, base) = match revision {
        Some(name) => {
            (workspace.merge_base(name).await?, format!("the merge base with `{}`", one_line(name, 100)))
        }
        None => ("HEAD".to_owned(), "the last commit".to_owned()),
    };
    let ChangedFiles { changed: mut paths, unsure } = workspace.files_changed_since(&commit).await?;
    let rules = shared.paths(config);
    shared.guard.learn_committed_secrets(&rules).await;
    paths.retain(|path| !path.is_symlink() && *path == workspace.resolve(path) && !rules.hides(path));
    let unsure = unsure.into_iter().filter(|path| !rules.hides(path)).collect();
    let mut comparison = Comparison { base, unsure, ..Comparison::default() };
    for (index, path) in paths.into_iter().enumerate() {
        if index >= MOST_FILES {
            comparison.too_much.push(path);
            continue;
        }
        let Ok(new) = workspace.read(&path).await.map(|view| view.map(|view| view.text)) else {
            if is_lock_file(&path) { &mut comparison.lock_files } else { &mut comparison.not_text }
                .push(path);
            continue;
        };
        let old = workspace.text_in_commit(&commit, &path).await;
        if old.as_deref().zip(new.as_deref()).map_or(old != new, |(old, new)| !same_text(old, new)) {
            comparison.add(workspace, Diff { path, from: None, old, new });
        }
    }
    Ok(comparison)
}

impl Comparison {
    fn add(&mut self, workspace: &Workspace, diff: Diff) {
        if is_lock_file(&diff.path) {
            return self.lock_files.push(diff.path);
        }
        let part = workspace.unified(&diff, 3);
        if self.diff.len() + part.len() > MOST_DIFF_BYTES {
            return self.too_much.push(diff.path);
        }
        self.diff += &part;
        self.texts.extend(diff.new.map(|text| (diff.path, text)));
    }

    /// A sentence that says so, if no file differs that a model could review.
    pub fn nothing_to_review(&self, workspace: &Workspace) -> Option<String> {
        (self.diff.is_empty() && self.too_much.is_empty()).then(|| match self.left_out(workspace) {
            Some(left_out) => format!("Nothing differs from {} that can be reviewed. {left_out}", self.base),
            None => format!("Nothing differs from {}.", self.base),
        })
    }

    /// Sentences that name the files which differ and are not in the diff.
    pub fn left_out(&self, workspace: &Workspace) -> Option<String> {
        let lists = [
            ("as lock files", &self.lock_files),
            ("as binary or unreadable", &self.not_text),
            ("for lack of room", &self.too_much),
            ("as changed or only touched", &self.unsure),
        ];
        let named = lists.into_iter().filter(|(_, paths)| !paths.is_empty());
        let sentences =
            named.map(|(why, paths)| format!("Left out {why}: {}.", listed_files(workspace, paths)));
        Some(Vec::from_iter(sentences).join(" ")).filter(|sentences| !sentences.is_empty())
    }

    pub fn for_model(&self, workspace: &Workspace) -> String {
        self.nothing_to_review(workspace).unwrap_or_else(|| {
            let left_out = self.left_out(workspace).map(|left_out| format!("[{left_out}]"));
            format!("{}{}", self.diff, left_out.unwrap_or_default())
        })
    }
}
