//! One request that shows whether a model can do a turn's work: it is asked to call a tool.

use pillion_model::{Client, Completion, Endpoint, Error, Message, Progress, Request, Stop, ToolSpec};
use pillion_text::one_line;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::model::Model;
use crate::written_calls::{Finding, find};

const SYSTEM: &str = "You are a coding agent. You work by calling the tools that you are given.";
const PROMPT: &str = "Read the file notes.txt with the read_file tool.";
const TOOL: &str = "read_file";
/// More than the probe's prompt and tool take, in tokens.
const INPUT_TOKENS: u64 = 500;
const MOST_QUOTED: usize = 80;

/// What a model did when it was asked to call a tool. The texts are the start of what it wrote.
#[derive(Debug, PartialEq)]
pub enum ToolUse {
    Called,
    /// The model made a call, but to another tool or without the required argument.
    CalledWrongly(String),
    /// The model wrote the call into its text, in a form that Pillion cannot read.
    WroteCallAsText(String),
    OnlyTalked(String),
    /// The model reached its limit on output before it made a call.
    RanOutOfOutput,
    /// The model is known to have no tools, so it was offered none, and has answered.
    NotOffered,
}

impl Model {
    /// The request has the effort, limit on output, web search and caching of a turn's, so that a provider
    /// that would refuse a turn for one of those refuses this too. A failure is not tried again.
    ///
    /// `drawbacks` gets what the user loses where the request had to be changed for the server to take it.
    pub async fn probe(&self, drawbacks: &mut Vec<String>) -> Result<ToolUse, Error> {
        let client = Client::new(Endpoint { retries: Some(0), ..self.client.endpoint().clone() })?;
        let messages = [Message::user(PROMPT.to_owned())];
        let room = self.output_room(INPUT_TOKENS);
        let request = Request {
            max_output: self.max_output.map(|most| most.min(room)),
            web_search: self.web_search,
            cache_key: Some("pillion-probe"),
            ..self.request(SYSTEM, &messages)
        };
        if self.facts.tools == Some(false) {
            return first_words(&client, &request).await.map(|()| ToolUse::NotOffered);
        }
        let tools = [tool()];
        let mut on_progress = |progress| {
            if let Progress::Adapted(drawback) = progress {
                drawbacks.push(format!("{} {drawback}.", self.id));
            }
        };
        let completion = client.complete(&Request { tools: &tools, ..request }, &mut on_progress).await?;
        let tool_use = tool_use(&completion);
        if matches!(tool_use, ToolUse::WroteCallAsText(_)) && is_readable_call(&completion.reply.text) {
            let cure = self.with_tools();
            drawbacks.push(format!(
                "{} writes its calls as text, which Pillion reads where it can. {cure}",
                self.id
            ));
            return Ok(ToolUse::Called);
        }
        Ok(tool_use)
    }

    /// What is wrong with the model's use of tools, then the cure. `None` if it called the tool.
    pub fn explain_tool_use(&self, tool_use: &ToolUse) -> Option<String> {
        let id = &self.id;
        let cure = self.with_tools();
        Some(match tool_use {
            ToolUse::Called => return None,
            ToolUse::CalledWrongly(call) => format!(
                "{id} was asked to call `{TOOL}` with a path, and called `{call}`. Choose a more capable model."
            ),
            ToolUse::WroteCallAsText(text) => {
                format!("{id} wrote its tool call as text (\"{text}\"), so no tool would run. {cure}")
            }
            ToolUse::OnlyTalked(text) if text.is_empty() => {
                format!("{id} was asked to call a tool, and its answer was empty. {cure}")
            }
            ToolUse::OnlyTalked(text) => format!(
                "{id} was asked to call a tool, and only talked (\"{text}\"), so it would not read or edit \
                 files. {cure}"
            ),
            ToolUse::RanOutOfOutput => format!(
                "{id} reached its limit on output before it called a tool. Raise `max_output` or lower \
                 `effort` under [models.\"{id}\"], or choose another model."
            ),
            ToolUse::NotOffered => {
                format!("{id} has no tool support, so it can talk, but not read or edit files. {cure}")
            }
        })
    }
}

fn tool() -> ToolSpec {
    let path = json!({ "type": "string", "description": "Relative to the workspace." });
    ToolSpec {
        name: TOOL.to_owned(),
        description: "Read a text file.".to_owned(),
        parameters: json!({ "type": "object", "properties": { "path": path }, "required": ["path"] }),
    }
}

/// Returns once the model has begun to answer, since a small model may never stop.
async fn first_words(client: &Client, request: &Request<'_>) -> Result<(), Error> {
    let begun = Notify::new();
    let mut on_progress = |progress| {
        if matches!(progress, Progress::Text(_) | Progress::Reasoning(_)) {
            begun.notify_one();
        }
    };
    tokio::select! {
        completion = client.complete(request, &mut on_progress) => completion.map(drop),
        () = begun.notified() => Ok(()),
    }
}

fn tool_use(Completion { reply, stop, .. }: &Completion) -> ToolUse {
    let has_path = |arguments: &str| {
        serde_json::from_str::<Value>(arguments).is_ok_and(|arguments| arguments["path"].is_string())
    };
    if reply.calls.iter().any(|call| call.name == TOOL && has_path(&call.arguments)) {
        ToolUse::Called
    } else if let Some(call) = reply.calls.first() {
        ToolUse::CalledWrongly(one_line(&format!("{} {}", call.name, call.arguments), MOST_QUOTED))
    } else if holds_call(&reply.text) {
        ToolUse::WroteCallAsText(one_line(&reply.text, MOST_QUOTED))
    } else if *stop == Stop::OutputLimit {
        ToolUse::RanOutOfOutput
    } else {
        ToolUse::OnlyTalked(one_line(&reply.text, MOST_QUOTED))
    }
}

/// Whether a turn would take the text for the call that was asked for.
fn is_readable_call(text: &str) -> bool {
    let Finding::Calls { calls, .. } = find("", text, &|name| name == TOOL) else { return false };
    calls.iter().any(|call| call.name == TOOL && call.arguments["path"].is_string())
}

/// Whether the text has the tool's name and its argument in some notation, be that JSON, XML or a function call.
fn holds_call(text: &str) -> bool {
    text.contains(TOOL) && text.contains("path") && text.contains(['{', '<', '='])
}
