//! OpenAI Responses.

use serde_json::{Value, json};

use super::{
    Answer, Part, SOURCE_TITLE, SOURCE_URL, Writer, add_call, halves, items, message, require, result, text,
};

pub fn read(body: &Value) -> Result<Vec<Value>, String> {
    require(body["store"] == false, "the conversation would be kept on the server")?;
    let mut messages = vec![message("system", &body["instructions"])];
    for item in items(&body["input"]) {
        let last = messages.last().unwrap();
        let is_reasoning =
            last["signature"].is_string() && last["content"] == "" && last["tool_calls"].is_null();
        let is_the_users = item["role"] == "user" || item["type"] == "function_call_output";
        require(
            !(is_reasoning && is_the_users),
            "a reasoning item was provided without its required following item",
        )?;
        if !is_the_users && last["role"] != "assistant" {
            messages.push(message("assistant", &Value::Null));
        }
        let reply = messages.last_mut().unwrap();
        match text(&item["type"]) {
            "function_call_output" => messages.push(result(&item["call_id"], &item["output"])),
            _ if is_the_users => messages.push(message("user", &item["content"])),
            "message" => reply["content"] = message("", &item["content"])["content"].take(),
            "reasoning" => {
                (reply["reasoning"], reply["signature"]) =
                    (item["summary"][0]["text"].clone(), item["encrypted_content"].clone())
            }
            "function_call" => {
                add_call(reply, &item["call_id"], &item["name"], text(&item["arguments"]).to_owned())
            }
            _ => {}
        }
    }
    Ok(messages)
}

pub fn writer(answer: Answer<'_>) -> Box<dyn Writer + '_> {
    let mut stream = Stream { answer, events: Vec::new(), sent: 0, output: Vec::new(), said: None };
    stream.emit("created", json!({ "response": stream.response("in_progress") }));
    Box::new(stream)
}

struct Stream<'a> {
    answer: Answer<'a>,
    events: Vec<Value>,
    sent: usize,
    /// The finished items.
    output: Vec<Value>,
    /// The text of the message that is open.
    said: Option<String>,
}

impl Stream<'_> {
    fn response(&self, status: &str) -> Value {
        json!({
            "id": "resp_1", "object": "response", "created_at": 1, "model": self.answer.request.model(), "status": status,
            "output": self.output, "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        })
    }

    fn emit(&mut self, kind: &str, mut event: Value) {
        (event["type"], event["sequence_number"]) = (format!("response.{kind}").into(), self.sent.into());
        if kind.contains('.') {
            event["output_index"] = self.output.len().into();
        }
        if kind.ends_with(".delta") {
            event["item_id"] = self.id().into();
        }
        self.sent += 1;
        self.events.push(event);
    }

    fn id(&self) -> String {
        format!("item_{}_{}", self.answer.request.messages().len(), self.output.len())
    }

    fn finish(&mut self, item: Value) {
        self.emit("output_item.done", json!({ "item": item }));
        self.output.push(item);
    }

    fn message(&self, status: &str, content: Value) -> Value {
        json!({ "type": "message", "id": self.id(), "role": "assistant", "status": status, "phase": "commentary", "content": content })
    }

    fn close_message(&mut self) {
        let Some(said) = self.said.take() else { return };
        let source = json!({ "type": "url_citation", "url": SOURCE_URL, "title": SOURCE_TITLE, "start_index": 0, "end_index": 1 });
        let sources = Vec::from_iter(
            self.output.iter().any(|item| item["type"] == "web_search_call").then_some(source),
        );
        self.finish(
            self.message(
                "completed",
                json!([{ "type": "output_text", "text": said, "annotations": sources }]),
            ),
        );
    }
}

impl Writer for Stream<'_> {
    fn part(&mut self, part: &Part) -> Vec<Value> {
        if !matches!(part, Part::Text(_)) {
            self.close_message();
        }
        match part {
            Part::Text(text) => {
                if self.said.is_none() {
                    self.emit("output_item.added", json!({ "item": self.message("in_progress", json!([])) }));
                }
                self.said.get_or_insert_default().push_str(text);
                self.emit("output_text.delta", json!({ "content_index": 0, "delta": text, "logprobs": [] }));
            }
            Part::Thought(text) => {
                let mut item = json!({ "type": "reasoning", "id": self.id(), "summary": [], "encrypted_content": "partial" });
                self.emit("output_item.added", json!({ "item": item }));
                self.emit("reasoning_summary_text.delta", json!({ "summary_index": 0, "delta": text }));
                item["summary"] = json!([{ "type": "summary_text", "text": text }]);
                item["encrypted_content"] = self.answer.seal(text).into();
                self.finish(item);
            }
            Part::Search(query) => {
                let action = json!({ "type": "search", "query": query });
                self.finish(json!({ "type": "web_search_call", "id": self.id(), "status": "completed", "action": action }));
            }
            Part::Call { id, name, arguments } => {
                let mut item = json!({ "type": "function_call", "id": self.id(), "call_id": id, "name": name, "arguments": "" });
                self.emit("output_item.added", json!({ "item": item }));
                halves(arguments)
                    .into_iter()
                    .for_each(|half| self.emit("function_call_arguments.delta", json!({ "delta": half })));
                (item["arguments"], item["status"]) = (json!(arguments), "completed".into());
                self.finish(item);
            }
            Part::Delta(_) => panic!("a raw delta is for Chat Completions"),
        }
        std::mem::take(&mut self.events)
    }

    fn end(&mut self) -> Vec<Value> {
        self.close_message();
        let reason = match self.answer.finish {
            "length" => Some("max_output_tokens"),
            reason => Some(reason).filter(|reason| *reason == "content_filter"),
        };
        let (status, usage) = (if reason.is_some() { "incomplete" } else { "completed" }, self.answer.usage);
        let mut response = self.response(status);
        response["incomplete_details"] = reason.map(|reason| json!({ "reason": reason })).into();
        response["usage"] = json!({
            "input_tokens": usage.input,
            "input_tokens_details": { "cached_tokens": usage.cached, "cache_write_tokens": 0 },
            "output_tokens": usage.output,
            "output_tokens_details": { "reasoning_tokens": usage.reasoning },
            "total_tokens": usage.input + usage.output,
        });
        self.emit(status, json!({ "response": response }));
        std::mem::take(&mut self.events)
    }
}
