//! The questions that hold a call until the user answers.

use std::path::PathBuf;
use std::sync::Arc;

use crate::call::Card;
use crate::review::Diff;
use crate::shell::ShellKind;

/// A question that waits for its answer.
#[derive(Clone, Debug)]
pub struct Approval {
    /// The id to answer by. It is unique in the process.
    pub id: u64,
    /// The call that waits.
    pub card: Card,
    pub question: Question,
    /// The shell that the call's command is for, if it has one.
    pub shell: ShellKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    /// May this call go ahead?
    Permission {
        /// What sets the call apart from others of its kind.
        why: Option<String>,
        /// The rules that `Answer::Always` would save.
        always: Vec<String>,
        /// The rules that `Answer::AlwaysExactly` would save, if there are narrower ones.
        exact: Vec<String>,
        /// `Answer::Once` holds for the rest of the session, and not only for this call.
        once_lasts: bool,
        diffs: Arc<[Diff]>,
        /// Sentences on where and how the call would run.
        facts: Vec<String>,
    },
    /// May the project's own settings take effect?
    Trust(Project),
    /// May the session spend this many US dollars more?
    Spending { more: f64 },
    /// A command waits until the proposals in these files are decided, unless it is tried on them.
    Undecided { files: Vec<String>, trial: TrialOffer },
    /// A command waits until the agent's edits in these files are saved.
    Unsaved { files: Vec<String> },
    /// The model's own question, which is the card's title. `refusal` is what choosing none is called.
    Choice { options: Vec<String>, refusal: String },
}

/// Whether a command that waits for proposals can run on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrialOffer {
    No,
    /// The command can be tried, but no saved rule would stop the question.
    Once,
    OnceOrAlways,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Once,
    Always,
    AlwaysExactly,
    Try,
    AlwaysTry,
    AcceptAllAndRun,
    SaveAndRun,
    RunAsIs,
    Trust,
    Chosen(String),
    Deny {
        reason: Option<String>,
    },
    /// The user could not be asked, which is a denial.
    Nobody {
        reason: String,
    },
}

impl Question {
    /// The answers that fit, in the order to show them.
    pub fn answers(&self) -> Vec<Answer> {
        let mut answers = match self {
            Self::Permission { always, .. } if always.is_empty() => vec![Answer::Once],
            Self::Permission { exact, .. } if exact.is_empty() => vec![Answer::Once, Answer::Always],
            Self::Permission { .. } => vec![Answer::Once, Answer::Always, Answer::AlwaysExactly],
            Self::Spending { .. } => vec![Answer::Once],
            Self::Trust(_) => vec![Answer::Trust],
            Self::Undecided { trial: TrialOffer::No, .. } => vec![Answer::AcceptAllAndRun],
            Self::Undecided { trial: TrialOffer::Once, .. } => vec![Answer::Try, Answer::AcceptAllAndRun],
            Self::Undecided { .. } => vec![Answer::Try, Answer::AlwaysTry, Answer::AcceptAllAndRun],
            Self::Choice { options, .. } => options.iter().cloned().map(Answer::Chosen).collect(),
            Self::Unsaved { .. } => vec![Answer::SaveAndRun, Answer::RunAsIs],
        };
        answers.push(Answer::Deny { reason: None });
        answers
    }

    /// Whether one of the answers is to run the command on the proposals.
    pub fn offers_trial(&self) -> bool {
        matches!(self, Self::Undecided { trial: TrialOffer::Once | TrialOffer::OnceOrAlways, .. })
    }

    pub fn rules_saved_by(&self, answer: &Answer) -> &[String] {
        match (self, answer) {
            (Self::Permission { always, .. }, Answer::Always) => always,
            (Self::Permission { exact, .. }, Answer::AlwaysExactly) => exact,
            _ => &[],
        }
    }
}

/// A project's own settings, which take effect only while they are trusted. Its restrictions always hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    /// The project's `.pillion/config.toml`, which may not exist.
    pub file: PathBuf,
    pub text: String,
    /// The names of the other files that the digest covers: the hooks and `.mcp.json`.
    pub others: Vec<String>,
    /// The text of `.mcp.json`.
    pub mcp: Option<String>,
    /// The project's folders of skills. The digest does not cover these, so they may change without a new question.
    pub skills: Vec<String>,
    /// The project's folders of roles, which the digest does not cover either.
    pub roles: Vec<String>,
    /// Why the files cannot be read, in words for the user. Such a project cannot be trusted.
    pub problem: Option<String>,
    pub digest: String,
    /// The user trusts the files as they are now.
    pub is_trusted: bool,
    /// The user has trusted some version of the files, perhaps an earlier one.
    pub was_trusted: bool,
}
