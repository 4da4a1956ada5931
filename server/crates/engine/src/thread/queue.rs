//! The running turn, and the prompts that wait for it.
//!
//! A message that steers is a turn like any other. The running one ends once its current calls have their
//! results, so the model reads the message at its next step, and it can be rewound on its own.

use pillion_protocol::{Event, Prompt, Queued};
use tokio::sync::{MutexGuard, watch};
use tokio_util::sync::CancellationToken;

use super::reporter::Reporter;
use crate::random_id;

/// A prompt's place in the queue.
#[derive(Clone)]
pub(crate) struct Ticket {
    pub queued: Queued,
    pub cancel: CancellationToken,
    /// Unique, unlike the prompt's id, which a client may choose.
    number: String,
    had_to_wait: bool,
    /// A script waits for its own answer, so its turn neither steers nor is steered.
    is_scripts: bool,
    /// The running turn has ended for this message's sake, so it can no longer be withdrawn.
    is_committed: bool,
}

#[derive(Default)]
pub(crate) struct State {
    running: Option<Ticket>,
    /// The prompts that steer come first.
    waiting: Vec<Ticket>,
    /// The prompts that waited for a turn which was interrupted.
    held: Vec<Queued>,
    /// The running turn is being stopped, and not by the user.
    is_interrupted: bool,
}

impl State {
    fn advance(&mut self) {
        if self.running.is_none() && !self.waiting.is_empty() {
            self.running = Some(self.waiting.remove(0));
        }
    }

    fn is_steered(&self) -> bool {
        self.waiting.first().is_some_and(|next| next.queued.steers)
    }
}

pub(crate) struct Queue {
    state: watch::Sender<State>,
    /// Held by the running turn, or by a rewind.
    exclusive: tokio::sync::Mutex<()>,
    events: Reporter,
}

impl Queue {
    pub fn new(events: Reporter) -> Self {
        Self { state: watch::Sender::default(), exclusive: Default::default(), events }
    }

    pub fn is_busy(&self) -> bool {
        self.state.borrow().running.is_some()
    }

    /// The waiting prompts, in the order in which they will run.
    pub fn waiting(&self) -> Vec<Queued> {
        self.state.borrow().waiting.iter().map(|ticket| ticket.queued.clone()).collect()
    }

    /// The held prompts, and then the waiting ones.
    pub fn unsent(&self) -> Vec<Queued> {
        let held = self.state.borrow().held.clone();
        [held, self.waiting()].concat()
    }

    /// The prompt of the running turn, unless that is a script's.
    pub fn running(&self) -> Option<Queued> {
        self.state
            .borrow()
            .running
            .as_ref()
            .filter(|running| !running.is_scripts)
            .map(|running| running.queued.clone())
    }

    /// The running turn was interrupted before its prompt was in the log, so the user can have that back too.
    pub fn hold_running(&self) {
        let Some(running) = self.running() else { return };
        self.state
            .send_modify(|state| state.held.insert(0, Queued { steers: false, is_held: true, ..running }));
        self.events.emit(Event::QueueChanged);
    }

    /// Takes up the prompts that an earlier process has left unsent.
    pub fn hold(&self, prompts: Vec<Queued>) {
        self.state.send_modify(|state| state.held = prompts);
    }

    pub fn watch(&self) -> watch::Receiver<State> {
        self.state.subscribe()
    }

    /// Gives the prompt its place, and an id if it has none.
    pub fn push(&self, prompt: &mut Prompt, is_scripts: bool) -> Ticket {
        let number = random_id(16);
        let had_to_wait = self.is_busy();
        let meets_script =
            is_scripts || self.state.borrow().running.as_ref().is_some_and(|running| running.is_scripts);
        let steers = had_to_wait && prompt.kind.is_message() && !prompt.is_for_later && !meets_script;
        let id = prompt.id.get_or_insert(number.clone()).clone();
        let queued = Queued { id, text: prompt.text.clone(), steers, is_held: false };
        let ticket = Ticket {
            queued,
            cancel: CancellationToken::new(),
            number,
            had_to_wait,
            is_scripts,
            is_committed: false,
        };
        self.state.send_modify(|state| {
            let place = state.waiting.partition_point(|earlier| earlier.queued.steers || !steers);
            state.waiting.insert(place, ticket.clone());
            state.advance();
        });
        if had_to_wait {
            self.events.emit(Event::QueueChanged);
        }
        ticket
    }

    /// Waits until it is this ticket's turn, and returns the lock that keeps rewinds out. `None` if the prompt
    /// was withdrawn.
    pub async fn wait_for_turn(&self, ticket: &Ticket) -> Option<MutexGuard<'_, ()>> {
        let is_this = |other: &Ticket| other.number == ticket.number;
        let mut changes = self.watch();
        let has_left = changes.wait_for(|state| !state.waiting.iter().any(is_this)).await;
        if !has_left.is_ok_and(|state| state.running.as_ref().is_some_and(is_this)) {
            return None;
        }
        let exclusive = self.lock_out_turns().await;
        if ticket.had_to_wait {
            self.events.emit(Event::QueueChanged);
        }
        Some(exclusive)
    }

    /// No turn runs until the guard is dropped.
    pub async fn lock_out_turns(&self) -> MutexGuard<'_, ()> {
        self.exclusive.lock().await
    }

    pub fn finish_turn(&self) {
        self.state.send_modify(|state| {
            state.running = None;
            state.is_interrupted = false;
            state.advance();
        });
    }

    /// Takes back a prompt that still waits, or with no id all of them.
    pub fn withdraw(&self, id: Option<&str>) -> Vec<Queued> {
        let is_meant =
            |ticket: &mut Ticket| !ticket.is_committed && id.is_none_or(|id| id == ticket.queued.id);
        let mut withdrawn = Vec::new();
        self.state.send_modify(|state| {
            withdrawn.extend(state.held.extract_if(.., |held| id.is_none_or(|id| id == held.id)));
            withdrawn.extend(state.waiting.extract_if(.., is_meant).map(|ticket| ticket.queued));
        });
        if !withdrawn.is_empty() {
            self.events.emit(Event::QueueChanged);
        }
        withdrawn
    }

    /// Stops the running turn, and a message that it has already ended for. The next waiting turn then starts.
    pub fn cancel_running(&self) {
        let state = self.state.borrow();
        let committed = state.waiting.iter().filter(|ticket| ticket.is_committed);
        state.running.iter().chain(committed).for_each(|ticket| ticket.cancel.cancel());
    }

    /// Stops one prompt, whether it runs or waits. Returns whether it did either.
    pub fn cancel_prompt(&self, id: &str) -> bool {
        let begun = {
            let state = self.state.borrow();
            let committed = state.waiting.iter().filter(|ticket| ticket.is_committed);
            state.running.iter().chain(committed).find(|ticket| ticket.queued.id == id).cloned()
        };
        begun.inspect(|ticket| ticket.cancel.cancel()).is_some() || !self.withdraw(Some(id)).is_empty()
    }

    /// Stops the running turn, and has each waiting one end as soon as it starts.
    pub fn cancel_all(&self) {
        let state = self.state.borrow();
        state.running.iter().chain(&state.waiting).for_each(|ticket| ticket.cancel.cancel());
    }

    /// Stops the running turn as interrupted. The waiting prompts are held, so that the user can have them back.
    pub fn interrupt(&self) {
        let had_waiting = !self.waiting().is_empty();
        self.state.send_modify(|state| {
            let waiting = state.waiting.extract_if(.., |ticket| !ticket.cancel.is_cancelled());
            state.held.extend(waiting.filter(|ticket| !ticket.is_scripts).map(|ticket| Queued {
                steers: false,
                is_held: true,
                ..ticket.queued
            }));
            state.is_interrupted |=
                state.running.as_ref().is_some_and(|running| !running.cancel.is_cancelled());
        });
        self.cancel_all();
        if had_waiting {
            self.events.emit(Event::QueueChanged);
        }
    }

    pub fn is_interrupted(&self) -> bool {
        self.state.borrow().is_interrupted
    }

    /// Withdraws the waiting prompts and stops the running turn.
    pub fn stop_for_good(&self) {
        self.withdraw(None);
        self.cancel_all();
    }

    pub async fn until_idle(&self) {
        let _ = self.watch().wait_for(|state| state.running.is_none()).await;
    }

    /// Whether a message waits for the model's next step.
    pub fn is_steered(&self) -> bool {
        self.state.borrow().is_steered()
    }

    pub async fn until_steered(&self) {
        let _ = self.watch().wait_for(State::is_steered).await;
    }

    /// Makes sure that the message which steers will run. Returns false if there is none any more.
    pub fn commit_to_steering(&self) -> bool {
        self.state.send_if_modified(|state| {
            let next = state.waiting.first_mut().filter(|next| next.queued.steers);
            next.map(|next| next.is_committed = true).is_some()
        })
    }
}
