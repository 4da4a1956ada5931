//! Clears old tool results from what the model is sent.
//!
//! A provider's cache is lost whenever an earlier message changes. So results go in large batches, and between two
//! batches each request extends the last.

use std::collections::HashSet;

use pillion_model::Message;
use pillion_protocol::Event;
use pillion_store::record::Entry;

use super::epoch;
use super::state::{Halt, Turn};
use crate::services::models::Model;
use crate::thread::context::Context;

/// The results of this many of the last replies stay, whatever their size.
const KEPT_REPLIES: usize = 4;
/// A shorter result is hardly longer than what would stand in its place.
const LEAST_RESULT_BYTES: usize = 600;
/// A batch must be this part of the request, or what it saves would not soon pay for the lost cache.
const LEAST_SHARE: f64 = 1.0 / 3.0;
/// The tools whose results are never cleared: they hold instructions, the user's words or a subagent's whole work.
const KEPT_TOOLS: [&str; 4] = ["skill", "ask", "plan", "agent"];

pub(super) async fn clear_old_results(turn: &Turn<'_>, model: &Model) -> Result<(), Halt> {
    let log = &turn.thread.log;
    let batch = next_batch(&log.conversation().context, turn.config.context.kept_result_bytes);
    if batch.is_empty() {
        return Ok(());
    }
    let remark =
        format!("The model no longer sees {} old tool results. The history keeps them.", batch.len());
    let mut entry = epoch::entry(turn, model, None).await;
    if let Entry::Epoch { cleared, .. } = &mut entry {
        *cleared = batch;
    }
    log.record(vec![entry]).await?;
    turn.thread.events.emit(Event::Remark(remark));
    Ok(())
}

/// The ids of the calls whose results are to be cleared now.
fn next_batch(context: &Context, kept_bytes: usize) -> Vec<String> {
    // A reply that the provider has paused must go back with its reasoning, which a new epoch would strip.
    if matches!(context.messages.last(), Some(Message::Assistant(_))) {
        return Vec::new();
    }
    let mut kept_calls = HashSet::new();
    let mut old_results = Vec::new();
    let mut newer_replies = 0;
    let mut newer_bytes = 0;
    for message in context.messages.iter().rev() {
        match message {
            Message::Assistant(reply) => {
                newer_replies += 1;
                let kept = reply.calls.iter().filter(|call| KEPT_TOOLS.contains(&&*call.name));
                kept_calls.extend(kept.map(|call| &call.id));
            }
            Message::ToolResult { call_id, content, .. } => {
                let is_old = newer_replies >= KEPT_REPLIES && newer_bytes >= kept_bytes;
                if is_old && content.len() >= LEAST_RESULT_BYTES {
                    old_results.push((call_id, content.len()));
                }
                newer_bytes += content.len();
            }
            Message::User { .. } => {}
        }
    }
    old_results.retain(|(call_id, _)| !kept_calls.contains(call_id));
    let saved: usize = old_results.iter().map(|(_, bytes)| bytes).sum();
    if saved < kept_bytes || (saved as f64) < context.bytes() as f64 * LEAST_SHARE {
        return Vec::new();
    }
    old_results.into_iter().rev().map(|(call_id, _)| call_id.clone()).collect()
}
