//! What a session has found out about the files that it must guard, and what the user has said of them. A session
//! shares this with its subagents.

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_policy::{Found, GitSettings, PathRules, Rule, Survey, SurveyError};

use crate::Session;

#[derive(Default)]
pub(crate) struct Guarding {
    /// Locked only on threads that may wait for the disk.
    survey: Arc<Mutex<Survey>>,
    /// Asked of git once in a turn, and again after a command that may have changed them.
    git: Mutex<Option<Arc<GitSettings>>>,
    /// Set once the secrets in git's history have been learnt in this turn.
    committed: Mutex<Arc<tokio::sync::OnceCell<()>>>,
    /// Set once they have been learnt in this session.
    committed_at_all: tokio::sync::OnceCell<()>,
    answers: Mutex<Answers>,
    /// Held while the user is asked, which several subagents may want at once.
    pub asking: tokio::sync::Mutex<()>,
}

/// The answers that hold for this session only.
#[derive(Default)]
struct Answers {
    granted: Vec<Rule>,
    declined: Vec<Rule>,
}

impl Guarding {
    pub async fn survey(&self, rules: PathRules) -> Result<Found, SurveyError> {
        let survey = self.survey.clone();
        let taken = tokio::task::spawn_blocking(move || survey.lock().take(&rules)).await;
        taken?
    }

    /// Learns the secrets that a command may just have written, before its output is shown.
    pub async fn glance(&self, rules: PathRules) {
        let survey = self.survey.clone();
        let _ = tokio::task::spawn_blocking(move || survey.lock().glance(&rules)).await;
    }

    /// Frees the survey's memory, unless one is under way.
    pub fn rest(&self) {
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

    /// For a script, which may run git unseen. A walk of the history in each turn would cost too much.
    pub async fn learn_committed_secrets_once(&self, rules: &PathRules) {
        self.committed_at_all.get_or_init(|| self.learn_committed_secrets(rules)).await;
    }

    /// For when the user, or a command with more rights, may have changed the repository.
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

impl Session {
    /// Says which paths the model may see, in all of the session's folders.
    pub fn paths(&self) -> PathRules {
        let roots = [vec![self.workspace.root().to_owned()], self.other_folders()].concat();
        let granted = self.guarding.answers.lock().granted.clone();
        self.settings().path_rules(roots, self.engine.settings.data_folder()).with_granted(granted)
    }

    /// Has the masker learn the project's secrets. That must come before anything of the project is recorded.
    pub(super) async fn learn_secrets(&self) -> Result<(), SurveyError> {
        self.guarding.survey(self.paths()).await.map(drop)
    }
}
