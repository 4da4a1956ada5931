//! The conversation, in a form that belongs to no provider.

use std::time::Duration;

use serde_json::Value;

use crate::Image;

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User { text: String, images: Vec<Image> },
    Assistant(Reply),
    ToolResult { call_id: String, content: String, is_error: bool, images: Vec<Image> },
}

impl Message {
    /// The text of a user's message that holds the images of the results before it.
    pub(crate) const RESULTS_IMAGES: &str = "The images that those calls returned:";

    pub fn user(text: String) -> Self {
        Self::User { text, images: Vec::new() }
    }

    pub fn images(&self) -> &[Image] {
        match self {
            Self::User { images, .. } | Self::ToolResult { images, .. } => images,
            Self::Assistant(_) => &[],
        }
    }

    pub(crate) fn is_result(&self) -> bool {
        matches!(self, Self::ToolResult { .. })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    pub reasoning: String,
    pub calls: Vec<ToolCall>,
    /// What the provider needs to get back as it came. Only the adapter reads it, and only the
    /// model that wrote it may be sent it.
    pub replay: Option<Value>,
}

impl Reply {
    /// It neither says nor calls anything, though it may have reasoned.
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.calls.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always valid JSON.
    pub arguments: String,
}

impl ToolCall {
    /// Every API refuses a history whose arguments are not a JSON object, llama.cpp with a lasting 500.
    pub(crate) fn input(&self) -> Value {
        let parsed = serde_json::from_str(&self.arguments).ok().filter(Value::is_object);
        parsed.unwrap_or(Value::Object(Default::default()))
    }

    /// The same as text, byte for byte where the model wrote it well.
    pub(crate) fn valid_arguments(&self) -> &str {
        let is_valid = self.arguments.trim_start().starts_with('{')
            && serde_json::from_str::<Value>(&self.arguments).is_ok();
        if is_valid { &self.arguments } else { "{}" }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// The provider has taken a try of the request, and will charge for it.
    Begun,
    Text(String),
    Reasoning(String),
    /// So many more bytes of a call's arguments have come.
    Calling(usize),
    /// The provider's count for a try that has failed.
    Lost(Usage),
    /// The provider has searched the web for this.
    Searched(String),
    /// Nothing has arrived for this long.
    Waiting(Duration),
    /// The server has taken the request in another form, with this drawback. The words follow the model's name.
    Adapted(String),
    /// `next` counts tries from one.
    Retrying {
        cause: String,
        wait: Duration,
        next: u32,
        tries: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Finished,
    /// The output limit cut the reply. It holds no calls, since half a call must never run.
    OutputLimit,
    /// With the provider's reason, which may be empty.
    Refused(String),
    /// The provider broke off its own tools' work, and goes on if it is sent the reply as it is.
    Paused,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    /// Includes `cached` and `cache_written`.
    pub input: u64,
    pub cached: u64,
    pub cache_written: u64,
    /// Includes `reasoning`.
    pub output: u64,
    pub reasoning: u64,
    pub searches: u64,
    /// Where the provider itself reports it.
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    pub reply: Reply,
    pub stop: Stop,
    pub usage: Option<Usage>,
}
