//! The folders that a session works in, and how git stood there when it began.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pillion_policy::PathRules;
use pillion_text::one_line;
use pillion_workspace::{ChangedFiles, ClientId, Workspace, git_output, work_tree};

/// How long a summary of git that was made ahead waits for the first prompt.
const FRESH_FOR: Duration = Duration::from_secs(30);
/// A huge repository must not hold up the first prompt for longer than this.
const GIT_LIMIT: Duration = Duration::from_secs(1);
const MOST_CHANGED_FILES: usize = 20;

pub(crate) struct Checkout {
    workspace: Arc<Workspace>,
    /// Further folders that count as the workspace for each client's prompts, resolved.
    other_folders: Mutex<HashMap<ClientId, Vec<PathBuf>>>,
    /// The branch, the changed files and the last commits, for the system prompt. It is made once, since a fresh
    /// one in every request would spoil the provider's cache.
    git_summary: Mutex<Option<String>>,
    /// A summary that was made while the user typed the first prompt, and when it was made.
    git_summary_ahead: tokio::sync::Mutex<Option<(Instant, String)>>,
}

impl Checkout {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self {
            workspace,
            other_folders: Mutex::default(),
            git_summary: Mutex::default(),
            git_summary_ahead: Default::default(),
        }
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.workspace
    }

    pub fn other_folders(&self) -> Vec<PathBuf> {
        self.other_folders.lock().get(&self.workspace.prompting_client()).cloned().unwrap_or_default()
    }

    pub fn set_other_folders(&self, client: ClientId, folders: Vec<PathBuf>) {
        pillion_process::LoginShell::note_writable(folders.iter().cloned());
        self.other_folders.lock().insert(client, folders);
    }

    /// The workspace's root, and then the other folders.
    pub fn roots(&self) -> Vec<PathBuf> {
        [vec![self.workspace.root().to_owned()], self.other_folders()].concat()
    }

    pub fn contains(&self, path: &Path) -> bool {
        path.starts_with(self.workspace.root())
            || self.other_folders().iter().any(|folder| path.starts_with(folder))
    }

    pub fn git_summary(&self) -> Option<String> {
        self.git_summary.lock().clone()
    }

    pub async fn summarize_git_ahead(&self, paths: &PathRules) {
        let mut ahead = self.git_summary_ahead.lock().await;
        if self.lacks_git_summary() {
            *ahead = Some((Instant::now(), self.describe_git(paths).await));
        }
    }

    pub async fn summarize_git_once(&self, paths: &PathRules) {
        if self.lacks_git_summary() {
            let text = match self.git_summary_ahead.lock().await.take() {
                Some((taken, text)) if taken.elapsed() < FRESH_FOR => text,
                _ => self.describe_git(paths).await,
            };
            *self.git_summary.lock() = Some(text);
        }
    }

    fn lacks_git_summary(&self) -> bool {
        self.git_summary.lock().is_none() && work_tree(self.workspace.root()).is_some()
    }

    async fn describe_git(&self, paths: &PathRules) -> String {
        let root = self.workspace.root();
        let git = async |line: &str| {
            let output = git_output(root, &line.split(' ').collect::<Vec<_>>()).await.unwrap_or_default();
            String::from_utf8_lossy(&output).lines().map(|line| one_line(line, 100)).collect::<Vec<_>>()
        };
        let (branch, commits, changed) = tokio::join!(
            git("symbolic-ref --quiet --short HEAD"),
            git("rev-list -5 --oneline HEAD --"),
            tokio::time::timeout(GIT_LIMIT, async { self.workspace.files_changed_since("HEAD").await.ok() }),
        );
        let mut text =
            format!("# Git, as the session began\nBranch: {}", branch.first().map_or("none", String::as_str));
        if let Ok(Some(ChangedFiles { changed, unsure })) = changed {
            text +=
                &format!("\nUncommitted: {}", self.listed(&changed, paths).as_deref().unwrap_or("nothing"));
            text.extend(
                self.listed(&unsure, paths).map(|names| format!("\nChanged or only touched: {names}")),
            );
        }
        text.extend(commits.iter().map(|commit| format!("\n{commit}")));
        text
    }

    /// The first names of the files that the model may see. `None` if there are none.
    fn listed(&self, files: &BTreeSet<PathBuf>, paths: &PathRules) -> Option<String> {
        let shown = files.iter().filter(|path| !paths.hides(path));
        let mut names: Vec<_> = shown.map(|path| one_line(&self.workspace.name(path), 100)).collect();
        if names.len() > MOST_CHANGED_FILES {
            let more = names.split_off(MOST_CHANGED_FILES).len();
            names.push(format!("{more} more"));
        }
        (!names.is_empty()).then(|| names.join(", "))
    }
}
