//! Turns a stored log back into the events that a door saw.

mod calls;
mod subagents;

use pillion_protocol::{Ending, Event, Totals};
use pillion_store::record::Entry;
use pillion_store::{TreeEntry, TreeLog};
use pillion_workspace::Workspace;

use self::calls::{OpenCalls, whole_call};
use self::subagents::Subagents;
use crate::services::Error;
use crate::services::history::{History, timeline};
use crate::thread::conversation::add_usage;
use crate::tools;
use crate::turn::{search_events, users_call};

/// The events that show a stored session's conversation as it now stands.
pub async fn replay(history: &History, id: &str, workspace: &Workspace) -> Result<Vec<Event>, Error> {
    Ok(events(history.tree_log(id).await?, None, workspace))
}

/// `last_turn` leaves out the turns after it.
pub(super) fn events(log: TreeLog, last_turn: Option<u32>, workspace: &Workspace) -> Vec<Event> {
    let mut events = Vec::new();
    let mut calls = OpenCalls::default();
    let mut subagents = Subagents::default();
    let mut answer = String::new();
    let mut totals = Totals::default();
    let own = log.entries.iter().filter(|own| own.branch.is_empty()).map(|own| &own.entry);
    let mut turns = timeline::standing_turns(own).into_iter();
    // A subagent's entry belongs to the turn of the session's entry before it.
    let mut standing_turn = None;
    for TreeEntry { branch, entry } in log.entries {
        if branch.is_empty() {
            standing_turn = turns.next().flatten();
        }
        if last_turn.zip(standing_turn).is_some_and(|(last, turn)| turn > last) {
            break;
        }
        events.extend(subagents.take(&branch, &entry, standing_turn.is_some(), workspace));
        let Some(turn) = standing_turn.filter(|_| branch.is_empty()) else { continue };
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
            Entry::Command { command, result, awaited } => {
                let card = match awaited {
                    true => tools::waiting_card(&result.call_id, &command),
                    false => users_call(&result.call_id, &command, workspace).card,
                };
                events.extend(whole_call(card, &result));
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
                events.extend(subagents.awaited().filter(|_| reply.calls.is_empty() && !answer.is_empty()));
                events.extend(calls.add(reply.calls, workspace));
            }
            Entry::Result(result) => events.extend(calls.end(&result, workspace)),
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
    events.extend((!log.draft.is_empty()).then_some(Event::Text(log.draft)));
    events
}

/// Adds the events of the running turn to the stored ones. A subagent that has outlasted the turn before may have
/// calls in both.
pub(super) fn with_backlog(mut stored: Vec<Event>, backlog: Vec<Event>) -> Vec<Event> {
    let starts_in_backlog =
        |id: &str| backlog.iter().any(|live| matches!(live, Event::CallStarted(card) if card.id == id));
    let ends_in_backlog =
        |id: &str| backlog.iter().any(|live| matches!(live, Event::CallEnded(card, _) if card.id == id));
    stored.retain(|event| match event {
        Event::CallStarted(card) if card.agent.is_some() => !starts_in_backlog(&card.id),
        Event::CallEnded(card, _) if card.agent.is_some() => !ends_in_backlog(&card.id),
        _ => true,
    });
    stored.extend(backlog);
    stored
}
