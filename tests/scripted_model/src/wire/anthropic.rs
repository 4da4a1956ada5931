//! Anthropic Messages.

use serde_json::{Value, json};

use super::{
    Answer, Part, SOURCE_TITLE, SOURCE_URL, Writer, add_call, halves, items, message, require, result, text,
};

pub fn read(body: &Value) -> Result<Vec<Value>, String> {
    require(
        body.to_string().matches(r#""cache_control":"#).count() <= 4,
        "at most 4 blocks can have cache_control",
    )?;
    let mut messages = vec![message("system", &body["system"])];
    for given in items(&body["messages"]) {
        let (role, blocks) = (text(&given["role"]), &given["content"]);
        let mut said = message(role, blocks);
        for block in items(blocks) {
            match text(&block["type"]) {
                "text" => require(!text(&block["text"]).trim().is_empty(), "text blocks must not be empty")?,
                "thinking" => {
                    (said["reasoning"], said["signature"]) =
                        (block["thinking"].clone(), block["signature"].clone())
                }
                "tool_use" => {
                    let is_plain =
                        text(&block["id"]).chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
                    require(is_plain, "tool_use.id must match [A-Za-z0-9_-]")?;
                    add_call(&mut said, &block["id"], &block["name"], block["input"].to_string());
                }
                "tool_result" => messages.push(result(&block["tool_use_id"], &block["content"])),
                _ => {}
            }
        }
        if items(blocks).any(|block| block["type"] == "server_tool_use") && said["content"] == "" {
            said["content"] = "(searching)".into();
        }
        if !items(blocks).all(|block| block["type"] == "tool_result") {
            messages.push(said);
        }
    }
    let last = items(&body["messages"]).last().unwrap();
    let is_paused = items(&last["content"]).any(|block| block["type"] == "server_tool_use");
    require(last["role"] == "user" || is_paused, "the conversation must end with a user message")?;
    Ok(messages)
}

pub fn writer(answer: Answer<'_>) -> Box<dyn Writer + '_> {
    let usage = answer.usage;
    let usage = json!({ "input_tokens": usage.input - usage.cached, "cache_read_input_tokens": usage.cached, "output_tokens": 1 });
    let start = json!({ "id": "msg_1", "type": "message", "role": "assistant", "model": answer.request.model(), "content": [], "usage": usage });
    let events = vec![json!({ "type": "message_start", "message": start })];
    Box::new(Stream { answer, events, blocks: 0, is_in_text: false, searches: 0 })
}

struct Stream<'a> {
    answer: Answer<'a>,
    events: Vec<Value>,
    blocks: usize,
    is_in_text: bool,
    searches: u32,
}

impl Stream<'_> {
    fn open(&mut self, block: Value) {
        self.close();
        self.is_in_text = block["type"] == "text";
        self.events
            .push(json!({ "type": "content_block_start", "index": self.blocks, "content_block": block }));
        self.blocks += 1;
    }

    fn close(&mut self) {
        self.events.extend(
            self.blocks.checked_sub(1).map(|index| json!({ "type": "content_block_stop", "index": index })),
        );
    }

    fn delta(&mut self, delta: Value) {
        self.events.push(json!({ "type": "content_block_delta", "index": self.blocks - 1, "delta": delta }));
    }

    fn input(&mut self, input: &str) {
        halves(input)
            .into_iter()
            .for_each(|half| self.delta(json!({ "type": "input_json_delta", "partial_json": half })));
    }
}

impl Writer for Stream<'_> {
    fn part(&mut self, part: &Part) -> Vec<Value> {
        match part {
            Part::Text(text) => {
                if !self.is_in_text {
                    self.open(json!({ "type": "text", "text": "" }));
                }
                if self.searches > 0 {
                    let citation = json!({ "type": "web_search_result_location", "url": SOURCE_URL, "title": SOURCE_TITLE, "cited_text": "x", "encrypted_index": "i" });
                    self.delta(json!({ "type": "citations_delta", "citation": citation }));
                }
                self.delta(json!({ "type": "text_delta", "text": text }));
            }
            Part::Thought(text) => {
                self.open(json!({ "type": "thinking", "thinking": "", "signature": "" }));
                self.delta(json!({ "type": "thinking_delta", "thinking": text }));
                self.delta(json!({ "type": "signature_delta", "signature": self.answer.seal(text) }));
            }
            Part::Search(query) => {
                self.searches += 1;
                self.open(json!({ "type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {} }));
                self.input(&json!({ "query": query }).to_string());
                let page = json!({ "type": "web_search_result", "url": SOURCE_URL, "title": SOURCE_TITLE, "encrypted_content": "sealed page" });
                self.open(json!({ "type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": [page] }));
            }
            Part::Call { id, name, arguments } => {
                self.open(json!({ "type": "tool_use", "id": id, "name": name, "input": {} }));
                self.input(arguments);
            }
            Part::Delta(_) => panic!("a raw delta is for Chat Completions"),
        }
        std::mem::take(&mut self.events)
    }

    fn end(&mut self) -> Vec<Value> {
        self.close();
        let reason = match self.answer.finish {
            "tool_calls" => "tool_use",
            "length" => "max_tokens",
            "content_filter" => "refusal",
            "pause" => "pause_turn",
            _ => "end_turn",
        };
        let usage = json!({
            "output_tokens": self.answer.usage.output,
            "output_tokens_details": { "thinking_tokens": self.answer.usage.reasoning },
            "server_tool_use": { "web_search_requests": self.searches, "web_fetch_requests": 0 },
        });
        self.events
            .push(json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }));
        self.events.push(json!({ "type": "message_stop" }));
        std::mem::take(&mut self.events)
    }
}
