//! JSON-RPC on stdio, for both protocols: one loop that takes messages strictly in order and
//! survives bad ones.

mod framing;
mod peer;
mod surrogates;

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pillion_process::system::terminal::interruption;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::mpsc;

pub use self::framing::Framing;
pub use self::peer::Peer;
use crate::exit::Exit;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Error {
    pub code: i64,
    pub message: String,
}

impl Error {
    pub const PARSE: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL: i64 = -32603;

    pub fn new(code: i64, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    pub fn unknown_method(method: &str) -> Self {
        Self::new(
            Self::METHOD_NOT_FOUND,
            format!("Pillion has no method `{}`.", pillion_text::one_line(method, 100)),
        )
    }
}

pub type Outcome = Result<Value, Error>;

pub fn params<T: DeserializeOwned>(params: Value) -> Result<T, Error> {
    serde_json::from_value(params)
        .map_err(|error| Error::new(Error::INVALID_PARAMS, format!("Invalid params: {error}.")))
}

pub fn result(result: impl Serialize) -> Outcome {
    serde_json::to_value(result).map_err(|error| Error::new(Error::INTERNAL, error))
}

pub trait Handler {
    /// Takes a request, or without `id` a notification. The future is polled once before the next
    /// message is taken, so whatever it does before its first wait happens in order.
    fn handle(&mut self, method: String, id: Option<&Value>, params: Value) -> BoxFuture<'static, Outcome>;

    /// Sees a message that could not be read.
    fn lost(&mut self, _message: &[u8]) {}

    /// Whether the client has asked the server to end.
    fn exit(&self) -> Option<Exit> {
        None
    }
}

/// Serves until the handler ends it, stdin closes or a signal comes.
pub async fn serve(peer: &Peer, handler: &mut impl Handler) -> Exit {
    let (sender, mut frames) = mpsc::channel(64);
    let framing = peer.framing();
    std::thread::spawn(move || {
        let mut input = std::io::stdin().lock();
        while let Ok(Some(frame)) = framing.read(&mut input)
            && sender.blocking_send(frame).is_ok()
        {}
    });
    let mut interrupted = std::pin::pin!(interruption());
    loop {
        let frame = tokio::select! {
            frame = frames.recv() => frame,
            () = &mut interrupted => return Exit::Cancelled,
            () = peer.gone() => None,
        };
        match frame {
            None => return Exit::Done,
            Some(Ok(body)) => take(peer, handler, &body),
            Some(Err(broken)) => refuse(peer, &Value::Null, Error::new(Error::PARSE, broken)),
        }
        if let Some(exit) = handler.exit() {
            return exit;
        }
    }
}

fn take(peer: &Peer, handler: &mut impl Handler, body: &[u8]) {
    let mut message =
        match serde_json::from_slice(body).or_else(|_| serde_json::from_slice(&surrogates::replaced(body))) {
            Ok(Value::Object(message)) => message,
            Ok(_) => {
                return refuse(
                    peer,
                    &Value::Null,
                    Error::new(Error::INVALID_REQUEST, "A message must be one JSON object."),
                );
            }
            Err(error) => {
                handler.lost(body);
                return refuse(
                    peer,
                    &Value::Null,
                    Error::new(Error::PARSE, format!("The message is not valid JSON: {error}.")),
                );
            }
        };
    let id = message.remove("id").filter(|id| !id.is_null());
    if id.as_ref().is_some_and(|id| !id.is_string() && !id.is_number()) {
        return refuse(
            peer,
            &Value::Null,
            Error::new(Error::INVALID_REQUEST, "An id must be a string or a number."),
        );
    }
    let method = match (message.remove("method"), message.remove("error"), message.remove("result")) {
        (Some(Value::String(method)), ..) => method,
        (None, Some(error), _) if !error.is_null() => {
            return peer.settle(id, Err(params(error).unwrap_or_default()));
        }
        (None, _, Some(result)) => return peer.settle(id, Ok(result)),
        // Some clients leave a null result out.
        (None, ..) if peer.awaits(id.as_ref()) => return peer.settle(id, Ok(Value::Null)),
        _ => {
            return refuse(
                peer,
                &id.unwrap_or_default(),
                Error::new(Error::INVALID_REQUEST, "The message has no method."),
            );
        }
    };
    tracing::debug!(method, "received");
    let params = message
        .remove("params")
        .filter(|params| !params.is_null())
        .unwrap_or(Value::Object(Default::default()));
    let started = std::panic::catch_unwind(AssertUnwindSafe(|| handler.handle(method, id.as_ref(), params)));
    let peer = peer.clone();
    let mut answering = Box::pin(async move {
        let outcome = match started {
            Ok(work) => AssertUnwindSafe(work).catch_unwind().await,
            Err(panic) => Err(panic),
        };
        match (
            id,
            outcome.unwrap_or_else(|_| {
                Err(Error::new(Error::INTERNAL, "The request crashed, which is a bug in Pillion."))
            }),
        ) {
            (Some(id), outcome) => peer.respond(&id, outcome),
            (None, Err(error)) => tracing::debug!(error.message, "a notification failed"),
            (None, Ok(_)) => {}
        }
    });
    if (&mut answering).now_or_never().is_none() {
        tokio::spawn(answering);
    }
}

fn refuse(peer: &Peer, id: &Value, error: Error) {
    tracing::warn!(error.message, "refused a message");
    peer.respond(id, Err(error));
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};

    use super::*;

    struct Faulty;

    impl Handler for Faulty {
        fn handle(&mut self, method: String, _: Option<&Value>, _: Value) -> BoxFuture<'static, Outcome> {
            assert_ne!(method, "at once");
            Box::pin(async move {
                tokio::task::yield_now().await;
                assert_ne!(method, "later");
                Ok(method.into())
            })
        }
    }

    #[tokio::test(flavor = "current_thread")]
    async fn a_panic_fails_only_its_request() {
        let (answers, output) = std::io::pipe().unwrap();
        let (peer, answers) = (Peer::writing_to(output, |_| 0, Framing::Lines), BufReader::new(answers));
        for (id, method) in ["at once", "later", "sound"].into_iter().enumerate() {
            take(
                &peer,
                &mut Faulty,
                serde_json::json!({ "id": id, "method": method }).to_string().as_bytes(),
            );
        }
        let read = || Vec::from_iter(answers.lines().take(3).map(Result::unwrap));
        let mut answers = tokio::task::spawn_blocking(read).await.unwrap();
        answers.sort();
        assert!(answers[..2].iter().all(|answer| answer.contains("The request crashed")), "{answers:?}");
        assert!(answers[2].contains(r#""result":"sound""#));
    }
}
