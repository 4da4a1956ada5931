//! Shows a headless turn on stderr, and denies whatever would ask.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use pillion_doors::render::wording::{call_line, step_line};
use pillion_engine::{Session, Subscriber};
use pillion_policy::Rule;
use pillion_protocol::{Answer, Event, NumberedEvent, Question, command};
use pillion_text::one_line;

use super::arguments::{Arguments, Output};
use super::receipt::Tally;
use super::stream::Stream;
use crate::caller::Caller;
use crate::terminal::{err, out, warn};

pub struct Progress {
    /// On a terminal the model's words stream to stdout. A pipe gets only the last reply.
    pub streams_answer: bool,
    /// The id of this run's prompt.
    pub prompt_id: String,
    caller: Caller,
    /// Whether the session's events are this run's. In a session that is live in an editor, only its own turn's are.
    is_own_turn: AtomicBool,
    /// The ids of the tasks that this run has started.
    tasks: Mutex<Vec<String>>,
    stream: Option<Mutex<Stream>>,
    tally: Mutex<Tally>,
    /// What the model has said since its last call.
    said: Mutex<String>,
}

impl Progress {
    pub fn new(arguments: &Arguments) -> Self {
        let caller = Caller::current();
        Self {
            streams_answer: arguments.output == Output::Text && caller.stdout_is_terminal(),
            prompt_id: pillion_engine::new_id(),
            is_own_turn: AtomicBool::new(!caller.is_guest()),
            caller,
            tasks: Mutex::default(),
            stream: (arguments.output == Output::Jsonl).then(Mutex::default),
            tally: Mutex::default(),
            said: Mutex::default(),
        }
    }

    pub fn tasks(&self) -> Vec<String> {
        self.tasks.lock().clone()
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
    fn event(&self, session: &Arc<Session>, NumberedEvent { event, .. }: &NumberedEvent) {
        if let Event::Prompt { id, .. } = event {
            self.is_own_turn.store(id.as_ref() == Some(&self.prompt_id), Ordering::Relaxed);
        }
        if self.is_own_turn.load(Ordering::Relaxed) {
            self.caller.enter(|| self.show(session, event));
        }
    }

    /// A script that waits for an editor's turn cannot answer that turn's questions.
    fn shows(&self, _: &str) -> bool {
        self.is_own_turn.load(Ordering::Relaxed)
    }
}

impl Progress {
    fn show(&self, session: &Arc<Session>, event: &Event) {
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
            Event::TaskStarted(id) if !session.origin(id).is_users => self.tasks.lock().push(id.clone()),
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
