//! One scripted answer.

use std::sync::mpsc::Sender;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::Request;

/// Holds a stream until it is opened.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    pub(crate) fn wait(&self) {
        drop(self.0.1.wait_while(self.0.0.lock().unwrap(), |open| !*open));
    }
}

pub(crate) enum Part {
    Text(String),
    Thought(String),
    /// The provider's own, with a source that the next text cites.
    Search(String),
    Call {
        id: String,
        name: String,
        arguments: String,
    },
    /// For Chat Completions only, as it is.
    Delta(Value),
}

/// An answer that is no stream.
pub(crate) struct Whole {
    pub status: u16,
    pub body: String,
    /// The body is an error's message, to be put in the API's envelope.
    pub is_message: bool,
    pub retry_after: Option<u32>,
}

/// `input` includes `cached`, and `output` includes `reasoning`.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    pub reasoning: u64,
}

pub(crate) enum Piece {
    Part(Part),
    Hold(Gate),
    Pause(Duration),
    /// Drops the connection.
    Cut,
}

type Late = Box<dyn FnOnce(&Request) -> Reply + Send>;

#[derive(Default)]
pub struct Reply {
    pub(crate) pieces: Vec<Piece>,
    pub(crate) whole: Option<Whole>,
    usage: Option<Usage>,
    /// As Chat Completions names it, or `pause`.
    pub(crate) finish_reason: Option<&'static str>,
    late: Option<Late>,
    pub(crate) clock: Option<Sender<Instant>>,
}

impl Reply {
    pub fn say(text: &str) -> Self {
        Self::default().text(text)
    }

    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::default().call(name, arguments)
    }

    pub fn error(status: u16, message: &str) -> Self {
        let whole = Whole { status, body: message.to_owned(), is_message: true, retry_after: Some(0) };
        Self { whole: Some(whole), ..Self::default() }
    }

    pub fn page(status: u16, body: String) -> Self {
        Self { whole: Some(Whole { status, body, is_message: false, retry_after: None }), ..Self::default() }
    }

    /// An error asks for no wait unless this says otherwise.
    pub fn retry_after(mut self, seconds: Option<u32>) -> Self {
        self.whole.as_mut().expect("it is an error").retry_after = seconds;
        self
    }

    /// A reply that depends on the request, such as one that needs a task's id.
    pub fn given(late: impl FnOnce(&Request) -> Reply + Send + 'static) -> Self {
        Self { late: Some(Box::new(late)), ..Self::default() }
    }

    pub fn text(self, text: &str) -> Self {
        self.piece(Piece::Part(Part::Text(text.to_owned())))
    }

    pub fn think(text: &str) -> Self {
        Self::default().thought(text)
    }

    pub fn thought(self, text: &str) -> Self {
        self.piece(Piece::Part(Part::Thought(text.to_owned())))
    }

    pub fn search(query: &str) -> Self {
        Self::default().piece(Piece::Part(Part::Search(query.to_owned())))
    }

    pub fn using(self, input: u64, cached: u64, output: u64, reasoning: u64) -> Self {
        Self { usage: Some(Usage { input, cached, output, reasoning }), ..self }
    }

    pub(crate) fn usage(&self) -> Usage {
        self.usage.unwrap_or(Usage { input: 100, cached: 0, output: 10, reasoning: 0 })
    }

    pub fn call(self, name: &str, arguments: Value) -> Self {
        self.raw_call(name, &arguments.to_string())
    }

    pub fn raw_call(self, name: &str, arguments: &str) -> Self {
        let call = Part::Call { id: String::new(), name: name.to_owned(), arguments: arguments.to_owned() };
        self.piece(Piece::Part(call)).finish("tool_calls")
    }

    pub fn delta(self, delta: Value) -> Self {
        self.piece(Piece::Part(Part::Delta(delta)))
    }

    pub fn hold(self, gate: &Gate) -> Self {
        self.piece(Piece::Hold(gate.clone()))
    }

    /// Like `hold`, but before all that it has so far.
    pub fn held_by(mut self, gate: &Gate) -> Self {
        self.pieces.insert(0, Piece::Hold(gate.clone()));
        self
    }

    /// Never goes on.
    pub fn stall(self) -> Self {
        self.hold(&Gate::default())
    }

    /// For the tour and the benchmark. Tests use `hold`.
    pub fn pause(self, pause: Duration) -> Self {
        self.piece(Piece::Pause(pause))
    }

    /// Tells `clock` as each run of parts is sent, and as the end is.
    pub fn timed(self, clock: Sender<Instant>) -> Self {
        Self { clock: Some(clock), ..self }
    }

    /// With nothing before it, not even the head is sent.
    pub fn cut(self) -> Self {
        self.piece(Piece::Cut)
    }

    pub fn finish(self, reason: &'static str) -> Self {
        Self { finish_reason: Some(reason), ..self }
    }

    fn piece(mut self, piece: Piece) -> Self {
        self.pieces.push(piece);
        self
    }

    /// Fills in what depends on the request, and gives the calls their ids.
    pub(crate) fn resolve(mut self, request: &Request, serial: usize, counts: bool) -> Self {
        if let Some(late) = self.late.take() {
            self = late(request);
        }
        for (at, piece) in self.pieces.iter_mut().enumerate() {
            if let Piece::Part(Part::Call { id, .. }) = piece {
                *id = format!("call_{serial}_{at}");
            }
        }
        if counts { self.using(request.tokens(), 0, 10, 0) } else { self }
    }
}
