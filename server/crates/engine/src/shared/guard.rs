//! What a session has found out about the files that it must guard, and what the user has said of them.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_policy::{Found, GitSettings, PathRules, Rule, Survey, SurveyError};
use pillion_workspace::off_thread;
use tokio::sync::OnceCell;

#[derive(Default)]
pub(crate) struct Guard {
    /// What the last walk of the workspace found. It is locked only on threads that may wait for the disk.
    survey: Arc<Mutex<Survey>>,
    /// Git's settings. They are read once in a turn, and again after a command that may have changed them.
    git: Mutex<Option<Arc<GitSettings>>>,
    /// Set once the secrets in git's history have been learnt in this turn.
    committed: Mutex<Arc<OnceCell<()>>>,
    /// Set once the secrets in git's history have been learnt in this session.
    committed_at_all: OnceCell<()>,
    answers: Mutex<Answers>,
    /// Held while the user is asked about these files, which several subagents may want at once.
    pub asking: tokio::sync::Mutex<()>,
}

/// What holds for this session only.
#[derive(Default)]
struct Answers {
    granted: Vec<Rule>,
    declined: Vec<Rule>,
    /// The folders of the user's own skills, which the model may read.
    skill_folders: Vec<PathBuf>,
}

impl Guard {
    /// Finds the files to guard, and has the masker learn their secrets. That must come before anything of the
    /// project is recorded.
    pub async fn survey(&self, rules: PathRules) -> Result<Found, SurveyError> {
        let survey = self.survey.clone();
        off_thread(move || survey.lock().take(&rules)).await
    }

    /// Learns the secrets that a command may just have written, before its output is shown.
    pub async fn learn_new_secrets(&self, rules: PathRules) {
        let survey = self.survey.clone();
        off_thread(move || survey.lock().glance(&rules)).await;
    }

    pub fn granted(&self) -> Vec<Rule> {
        self.answers.lock().granted.clone()
    }

    pub fn skill_folders(&self) -> Vec<PathBuf> {
        self.answers.lock().skill_folders.clone()
    }

    pub fn set_skill_folders(&self, folders: Vec<PathBuf>) {
        self.answers.lock().skill_folders = folders;
    }

    /// Frees the survey's memory, unless one is under way.
    pub fn free_memory(&self) {
        if let Some(mut survey) = self.survey.try_lock() {
            *survey = Survey::default();
        }
    }

    pub async fn load_git_settings(&self, rules: &PathRules) {
        if self.git.lock().is_none() {
            let settings = GitSettings::of(&rules.roots()[0]).await;
            *self.git.lock() = Some(Arc::new(settings));
        }
    }

    pub fn git_settings(&self) -> Arc<GitSettings> {
        self.git.lock().clone().unwrap_or_default()
    }

    pub async fn learn_committed_secrets(&self, rules: &PathRules) {
        let learnt = self.committed.lock().clone();
        learnt.get_or_init(|| pillion_policy::learn_committed_secrets(rules)).await;
    }

    /// Learns them once in the session, for a script that may run git unseen. A walk of the history in each turn would cost too much.
    pub async fn learn_committed_secrets_once(&self, rules: &PathRules) {
        self.committed_at_all.get_or_init(|| self.learn_committed_secrets(rules)).await;
    }

    /// Forgets what is known of the repository, since the user or a command with more rights may have changed it.
    pub fn forget_repository(&self) {
        self.git.lock().take();
        *self.committed.lock() = Arc::default();
    }

    pub fn grant(&self, rules: Vec<Rule>) {
        self.answers.lock().granted.extend(rules);
    }

    /// Returns whether the rule had been granted.
    pub fn revoke(&self, rule: &Rule) -> bool {
        self.answers.lock().granted.extract_if(.., |granted| granted == rule).count() > 0
    }

    pub fn decline(&self, rules: Vec<Rule>) {
        self.answers.lock().declined.extend(rules);
    }

    /// Has the question asked again, should these rules be revoked.
    pub fn forget_declined(&self, rules: &[Rule]) {
        self.answers.lock().declined.retain(|declined| !rules.contains(declined));
    }

    pub fn declined(&self) -> Vec<Rule> {
        self.answers.lock().declined.clone()
    }
}
