//! Gemini's `generateContent`. Its calls have no ids here, so results pair with them by order and name.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::{
    Answer, Part, SOURCE_TITLE, SOURCE_URL, Writer, add_call, items, message, object, require, result,
};

pub fn read(body: &Value) -> Result<Vec<Value>, String> {
    let (mut messages, mut open) =
        (vec![message("system", &body["systemInstruction"]["parts"])], VecDeque::new());
    for content in items(&body["contents"]) {
        let parts = &content["parts"];
        let mut said = message(if content["role"] == "model" { "assistant" } else { "user" }, parts);
        let responses = items(parts).filter(|part| part["functionResponse"].is_object()).count();
        require(
            responses == open.len(),
            "a turn must have as many function responses as the last had calls",
        )?;
        for part in items(parts) {
            let (call, response) = (&part["functionCall"], &part["functionResponse"]);
            if part["thought"] == true {
                said["reasoning"] = part["text"].clone();
            }
            if part
                .get("thoughtSignature")
                .is_some_and(|signature| signature != "skip_thought_signature_validator")
            {
                said["signature"] = part["thoughtSignature"].clone();
            }
            if call.is_object() {
                require(
                    !open.is_empty() || part["thoughtSignature"].is_string(),
                    "a function call is missing a thought_signature",
                )?;
                let id = json!(format!("{}_{}", messages.len(), open.len()));
                add_call(&mut said, &id, &call["name"], call.get("args").unwrap_or(&json!({})).to_string());
                open.push_back((id, call));
            } else if response.is_object() {
                let (id, call) = open.pop_front().unwrap();
                require(
                    call["name"] == response["name"] && call["id"] == response["id"],
                    "a response is not for its call",
                )?;
                messages.push(result(
                    &id,
                    response["response"].get("error").unwrap_or(&response["response"]["output"]),
                ));
            }
        }
        if responses == 0 {
            messages.push(said);
        }
    }
    Ok(messages)
}

pub fn writer(answer: Answer<'_>) -> Box<dyn Writer + '_> {
    Box::new(Stream { answer, thought: String::new(), is_signed: false, grounding: None })
}

struct Stream<'a> {
    answer: Answer<'a>,
    thought: String,
    is_signed: bool,
    grounding: Option<Value>,
}

impl Stream<'_> {
    /// Only the first call has the signature, or failing that, a last empty text.
    fn signed(&mut self, mut part: Value) -> Value {
        if !std::mem::replace(&mut self.is_signed, true) {
            part["thoughtSignature"] = self.answer.seal(&self.thought).into();
        }
        part
    }
}

fn event(part: Value) -> Value {
    json!({ "candidates": [{ "index": 0, "content": { "role": "model", "parts": [part] } }] })
}

impl Writer for Stream<'_> {
    fn part(&mut self, part: &Part) -> Vec<Value> {
        vec![event(match part {
            Part::Text(text) => json!({ "text": text }),
            Part::Thought(text) => {
                self.thought += text;
                json!({ "text": text, "thought": true })
            }
            Part::Search(query) => {
                let page = json!({ "web": { "uri": SOURCE_URL, "title": SOURCE_TITLE } });
                self.grounding = Some(json!({ "webSearchQueries": [query], "groundingChunks": [page] }));
                return Vec::new();
            }
            Part::Call { name, arguments, .. } => {
                self.signed(json!({ "functionCall": { "name": name, "args": object(arguments) } }))
            }
            Part::Delta(_) => panic!("a raw delta is for Chat Completions"),
        })]
    }

    fn end(&mut self) -> Vec<Value> {
        let (mut last, usage) = (event(self.signed(json!({ "text": "" }))), self.answer.usage);
        last["candidates"][0]["finishReason"] = match self.answer.finish {
            "length" => "MAX_TOKENS",
            "content_filter" => "SAFETY",
            _ => "STOP",
        }
        .into();
        if let Some(grounding) = self.grounding.take() {
            last["candidates"][0]["groundingMetadata"] = grounding;
        }
        last["usageMetadata"] = json!({
            "promptTokenCount": usage.input,
            "cachedContentTokenCount": usage.cached,
            "candidatesTokenCount": usage.output - usage.reasoning,
            "thoughtsTokenCount": usage.reasoning,
        });
        vec![last]
    }
}
