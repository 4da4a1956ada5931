//! The rules of history that real providers answer with HTTP 400 or 500.

use std::collections::HashSet;

use serde_json::Value;

pub fn check_pairing(messages: &[Value]) -> Result<(), String> {
    let (mut open, mut used) = (Vec::new(), HashSet::new());
    for message in messages {
        if message["role"] == "tool" {
            let id = message["tool_call_id"].as_str().unwrap_or_default();
            open.remove(
                open.iter()
                    .position(|open| *open == id)
                    .ok_or(format!("the result {id:?} answers no open call"))?,
            );
            continue;
        }
        if !open.is_empty() {
            break;
        }
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let id = call["id"].as_str().filter(|id| !id.is_empty() && used.insert(*id));
            open.push(id.ok_or(format!("{call} has no id of its own"))?);
            let arguments =
                serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap_or_default());
            arguments
                .ok()
                .filter(Value::is_object)
                .ok_or(format!("{call} has arguments that are no JSON object"))?;
        }
        if message["role"] == "assistant"
            && open.is_empty()
            && message["content"].as_str().is_none_or(str::is_empty)
        {
            return Err("an assistant message is empty".to_owned());
        }
    }
    if open.is_empty() { Ok(()) } else { Err(format!("the calls {open:?} have no results")) }
}
