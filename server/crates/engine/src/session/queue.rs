//! The running turn, and the prompts that wait for it.
//!
//! A message that steers is a turn like any other. The running one ends once its current calls have their
//! results, so the model reads the message at its next step, and it can be rewound on its own.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::turn;
use crate::{Ending, Event, Prompt, Session, TurnStatus, random_id};

#[derive(Clone, Debug)]
pub struct Queued {
    pub id: String,
    pub text: String,
    /// It goes to the model at its next step, and not after the turn.
    pub steers: bool,
    /// Unlike `id`, which a client may choose, this is unique.
    ticket: String,
    cancel: CancellationToken,
}

#[derive(Default)]
pub(super) struct Queue {
    running: Option<Queued>,
    /// Those that steer come first.
    waiting: Vec<Queued>,
}

impl Queue {
    fn advance(&mut self) {
        if self.running.is_none() && !self.waiting.is_empty() {
            self.running = Some(self.waiting.remove(0));
        }
    }

    fn is_steered(&self) -> bool {
        self.waiting.first().is_some_and(|next| next.steers)
    }
}

impl Session {
    pub fn is_busy(&self) -> bool {
        self.queue.borrow().running.is_some()
    }

    /// In the order in which they will run.
    pub fn queued(&self) -> Vec<Queued> {
        self.queue.borrow().waiting.clone()
    }

    /// Starts a turn, after the one that is running. It goes on if the future is dropped.
    pub fn prompt(self: &Arc<Self>, mut prompt: Prompt) -> impl Future<Output = Ending> + Send + use<> {
        let (session, ticket, cancel) = (self.clone(), random_id(16), CancellationToken::new());
        // An inline edit or a compaction says nothing to the model that is at work.
        let (is_message, waits) = (prompt.inline.is_none() && prompt.compaction.is_none(), self.is_busy());
        let queued = Queued {
            id: prompt.id.get_or_insert(ticket.clone()).clone(),
            text: prompt.text.clone(),
            steers: waits && is_message && !prompt.is_for_later,
            ticket: ticket.clone(),
            cancel: cancel.clone(),
        };
        let steers = queued.steers;
        self.queue.send_modify(|queue| {
            let place = queue.waiting.partition_point(|earlier| earlier.steers || !steers);
            queue.waiting.insert(place, queued);
            queue.advance();
        });
        if waits {
            self.emit(Event::QueueChanged);
        }
        let turn = tokio::spawn(async move {
            let is_this = |queued: &Queued| queued.ticket == ticket;
            let mut changes = session.queue.subscribe();
            let has_left = changes.wait_for(|queue| !queue.waiting.iter().any(is_this)).await;
            if !has_left.is_ok_and(|queue| queue.running.as_ref().is_some_and(is_this)) {
                return Ending::early(TurnStatus::Cancelled, "The message was withdrawn.".to_owned());
            }
            let _floor = session.floor.lock().await;
            if waits {
                session.emit(Event::QueueChanged);
            }
            let ending = turn::run(&session, prompt, steers, &cancel).await;
            session.queue.send_modify(|queue| {
                queue.running = None;
                queue.advance();
            });
            if !session.is_busy() {
                session.stand_down();
            }
            session.store_notes_if_idle();
            session.emit(Event::TurnEnded(ending.clone()));
            ending
        });
        async move { turn.await.unwrap_or_else(|_| turn::crashed()) }
    }

    /// Takes back a prompt that still waits, or with no id all of them.
    pub fn withdraw(self: &Arc<Self>, id: Option<&str>) -> Vec<Queued> {
        let mut withdrawn = Vec::new();
        self.queue.send_modify(|queue| {
            withdrawn.extend(queue.waiting.extract_if(.., |queued| id.is_none_or(|id| id == queued.id)))
        });
        if !withdrawn.is_empty() {
            self.emit(Event::QueueChanged);
        }
        withdrawn
    }

    /// Stops the running turn, and the user's own commands that are not yet tasks. A waiting turn then
    /// starts. Hunks and background tasks stay.
    pub fn cancel(&self) {
        std::mem::take(&mut self.state.lock().own_commands).cancel();
        self.queue.borrow().running.iter().for_each(|running| running.cancel.cancel());
    }

    /// Stops one prompt, whether it runs or waits. Returns whether it did either.
    pub fn cancel_prompt(self: &Arc<Self>, id: &str) -> bool {
        let running = self.queue.borrow().running.clone().filter(|running| running.id == id);
        running.inspect(|running| running.cancel.cancel()).is_some() || !self.withdraw(Some(id)).is_empty()
    }

    /// Stops the waiting turns too.
    pub fn cancel_all(&self) {
        self.cancel();
        self.queued().iter().for_each(|queued| queued.cancel.cancel());
    }

    pub(super) async fn idle(&self) {
        let _ = self.queue.subscribe().wait_for(|queue| queue.running.is_none()).await;
    }

    pub(super) fn is_steered(&self) -> bool {
        self.queue.borrow().is_steered()
    }

    /// Resolves once a message waits for the model's next step.
    pub(crate) async fn steered(&self) {
        let _ = self.queue.subscribe().wait_for(Queue::is_steered).await;
    }
}
