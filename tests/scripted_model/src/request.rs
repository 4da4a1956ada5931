//! A request as it came, and its conversation in one shape for every API.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use serde_json::Value;

use crate::wire::items;
use crate::{Api, check_pairing};

/// As Base64.
const MOST_IMAGE_BYTES: usize = 5 << 20;

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    pub api: Option<Api>,
    pub body: Value,
    pub bytes: usize,
    /// When its last byte came.
    pub arrived: Instant,
    pub(crate) headers: Vec<(String, String)>,
    /// In the shape of Chat Completions, with text for `content`, and with `images`, `reasoning` and
    /// `signature` where there are any.
    pub(crate) messages: Vec<Value>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(given, _)| given.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_str())
    }

    pub fn model(&self) -> &str {
        let in_path = || self.path.rsplit('/').next()?.split(':').next();
        self.body["model"].as_str().or_else(in_path).unwrap_or_default()
    }

    pub fn messages(&self) -> &[Value] {
        &self.messages
    }

    /// The contents of the messages with this role.
    pub fn contents(&self, role: &str) -> Vec<&str> {
        let of_role = self.messages().iter().filter(|message| message["role"] == role);
        of_role.filter_map(|message| message["content"].as_str()).collect()
    }

    /// The newest tool result.
    pub fn result(&self) -> &str {
        self.contents("tool").pop().unwrap_or_default()
    }

    /// The newest tool result, which must be a command's.
    pub fn report(&self) -> Value {
        report_in(self.result()).unwrap_or_else(|| panic!("not a report: {}", self.result()))
    }

    /// All that the user and Pillion have said.
    pub fn told(&self) -> String {
        self.contents("user").join("\n")
    }

    /// As Base64.
    pub fn images(&self) -> Vec<&str> {
        self.messages.iter().flat_map(|message| items(&message["images"])).filter_map(Value::as_str).collect()
    }

    /// The earlier reasoning that was sent back.
    pub fn reasoning(&self) -> Vec<&str> {
        self.messages
            .iter()
            .filter_map(|message| message["reasoning"].as_str())
            .filter(|text| !text.is_empty())
            .collect()
    }

    pub fn tools(&self) -> Vec<&str> {
        let tools = &self.body["tools"];
        let tools = items(tools[0].get("functionDeclarations").unwrap_or(tools));
        tools.filter_map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str()).collect()
    }

    /// One for every four bytes.
    pub fn tokens(&self) -> u64 {
        let size = |message: &Value| {
            message["content"].as_str().map_or(0, str::len) + message["tool_calls"].to_string().len()
        };
        (self.body["tools"].to_string().len() + self.messages.iter().map(size).sum::<usize>()) as u64 / 4
    }

    /// Whether this is the earlier one, byte for byte, with more messages. Cache markers may move.
    pub fn extends(&self, earlier: &Self) -> bool {
        let text = |request: &Self, count: Option<usize>| {
            let mut body = request.body.clone();
            let list =
                ["messages", "input", "contents"].into_iter().find(|list| body[list].is_array()).unwrap();
            let list = body[list].as_array_mut().unwrap();
            list.truncate(count.unwrap_or(usize::MAX));
            (list.len(), without_markers(&body))
        };
        let before = text(earlier, None);
        text(self, Some(before.0)) == before
    }

    /// What binds reasoning to the model and to the first `messages`, as the newest models do.
    pub(crate) fn seal(&self, messages: usize, reasoning: &str) -> String {
        let mut hasher = DefaultHasher::new();
        (self.api, self.model(), without_markers(&self.body["tools"]), reasoning).hash(&mut hasher);
        self.messages[..messages].iter().for_each(|message| message.to_string().hash(&mut hasher));
        format!("{:016x}", hasher.finish())
    }

    /// Fails with what the provider would refuse.
    pub(crate) fn read_conversation(&mut self) -> Result<(), String> {
        self.messages = self.api.unwrap().read(&self.body)?;
        for (at, message) in self.messages.iter().enumerate() {
            let reasoning = message["reasoning"].as_str().unwrap_or_default();
            if message["signature"].as_str().is_some_and(|signature| signature != self.seal(at, reasoning)) {
                return Err(format!(
                    "Invalid `signature`: message {at} is bound to a different conversation"
                ));
            }
        }
        if self.images().iter().any(|image| image.len() > MOST_IMAGE_BYTES) {
            return Err("image exceeds 5 MB maximum".to_owned());
        }
        check_pairing(&self.messages)
    }
}

/// The fields on the first line of a command's result, with the text after it as `output`.
pub fn report_in(result: &str) -> Option<Value> {
    let (fields, output) = result.split_once('\n').unwrap_or((result, ""));
    let mut report = serde_json::from_str::<Value>(fields).ok().filter(Value::is_object)?;
    report["output"] = output.into();
    Some(report)
}

fn without_markers(value: &Value) -> String {
    value.to_string().replace(r#","cache_control":{"type":"ephemeral"}"#, "")
}
