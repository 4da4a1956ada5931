//! Finds the commit at which HEAD left another revision.

use std::ffi::OsStr;
use std::path::Path;

use pillion_text::{one_line, suggestion};

use super::locate::work_tree;
use super::run::{line, run};

/// Why there is nothing to compare the files with. Each message is a clause.
#[derive(Debug, thiserror::Error)]
pub enum NoBase {
    #[error("the workspace is in no git repository")]
    NoRepository,
    #[error("git is not installed, or cannot read the workspace's repository")]
    GitFailed,
    #[error("git knows no branch, tag or commit `{name}`")]
    UnknownRevision { name: String, suggestion: String },
    #[error("the current branch has no commit yet")]
    NoCommit,
    #[error("`{0}` and HEAD have no merge base, since their histories are unrelated")]
    Unrelated(String),
    #[error(
        "`{0}` and HEAD have no merge base in this shallow clone (`git fetch --unshallow` gets the rest)"
    )]
    Shallow(String),
}

/// The short names of the branches, the remote branches and the tags.
pub(crate) fn revision_names(root: &Path) -> Vec<String> {
    let names = line(root, "for-each-ref --format=%(refname:short) refs/heads refs/remotes refs/tags");
    names.iter().flat_map(|names| names.lines()).map(str::to_owned).collect()
}

pub(crate) fn why_unreadable(root: &Path) -> NoBase {
    if work_tree(root).is_some() { NoBase::GitFailed } else { NoBase::NoRepository }
}

fn commit_of(root: &Path, revision: &str) -> Option<String> {
    // Git would take the first for an option, and answers the second with a commit to exclude.
    if revision.starts_with(['-', '^']) {
        return None;
    }
    let arguments = ["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")];
    Some(String::from_utf8_lossy(&run(root, arguments.map(OsStr::new))?).trim_end().to_owned())
}

/// The id of the merge base of a revision and HEAD.
pub(crate) fn merge_base(root: &Path, revision: &str) -> Result<String, NoBase> {
    let is_shallow = line(root, "rev-parse --is-shallow-repository").ok_or_else(|| why_unreadable(root))?;
    let name = one_line(revision, 100);
    let Some(commit) = commit_of(root, revision) else {
        let suggestion = suggestion(revision, revision_names(root).iter().map(String::as_str));
        return Err(NoBase::UnknownRevision { name, suggestion });
    };
    commit_of(root, "HEAD").ok_or(NoBase::NoCommit)?;
    let missing = if is_shallow == "true" { NoBase::Shallow } else { NoBase::Unrelated };
    line(root, &format!("merge-base {commit} HEAD")).ok_or_else(|| missing(name))
}
