//! Starts a turn.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use pillion_engine::{Client, Session};
use pillion_protocol::{Ending, Prompt, command};

pub struct Turn {
    pub session: Arc<Session>,
    /// The session has had no prompt before, though it may have had a `!command`.
    pub is_first: bool,
    /// `None` if the session was idle.
    pub wait: Option<Wait>,
    /// The turn goes on if this is dropped.
    pub ending: BoxFuture<'static, Ending>,
}

/// How long a prompt waits for a turn that is running.
#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    ForNextStep,
    ForEndOfTurn,
}

impl Turn {
    pub(super) fn start(session: Arc<Session>, client: &Arc<Client>, mut prompt: Prompt) -> Self {
        let title = session.title();
        let is_first = title.is_empty() || title.starts_with('!');
        let id = prompt.id.get_or_insert_with(pillion_engine::new_id).clone();
        let ending = Box::pin(session.send_from(client, command::Submit(prompt)));
        let queued = session.queued().into_iter().find(|queued| queued.id == id);
        let wait = queued.map(|queued| if queued.steers { Wait::ForNextStep } else { Wait::ForEndOfTurn });
        Self { session, is_first, wait, ending }
    }
}
