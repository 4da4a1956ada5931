//! Chat Completions.

use serde_json::{Value, json};

use super::{Answer, Part, SOURCE_TITLE, SOURCE_URL, Writer, halves, items, message, require, text};

pub fn read(body: &Value) -> Result<Vec<Value>, String> {
    let read = |given: &Value| {
        let mut message = message(text(&given["role"]), &given["content"]);
        for (field, name) in [
            ("tool_calls", "tool_calls"),
            ("tool_call_id", "tool_call_id"),
            ("reasoning_content", "reasoning"),
        ] {
            if let Some(value) = given.get(field) {
                message[name] = value.clone();
            }
        }
        require(
            message["role"] == "user" || message["images"].is_null(),
            "only a user message can hold an image",
        )?;
        Ok(message)
    };
    items(&body["messages"]).map(read).collect()
}

pub fn writer(answer: Answer<'_>) -> Box<dyn Writer + '_> {
    Box::new(Stream { answer, calls: 0 })
}

struct Stream<'a> {
    answer: Answer<'a>,
    calls: usize,
}

impl Stream<'_> {
    fn chunk(&self, delta: Value, reason: Option<&str>) -> Value {
        let choices = json!([{ "index": 0, "delta": delta, "finish_reason": reason }]);
        json!({ "id": "c", "object": "chat.completion.chunk", "created": 1, "model": self.answer.request.model(), "choices": choices })
    }
}

impl Writer for Stream<'_> {
    fn part(&mut self, part: &Part) -> Vec<Value> {
        let deltas = match part {
            Part::Text(text) => vec![json!({ "content": text })],
            Part::Thought(text) => vec![json!({ "reasoning_content": text })],
            Part::Search(_) => {
                vec![
                    json!({ "annotations": [{ "type": "url_citation", "url_citation": { "url": SOURCE_URL, "title": SOURCE_TITLE } }] }),
                ]
            }
            Part::Delta(delta) => vec![delta.clone()],
            Part::Call { id, name, arguments } => {
                let (index, [start, rest]) = (self.calls, halves(arguments));
                self.calls += 1;
                let function = json!({ "name": name, "arguments": start });
                vec![
                    json!({ "tool_calls": [{ "index": index, "id": id, "type": "function", "function": function }] }),
                    json!({ "tool_calls": [{ "index": index, "function": { "arguments": rest } }] }),
                ]
            }
        };
        deltas.into_iter().map(|delta| self.chunk(delta, None)).collect()
    }

    fn end(&mut self) -> Vec<Value> {
        let (usage, mut last) = (self.answer.usage, self.chunk(Value::Null, None));
        last["choices"] = json!([]);
        last["usage"] = json!({
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "total_tokens": usage.input + usage.output,
            "prompt_tokens_details": { "cached_tokens": usage.cached },
            "completion_tokens_details": { "reasoning_tokens": usage.reasoning },
        });
        vec![self.chunk(json!({}), Some(self.answer.finish)), last]
    }
}
