//! The cards of subagents' stored calls, at any depth.

use std::collections::BTreeMap;

use pillion_protocol::{Event, TurnStatus};
use pillion_store::record::Entry;
use pillion_workspace::Workspace;

use super::calls::{OpenCalls, whole_call};
use crate::thread::reporter::Lineage;
use crate::tools;
use crate::turn::search_events;

/// The subagents that are running at one point of the log, by their branches. Entries of any other are not shown:
/// a fork has all of a subagent's conversation, also what came after the turn that it was cut at.
#[derive(Default)]
pub(super) struct Subagents(BTreeMap<String, Running>);

struct Running {
    name: String,
    lineage: Lineage,
    calls: OpenCalls,
}

impl Subagents {
    /// Takes the next entry of any thread, and returns the events of subagents that follow from it. `stands` is false
    /// in a turn that was rewound, where no call is shown to start.
    pub fn take(&mut self, branch: &str, entry: &Entry, stands: bool, workspace: &Workspace) -> Vec<Event> {
        let running = self.0.get_mut(branch);
        if running.is_none() && !branch.is_empty() {
            return Vec::new();
        }
        match (entry, running) {
            (Entry::Agent(agent), parent) if agent.is_running => {
                let lineage = parent.map(|parent| parent.lineage.clone()).unwrap_or_default().below(agent);
                let started = Running { name: agent.name.clone(), lineage, calls: OpenCalls::default() };
                self.0.entry(format!("{branch}.{}", agent.key)).or_insert(started);
                Vec::new()
            }
            (Entry::Agent(agent), _) => {
                let ended = format!("{branch}.{}", agent.key);
                self.end(|other| other == ended || is_below(other, &ended))
            }
            // Only a turn that a message has cut short leaves its subagents running, and that one is done.
            (Entry::End { status, .. }, _) if *status != TurnStatus::Done => {
                self.end(|other| is_below(other, branch))
            }
            (Entry::Reply(reply), Some(Running { lineage, calls, .. })) if stands => {
                let searches = reply.searches.iter().flat_map(|query| search_events(query));
                shown(lineage, searches.chain(calls.add(reply.calls.clone(), workspace)))
            }
            (Entry::Result(result), Some(Running { lineage, calls, .. })) => {
                shown(lineage, calls.end(result, workspace))
            }
            (Entry::Command { command, result, .. }, Some(Running { lineage, .. })) if stands => {
                shown(lineage, whole_call(tools::waiting_card(&result.call_id, command), result))
            }
            _ => Vec::new(),
        }
    }

    /// The wait that follows an answer while the main thread's own subagents run.
    pub fn awaited(&self) -> Option<Event> {
        let own = self.0.iter().filter(|(branch, _)| branch.matches('.').count() == 1);
        let mut names = Vec::from_iter(own.map(|(_, running)| running.name.clone()));
        names.sort();
        (!names.is_empty()).then_some(Event::AwaitedAgents(names))
    }

    /// Ends subagents, the deepest first.
    fn end(&mut self, has_ended: impl Fn(&str) -> bool) -> Vec<Event> {
        let ended = Vec::from_iter(self.0.extract_if(.., |branch, _| has_ended(branch)));
        ended
            .into_iter()
            .rev()
            .flat_map(|(_, ended)| shown(&ended.lineage, ended.calls.interrupt()))
            .collect()
    }
}

fn is_below(branch: &str, above: &str) -> bool {
    branch.strip_prefix(above).is_some_and(|rest| rest.starts_with('.'))
}

fn shown(lineage: &Lineage, events: impl IntoIterator<Item = Event>) -> Vec<Event> {
    events.into_iter().filter_map(|event| lineage.shown_call(event)).collect()
}
