//! The questions that wait for the user. The first answer wins, and none times out.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use pillion_protocol::{Answer, Approval, Card, Event, Question};
use tokio::sync::oneshot;

use super::project::Project;
use super::subscribers::Subscribers;

pub(crate) struct Approvals {
    waiting: Mutex<Vec<Waiting>>,
    subscribers: Arc<Subscribers>,
    project: Arc<Project>,
}

struct Waiting {
    approval: Approval,
    answer: oneshot::Sender<Answer>,
}

/// Withdraws a question however the wait for its answer ends.
struct Asked<'a> {
    approvals: &'a Approvals,
    approval: Approval,
}

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        self.approvals.waiting.lock().retain(|waiting| waiting.approval.id != self.approval.id);
        self.approvals.subscribers.emit(Event::ApprovalClosed(self.approval.clone()));
    }
}

impl Approvals {
    pub fn new(subscribers: Arc<Subscribers>, project: Arc<Project>) -> Self {
        Self { waiting: Mutex::default(), subscribers, project }
    }

    /// The questions that wait, oldest first.
    pub fn list(&self) -> Vec<Approval> {
        self.waiting.lock().iter().map(|waiting| waiting.approval.clone()).collect()
    }

    /// Returns false, and does nothing, if the question is gone or does not take this answer.
    pub fn answer(&self, id: u64, answer: Answer) -> bool {
        let fits = |waiting: &mut Waiting| {
            waiting.approval.id == id
                && (matches!(answer, Answer::Deny { .. } | Answer::Nobody { .. })
                    || waiting.approval.question.answers().contains(&answer))
        };
        let waiting = self.waiting.lock().extract_if(.., fits).next();
        waiting.is_some_and(|waiting| waiting.answer.send(answer).is_ok())
    }

    pub async fn ask(&self, card: Card, question: Question) -> Answer {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let shell = self.project.config().agents_shell();
        let approval = Approval { id: NEXT.fetch_add(1, Ordering::Relaxed), card, question, shell };
        let (sender, receiver) = oneshot::channel();
        self.waiting.lock().push(Waiting { approval: approval.clone(), answer: sender });
        let asked = Asked { approvals: self, approval: approval.clone() };
        tracing::debug!(approval = approval.id, "question asked");
        self.subscribers.emit(Event::ApprovalAsked(approval));
        if !self.project.client().is_script() {
            self.project.services.notifier.tell_desktop(
                &self.project.config(),
                "Pillion waits for you",
                &asked.approval.card.title,
                self.subscribers.warner(),
            );
        }
        let answer = receiver.await.unwrap_or(Answer::Deny { reason: None });
        tracing::debug!(approval = asked.approval.id, "question answered");
        answer
    }
}
