//! The loop that takes a client's messages.

use std::io::{BufReader, Read};
use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::sync::mpsc;

use super::error::{Error, Outcome};
use super::framing::{Frame, Framing};
use super::message::{Incoming, InvalidMessage};
use super::peer::Peer;

/// How many messages the reading thread may be ahead of the loop.
const READ_AHEAD: usize = 64;

pub trait Handler {
    /// Takes a request, or without `id` a notification. The future is polled once before the next
    /// message is taken, so whatever it does before its first wait happens in order.
    fn handle(&mut self, method: String, id: Option<&Value>, params: Value) -> BoxFuture<'static, Outcome>;

    /// Sees a message that could not be read.
    fn lost(&mut self, _message: &[u8]) {}

    /// Whether the client has asked the server to end.
    fn is_finished(&self) -> bool {
        false
    }
}

/// Serves until the handler is finished, `input` ends or `peer` can no longer be written to.
pub async fn serve(input: impl Read + Send + 'static, peer: &Peer, handler: &mut impl Handler) {
    let mut frames = read_on_thread(input, peer.framing());
    while !handler.is_finished() {
        let frame = tokio::select! {
            frame = frames.recv() => frame,
            () = peer.gone() => None,
        };
        match frame {
            None => return,
            Some(Ok(body)) => take(peer, handler, &body),
            Some(Err(broken)) => refuse(peer, None, Error::new(Error::PARSE, broken)),
        }
    }
}

fn read_on_thread(input: impl Read + Send + 'static, framing: Framing) -> mpsc::Receiver<Frame> {
    let (sender, frames) = mpsc::channel(READ_AHEAD);
    std::thread::spawn(move || {
        let mut input = BufReader::new(input);
        while let Ok(Some(frame)) = framing.read(&mut input)
            && sender.blocking_send(frame).is_ok()
        {}
    });
    frames
}

fn take(peer: &Peer, handler: &mut impl Handler, body: &[u8]) {
    match Incoming::parse(body) {
        Ok(Incoming::Call { id, method, params }) => call(peer, handler, id, method, params),
        Ok(Incoming::Response { id, outcome }) => peer.answered(id, outcome),
        Ok(Incoming::Bare { id }) if peer.awaits(id.as_ref()) => peer.answered(id, Ok(Value::Null)),
        Ok(Incoming::Bare { id }) => refuse(peer, id, InvalidMessage::NoMethod.into()),
        Err(invalid) => {
            if matches!(invalid, InvalidMessage::NotJson(_)) {
                handler.lost(body);
            }
            refuse(peer, None, invalid.into());
        }
    }
}

/// Runs the handler up to its first wait, and the rest in a task. A panic fails only this call.
fn call(peer: &Peer, handler: &mut impl Handler, id: Option<Value>, method: String, params: Value) {
    tracing::debug!(method, "received");
    let started = std::panic::catch_unwind(AssertUnwindSafe(|| handler.handle(method, id.as_ref(), params)));
    let peer = peer.clone();
    let mut answering = Box::pin(async move {
        let finished = match started {
            Ok(work) => AssertUnwindSafe(work).catch_unwind().await,
            Err(panic) => Err(panic),
        };
        let crashed = |_| Err(Error::new(Error::INTERNAL, "The request crashed, which is a bug in Pillion."));
        match (id, finished.unwrap_or_else(crashed)) {
            (Some(id), outcome) => peer.respond(&id, outcome),
            (None, Err(error)) => tracing::debug!(error.message, "a notification failed"),
            (None, Ok(_)) => {}
        }
    });
    if (&mut answering).now_or_never().is_none() {
        tokio::spawn(answering);
    }
}

fn refuse(peer: &Peer, id: Option<Value>, error: Error) {
    tracing::warn!(error.message, "refused a message");
    peer.respond(&id.unwrap_or_default(), Err(error));
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, Write};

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
        let (input, mut requests) = std::io::pipe().unwrap();
        let (answers, output) = std::io::pipe().unwrap();
        let client = tokio::task::spawn_blocking(move || {
            for (id, method) in ["at once", "later", "sound"].into_iter().enumerate() {
                writeln!(requests, r#"{{"id":{id},"method":"{method}"}}"#).unwrap();
            }
            Vec::from_iter(BufReader::new(answers).lines().take(3).map(Result::unwrap))
        });
        serve(input, &Peer::new(output, Framing::Lines), &mut Faulty).await;
        let mut answers = client.await.unwrap();
        answers.sort();
        assert!(answers[..2].iter().all(|answer| answer.contains("The request crashed")), "{answers:?}");
        assert!(answers[2].contains(r#""result":"sound""#));
    }

    #[tokio::test(flavor = "current_thread")]
    async fn closing_writes_what_is_queued_in_order_and_ends_the_output() {
        let (received, output) = std::io::pipe().unwrap();
        let peer = Peer::new(output, Framing::Lines);
        // This is more than a pipe holds, and nobody reads yet.
        (0..5000).for_each(|number| peer.notify("count", [number]));
        let client = tokio::task::spawn_blocking(move || std::io::read_to_string(received).unwrap());
        peer.close().await;
        let line = |number| format!("{{\"jsonrpc\":\"2.0\",\"method\":\"count\",\"params\":[{number}]}}\n");
        assert_eq!(client.await.unwrap(), (0..5000).map(line).collect::<String>());
    }
}
