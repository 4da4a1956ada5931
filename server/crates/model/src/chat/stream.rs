//! Reads the streamed answer. Servers differ in small ways, so every field is optional.

use serde_json::{Map, Value};

use crate::error::excerpt;
use crate::sse::Events;
use crate::{Completion, Error, Progress, Reply, Stop, ToolCall, Usage};

#[derive(Default)]
pub(crate) struct Stream {
    events: Events,
    answer: Answer,
}

#[derive(Default)]
struct Answer {
    reply: Reply,
    /// The `index` that each call of `reply` came under.
    call_indexes: Vec<Option<u64>>,
    /// The field that the reasoning came in. It goes back under the same name.
    reasoning_field: Option<&'static str>,
    reasoning_details: Vec<Value>,
    finish_reason: Option<String>,
    usage: Option<Usage>,
    done: bool,
}

impl Stream {
    /// Reports all the text in `bytes` at once, so that a burst costs one message and a lone token
    /// waits for nothing.
    pub fn feed(&mut self, bytes: &[u8], on_progress: &mut impl FnMut(Progress)) -> Result<(), Error> {
        let (text, reasoning) = (self.answer.reply.text.len(), self.answer.reply.reasoning.len());
        let outcome = self.events.feed(bytes, |data| self.answer.take(data));
        let reply = &self.answer.reply;
        if reply.reasoning.len() > reasoning {
            on_progress(Progress::Reasoning(reply.reasoning[reasoning..].to_owned()));
        }
        if reply.text.len() > text {
            on_progress(Progress::Text(reply.text[text..].to_owned()));
        }
        outcome
    }

    /// Nothing more will come.
    pub fn is_done(&self) -> bool {
        self.answer.done
    }

    /// The reply is whole, though its usage may still come.
    pub fn has_ended(&self) -> bool {
        self.answer.done || self.answer.finish_reason.is_some()
    }

    pub fn finish(mut self, on_progress: &mut impl FnMut(Progress)) -> Result<Completion, Error> {
        // A last event may lack its blank line. One that was cut short is simply not read.
        match self.feed(b"\n\n", on_progress) {
            Ok(()) | Err(Error::Malformed(_)) => {}
            Err(error) => return Err(error),
        }
        let ended = self.has_ended();
        self.events.finish()?;
        if !ended {
            return Err(Error::Cut("the connection closed before its end".to_owned()));
        }
        let Answer { mut reply, reasoning_field, reasoning_details, finish_reason, usage, .. } = self.answer;
        // Some servers say "stop" after calls, so only the calls themselves tell whether there are any.
        let stop = match finish_reason.as_deref() {
            Some("error") => return Err(Error::Cut("the provider failed in mid-answer".to_owned())),
            Some("length") => Stop::OutputLimit,
            Some("content_filter") => Stop::Refused,
            _ => Stop::Finished,
        };
        if stop != Stop::Finished {
            reply.calls.clear();
        }
        let mut replay = Map::new();
        replay.extend(reasoning_field.map(|field| (field.to_owned(), reply.reasoning.clone().into())));
        if !reasoning_details.is_empty() {
            replay.insert("reasoning_details".to_owned(), reasoning_details.into());
        }
        reply.replay = (!replay.is_empty()).then_some(replay.into());
        Ok(Completion { reply, stop, usage })
    }
}

impl Answer {
    fn take(&mut self, data: &str) -> Result<(), Error> {
        self.done |= data == "[DONE]";
        if self.done || data.is_empty() {
            return Ok(());
        }
        let chunk: Value = serde_json::from_str(data).map_err(|_| Error::Malformed(excerpt(data)))?;
        if !chunk["error"].is_null() {
            let code = &chunk["error"]["code"];
            let code = code.as_u64().or_else(|| code.as_str()?.parse().ok());
            let status = code.filter(|code| (400..600).contains(code)).unwrap_or(500);
            return Err(Error::from_response(status as u16, data, None));
        }
        let choice = &chunk["choices"][0];
        let delta = &choice["delta"];
        self.reply.text.push_str(text(&delta["content"]));
        if let Some(field) =
            ["reasoning_content", "reasoning"].into_iter().find(|f| !text(&delta[*f]).is_empty())
        {
            self.reasoning_field.get_or_insert(field);
            self.reply.reasoning.push_str(text(&delta[field]));
        }
        items(&delta["reasoning_details"]).for_each(|detail| self.take_reasoning_detail(detail));
        items(&delta["tool_calls"]).for_each(|fragment| self.take_call(fragment));
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_owned());
        }
        if let Some(usage) = [&chunk["usage"], &choice["usage"]].into_iter().find(|usage| usage.is_object()) {
            self.usage = Some(read_usage(usage));
        }
        Ok(())
    }

    fn take_call(&mut self, fragment: &Value) {
        let (id, name) = (text(&fragment["id"]), text(&fragment["function"]["name"]));
        let index = fragment["index"].as_u64();
        // Ollama has sent no index, and index 0 for every call; others repeat the id or leave it out.
        let calls = &mut self.reply.calls;
        let continued = (0..calls.len()).rev().find(|&at| index.is_none() || self.call_indexes[at] == index);
        let at = continued.filter(|&at| {
            let call = &calls[at];
            let other_id = !id.is_empty() && !call.id.is_empty() && call.id != id;
            let named_anew = !name.is_empty()
                && !text_or_json(&fragment["function"]["arguments"]).is_empty()
                && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
            !other_id && !named_anew
        });
        let at = at.unwrap_or_else(|| {
            calls.push(ToolCall::default());
            self.call_indexes.push(index);
            calls.len() - 1
        });
        let call = &mut calls[at];
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                field.push_str(value);
            }
        }
        call.arguments.push_str(&text_or_json(&fragment["function"]["arguments"]));
    }

    /// OpenRouter streams a text entry in pieces under one index; an encrypted entry comes whole.
    fn take_reasoning_detail(&mut self, detail: &Value) {
        let continued = self.reasoning_details.last_mut().filter(|last| {
            last["type"] == detail["type"] && last["index"] == detail["index"] && detail["data"].is_null()
        });
        let (Some(Value::Object(last)), Value::Object(fields)) = (continued, detail) else {
            return self.reasoning_details.push(detail.clone());
        };
        for (name, value) in fields {
            match (name.as_str(), last.get_mut(name)) {
                ("text" | "summary", Some(Value::String(so_far))) => so_far.push_str(text(value)),
                _ if value.is_null() => {}
                _ => drop(last.insert(name.clone(), value.clone())),
            }
        }
    }
}

fn read_usage(usage: &Value) -> Usage {
    let count = |value: &Value| value.as_u64().unwrap_or(0);
    Usage {
        input: count(&usage["prompt_tokens"]),
        cached: count(&usage["prompt_tokens_details"]["cached_tokens"])
            .max(count(&usage["prompt_cache_hit_tokens"])),
        output: count(&usage["completion_tokens"]),
        reasoning: count(&usage["completion_tokens_details"]["reasoning_tokens"]),
        cost_usd: usage["cost"].as_f64(),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn text_or_json(value: &Value) -> std::borrow::Cow<'_, str> {
    if value.is_object() { value.to_string().into() } else { text(value).into() }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests;
