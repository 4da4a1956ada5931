//! Ollama's `/api/chat`.

use serde_json::{Value, json};

use super::{Answer, Part, Writer, add_call, items, message, object, require, text};

pub fn read(body: &Value) -> Result<Vec<Value>, String> {
    require(body["truncate"] == false, "a long prompt would be trimmed in silence")?;
    let read = |given: &Value| {
        let mut message = message(text(&given["role"]), &given["content"]);
        for (field, name) in
            [("images", "images"), ("tool_call_id", "tool_call_id"), ("thinking", "reasoning")]
        {
            if let Some(value) = given.get(field) {
                message[name] = value.clone();
            }
        }
        for call in items(&given["tool_calls"]) {
            add_call(
                &mut message,
                &call["id"],
                &call["function"]["name"],
                call["function"]["arguments"].to_string(),
            );
        }
        message
    };
    Ok(items(&body["messages"]).map(read).collect())
}

pub fn writer(answer: Answer<'_>) -> Box<dyn Writer + '_> {
    Box::new(Stream(answer))
}

struct Stream<'a>(Answer<'a>);

impl Stream<'_> {
    fn line(&self, field: &str, value: Value) -> Value {
        let mut line = json!({ "model": self.0.request.model(), "message": { "role": "assistant", "content": "" }, "done": false });
        line["message"][field] = value;
        line
    }
}

impl Writer for Stream<'_> {
    fn part(&mut self, part: &Part) -> Vec<Value> {
        vec![match part {
            Part::Text(text) => self.line("content", json!(text)),
            Part::Thought(text) => self.line("thinking", json!(text)),
            Part::Call { name, arguments, .. } => self.line(
                "tool_calls",
                json!([{ "function": { "name": name, "arguments": object(arguments) } }]),
            ),
            Part::Search(_) | Part::Delta(_) => panic!("Ollama has no such part"),
        }]
    }

    fn end(&mut self) -> Vec<Value> {
        let mut last = self.line("content", json!(""));
        (last["done"], last["done_reason"]) =
            (true.into(), if self.0.finish == "length" { "length" } else { "stop" }.into());
        (last["prompt_eval_count"], last["eval_count"]) =
            (self.0.usage.input.into(), self.0.usage.output.into());
        vec![last]
    }
}
