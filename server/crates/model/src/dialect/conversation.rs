//! The quirks that change a conversation's messages, and so hold for every API. Each gives the same start for the
//! same start, so that a provider's cache still holds.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use super::quirk::Quirk;
use crate::{Message, Reply};

/// What the model is made to say between a tool's result and the user's next words.
const ACKNOWLEDGEMENT: &str = "Noted.";

pub(super) fn shape<'a>(quirks: &BTreeSet<Quirk>, messages: &'a [Message]) -> Cow<'a, [Message]> {
    let mut messages = Cow::Borrowed(messages);
    let retold_count = |quirk: &Quirk| if let Quirk::RetoldUpTo(count) = quirk { Some(*count) } else { None };
    if let Some(count) = quirks.iter().filter_map(retold_count).max() {
        messages = retold(&messages, count).into();
    }
    if quirks.contains(&Quirk::OneCallInAReply) {
        messages = with_one_call_in_a_reply(&messages).into();
    }
    if quirks.contains(&Quirk::AlternatingRoles) {
        messages = alternating(&messages).into();
    }
    if quirks.contains(&Quirk::NineCharacterIds) {
        number_calls(messages.to_mut());
    }
    messages
}

fn plain_reply(text: String) -> Message {
    Message::Assistant(Reply { text, ..Reply::default() })
}

/// Adds a message, joined to the last one if both are the user's or both are replies without calls.
fn push_joined(messages: &mut Vec<Message>, message: Message) {
    match (messages.last_mut(), message) {
        (_, Message::Assistant(reply)) if reply.is_empty() => {}
        (Some(Message::User { text, images }), Message::User { text: more, images: further }) => {
            *text += &format!("\n\n{more}");
            images.extend(further);
        }
        (Some(Message::Assistant(last)), Message::Assistant(reply)) if last.calls.is_empty() => {
            *last = Reply { text: format!("{}\n\n{}", last.text, reply.text), replay: None, ..reply };
        }
        (_, message) => messages.push(message),
    }
}

fn retold(messages: &[Message], count: usize) -> Vec<Message> {
    // A call and its results must be on the same side of the border.
    let results = messages.iter().skip(count).take_while(|message| message.is_result()).count();
    let (earlier, later) = messages.split_at((count + results).min(messages.len()));
    let mut calls = HashMap::new();
    let mut shaped = Vec::new();
    for message in earlier {
        let prose = match message {
            Message::User { .. } => message.clone(),
            Message::Assistant(reply) => {
                calls.extend(reply.calls.iter().map(|call| (&call.id, call)));
                plain_reply(reply.text.clone())
            }
            Message::ToolResult { call_id, content, images, .. } => {
                let call = calls.get(call_id).map(|call| format!("`{}` with {}", call.name, call.arguments));
                let call = call.unwrap_or("a tool".to_owned());
                let text = format!("You called {call}. This is its output, not the user's words:\n{content}");
                Message::User { text, images: images.clone() }
            }
        };
        push_joined(&mut shaped, prose);
    }
    shaped.extend_from_slice(later);
    shaped
}

fn with_one_call_in_a_reply(messages: &[Message]) -> Vec<Message> {
    let mut later_calls = HashMap::new();
    let mut shaped = Vec::new();
    for message in messages {
        match message {
            Message::Assistant(reply) if reply.calls.len() > 1 => {
                later_calls.extend(reply.calls[1..].iter().map(|call| (&call.id, call)));
                let calls = reply.calls[..1].to_vec();
                shaped.push(Message::Assistant(Reply { calls, replay: None, ..reply.clone() }));
            }
            Message::ToolResult { call_id, .. } if let Some(call) = later_calls.remove(call_id) => {
                shaped.push(Message::Assistant(Reply { calls: vec![call.clone()], ..Reply::default() }));
                shaped.push(message.clone());
            }
            _ => shaped.push(message.clone()),
        }
    }
    shaped
}

fn alternating(messages: &[Message]) -> Vec<Message> {
    let mut shaped: Vec<Message> = Vec::new();
    for group in messages.chunk_by(|a, b| a.is_result() && b.is_result()) {
        let mut group = group.to_vec();
        // Most APIs can show a result's images only in a message of the user's.
        let mut images = Vec::new();
        for message in &mut group {
            if let Message::ToolResult { images: own, .. } = message {
                images.append(own);
            }
        }
        group.extend(
            (!images.is_empty()).then(|| Message::User { text: Message::RESULTS_IMAGES.to_owned(), images }),
        );
        for message in group {
            if matches!(message, Message::User { .. }) && shaped.last().is_some_and(Message::is_result) {
                shaped.push(plain_reply(ACKNOWLEDGEMENT.to_owned()));
            }
            push_joined(&mut shaped, message);
        }
    }
    shaped
}

fn number_calls(messages: &mut [Message]) {
    let mut new_ids = HashMap::new();
    let mut count = 0;
    for message in messages {
        match message {
            Message::Assistant(reply) => {
                for call in &mut reply.calls {
                    count += 1;
                    let id = format!("c{count:08}");
                    new_ids.insert(std::mem::replace(&mut call.id, id.clone()), id);
                }
            }
            Message::ToolResult { call_id, .. } => *call_id = new_ids.remove(call_id).unwrap_or_default(),
            Message::User { .. } => {}
        }
    }
}
