//! What follows from a thread's log: the model's messages, the files that it knows, and the totals.
//!
//! `Conversation::apply` is the only way in, for new entries and stored ones alike, so a resumed session sends the
//! same requests as one that never stopped.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use pillion_model::{self as model, Message, ToolCall, ToolSpec};
use pillion_protocol::{CallStatus, Mode, Totals, TurnStatus};
use pillion_store::record::{Agent, Call, CallResult, Decision, Entry, Reply, Tool, Usage};
use pillion_text::one_line;

use super::context::{Context, Epoch, as_sent, portable_id};
use super::glimpses::Glimpses;
use super::known_files::KnownFiles;
use crate::prompt::{inside_note, tagged};
use crate::services::history::timeline;
use crate::shared::task_report::result_for_model;

const TITLE_WIDTH: usize = 60;

#[derive(Default)]
pub(crate) struct Conversation {
    /// The start of the first prompt.
    pub title: String,
    pub context: Context,
    /// The name of the mode that the model was last told of.
    pub told_mode: String,
    /// The user's own words, without what came with them.
    pub prompts: Vec<String>,
    /// The answers of the last run of turns in plan mode: a plan, and what followed on it.
    pub plan: Vec<String>,
    is_planning: bool,
    /// The replies since the last call or prompt, which are several if one was cut off.
    answer: String,
    pub totals: Totals,
    /// How many prompts and rewinds there have been.
    pub turns: u32,
    pub call_ids: HashSet<String>,
    /// The last prompt has no end yet.
    pub is_in_turn: bool,
    /// The last turn has ended as interrupted.
    pub was_interrupted: bool,
    /// The calls that have no result yet.
    open_calls: Vec<Call>,
    /// The notes that must wait for the results of the open calls.
    held_notes: Vec<Message>,
    pub known_files: KnownFiles,
    pub glimpses: Glimpses,
    /// For the id of each `read` whose result the model still has, the file that it showed.
    files_read: HashMap<String, String>,
    /// For each topic, the hash of the last note on it that is still in the conversation.
    pub told: HashMap<String, String>,
    /// The topics of the system prompt's sections.
    pub topics: Vec<String>,
    /// The folders that were searched for instructions since the last prompt or compaction.
    pub searched_folders: HashSet<PathBuf>,
    /// The subagents that the log names, by name.
    pub agents: BTreeMap<String, Agent>,
    /// The skills that were loaded, which a compaction must not lose.
    pub skills: Vec<String>,
    /// The arguments of the last `todo` call, which a compaction must not lose.
    pub todos: Option<String>,
}

impl Conversation {
    /// Reads a whole log. What a rewind took back is not in the conversation, but was paid for.
    pub fn of(entries: Vec<Entry>) -> Self {
        let mut standing = Self::default();
        let mut all = Self::default();
        for entry in &entries {
            all.count(entry);
        }
        timeline::standing(entries).into_iter().for_each(|(_, entry)| standing.apply(entry));
        Self { title: all.title, totals: all.totals, turns: all.turns, call_ids: all.call_ids, ..standing }
    }

    /// Takes in what no rewind undoes.
    fn count(&mut self, entry: &Entry) {
        self.turns += u32::from(timeline::starts_turn(entry));
        if self.title.is_empty() || self.title.starts_with('!') {
            self.title = title(entry).unwrap_or(std::mem::take(&mut self.title));
        }
        add_usage(&mut self.totals, entry);
        if let Entry::Reply(reply) = entry {
            self.call_ids.extend(reply.calls.iter().map(|call| call.id.clone()));
        }
    }

    /// Adds the next entry of the log.
    pub fn apply(&mut self, entry: Entry) {
        self.count(&entry);
        match &entry {
            Entry::Prompt { seen, .. } => seen.iter().for_each(|seen| self.known_files.take(seen)),
            Entry::Result(result) => {
                result.seen.iter().chain(&result.also_seen).for_each(|seen| self.known_files.take(seen))
            }
            Entry::End { told, .. } => told.iter().for_each(|told| self.known_files.take_told(told)),
            _ => {}
        }
        match entry {
            Entry::Epoch { model, mode, system, tools, wire, images, topics, cleared } => {
                self.clear_results(cleared.into_iter().collect());
                self.topics = topics;
                let bytes = system.len() + serde_json::to_vec(&tools).map_or(0, |tools| tools.len());
                self.context.begin_epoch(Epoch { model, wire, system, tools: specs(tools), bytes }, images);
                self.told_mode = mode;
            }
            Entry::Compaction { preface, summary, kept } => {
                self.context.compact(&preface, summary, kept);
                self.known_files.forget_lines_shown();
                self.files_read.clear();
                self.told.clear();
                self.searched_folders.clear();
            }
            Entry::Prompt { text, context, images, .. } => {
                self.is_in_turn = true;
                self.searched_folders.clear();
                self.keep_skills(&context);
                self.answer.clear();
                self.prompts.push(text.clone());
                let text = if context.is_empty() { text } else { format!("{text}\n\n{}", tagged(&context)) };
                self.context.start(Message::User { text, images: as_sent(images) }, None);
            }
            Entry::Agent(agent) => drop(self.agents.insert(agent.name.clone(), agent)),
            Entry::Note { text, mode, topic } => {
                self.told.extend(topic.map(|topic| (topic, pillion_text::stable_hash(text.as_bytes()))));
                self.held_notes.push(Message::user(tagged(&text)));
                self.told_mode = mode.unwrap_or(std::mem::take(&mut self.told_mode));
            }
            Entry::Command { command, result, awaited } => {
                let result = inside_note(&result_for_model(result.content));
                let said = match awaited {
                    true => format!("Your command `{}` has ended: {result}", one_line(&command, 80)),
                    false => {
                        format!("The user ran this command themselves:\n{command}\nIts result: {result}")
                    }
                };
                self.held_notes.push(Message::user(tagged(&said)));
            }
            Entry::Reply(Reply { text, calls, replay, context, .. }) => {
                if calls.iter().any(|call| call.name == "plan") {
                    self.keep_plan(text.clone());
                }
                self.answer =
                    if calls.is_empty() { std::mem::take(&mut self.answer) + &text } else { String::new() };
                self.open_calls.clone_from(&calls);
                let calls = calls.into_iter().map(|call| ToolCall {
                    id: call.id,
                    name: call.name,
                    arguments: call.arguments,
                });
                let reply = model::Reply { text, reasoning: String::new(), calls: calls.collect(), replay };
                self.context.start(Message::Assistant(reply), context);
            }
            Entry::Result(CallResult { call_id, content, status, images, seen, .. }) => {
                let call = self.open_calls.extract_if(.., |call| call.id == call_id).last();
                let is_of_command =
                    call.as_ref().is_some_and(|call| ["shell", "task"].contains(&&*call.name));
                let content = if is_of_command { result_for_model(content) } else { content };
                match call.filter(|_| status.went_well()) {
                    Some(call) if call.name == "skill" => self.keep_skills(&content),
                    Some(call) if call.name == "todo" => self.todos = Some(call.arguments),
                    Some(call) if call.name == "read" => {
                        self.files_read.extend(seen.map(|seen| (portable_id(&call.id), seen.path)))
                    }
                    _ => {}
                }
                let is_error = !status.went_well();
                let images = as_sent(images);
                self.context.push(Message::ToolResult { call_id, content, is_error, images });
            }
            Entry::End { status, .. } => {
                self.was_interrupted = status == TurnStatus::Interrupted;
                self.is_in_turn = false;
                let answer = std::mem::take(&mut self.answer);
                if self.told_mode != Mode::Plan.name() {
                    self.is_planning = false;
                } else if status == TurnStatus::Done {
                    self.keep_plan(answer);
                }
            }
            Entry::Rewind { .. } | Entry::Decision(_) | Entry::Spent { .. } => {}
        }
        if self.open_calls.is_empty() {
            self.held_notes.drain(..).for_each(|note| self.context.push(note));
        }
    }

    /// The model loses the lines of a cleared `read`, so it must read those again before it rewrites the file.
    fn clear_results(&mut self, call_ids: HashSet<String>) {
        self.context.clear_results(&call_ids);
        let paths: HashSet<_> =
            call_ids.iter().filter_map(|id| self.files_read.remove(&portable_id(id))).collect();
        for path in paths {
            let other_reads = self.context.messages.iter().filter_map(|message| match message {
                Message::ToolResult { call_id, content, .. } => {
                    (self.files_read.get(&portable_id(call_id)) == Some(&path)).then_some(content)
                }
                _ => None,
            });
            let index_of = |row: &str| row.split_once('\t')?.0.parse::<usize>().ok()?.checked_sub(1);
            let still_there = other_reads.flat_map(|content| content.lines().filter_map(index_of)).collect();
            self.known_files.keep_lines_shown(Path::new(&path), &still_there);
        }
    }

    fn keep_plan(&mut self, text: String) {
        if !std::mem::replace(&mut self.is_planning, true) {
            self.plan.clear();
        }
        self.plan.push(text);
    }

    fn keep_skills(&mut self, text: &str) {
        for skill in crate::services::library::skills::loaded_in(text) {
            self.skills.retain(|earlier| earlier.lines().next() != skill.lines().next());
            self.skills.push(skill.to_owned());
        }
    }

    /// A result for each call that has none. Such a call is never run again.
    pub fn close_calls(&self) -> Vec<Entry> {
        let content =
            "Interrupted: Pillion stopped before the result was known. The call may or may not have run.";
        let close =
            |call: &Call| CallResult::new(call.id.clone(), CallStatus::Interrupted, content.to_owned());
        self.open_calls.iter().map(close).map(Entry::Result).collect()
    }
}

pub(crate) fn specs(tools: Vec<Tool>) -> Vec<ToolSpec> {
    tools
        .into_iter()
        .map(|Tool { name, description, parameters }| ToolSpec { name, description, parameters })
        .collect()
}

pub(crate) fn add_usage(totals: &mut Totals, entry: &Entry) {
    match entry {
        Entry::Decision(Decision { usage: Some(usage), .. }) | Entry::Spent { usage } => totals.add(*usage),
        Entry::Reply(reply) => totals.add_step(reply.usage),
        _ => {}
    }
}

pub(super) fn usage_of(entry: &Entry) -> Option<Usage> {
    match entry {
        Entry::Decision(Decision { usage, .. }) | Entry::Reply(Reply { usage, .. }) => *usage,
        Entry::Spent { usage } => Some(*usage),
        _ => None,
    }
}

pub(super) fn title(entry: &Entry) -> Option<String> {
    match entry {
        Entry::Prompt { text, .. } => Some(one_line(text, TITLE_WIDTH)),
        Entry::Command { command, awaited: false, .. } => Some(one_line(&format!("!{command}"), TITLE_WIDTH)),
        _ => None,
    }
}
