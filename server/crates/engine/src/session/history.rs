//! The session's log, and what follows from it: the model's messages and the files that it knows.
//!
//! `History::take` is the only way in, for new entries and stored ones alike, so a resumed session
//! sends the same requests as one that never stopped.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use pillion_model::{self as model, Message, ToolCall, ToolSpec};
use pillion_store::record::{Agent, Call, CallResult, Decision, Entry, Reply, Tool, Usage};
use pillion_store::{Error, Mark};
use pillion_text::one_line;

use super::context::{Context, Epoch, as_sent};
use super::known::KnownFiles;
use super::masking::mask_entry;
use super::timeline;
use crate::prompt::tagged;
use crate::{CallStatus, Mode, Session, Totals, TurnStatus};

const TITLE_WIDTH: usize = 60;
const PROMPTS_REVIEWED: usize = 3;

#[derive(Default)]
pub(super) struct History {
    end: Mark,
    pub title: String,
    pub context: Context,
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
    in_turn: bool,
    /// Calls that have no result yet, and the notes that must wait for those results.
    open_calls: Vec<Call>,
    held_notes: Vec<Message>,
    pub known: KnownFiles,
    /// For each topic, the hash of the last note on it that is still in the conversation.
    pub told: HashMap<String, String>,
    /// Those of the system prompt.
    pub topics: Vec<String>,
    /// The folders that were searched for instructions since the last prompt or compaction.
    pub looked_at: HashSet<PathBuf>,
    pub agents: BTreeMap<String, Agent>,
    /// What a compaction must not lose: the skills that were loaded, and the last `todo` call's arguments.
    pub skills: Vec<String>,
    pub todos: Option<String>,
}

impl History {
    /// From a whole log. What a rewind took back is not in the conversation, but was paid for.
    fn of(entries: Vec<Entry>) -> Self {
        let (mut history, mut all) = (Self::default(), Self::default());
        for entry in &entries {
            all.count(entry);
        }
        timeline::standing(entries).into_iter().for_each(|(_, entry)| history.take(entry));
        Self { title: all.title, totals: all.totals, turns: all.turns, call_ids: all.call_ids, ..history }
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

    fn take(&mut self, entry: Entry) {
        self.count(&entry);
        match &entry {
            Entry::Prompt { seen, .. } => seen.iter().for_each(|seen| self.known.take(seen)),
            Entry::Result(result) => {
                result.seen.iter().chain(&result.also_seen).for_each(|seen| self.known.take(seen))
            }
            _ => {}
        }
        match entry {
            Entry::Epoch { model, mode, system, tools, wire, images, topics } => {
                self.topics = topics;
                let bytes = system.len() + serde_json::to_vec(&tools).map_or(0, |tools| tools.len());
                self.context.begin_epoch(Epoch { model, wire, system, tools: specs(tools), bytes }, images);
                self.told_mode = mode;
            }
            Entry::Compaction { preface, summary, kept } => {
                self.context.compact(&preface, summary, kept);
                self.known.fade();
                (self.told, self.looked_at) = Default::default();
            }
            Entry::Prompt { text, context, images, .. } => {
                self.in_turn = true;
                self.looked_at.clear();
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
            Entry::Command { command, result } => {
                let said = format!(
                    "The user ran this command themselves:\n{command}\nIts result: {}",
                    result.content
                );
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
            Entry::Result(CallResult { call_id, content, status, images, .. }) => {
                let call = self.open_calls.extract_if(.., |call| call.id == call_id).last();
                match call.filter(|_| status.went_well()) {
                    Some(call) if call.name == "skill" => self.keep_skills(&content),
                    Some(call) if call.name == "todo" => self.todos = Some(call.arguments),
                    _ => {}
                }
                let (is_error, images) = (!status.went_well(), as_sent(images));
                self.context.push(Message::ToolResult { call_id, content, is_error, images });
            }
            Entry::End { status, .. } => {
                self.in_turn = false;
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

    fn keep_plan(&mut self, text: String) {
        if !std::mem::replace(&mut self.is_planning, true) {
            self.plan.clear();
        }
        self.plan.push(text);
    }

    fn keep_skills(&mut self, text: &str) {
        for skill in crate::library::skills::loaded_in(text) {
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

pub(super) fn specs(tools: Vec<Tool>) -> Vec<ToolSpec> {
    tools
        .into_iter()
        .map(|Tool { name, description, parameters }| ToolSpec { name, description, parameters })
        .collect()
}

pub(super) fn add_usage(totals: &mut Totals, entry: &Entry) {
    match entry {
        Entry::Decision(Decision { usage: Some(usage), .. }) | Entry::Spent { usage } => totals.add(*usage),
        Entry::Reply(reply) => totals.add_step(reply.usage),
        _ => {}
    }
}

fn usage_of(entry: &Entry) -> Option<Usage> {
    match entry {
        Entry::Decision(Decision { usage, .. }) | Entry::Reply(Reply { usage, .. }) => *usage,
        Entry::Spent { usage } => Some(*usage),
        _ => None,
    }
}

fn title(entry: &Entry) -> Option<String> {
    match entry {
        Entry::Prompt { text, .. } => Some(one_line(text, TITLE_WIDTH)),
        Entry::Command { command, .. } => Some(one_line(&format!("!{command}"), TITLE_WIDTH)),
        _ => None,
    }
}

impl Session {
    pub(super) fn turns(&self) -> u32 {
        self.history.lock().turns
    }

    /// The last few, oldest first.
    pub(crate) fn last_prompts(&self) -> Vec<String> {
        let prompts = &self.history.lock().prompts;
        prompts[prompts.len().saturating_sub(PROMPTS_REVIEWED)..].to_vec()
    }

    /// Whether one of the user's own prompts passes the test.
    pub(crate) fn any_prompt(&self, test: impl Fn(&str) -> bool) -> bool {
        self.history.lock().prompts.iter().any(|prompt| test(prompt))
    }

    /// Like `record`, for an entry that the model is not sent. Its call's result moves the log's end past it.
    pub(crate) async fn record_aside(&self, mut entry: Entry) -> Result<(), Error> {
        mask_entry(&mut entry);
        let stored = self.append(std::slice::from_ref(&entry));
        add_usage(&mut self.state.lock().meter.turn, &entry);
        let usage = usage_of(&entry);
        self.history.lock().take(entry);
        stored.await?;
        self.bill_parent(Vec::from_iter(usage)).await
    }

    /// Masks and stores entries, and only then takes them into the conversation.
    pub(super) async fn record(&self, mut entries: Vec<Entry>) -> Result<(), Error> {
        if entries.is_empty() {
            return Ok(());
        }
        entries.iter_mut().for_each(mask_entry);
        let (pen, used) = (self.pen.lock().await, entries.iter().filter_map(usage_of).collect());
        let end = self.append(&entries).await?;
        entries.iter().for_each(|entry| add_usage(&mut self.state.lock().meter.turn, entry));
        {
            let mut history = self.history.lock();
            history.end = end;
            entries.into_iter().for_each(|entry| history.take(entry));
            self.count_turns(history.turns);
        }
        drop(pen);
        self.bill_parent(used).await
    }

    /// A subagent's edits are the work of its top session's turn.
    fn count_turns(&self, turns: u32) {
        if self.parent.is_none() {
            self.workspace.set_turn(turns);
        }
    }

    async fn bill_parent(&self, used: Vec<Usage>) -> Result<(), Error> {
        for (parent, usage) in used.into_iter().filter_map(|usage| Some((self.parent()?, usage))) {
            Box::pin(parent.spend(usage)).await?;
        }
        Ok(())
    }

    /// Stores entries that have been masked.
    pub(super) fn append(&self, entries: &[Entry]) -> impl Future<Output = Result<Mark, Error>> + use<> {
        let title = entries.iter().rev().find_map(title);
        self.engine.store.append(
            &self.id,
            &self.workspace.root().to_string_lossy(),
            &title.unwrap_or_default(),
            entries,
        )
    }

    /// Takes what was stored since the last look, by any process. Returns the streaming draft.
    pub(super) async fn catch_up(&self) -> Result<String, Error> {
        let _pen = self.pen.lock().await;
        let after = self.history.lock().end;
        let mut log = self.engine.store.log(&self.id, after).await?;
        let goes_back =
            log.entries.iter().any(|entry| matches!(entry, Entry::Rewind { conversation: true, .. }));
        if goes_back && after != Mark::default() {
            log = self.engine.store.log(&self.id, Mark::default()).await?;
        }
        let mut history = self.history.lock();
        match goes_back {
            true => *history = History::of(log.entries),
            false => log.entries.into_iter().for_each(|entry| history.take(entry)),
        }
        history.end = log.end;
        self.count_turns(history.turns);
        Ok(log.draft)
    }

    /// Catches up, and ends a turn whose process died. The caller holds the lease.
    pub(super) async fn recover(self: &Arc<Self>) -> Result<(), Error> {
        let draft = self.catch_up().await?;
        if !self.history.lock().in_turn {
            return self.record(self.lost_agents()).await;
        }
        let mut entries = self.history.lock().close_calls();
        entries.extend((!draft.is_empty()).then(|| Entry::Reply(Reply { text: draft, ..Reply::default() })));
        entries.push(Entry::End {
            status: TurnStatus::Interrupted,
            message: Some("Pillion stopped during this turn.".into()),
            changes: Vec::new(),
        });
        entries.extend(self.lost_agents());
        self.record(entries).await?;
        self.announce_end(self.turns(), TurnStatus::Interrupted);
        Ok(())
    }

    /// Tells the model something, at its next request.
    pub(crate) fn note(&self, text: String) {
        self.tell_model(Entry::note(text));
    }

    pub(super) fn tell_model(&self, entry: Entry) {
        let mut state = self.state.lock();
        match (state.notes.last_mut(), entry) {
            (Some(Entry::Note { text, .. }), Entry::Note { text: more, .. }) => *text += &format!("\n{more}"),
            (_, entry) => state.notes.push(entry),
        }
        drop(state);
        self.store_notes_if_idle();
    }

    /// During a turn, notes wait for the next step: one stored in mid-reply would come before that
    /// reply in later requests, and spoil the provider's cache.
    pub(super) fn store_notes_if_idle(&self) {
        if self.is_busy() {
            return;
        }
        let mut notes = self.take_notes();
        if notes.is_empty() {
            return;
        }
        notes.iter_mut().for_each(mask_entry);
        // The same goes for a turn in another process.
        if !self.state.lock().is_closing && matches!(self.engine.store.lease(&self.id), Ok(None)) {
            self.state.lock().notes.splice(..0, notes);
        } else {
            // The next turn reads them back as it catches up.
            self.engine.store_in_background(&self.id, self.append(&notes));
        }
    }

    pub(super) fn take_notes(&self) -> Vec<Entry> {
        let is_closing = self.state.lock().is_closing;
        let mut notes = std::mem::take(&mut self.state.lock().notes);
        notes.extend(self.agent_news());
        notes.extend(self.task_news(is_closing).map(Entry::note));
        notes
    }
}
