//! Shows a headless turn on stderr, and denies whatever would ask.

use std::sync::Arc;

use parking_lot::Mutex;
use pillion_doors::render::wording::{call_line, step_line};
use pillion_engine::{Session, Subscriber};
use pillion_policy::Rule;
use pillion_protocol::{Answer, Event, NumberedEvent, Question, command};
use pillion_text::one_line;

use super::receipt::Tally;
use super::stream::Stream;
use crate::terminal::{err, out, warn};

pub struct Progress {
    /// On a terminal the model's words stream to stdout. A pipe gets only the last reply.
    streams_answer: bool,
    stream: Option<Mutex<Stream>>,
    tally: Mutex<Tally>,
    /// What the model has said since its last call.
    said: Mutex<String>,
}

impl Progress {
    pub fn new(streams_answer: bool, streams_events: bool) -> Self {
        Self {
            streams_answer,
            stream: streams_events.then(Mutex::default),
            tally: Mutex::default(),
            said: Mutex::default(),
        }
    }

    pub fn tally(&self) -> Tally {
        self.tally.lock().clone()
    }

    /// Ends a streamed line, or else shows on stderr the words that turned out not to be the answer.
    fn end_words(&self, were_the_answer: bool) {
        let said = std::mem::take(&mut *self.said.lock());
        if self.streams_answer && !said.is_empty() && !said.ends_with('\n') {
            out("\n");
        } else if !self.streams_answer && !were_the_answer && !said.trim().is_empty() {
            warn([said.trim()]);
        }
    }
}

impl Subscriber for Progress {
    fn has_user(&self) -> bool {
        false
    }

    fn event(&self, session: &Arc<Session>, NumberedEvent { event, .. }: &NumberedEvent) {
        if let Some(stream) = &self.stream {
            stream.lock().print(session, event);
        }
        self.tally.lock().count(session, event);
        match event {
            Event::Text(text) => {
                self.said.lock().push_str(text);
                if self.streams_answer {
                    out(text);
                }
            }
            Event::CallStarted(card) if card.agent.is_none() => self.end_words(false),
            Event::CallEnded(card, outcome) => warn([call_line(card, outcome)]),
            Event::ApprovalAsked(approval) => {
                let reason = format!("nobody is there to approve it ({}).", how_to_allow(&approval.question));
                session.send(command::AnswerQuestion(approval.id, Answer::Nobody { reason }));
            }
            Event::Plan(steps) => steps.iter().for_each(|step| err(&format!("  {}\n", step_line(step)))),
            Event::Checking(command) => err(&format!("Checking with `{}`\n", one_line(command, 80))),
            Event::AwaitingAgents => {
                self.end_words(false);
                err("Waiting for the subagents\n");
            }
            Event::Compacting => err("Compacting the conversation\n"),
            Event::Notice(text) | Event::Remark(text) | Event::Aside(text) => {
                let is_in_line = self.streams_answer && self.said.lock().ends_with(|last| last != '\n');
                err(&format!("{}{text}\n", if is_in_line { "\n" } else { "" }))
            }
            Event::TurnEnded(_) => self.end_words(true),
            _ => {}
        }
    }
}

/// The flags that would have allowed a call, or why none would.
fn how_to_allow(question: &Question) -> String {
    match question {
        Question::Permission { why, always, exact, .. } if !always.is_empty() => {
            let why = why.as_ref().map(|why| format!("{why}; ")).unwrap_or_default();
            format!("{why}{} would allow it", Rule::as_flags(if exact.is_empty() { always } else { exact }))
        }
        Question::Permission { why: Some(why), .. } => why.clone(),
        _ => "--mode full-auto would allow it".to_owned(),
    }
}
