//! Masks the entries of a thread's log. The model's messages are made from the log, so this guards both.

use pillion_secrets::{mask, mask_in_place};
use pillion_store::record::{Decision, Entry};

pub(crate) fn mask_entry(entry: &mut Entry) {
    let texts = match entry {
        Entry::Epoch { system, .. } => vec![system],
        Entry::Prompt { text, context, .. } => vec![text, context],
        Entry::Compaction { preface, summary, .. } => vec![preface, summary],
        Entry::Note { text, .. } => vec![text],
        Entry::Command { command, result, .. } => vec![command, &mut result.content],
        Entry::Result(result) => vec![&mut result.content],
        Entry::Decision(Decision { detail: text, .. }) | Entry::End { message: text, .. } => {
            text.iter_mut().collect()
        }
        Entry::Reply(reply) => {
            // The provider's own fields are signed, and so cannot be masked.
            reply.replay.take_if(|replay| matches!(mask(&replay.to_string()), std::borrow::Cow::Owned(_)));
            let arguments = reply.calls.iter_mut().map(|call| &mut call.arguments);
            arguments.chain([&mut reply.text, &mut reply.reasoning]).collect()
        }
        Entry::Agent(agent) => agent.role.iter_mut().map(|role| &mut role.prompt).collect(),
        Entry::Spent { .. } | Entry::Rewind { .. } => Vec::new(),
    };
    texts.into_iter().for_each(mask_in_place);
}
