//! Reads the streamed answer. Deltas are only shown: what is kept comes from the finished items.

use serde_json::Value;

use crate::answer::{Answer, Decode, charged};
use crate::json::{arguments, count, items, set, text};
use crate::{Error, Stop, ToolCall, Usage};

#[derive(Default)]
pub(crate) struct Decoder {
    /// With their `output_index`, which llama.cpp leaves out.
    items: Vec<(u64, Value)>,
}

impl Decode for Decoder {
    fn take(&mut self, event: &Value, answer: &mut Answer) -> Result<(), Error> {
        let item = &event["item"];
        match text(&event["type"]).trim_start_matches("response.") {
            "output_item.added" if item["type"] == "message" => answer.end_paragraph(),
            "output_text.delta" | "refusal.delta" => answer.say(text(&event["delta"])),
            "function_call_arguments.delta" => answer.calling(text(&event["delta"])),
            "reasoning_summary_part.added" => answer.end_thought(),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => answer.think(text(&event["delta"])),
            "output_item.done" => {
                if item["type"] == "web_search_call" && item["action"]["type"] == "search" {
                    let action = &item["action"];
                    answer.searched(action["queries"][0].as_str().unwrap_or(text(&action["query"])));
                }
                self.items.push((count(&event["output_index"]), item.clone()));
            }
            "completed" => self.end(&event["response"], Stop::Finished, answer),
            "incomplete" => {
                let stop = match text(&event["response"]["incomplete_details"]["reason"]) {
                    "content_filter" => Stop::Refused(String::new()),
                    _ => Stop::OutputLimit,
                };
                self.end(&event["response"], stop, answer);
            }
            "failed" => return Err(Error::Cut("the provider failed in mid-answer".to_owned())),
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, answer: &mut Answer) {
        self.items.sort_by_key(|(index, _)| *index);
        let was_streamed = answer.has_had_text;
        for (_, item) in &self.items {
            if item["type"] == "function_call" {
                answer.reply.calls.push(ToolCall {
                    id: text(&item["call_id"]).to_owned(),
                    name: text(&item["name"]).to_owned(),
                    arguments: arguments(&item["arguments"]).into_owned(),
                });
            }
            for part in items(&item["content"]).filter(|part| part["type"] == "output_text") {
                if !was_streamed {
                    answer.say(text(&part["text"]));
                }
                items(&part["annotations"])
                    .for_each(|cited| answer.cite(text(&cited["title"]), text(&cited["url"])));
            }
        }
        answer.reply.replay =
            (!self.items.is_empty()).then(|| self.items.into_iter().map(|(_, item)| item).collect());
    }
}

impl Decoder {
    fn end(&mut self, response: &Value, stop: Stop, answer: &mut Answer) {
        if self.items.is_empty() {
            self.items = items(&response["output"]).map(|item| (0, item.clone())).collect();
        }
        // Azure gives the sealed reasoning only here.
        for (_, item) in self.items.iter_mut().filter(|(_, item)| item["encrypted_content"].is_null()) {
            let whole = items(&response["output"]).find(|whole| whole["id"] == item["id"]);
            if let Some(sealed) = whole.and_then(|whole| whole["encrypted_content"].as_str()) {
                set(item, "encrypted_content", sealed);
            }
        }
        let usage = &response["usage"];
        answer.usage = usage.is_object().then(|| Usage {
            input: count(&usage["input_tokens"]),
            cached: count(&usage["input_tokens_details"]["cached_tokens"]),
            cache_written: count(&usage["input_tokens_details"]["cache_write_tokens"]),
            output: count(&usage["output_tokens"]),
            reasoning: count(&usage["output_tokens_details"]["reasoning_tokens"]),
            searches: 0,
            cost_usd: charged(usage),
        });
        (answer.stop, answer.is_done) = (Some(stop), true);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Api;
    use crate::stream::testing::{decode, event};

    fn done(index: u64, item: &Value) -> String {
        event(json!({ "type": "response.output_item.done", "output_index": index, "item": item }))
    }

    fn call(id: &str, arguments: &str) -> Value {
        json!({ "type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": "read", "arguments": arguments, "status": "completed" })
    }

    #[test]
    fn items_are_kept_as_they_finished_and_in_their_order() {
        let thought = json!({ "type": "reasoning", "id": "rs", "summary": [] });
        let mut sealed = thought.clone();
        sealed["encrypted_content"] = "whole".into();
        let said = json!({ "type": "message", "id": "m", "phase": "commentary", "content": [{ "type": "output_text", "text": "hé😀" }] });
        let usage = json!({
            "input_tokens": 50, "input_tokens_details": { "cached_tokens": 30, "cache_write_tokens": 10 },
            "output_tokens": 9, "output_tokens_details": { "reasoning_tokens": 4 },
        });
        let completion = decode(
            Api::Responses,
            &[
                event(json!({ "type": "response.created", "response": { "error": null } })),
                event(json!({ "type": "response.output_item.added", "item": { "type": "reasoning", "encrypted_content": "wh" } })),
                event(json!({ "type": "response.reasoning_summary_text.delta", "delta": "Hm" })),
                done(0, &thought),
                event(json!({ "type": "response.output_text.delta", "delta": "hé😀" })),
                done(1, &said),
                done(3, &call("b", "{}")),
                done(2, &call("a", "{}")),
                event(json!({ "type": "response.completed", "response": { "output": [sealed], "usage": usage } })),
            ],
        )
        .unwrap();
        assert_eq!(completion.reply.replay, Some(json!([sealed, said, call("a", "{}"), call("b", "{}")])));
        assert_eq!((&*completion.reply.text, &*completion.reply.calls[0].id), ("hé😀", "a"));
        let expected =
            Usage { input: 50, cached: 30, cache_written: 10, output: 9, reasoning: 4, ..Usage::default() };
        assert_eq!(completion.usage, Some(expected));
    }

    #[test]
    fn every_way_to_end_badly() {
        let ending = |last: Value| decode(Api::Responses, &[done(0, &call("a", "{\"pa")), event(last)]);
        let limit = json!({ "type": "response.incomplete", "response": { "incomplete_details": { "reason": "max_output_tokens" } } });
        let limited = ending(limit).unwrap();
        assert_eq!((limited.stop, limited.reply.calls), (Stop::OutputLimit, vec![]));
        let failed = |code| {
            ending(
                json!({ "type": "response.failed", "response": { "error": { "code": code, "message": "no" } } }),
            )
        };
        assert!(failed("server_error").unwrap_err().is_temporary());
        assert!(matches!(failed("context_length_exceeded"), Err(Error::Overflow { .. })));
        let flat = ending(json!({ "type": "error", "code": "rate_limit_exceeded", "message": "slow" }));
        assert!(matches!(flat, Err(Error::Busy { status: 429, .. })));
        assert!(matches!(ending(json!({ "type": "response.in_progress" })), Err(Error::Cut(_))));
    }
}
