//! The five APIs, from the server's side. This shares no code with the product's adapters.

mod anthropic;
mod chat;
mod gemini;
mod ollama;
mod responses;

use serde_json::{Value, json};

use crate::reply::{Part, Usage};
use crate::{Reply, Request};

const SOURCE_URL: &str = "https://example.com/news";
const SOURCE_TITLE: &str = "The news";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

pub(crate) trait Writer {
    fn part(&mut self, part: &Part) -> Vec<Value>;
    fn end(&mut self) -> Vec<Value>;
}

/// What a writer knows before the first part.
#[derive(Clone, Copy)]
struct Answer<'a> {
    request: &'a Request,
    usage: Usage,
    finish: &'static str,
}

impl Answer<'_> {
    fn seal(&self, reasoning: &str) -> String {
        self.request.seal(self.request.messages().len(), reasoning)
    }
}

impl Api {
    pub const ALL: [Self; 5] = [Self::Chat, Self::Responses, Self::Anthropic, Self::Gemini, Self::Ollama];

    pub fn name(self) -> &'static str {
        ["chat", "responses", "anthropic", "gemini", "ollama"][self as usize]
    }

    pub(crate) fn at(path: &str) -> Option<Self> {
        let ends = [
            "/v1/chat/completions",
            "/v1/responses",
            "/v1/messages",
            ":streamGenerateContent?alt=sse",
            "/api/chat",
        ];
        let usual = ends.iter().position(|end| path.ends_with(end)).map(|at| Self::ALL[at]);
        // Vertex has a path of its own for Claude.
        usual.or(path.ends_with(":streamRawPredict").then_some(Self::Anthropic))
    }

    pub(crate) fn read(self, body: &Value) -> Result<Vec<Value>, String> {
        [chat::read, responses::read, anthropic::read, gemini::read, ollama::read][self as usize](body)
    }

    pub(crate) fn writer<'a>(self, request: &'a Request, reply: &Reply) -> Box<dyn Writer + 'a> {
        let answer = Answer { request, usage: reply.usage(), finish: reply.finish_reason.unwrap_or("stop") };
        [chat::writer, responses::writer, anthropic::writer, gemini::writer, ollama::writer][self as usize](
            answer,
        )
    }

    pub(crate) fn frame(self, event: &Value) -> String {
        match self {
            Self::Chat => format!("data: {event}\n\n"),
            Self::Responses | Self::Anthropic => {
                format!("event: {}\ndata: {event}\n\n", text(&event["type"]))
            }
            Self::Gemini => format!("data: {event}\r\n\r\n"),
            Self::Ollama => format!("{event}\n"),
        }
    }

    pub(crate) fn error(self, status: u16, message: &str) -> Value {
        match self {
            Self::Chat | Self::Responses => {
                json!({ "error": { "message": message, "type": "error", "code": null } })
            }
            Self::Anthropic => {
                json!({ "type": "error", "error": { "type": "api_error", "message": message } })
            }
            Self::Gemini => json!({ "error": { "code": status, "message": message, "status": "UNKNOWN" } }),
            Self::Ollama => json!({ "error": message }),
        }
    }

    pub(crate) fn overflow(self, tokens: u64, window: u64) -> String {
        match self {
            Self::Chat => {
                format!("This model's maximum context length is {window} tokens. You requested {tokens}.")
            }
            Self::Responses => "Your input exceeds the context window of this model.".to_owned(),
            Self::Anthropic => format!("prompt is too long: {tokens} tokens > {window} maximum"),
            Self::Gemini => format!(
                "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({window})."
            ),
            Self::Ollama => "the input length exceeds the context length".to_owned(),
        }
    }
}

pub(crate) fn items(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map_or(&[][..], Vec::as_slice).iter()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A message in the common shape, from text or from any API's list of parts.
fn message(role: &str, content: &Value) -> Value {
    let said = items(content).filter(|part| part["thought"] != true).filter_map(|part| part["text"].as_str());
    let mut message =
        json!({ "role": role, "content": content.as_str().map_or_else(|| said.collect(), str::to_owned) });
    for part in items(content) {
        let places = [
            &part["image_url"]["url"],
            &part["image_url"],
            &part["source"]["data"],
            &part["inlineData"]["data"],
        ];
        if let Some(image) = places.into_iter().find_map(Value::as_str) {
            push(&mut message, "images", image.rsplit(',').next().into());
        }
    }
    message
}

fn result(id: &Value, content: &Value) -> Value {
    let mut result = message("tool", content);
    result["tool_call_id"] = id.clone();
    result
}

fn add_call(message: &mut Value, id: &Value, name: &Value, arguments: String) {
    push(
        message,
        "tool_calls",
        json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } }),
    );
}

fn push(message: &mut Value, list: &str, item: Value) {
    message[list] = items(&message[list]).cloned().chain([item]).collect();
}

/// Arguments come in two fragments, as from a real server.
fn halves(arguments: &str) -> [&str; 2] {
    arguments.split_at(arguments.floor_char_boundary(arguments.len() / 2)).into()
}

/// For the APIs whose calls come whole.
fn object(arguments: &str) -> Value {
    serde_json::from_str(arguments).unwrap_or(json!({}))
}

fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}
