//! The session's log, and what follows from it: the model's messages and the files that it knows.
//!
//! `History::take` is the only way in, for new entries and stored ones alike, so a resumed session
//! sends the same requests as one that never stopped.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_model::{self as model, Message, ToolCall, ToolSpec};
use pillion_store::record::{CallResult, Entry, Reply, Seen};
use pillion_store::{Error, Mark};

use crate::prompt::tagged;
use crate::{CallStatus, Session, Totals, TurnStatus, one_line, stable_hash, tools};

const TITLE_WIDTH: usize = 60;
/// Past this, the text of files that the model read is let go, and only their hashes are kept.
const MOST_KNOWN_BYTES: usize = 32 << 20;

pub(super) struct Epoch {
    pub model: String,
    pub system: String,
    pub tools: Vec<ToolSpec>,
    /// Its tools are those of this version of Pillion.
    pub is_current: bool,
}

#[derive(Default)]
pub(super) struct History {
    end: Mark,
    pub title: String,
    pub epoch: Option<Arc<Epoch>>,
    pub messages: Arc<Vec<Message>>,
    pub told_mode: String,
    pub totals: Totals,
    pub call_ids: HashSet<String>,
    in_turn: bool,
    /// Calls that have no result yet, and the notes that must wait for those results.
    open_calls: Vec<String>,
    held_notes: Vec<Message>,
    known: HashMap<PathBuf, Known>,
}

/// A file as the model last saw or left it.
struct Known {
    hash: String,
    text: Option<Arc<str>>,
}

impl History {
    fn take(&mut self, entry: Entry) {
        let seen = match &entry {
            Entry::Prompt { seen, .. } => seen.as_slice(),
            Entry::Result(result) => result.seen.as_slice(),
            _ => &[],
        };
        for Seen { path, hash } in seen {
            if self.known.get(Path::new(path)).is_none_or(|known| known.hash != *hash) {
                self.known.insert(path.into(), Known { hash: hash.clone(), text: None });
            }
        }
        let messages = Arc::make_mut(&mut self.messages);
        match entry {
            Entry::Epoch { model, mode, system, tools } => {
                // Reasoning is bound to the model and the prefix that it was written under.
                for message in messages.iter_mut() {
                    if let Message::Assistant(reply) = message {
                        reply.replay = None;
                    }
                }
                let is_current = tools == *tools::SPECS;
                let tools = tools.into_iter().map(|tool| ToolSpec {
                    name: tool.name,
                    description: tool.description,
                    parameters: tool.parameters,
                });
                self.epoch = Some(Arc::new(Epoch { model, system, tools: tools.collect(), is_current }));
                self.told_mode = mode;
            }
            Entry::Prompt { text, context, .. } => {
                if self.title.is_empty() {
                    self.title = one_line(&text, TITLE_WIDTH);
                }
                self.in_turn = true;
                messages.push(Message::User(if context.is_empty() {
                    text
                } else {
                    format!("{text}\n\n{}", tagged(&context))
                }));
            }
            Entry::Note { text, mode } => {
                self.held_notes.push(Message::User(tagged(&text)));
                self.told_mode = mode.unwrap_or(std::mem::take(&mut self.told_mode));
            }
            Entry::Reply(Reply { text, calls, replay, usage, .. }) => {
                self.totals.add(usage);
                self.open_calls = calls.iter().map(|call| call.id.clone()).collect();
                self.call_ids.extend(self.open_calls.iter().cloned());
                let calls = calls.into_iter().map(|call| ToolCall {
                    id: call.id,
                    name: call.name,
                    arguments: call.arguments,
                });
                messages.push(Message::Assistant(model::Reply {
                    text,
                    reasoning: String::new(),
                    calls: calls.collect(),
                    replay,
                }));
            }
            Entry::Result(CallResult { call_id, content, .. }) => {
                self.open_calls.retain(|id| *id != call_id);
                messages.push(Message::ToolResult { call_id, content });
            }
            Entry::End { .. } => self.in_turn = false,
        }
        if self.open_calls.is_empty() {
            messages.append(&mut self.held_notes);
        }
    }

    /// A result for each call that has none. Such a call is never run again.
    pub fn close_calls(&self) -> Vec<Entry> {
        let content =
            "Interrupted: Pillion stopped before the result was known. The call may or may not have run.";
        let close = |id: &String| CallResult {
            call_id: id.clone(),
            status: CallStatus::Interrupted,
            content: content.to_owned(),
            seen: None,
        };
        self.open_calls.iter().map(close).map(Entry::Result).collect()
    }
}

impl Session {
    /// Stores entries, and only then takes them into the conversation.
    pub(super) async fn record(&self, entries: Vec<Entry>) -> Result<(), Error> {
        if entries.is_empty() {
            return Ok(());
        }
        let end = self.append(&entries).await?;
        let mut history = self.history.lock();
        history.end = end;
        entries.into_iter().for_each(|entry| history.take(entry));
        Ok(())
    }

    fn append(&self, entries: &[Entry]) -> impl Future<Output = Result<Mark, Error>> + use<> {
        let title = entries.iter().find_map(|entry| match entry {
            Entry::Prompt { text, .. } => Some(one_line(text, TITLE_WIDTH)),
            _ => None,
        });
        self.engine.store.append(
            &self.id,
            &self.workspace.root().to_string_lossy(),
            &title.unwrap_or_default(),
            entries,
        )
    }

    /// Takes what was stored since the last look, by any process. Returns the streaming draft.
    pub(super) async fn catch_up(&self) -> Result<String, Error> {
        let after = self.history.lock().end;
        let log = self.engine.store.log(&self.id, after).await?;
        let mut history = self.history.lock();
        history.end = log.end;
        log.entries.into_iter().for_each(|entry| history.take(entry));
        Ok(log.draft)
    }

    /// Catches up, and ends a turn whose process died. The caller holds the lease.
    pub(super) async fn recover(&self) -> Result<(), Error> {
        let draft = self.catch_up().await?;
        if !self.history.lock().in_turn {
            return Ok(());
        }
        let mut entries = self.history.lock().close_calls();
        entries.extend((!draft.is_empty()).then(|| Entry::Reply(Reply { text: draft, ..Reply::default() })));
        entries.push(Entry::End {
            status: TurnStatus::Interrupted,
            message: Some("Pillion stopped during this turn.".into()),
        });
        self.record(entries).await
    }

    /// Tells the model something, at its next request.
    pub(super) fn note(&self, text: String) {
        self.state.lock().notes.push(text);
        self.store_notes_if_idle();
    }

    /// During a turn, notes wait for the next step: one stored in mid-reply would come before that
    /// reply in later requests, and spoil the provider's cache.
    pub(super) fn store_notes_if_idle(&self) {
        if !self.is_busy() {
            let notes = self.take_notes();
            if !notes.is_empty() {
                // The next turn reads them back as it catches up.
                drop(self.append(&notes));
            }
        }
    }

    pub(super) fn take_notes(&self) -> Vec<Entry> {
        let notes = std::mem::take(&mut self.state.lock().notes);
        if notes.is_empty() { Vec::new() } else { vec![Entry::Note { text: notes.join("\n"), mode: None }] }
    }

    /// Notes that the model now takes `text` to be the file's.
    pub(crate) fn remember(&self, path: PathBuf, text: String) -> Seen {
        let seen = Seen { path: path.to_string_lossy().into_owned(), hash: stable_hash(text.as_bytes()) };
        let known = &mut self.history.lock().known;
        if known.values().flat_map(|file| &file.text).map(|text| text.len()).sum::<usize>() > MOST_KNOWN_BYTES
        {
            known.values_mut().for_each(|file| file.text = None);
        }
        known.insert(path, Known { hash: seen.hash.clone(), text: Some(text.into()) });
        seen
    }

    /// `None` if the model never saw the file. `Some(None)` if it saw a text that is no longer at hand.
    pub(crate) fn known_text(&self, path: &Path, current: &str) -> Option<Option<Arc<str>>> {
        let history = self.history.lock();
        let known = history.known.get(path)?;
        Some(
            known
                .text
                .clone()
                .or_else(|| (known.hash == stable_hash(current.as_bytes())).then(|| current.into())),
        )
    }
}
