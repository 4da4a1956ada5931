//! Questions that hold a call until the user answers. The first answer wins, and none times out.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pillion_config::Project;
use pillion_policy::Rule;
use serde_json::Value;
use tokio::sync::oneshot;

use crate::{CallKind, CallStatus, Card, Diff, Event, Outcome, Session, random_id};

#[derive(Clone, Debug)]
pub struct Approval {
    /// Unique in the process.
    pub id: u64,
    pub card: Card,
    pub question: Question,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    /// May this call go ahead? `always` holds the rules that `Answer::Always` would save, and `exact`
    /// those of `Answer::AlwaysExactly`, if there are narrower ones.
    /// `why` is what sets it apart, and `facts` are sentences on where and how it would run.
    Permission {
        why: Option<String>,
        always: Vec<Rule>,
        exact: Vec<Rule>,
        diffs: Arc<[Diff]>,
        facts: Vec<String>,
    },
    /// May the project's own settings take effect?
    Trust(Project),
    /// May the session spend this many US dollars more?
    Spending { more: f64 },
    /// A command waits until the proposals in these files are decided.
    Undecided { files: Vec<String> },
    /// A command waits until the agent's edits in these files are saved.
    Unsaved { files: Vec<String> },
    /// The model's own question, which is the card's title. `refusal` is what choosing none is called.
    Choice { options: Vec<String>, refusal: &'static str },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Once,
    Always,
    AlwaysExactly,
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
            Self::Undecided { .. } => vec![],
            Self::Choice { options, .. } => options.iter().cloned().map(Answer::Chosen).collect(),
            Self::Unsaved { .. } => vec![Answer::SaveAndRun, Answer::RunAsIs],
        };
        answers.push(Answer::Deny { reason: None });
        answers
    }

    pub fn rules_saved_by(&self, answer: &Answer) -> &[Rule] {
        match (self, answer) {
            (Self::Permission { always, .. }, Answer::Always) => always,
            (Self::Permission { exact, .. }, Answer::AlwaysExactly) => exact,
            _ => &[],
        }
    }
}

pub(super) struct Waiting {
    approval: Approval,
    answer: oneshot::Sender<Answer>,
}

/// Withdraws the question however the wait ends.
struct Asked<'a>(&'a Arc<Session>, Approval);

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        self.0.approvals.lock().retain(|waiting| waiting.approval.id != self.1.id);
        self.0.emit(Event::ApprovalClosed(self.1.clone()));
    }
}

/// The card of a question that belongs to no call. It ends however the wait ends.
pub(crate) struct Shown<'a> {
    session: &'a Arc<Session>,
    pub card: Card,
    status: CallStatus,
    gist: String,
}

impl Shown<'_> {
    pub fn end(&mut self, status: CallStatus, gist: String) {
        (self.status, self.gist) = (status, gist);
    }
}

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        let outcome = Outcome::plain(self.status, self.gist.clone(), self.gist.clone());
        self.session.emit(Event::CallEnded(self.card.clone(), outcome));
    }
}

impl Session {
    pub(crate) fn show_question(
        self: &Arc<Self>,
        topic: &str,
        title: String,
        paths: Vec<PathBuf>,
        input: Value,
    ) -> Shown<'_> {
        let id = format!("{topic}_{}", random_id(12));
        let card = Card {
            id,
            tool: topic.to_owned(),
            title,
            kind: CallKind::Other,
            paths,
            input,
            is_users: false,
            agent: None,
        };
        self.emit(Event::CallStarted(card.clone()));
        Shown { session: self, card, status: CallStatus::Cancelled, gist: "Cancelled".to_owned() }
    }

    pub fn approvals(&self) -> Vec<Approval> {
        self.approvals.lock().iter().map(|waiting| waiting.approval.clone()).collect()
    }

    /// Returns false, and does nothing, if the question is gone or does not take this answer.
    pub fn answer(&self, id: u64, answer: Answer) -> bool {
        let fits = |waiting: &mut Waiting| {
            waiting.approval.id == id
                && (matches!(answer, Answer::Deny { .. } | Answer::Nobody { .. })
                    || waiting.approval.question.answers().contains(&answer))
        };
        let waiting = self.approvals.lock().extract_if(.., fits).next();
        waiting.is_some_and(|waiting| waiting.answer.send(answer).is_ok())
    }

    pub(crate) async fn ask(self: &Arc<Self>, card: &Card, question: Question) -> Answer {
        if let Some(parent) = self.parent() {
            return Box::pin(parent.ask(&self.lifted(card.clone()), question)).await;
        }
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let approval = Approval { id: NEXT.fetch_add(1, Ordering::Relaxed), card: card.clone(), question };
        let (sender, answer) = oneshot::channel();
        self.approvals.lock().push(Waiting { approval: approval.clone(), answer: sender });
        let _asked = Asked(self, approval.clone());
        self.emit(Event::ApprovalAsked(approval));
        if self.has_user() {
            self.tell_desktop("Pillion waits for you", &card.title);
        }
        answer.await.unwrap_or(Answer::Deny { reason: None })
    }
}
