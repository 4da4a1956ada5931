//! Reads the streamed answer, and puts its blocks together as the API would have sent them whole.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::answer::{Answer, Decode, charged};
use crate::json::{append, count, items, set, text};
use crate::{Error, Stop, ToolCall, Usage};

#[derive(Default)]
pub(crate) struct Decoder {
    /// By index, each with its input so far.
    blocks: BTreeMap<u64, (Value, String)>,
    usage: Value,
}

impl Decode for Decoder {
    fn take(&mut self, event: &Value, answer: &mut Answer) -> Result<(), Error> {
        let index = count(&event["index"]);
        match text(&event["type"]) {
            "message_start" => self.take_usage(&event["message"]["usage"], answer),
            "content_block_start" => self.start(index, &event["content_block"], answer),
            "content_block_delta" => self.extend(index, &event["delta"], answer),
            "content_block_stop" => {
                if let Some((block, input)) =
                    self.blocks.get(&index).filter(|(block, _)| block["type"] == "server_tool_use")
                {
                    let input = serde_json::from_str(input).unwrap_or_else(|_| block["input"].clone());
                    answer.searched(text(&input["query"]));
                }
            }
            "message_delta" => {
                self.take_usage(&event["usage"], answer);
                answer.stop = match text(&event["delta"]["stop_reason"]) {
                    "" => answer.stop.take(),
                    "max_tokens" | "model_context_window_exceeded" => Some(Stop::OutputLimit),
                    "refusal" => {
                        Some(Stop::Refused(text(&event["delta"]["stop_details"]["explanation"]).to_owned()))
                    }
                    "schema_enforcement_failed" => return Err(Error::Cut("a call was malformed".to_owned())),
                    "pause_turn" => Some(Stop::Paused),
                    _ => Some(Stop::Finished),
                };
            }
            "message_stop" => {
                answer.stop.get_or_insert(Stop::Finished);
                answer.is_done = true;
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>, answer: &mut Answer) {
        let blocks = self.blocks.into_values().map(|(mut block, mut arguments)| {
            if block.get("input").is_none() && block["type"] != "tool_use" {
                return block;
            } else if arguments.is_empty() {
                arguments = block.get("input").map_or("{}".to_owned(), Value::to_string);
            }
            let call = ToolCall {
                id: text(&block["id"]).to_owned(),
                name: text(&block["name"]).to_owned(),
                arguments,
            };
            set(&mut block, "input", call.input());
            if block["type"] == "tool_use" {
                answer.reply.calls.push(call);
            }
            block
        });
        let blocks = blocks.collect();
        answer.reply.replay = Some(blocks);
    }
}

impl Decoder {
    fn start(&mut self, index: u64, block: &Value, answer: &mut Answer) {
        // Citations split one paragraph into many blocks.
        let follows_text = self.blocks.values().next_back().is_some_and(|(last, _)| last["type"] == "text");
        match text(&block["type"]) {
            "text" if !follows_text => answer.end_paragraph(),
            "thinking" => answer.end_thought(),
            _ => {}
        }
        answer.say(text(&block["text"]));
        answer.think(text(&block["thinking"]));
        self.blocks.insert(index, (block.clone(), String::new()));
    }

    fn extend(&mut self, index: u64, delta: &Value, answer: &mut Answer) {
        let Some((block, input)) = self.blocks.get_mut(&index) else { return };
        match text(&delta["type"]) {
            "text_delta" => {
                append(block, "text", text(&delta["text"]));
                answer.say(text(&delta["text"]));
            }
            "thinking_delta" => {
                append(block, "thinking", text(&delta["thinking"]));
                answer.think(text(&delta["thinking"]));
            }
            "signature_delta" => set(block, "signature", text(&delta["signature"])),
            "input_json_delta" => {
                input.push_str(text(&delta["partial_json"]));
                answer.calling(text(&delta["partial_json"]));
            }
            "citations_delta" => {
                let cited = &delta["citation"];
                answer.cite(text(&cited["title"]), text(&cited["url"]));
                let all: Value = items(&block["citations"]).chain([cited]).cloned().collect();
                set(block, "citations", all);
            }
            _ => {}
        }
    }

    /// The counts are cumulative, and `input_tokens` leaves out the cache's.
    fn take_usage(&mut self, usage: &Value, answer: &mut Answer) {
        let Some(fields) = usage.as_object() else { return };
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
            self.usage[name] = value.clone();
        }
        let field = |name: &str| &self.usage[name];
        let (cached, cache_written) =
            (count(field("cache_read_input_tokens")), count(field("cache_creation_input_tokens")));
        answer.usage = Some(Usage {
            input: count(field("input_tokens")).saturating_add(cached).saturating_add(cache_written),
            cached,
            cache_written,
            output: count(field("output_tokens")),
            reasoning: count(&field("output_tokens_details")["thinking_tokens"]),
            searches: count(&field("server_tool_use")["web_search_requests"]),
            cost_usd: charged(&self.usage),
        });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Api;
    use crate::stream::testing::{decode, event};

    fn block(index: u64, start: Value, deltas: &[Value]) -> String {
        let deltas = deltas
            .iter()
            .map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        let events =
            [json!({ "type": "content_block_start", "index": index, "content_block": start })].into_iter();
        let events = events.chain(deltas).chain([json!({ "type": "content_block_stop", "index": index })]);
        events.map(|data| format!("event: {}\n{}", text(&data["type"]), event(data.clone()))).collect()
    }

    fn end(reason: &str) -> String {
        let usage = json!({ "input_tokens": null, "output_tokens": 30 });
        event(json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }))
            + &event(json!({ "type": "message_stop" }))
    }

    fn input(piece: &str) -> Value {
        json!({ "type": "input_json_delta", "partial_json": piece })
    }

    #[test]
    fn blocks_come_back_whole_and_in_order_even_unknown_ones() {
        let usage = json!({ "input_tokens": 5, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20, "output_tokens": 1 });
        let call = |id| json!({ "type": "tool_use", "id": id, "name": "list", "input": {}, "caller": { "type": "direct" } });
        let thought = [
            json!({ "type": "thinking_delta", "thinking": "hé😀" }),
            json!({ "type": "signature_delta", "signature": "s" }),
        ];
        let completion = decode(
            Api::Anthropic,
            &[
                event(json!({ "type": "message_start", "message": { "usage": usage } })),
                block(0, json!({ "type": "thinking", "thinking": "", "signature": "" }), &thought),
                event(json!({ "type": "ping" })),
                block(1, json!({ "type": "novelty", "data": "x" }), &[]),
                block(
                    2,
                    json!({ "type": "text", "text": "" }),
                    &[json!({ "type": "text_delta", "text": "So" })],
                ),
                block(3, call("a"), &[input("{\"path\""), input(":\"x\"}")]),
                block(4, call("b"), &[input("")]),
                end("tool_use"),
            ],
        )
        .unwrap();
        let mut first = call("a");
        first["input"] = json!({ "path": "x" });
        let blocks = json!([
            { "type": "thinking", "thinking": "hé😀", "signature": "s" },
            { "type": "novelty", "data": "x" },
            { "type": "text", "text": "So" },
            first,
            call("b"),
        ]);
        assert_eq!(completion.reply.replay, Some(blocks));
        let arguments: Vec<_> = completion.reply.calls.iter().map(|call| &*call.arguments).collect();
        assert_eq!(arguments, [r#"{"path":"x"}"#, "{}"]);
        let expected = Usage { input: 125, cached: 100, cache_written: 20, output: 30, ..Usage::default() };
        assert_eq!(completion.usage, Some(expected));
    }

    #[test]
    fn the_providers_own_search_is_no_call() {
        let search = json!({ "type": "server_tool_use", "id": "s", "name": "web_search", "input": {} });
        let completion =
            decode(Api::Anthropic, &[block(0, search, &[input(r#"{"query":"q"}"#)]), end("pause_turn")])
                .unwrap();
        assert_eq!((completion.stop, completion.reply.calls), (Stop::Paused, vec![]));
        assert_eq!(completion.reply.replay.unwrap()[0]["input"]["query"], "q");
    }

    #[test]
    fn half_a_call_is_dropped_and_an_overload_is_temporary() {
        let half = block(
            0,
            json!({ "type": "tool_use", "id": "a", "name": "read", "input": {} }),
            &[input("{\"pa")],
        );
        let reply = decode(Api::Anthropic, &[half.clone(), end("max_tokens")]).unwrap().reply;
        assert_eq!((reply.calls, reply.replay), (vec![], None));
        let overloaded = event(
            json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } }),
        );
        assert!(decode(Api::Anthropic, &[half, overloaded]).unwrap_err().is_temporary());
    }
}
