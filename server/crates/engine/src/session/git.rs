//! The branch, the changed files and the last commits, for the system prompt. They are sampled once, since a
//! fresh sample in every request would spoil the provider's cache.

use std::time::{Duration, Instant};

use pillion_text::one_line;
use pillion_workspace::{git_output, work_tree};

use crate::Session;

/// How long a sample that was taken ahead waits for the first prompt.
const FRESH_FOR: Duration = Duration::from_secs(30);
/// A huge repository must not hold up the first prompt.
const GIT_LIMIT: Duration = Duration::from_secs(1);
const MOST_CHANGED_FILES: usize = 20;

impl Session {
    pub(super) async fn sample_git_ahead(&self) {
        let mut ahead = self.git_ahead.lock().await;
        if self.wants_git() {
            *ahead = Some((Instant::now(), self.describe_git().await));
        }
    }

    pub(super) async fn sample_git(&self) {
        if self.wants_git() {
            let text = match self.git_ahead.lock().await.take() {
                Some((taken, text)) if taken.elapsed() < FRESH_FOR => text,
                _ => self.describe_git().await,
            };
            self.state.lock().git = Some(text);
        }
    }

    fn wants_git(&self) -> bool {
        self.state.lock().git.is_none() && work_tree(self.workspace.root()).is_some()
    }

    async fn describe_git(&self) -> String {
        let root = self.workspace.root();
        let git = async |line: &str| {
            let output = git_output(root, &line.split(' ').collect::<Vec<_>>()).await.unwrap_or_default();
            String::from_utf8_lossy(&output).lines().map(|line| one_line(line, 100)).collect::<Vec<_>>()
        };
        let (branch, commits, changed) = tokio::join!(
            git("symbolic-ref --quiet --short HEAD"),
            git("rev-list -5 --oneline HEAD --"),
            tokio::time::timeout(GIT_LIMIT, self.workspace.uncommitted_files()),
        );
        let mut text =
            format!("# Git, as the session began\nBranch: {}", branch.first().map_or("none", String::as_str));
        if let Ok(Some(changed)) = changed {
            let paths = self.paths();
            let shown = changed.iter().filter(|path| !paths.hides(path));
            let mut names: Vec<_> = shown.map(|path| one_line(&self.workspace.name(path), 100)).collect();
            if names.len() > MOST_CHANGED_FILES {
                let more = names.split_off(MOST_CHANGED_FILES).len();
                names.push(format!("{more} more"));
            }
            text += &format!(
                "\nUncommitted: {}",
                if names.is_empty() { "nothing".to_owned() } else { names.join(", ") }
            );
        }
        text.extend(commits.iter().map(|commit| format!("\n{commit}")));
        text
    }
}
