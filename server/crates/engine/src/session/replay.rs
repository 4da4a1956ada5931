//! Turns a stored log back into the events that a door saw.

use std::collections::VecDeque;

use pillion_protocol::{Card, Ending, Event, Totals};
use pillion_store::Log;
use pillion_store::record::Entry;
use pillion_workspace::Workspace;

use crate::services::Error;
use crate::services::history::{History, timeline};
use crate::thread::conversation::add_usage;
use crate::tools;
use crate::turn::{search_events, users_call};

/// The events that show a stored session's conversation as it now stands.
pub async fn replay(history: &History, id: &str, workspace: &Workspace) -> Result<Vec<Event>, Error> {
    Ok(events(history.log(id).await?, None, workspace))
}

/// `last_turn` leaves out the turns after it.
pub(super) fn events(log: Log, last_turn: Option<u32>, workspace: &Workspace) -> Vec<Event> {
    let mut events = Vec::new();
    let mut open: VecDeque<Card> = VecDeque::new();
    let mut answer = String::new();
    let mut totals = Totals::default();
    for (turn, entry) in timeline::standing(log.entries) {
        if last_turn.is_some_and(|last| turn > last) {
            break;
        }
        add_usage(&mut totals, &entry);
        match entry {
            Entry::Epoch { .. }
            | Entry::Note { .. }
            | Entry::Decision(_)
            | Entry::Spent { .. }
            | Entry::Agent(_) => {}
            Entry::Compaction { .. } => {
                events.push(Event::Notice("The conversation was compacted here.".to_owned()))
            }
            Entry::Command { command, result } => {
                let card = users_call(&result.call_id, &command, workspace).card;
                let outcome = tools::outcome(&card, &result, Default::default());
                events.extend([Event::CallStarted(card.clone()), Event::CallEnded(card, outcome)]);
            }
            Entry::Prompt { text, images, .. } => {
                totals = Totals::default();
                events.push(Event::Prompt { id: None, text, images });
            }
            Entry::Reply(reply) => {
                answer.clone_from(&reply.text);
                events.extend(reply.searches.iter().flat_map(|query| search_events(query)));
                events.extend((!reply.reasoning.is_empty()).then_some(Event::Reasoning(reply.reasoning)));
                events.extend((!reply.text.is_empty()).then_some(Event::Text(reply.text)));
                open.extend(reply.calls.iter().map(|call| tools::parse(call, workspace).card));
            }
            Entry::Result(result) => {
                let Some(card) =
                    open.iter().position(|card| card.id == result.call_id).and_then(|at| open.remove(at))
                else {
                    continue;
                };
                let diffs = if result.status.went_well() { tools::stored_diffs(&card) } else { Vec::new() };
                let outcome = tools::outcome(&card, &result, diffs.into());
                let plan = tools::plan_of(&card, outcome.status);
                events.extend([Event::CallStarted(card.clone()), Event::CallEnded(card, outcome)]);
                events.extend(plan);
            }
            Entry::Rewind { files, conversation, .. } => {
                let what = match (files, conversation) {
                    (true, true) => "files and the conversation were",
                    (true, false) => "files were",
                    _ => "conversation was",
                };
                events.push(Event::Notice(format!("The {what} rewound here.")));
            }
            Entry::End { status, message, changes, .. } => {
                let answer = std::mem::take(&mut answer);
                let totals = std::mem::take(&mut totals);
                events.push(Event::TurnEnded(Ending {
                    turn: Some(turn),
                    status,
                    message,
                    answer,
                    totals,
                    changes,
                }));
            }
        }
    }
    events.extend(open.into_iter().map(Event::CallStarted));
    events.extend((!log.draft.is_empty()).then_some(Event::Text(log.draft)));
    events
}
