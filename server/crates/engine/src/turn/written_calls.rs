//! Turns the calls that a model has written as text into real calls, or has the model asked again.

use pillion_model::{Message, Reply, Stop, ToolCall};
use pillion_policy::mcp_names::PREFIX;
use pillion_protocol::TurnStatus;
use pillion_text::one_line;

use super::state::{Halt, Turn};
use crate::services::models::Model;
use crate::thread::Thread;
use crate::tools::lenient::real_name;
use crate::written_calls::{Finding, WrittenCall, find};

/// How many replies may have a call that cannot be taken, with no real call in between.
const MOST_UNCLEAR_REPLIES: u32 = 3;

/// What became of the calls in a reply's text.
#[derive(PartialEq)]
pub(super) enum Written {
    /// The text has no calls, or only examples of calls.
    Nothing,
    /// The calls are the reply's calls now, and no longer in its text.
    Taken,
    /// The output limit cut the reply, so they were removed from its text and do not run.
    Dropped,
    /// Nothing runs, for this reason.
    Unclear(String),
}

/// Moves the calls in a reply's text among its real ones. `earlier` is the text that this reply continues.
pub(super) fn take_from_text(turn: &Turn<'_>, earlier: &str, reply: &mut Reply, stop: &Stop) -> Written {
    if !reply.calls.is_empty() || !matches!(stop, Stop::Finished | Stop::OutputLimit) {
        return Written::Nothing;
    }
    let is_cut = *stop == Stop::OutputLimit;
    let is_tool = |name: &str| real_name(&turn.tool_context(), name).is_some();
    if reply.is_empty() && !is_cut && matches!(find("", &reply.reasoning, &is_tool), Finding::Calls { .. }) {
        return Written::Unclear("it stands in the reasoning, which was never ended".to_owned());
    }
    let (start, written) = match find(earlier, &reply.text, &is_tool) {
        Finding::Calls { start, .. } | Finding::Broken { start, .. } if is_cut => (start, Written::Dropped),
        Finding::Prose => return Written::Nothing,
        Finding::Unclear { .. } if is_cut => return Written::Nothing,
        Finding::Unclear { why } | Finding::Broken { why, .. } => return Written::Unclear(why),
        Finding::Calls { start, calls, is_fenced } => {
            if is_quoted(turn, &calls) {
                let why = "it repeats a file, a result or a message word for word";
                return if is_fenced { Written::Nothing } else { Written::Unclear(why.to_owned()) };
            } else if let Some(call) = calls.iter().find(|call| !is_offered(turn, &call.name)) {
                if is_json_answer(turn, &reply.text) {
                    return Written::Nothing;
                }
                return Written::Unclear(format!("there is no tool `{}` here", one_line(&call.name, 64)));
            }
            let real = |call: WrittenCall| ToolCall {
                id: String::new(),
                name: call.name,
                arguments: call.arguments.to_string(),
            };
            reply.calls = calls.into_iter().map(real).collect();
            (start, Written::Taken)
        }
    };
    reply.text.truncate(reply.text[..start].trim_end().len());
    drop_providers_copy(reply);
    written
}

/// Call this for a reply that Pillion has changed. A replay that is a list is the provider's own copy of the text and the
/// calls, and would be sent in their place. Any other holds only reasoning, and stays.
pub(super) fn drop_providers_copy(reply: &mut Reply) {
    reply.replay.take_if(|replay| replay.is_array());
}

fn is_offered(turn: &Turn<'_>, given: &str) -> bool {
    let Some(name) = real_name(&turn.tool_context(), given) else { return false };
    let Some(epoch) = turn.thread.log.epoch() else { return false };
    let has = |name: &str| epoch.tools.iter().any(|tool| tool.name == name);
    match &*name {
        "edit" | "apply_patch" => has("edit") || has("apply_patch"),
        name => has(name) || name.starts_with(PREFIX) && has("mcp"),
    }
}

/// Whether a reply that only looks like a call is the JSON that the user wants: the model has no tools, or gives the
/// same reply after it has been told that there is no such tool.
fn is_json_answer(turn: &Turn<'_>, text: &str) -> bool {
    let context = &turn.thread.log.conversation().context;
    let has_tools = context.epoch.as_ref().is_some_and(|epoch| !epoch.tools.is_empty());
    let mut replies = context.messages.iter().rev().filter_map(|message| match message {
        Message::Assistant(reply) => Some(&reply.text),
        _ => None,
    });
    text.trim_start().starts_with('{')
        && (!has_tools || replies.next().is_some_and(|last| essence(last) == essence(text)))
}

/// Whether one of the calls stands in something that the model was sent, such as a file that it has read.
fn is_quoted(turn: &Turn<'_>, calls: &[WrittenCall]) -> bool {
    let calls: Vec<String> = calls.iter().map(|call| essence(call.source)).collect();
    let messages = turn.thread.log.conversation().context.messages.clone();
    messages.iter().any(|message| match message {
        Message::User { text, .. } | Message::ToolResult { content: text, .. } => {
            let text = essence(text);
            calls.iter().any(|call| text.contains(call))
        }
        Message::Assistant(_) => false,
    })
}

/// What is left of a text whether or not `read` has numbered its lines or a command's report has escaped it.
fn essence(text: &str) -> String {
    let unescaped = text.replace("\\n", "").replace("\\r", "").replace("\\t", "");
    unescaped.chars().filter(|&c| !c.is_whitespace() && !c.is_ascii_digit() && c != '\\').collect()
}

/// Counts the replies of a turn whose written calls could not be taken.
#[derive(Default)]
pub(super) struct UnclearReplies(u32);

impl UnclearReplies {
    /// Returns what to tell the model, or ends the turn if this was one too many.
    pub fn ask_again(&mut self, thread: &Thread, model: &Model, why: &str) -> Result<String, Halt> {
        self.0 += 1;
        if self.0 >= MOST_UNCLEAR_REPLIES {
            let message = format!(
                "The model wrote a tool call as text three times, and none could be run: {why}. {}",
                model.with_tools()
            );
            return Err(Halt::because(TurnStatus::Failed, message));
        }
        let notice =
            format!("A tool call that the model wrote as text was not run, since {why}. It is asked again.");
        thread.events.notice(notice);
        Ok(format!(
            "Your reply has a tool call in its text. Nothing was run, since {why}. If you meant to call a tool, \
             make the call again, with no text around it. If it was an example or a quotation, give your whole \
             answer again, with that part in a code fence."
        ))
    }
}
