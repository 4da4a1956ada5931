//! Reads the streamed answer.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::request::CALL_EXTRAS;
use crate::answer::{Answer, Decode, charged};
use crate::json::{arguments, count, items, text};
use crate::{Error, Stop, ToolCall, Usage};

#[derive(Default)]
pub(crate) struct Decoder {
    calls: Vec<ToolCall>,
    /// The `index` that each call came under.
    call_indexes: Vec<Option<u64>>,
    call_extras: Vec<Value>,
    /// The field that the reasoning came in. It goes back under the same name.
    reasoning_field: Option<&'static str>,
    reasoning_details: Vec<Value>,
}

/// A chunk with only text. A field of type `()` must be null or missing, or this does not parse.
#[derive(Deserialize)]
struct TextChunk<'a> {
    #[serde(borrow)]
    choices: [TextChoice<'a>; 1],
    #[serde(default, rename = "usage", alias = "error", alias = "response", alias = "type")]
    _more: (),
}

#[derive(Deserialize)]
struct TextChoice<'a> {
    #[serde(borrow)]
    delta: TextDelta<'a>,
    #[serde(default, rename = "finish_reason", alias = "usage")]
    _more: (),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TextDelta<'a> {
    #[serde(borrow)]
    content: Cow<'a, str>,
    #[serde(rename = "role")]
    _role: Option<&'a str>,
}

impl Decode for Decoder {
    fn only_text<'a>(&self, event: &'a str) -> Option<Cow<'a, str>> {
        let TextChunk { choices: [choice], .. } = serde_json::from_str(event).ok()?;
        Some(choice.delta.content)
    }

    fn take(&mut self, chunk: &Value, answer: &mut Answer) -> Result<(), Error> {
        let choice = &chunk["choices"][0];
        let delta = &choice["delta"];
        if let Some(field) =
            ["reasoning_content", "reasoning"].into_iter().find(|f| !text(&delta[*f]).is_empty())
        {
            self.reasoning_field.get_or_insert(field);
            answer.think(text(&delta[field]));
        }
        take_content(&delta["content"], answer);
        answer.say(text(&delta["refusal"]));
        for cited in items(&delta["annotations"]).map(|annotation| &annotation["url_citation"]) {
            answer.cite(text(&cited["title"]), text(&cited["url"]));
        }
        items(&delta["reasoning_details"]).for_each(|detail| self.take_reasoning_detail(detail));
        for fragment in items(&delta["tool_calls"]) {
            answer.calling(text(&fragment["function"]["arguments"]));
            self.take_call(fragment);
        }
        match text(&choice["finish_reason"]) {
            "" => {}
            "error" | "insufficient_system_resource" => {
                return Err(Error::Cut("the provider failed in mid-answer".to_owned()));
            }
            "length" | "model_length" => answer.stop = Some(Stop::OutputLimit),
            "content_filter" => answer.stop = Some(Stop::Refused(String::new())),
            // Some servers say "stop" after calls, so only the calls themselves tell whether there are any.
            _ => answer.stop = Some(Stop::Finished),
        }
        let usages = [&chunk["usage"], &choice["usage"], &chunk["x_groq"]["usage"]];
        if let Some(usage) = usages.into_iter().find(|usage| usage.is_object()) {
            answer.usage = Some(read_usage(usage));
        }
        Ok(())
    }

    fn finish(self: Box<Self>, answer: &mut Answer) {
        let mut replay = Map::new();
        let reply = &mut answer.reply;
        replay.extend(self.reasoning_field.map(|field| (field.to_owned(), reply.reasoning.clone().into())));
        for (field, values) in
            [("reasoning_details", self.reasoning_details), (CALL_EXTRAS, self.call_extras)]
        {
            if !values.iter().all(Value::is_null) {
                replay.insert(field.to_owned(), values.into());
            }
        }
        (reply.calls, reply.replay) = (self.calls, (!replay.is_empty()).then_some(replay.into()));
    }
}

impl Decoder {
    fn take_call(&mut self, fragment: &Value) {
        let id = text(&fragment["id"]);
        let name = text(&fragment["function"]["name"]);
        let index = fragment["index"].as_u64();
        // Some servers send no index, or 0 for every call; others repeat the id or leave it out.
        let calls = &mut self.calls;
        let continued = (0..calls.len()).rev().find(|&at| index.is_none() || self.call_indexes[at] == index);
        let at = continued.filter(|&at| {
            let call = &calls[at];
            let other_id = !id.is_empty() && !call.id.is_empty() && call.id != id;
            let named_anew = !name.is_empty()
                && !arguments(&fragment["function"]["arguments"]).is_empty()
                && serde_json::from_str::<serde::de::IgnoredAny>(&call.arguments).is_ok();
            !other_id && !named_anew
        });
        let at = at.unwrap_or_else(|| {
            calls.push(ToolCall::default());
            self.call_indexes.push(index);
            self.call_extras.push(Value::Null);
            calls.len() - 1
        });
        if !fragment[CALL_EXTRAS].is_null() {
            self.call_extras[at] = fragment[CALL_EXTRAS].clone();
        }
        let call = &mut calls[at];
        for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
            if field.is_empty() {
                field.push_str(value);
            }
        }
        call.arguments.push_str(&arguments(&fragment["function"]["arguments"]));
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

/// Content is text, or a list of parts of which some may be reasoning.
fn take_content(content: &Value, answer: &mut Answer) {
    for part in content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice) {
        let thought = &part["thinking"];
        answer.think(text(thought));
        items(thought).for_each(|piece| answer.think(text(&piece["text"])));
        match part.as_str().unwrap_or(text(&part["text"])) {
            said if part["type"] == "reasoning" => answer.think(said),
            said => answer.say(said),
        }
    }
}

fn read_usage(usage: &Value) -> Usage {
    Usage {
        input: count(&usage["prompt_tokens"]),
        cached: count(&usage["prompt_tokens_details"]["cached_tokens"])
            .max(count(&usage["prompt_cache_hit_tokens"])),
        cache_written: count(&usage["prompt_tokens_details"]["cache_write_tokens"]),
        // Some count reasoning only in the total.
        output: count(&usage["completion_tokens"])
            .max(count(&usage["total_tokens"]).saturating_sub(count(&usage["prompt_tokens"]))),
        reasoning: count(&usage["completion_tokens_details"]["reasoning_tokens"]),
        searches: 0,
        cost_usd: charged(usage),
    }
}
