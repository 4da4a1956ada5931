//! One scripted answer.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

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

pub(crate) enum Piece {
    Delta(Value),
    Hold(Gate),
    Pause(Duration),
    /// Drops the connection.
    Cut,
}

type Late = Box<dyn FnOnce(&Request) -> Reply + Send>;

#[derive(Default)]
pub struct Reply {
    pub(crate) pieces: Vec<Piece>,
    pub(crate) error: Option<(u16, String)>,
    pub(crate) finish_reason: Option<&'static str>,
    calls: usize,
    late: Option<Late>,
}

impl Reply {
    pub fn say(text: &str) -> Self {
        Self::default().text(text)
    }

    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::default().call(name, arguments)
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self {
            error: Some((status, json!({ "error": { "message": message } }).to_string())),
            ..Self::default()
        }
    }

    /// A reply that depends on the request, such as one that needs a task's id.
    pub fn given(late: impl FnOnce(&Request) -> Reply + Send + 'static) -> Self {
        Self { late: Some(Box::new(late)), ..Self::default() }
    }

    pub fn text(self, text: &str) -> Self {
        self.delta(json!({ "content": text }))
    }

    pub fn call(self, name: &str, arguments: Value) -> Self {
        self.raw_call(name, &arguments.to_string())
    }

    /// The arguments come in two fragments, as from a real server.
    pub fn raw_call(mut self, name: &str, arguments: &str) -> Self {
        let (index, (start, rest)) =
            (self.calls, arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2)));
        self.calls += 1;
        self.finish_reason = Some("tool_calls");
        let function = json!({ "name": name, "arguments": start });
        self.delta(json!({ "tool_calls": [{ "index": index, "id": null, "type": "function", "function": function }] }))
            .delta(json!({ "tool_calls": [{ "index": index, "function": { "arguments": rest } }] }))
    }

    pub fn delta(self, delta: Value) -> Self {
        self.piece(Piece::Delta(delta))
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

    /// For the tour, where a person watches. Tests use `hold`.
    pub fn pause(self, pause: Duration) -> Self {
        self.piece(Piece::Pause(pause))
    }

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
    pub(crate) fn resolve(mut self, request: &Request, serial: usize) -> Self {
        if let Some(late) = self.late.take() {
            self = late(request);
        }
        for (at, piece) in self.pieces.iter_mut().enumerate() {
            if let Piece::Delta(delta) = piece
                && let Some(id @ Value::Null) = delta.pointer_mut("/tool_calls/0/id")
            {
                *id = format!("call_{serial}_{at}").into();
            }
        }
        self
    }
}
