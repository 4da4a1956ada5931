//! Shows a headless turn on stderr, and denies whatever would ask.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_doors::render::wording::{call_line, step_line};
use pillion_engine::{Answer, CallKind, CallStatus, Diff, Event, Frontend, Question, Session};
use pillion_text::one_line;
use serde_json::{Value, json};

use super::stream::Stream;
use crate::terminal::{err, out};

pub struct Progress {
    /// On a terminal the model's words stream to stdout. In a pipe it gets only the last reply.
    streams_answer: bool,
    stream: Option<Stream>,
    pub seen: Mutex<Seen>,
}

#[derive(Default)]
pub struct Seen {
    /// What the model has said since its last call.
    said: String,
    pub changed: BTreeSet<String>,
    pub denials: Vec<Value>,
    pub prompt: Option<String>,
    pub calls: u32,
    pub retries: u32,
}

impl Progress {
    pub fn new(streams_answer: bool, streams_events: bool) -> Self {
        Self { streams_answer, stream: streams_events.then(Stream::default), seen: Mutex::default() }
    }

    fn end_words(&self, were_the_answer: bool) {
        let said = std::mem::take(&mut self.seen.lock().said);
        if self.streams_answer && !said.is_empty() && !said.ends_with('\n') {
            out("\n");
        } else if !self.streams_answer && !were_the_answer && !said.trim().is_empty() {
            err(&format!("{}\n", said.trim()));
        }
    }
}

impl Frontend for Progress {
    fn has_user(&self) -> bool {
        false
    }

    fn event(&self, session: &Arc<Session>, event: &Event) {
        self.stream.iter().for_each(|stream| stream.event(session, event));
        match event {
            Event::Prompt { text, .. } => self.seen.lock().prompt = Some(text.clone()),
            Event::Retrying { .. } => self.seen.lock().retries += 1,
            Event::Text(text) => {
                self.seen.lock().said += text;
                if self.streams_answer {
                    out(text);
                }
            }
            Event::CallStarted(card) if card.agent.is_none() => self.end_words(false),
            Event::CallEnded(card, outcome) => {
                err(&format!("{}\n", call_line(card, outcome)));
                let mut seen = self.seen.lock();
                let edited =
                    outcome.diffs.iter().filter(|_| card.kind == CallKind::Edit).flat_map(Diff::paths);
                seen.changed.extend(edited.map(|path| session.workspace().name(path)));
                let is_call = !["trust", "spending"].contains(&&*card.tool);
                seen.calls += u32::from(is_call);
                if matches!(outcome.status, CallStatus::Denied | CallStatus::Forbidden) && is_call {
                    seen.denials.push(json!({ "tool": card.tool, "input": card.input, "status": outcome.status, "message": outcome.text }));
                }
            }
            Event::ApprovalAsked(approval) => {
                let cure = match &approval.question {
                    Question::Permission { why, always, exact, .. } if !always.is_empty() => format!(
                        "{}{} would allow it",
                        why.iter().map(|why| format!("{why}; ")).collect::<String>(),
                        pillion_policy::Rule::as_flags(if exact.is_empty() { always } else { exact })
                    ),
                    Question::Permission { why: Some(why), .. } => why.clone(),
                    _ => "--mode full-auto would allow it".to_owned(),
                };
                session.answer(
                    approval.id,
                    Answer::Nobody { reason: format!("nobody is there to approve it ({cure}).") },
                );
            }
            Event::Plan(steps) => steps.iter().for_each(|step| err(&format!("  {}\n", step_line(step)))),
            Event::Checking(command) => err(&format!("Checking with `{}`\n", one_line(command, 80))),
            Event::AwaitingAgents => {
                self.end_words(false);
                err("Waiting for the subagents\n");
            }
            Event::Compacting => err("Compacting the conversation\n"),
            Event::Notice(text) | Event::Remark(text) | Event::Aside(text) => {
                let is_in_line = self.streams_answer && self.seen.lock().said.ends_with(|last| last != '\n');
                err(&format!("{}{text}\n", if is_in_line { "\n" } else { "" }))
            }
            Event::TurnEnded(_) => self.end_words(true),
            _ => {}
        }
    }
}
