//! The quirks that change the body of a Chat Completions request.

use serde_json::{Value, json};

use crate::dialect::Quirk;
use crate::json::{items_mut, set, text};

pub(super) fn apply(quirk: Quirk, body: &mut Value) {
    match quirk {
        Quirk::ReasoningInEveryReply => {
            for reply in replies(body).filter(|reply| text(&reply["reasoning_content"]).is_empty()) {
                // Some servers take an empty text for none.
                set(reply, "reasoning_content", " ");
            }
        }
        Quirk::NoEmptyContent => {
            let is_blank = |text: &str| text.trim().is_empty();
            for reply in replies(body).filter(|reply| reply["content"].as_str().is_some_and(is_blank)) {
                set(reply, "content", Value::Null);
            }
        }
        Quirk::NoSystemRole => move_instructions_to_user(body),
        Quirk::MaxCompletionTokens => {
            if let Some(most) = body.as_object_mut().and_then(|fields| fields.shift_remove("max_tokens")) {
                set(body, "max_completion_tokens", most);
            }
        }
        _ => {}
    }
}

fn replies(body: &mut Value) -> impl Iterator<Item = &mut Value> {
    items_mut(body, "messages").filter(|message| message["role"] == "assistant")
}

fn move_instructions_to_user(body: &mut Value) {
    let Some(messages) = body["messages"].as_array_mut().filter(|messages| messages.len() > 1) else {
        return;
    };
    let instructions = messages.remove(0)["content"].take();
    let parts = |content: Value| match content {
        Value::Array(parts) => parts,
        text => vec![json!({ "type": "text", "text": text })],
    };
    messages[0]["content"] = match (instructions, messages[0]["content"].take()) {
        (Value::String(instructions), Value::String(prompt)) => format!("{instructions}\n\n{prompt}").into(),
        (instructions, prompt) => [parts(instructions), parts(prompt)].concat().into(),
    };
}
