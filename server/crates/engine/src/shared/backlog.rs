//! What a client that joins in mid-turn has missed. The history is no help for that, since it is behind the stream.

use pillion_protocol::{Card, Event};

#[derive(Default)]
pub(super) struct Backlog {
    /// The events of the running turn, from its prompt on. `None` between turns.
    turn: Option<Vec<Event>>,
    /// The user's own commands that began between turns, and have not ended.
    users_commands: Vec<Card>,
    boundary: Boundary,
}

/// Where the stored conversation ends and the backlog begins.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Boundary {
    /// The number of the last turn to take from the history. `None` while it has nothing of the running turn.
    pub last_stored_turn: Option<u32>,
    /// Changes whenever the history has gained something that the backlog will not have.
    revision: u64,
}

impl Backlog {
    pub fn is_in_turn(&self) -> bool {
        self.turn.is_some()
    }

    pub fn boundary(&self) -> Boundary {
        self.boundary
    }

    pub fn set_last_stored_turn(&mut self, turn: u32) {
        self.boundary.last_stored_turn = Some(turn);
    }

    pub fn events(&self) -> Vec<Event> {
        let commands = self.users_commands.iter().cloned().map(Event::CallStarted);
        commands.chain(self.turn.iter().flatten().cloned()).collect()
    }

    pub fn add(&mut self, event: &Event) {
        match (event, &mut self.turn) {
            (Event::Prompt { .. }, _) => self.restart(Some(vec![event.clone()])),
            (Event::TurnEnded(_), _) => self.restart(None),
            (Event::CallStarted(card), None) if card.is_users => self.users_commands.push(card.clone()),
            (Event::CallEnded(card, _), turn)
                if self.users_commands.iter().any(|open| open.id == card.id) =>
            {
                self.users_commands.retain(|open| open.id != card.id);
                turn.iter_mut()
                    .for_each(|turn| turn.extend([Event::CallStarted(card.clone()), event.clone()]));
                self.boundary.revision += 1;
            }
            (_, Some(turn)) => match (event, turn.last_mut()) {
                (Event::Text(more), Some(Event::Text(text)))
                | (Event::Reasoning(more), Some(Event::Reasoning(text))) => text.push_str(more),
                _ if is_in_transcript(event) => turn.push(event.clone()),
                _ => {}
            },
            (_, None) => {}
        }
    }

    fn restart(&mut self, turn: Option<Vec<Event>>) {
        self.turn = turn;
        self.boundary = Boundary { last_stored_turn: None, revision: self.boundary.revision + 1 };
    }
}

fn is_in_transcript(event: &Event) -> bool {
    matches!(
        event,
        Event::Text(_)
            | Event::Reasoning(_)
            | Event::Plan(_)
            | Event::CallStarted(_)
            | Event::CallRunning(_)
            | Event::CallEnded(..)
            | Event::AwaitingAgents
            | Event::Notice(_)
            | Event::Remark(_)
    )
}
