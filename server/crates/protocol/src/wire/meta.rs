//! What Pillion adds to ACP's updates and permission requests, under `_meta.pillion`.

use std::ops::Not;

use serde::{Deserialize, Serialize};

/// The `_meta.pillion` of a `user_message_chunk`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct UserMessageMeta {
    /// Whether the message is a slash command, which starts no turn.
    pub command: bool,
}

/// The `_meta.pillion` of an `agent_message_chunk` that is not the model's text.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct AgentMessageMeta {
    /// Pillion's own words, as plain text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
    /// Whether the model's next text starts a new reply, instead of going on where it was.
    #[serde(skip_serializing_if = "Not::not")]
    #[cfg_attr(test, ts(as = "Option<bool>", optional))]
    pub ends_reply: bool,
    /// Whether the chunk is a slash command's whole answer, as Markdown.
    #[serde(skip_serializing_if = "Not::not")]
    #[cfg_attr(test, ts(as = "Option<bool>", optional))]
    pub answer: bool,
}

/// The `_meta.pillion` of a `tool_call`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct CallStartedMeta {
    /// The tool's name.
    pub tool: String,
    /// Whether the call is the user's own `!command`.
    pub by_user: bool,
    /// The subagent that made the call.
    pub agent: Option<String>,
}

/// The `_meta.pillion` of the `tool_call_update` that ends a call.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct CallEndedMeta {
    pub status: CallStatus,
    /// A few words on the result, such as `exit code 1`. They may be empty.
    pub gist: String,
    pub patches: Vec<Patch>,
    /// How many more files the call has changed than `patches` has room for.
    pub patches_left_out: usize,
}

/// How a tool call has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    Done,
    /// The call is an edit that waits for review.
    Proposed,
    Failed,
    /// The user said no, or nobody could be asked.
    Denied,
    /// The mode or a rule does not allow the call.
    Forbidden,
    Cancelled,
    /// Pillion stopped before the result was known.
    Interrupted,
}

/// A change to one file.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Patch {
    /// The file's absolute path.
    pub path: String,
    /// The file's path, relative to the session's folder if it is inside.
    pub name: String,
    /// The change as a unified diff.
    pub diff: String,
}

/// The `_meta.pillion` of a `usage_update`. Its names are those of the receipt of `pillion exec`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct UsageMeta {
    /// Whether the size of the model's window is a guess.
    pub size_is_assumed: bool,
    /// The totals of the running turn, or else of the last.
    pub turn: Totals,
    pub session: Totals,
}

/// The tokens and the cost of a turn or a session.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Totals {
    pub usage: Tokens,
    /// The cost in US dollars. It is null unless all of it is known.
    pub cost_usd: Option<f64>,
    /// Whether a provider has left some of the usage unreported.
    pub cost_is_estimated: bool,
}

/// Counts of tokens.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Tokens {
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    pub reasoning_tokens: u64,
}

/// The `_meta.pillion` of a `session/request_permission`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PermissionMeta {
    pub kind: QuestionKind,
    /// One line that sums the question up.
    pub line: String,
    /// The subagent that asks.
    pub agent: Option<String>,
    /// The changes that the call would make.
    pub patches: Vec<Patch>,
}

/// What a permission request is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    /// May this call go ahead?
    Permission,
    /// May the project's own settings take effect?
    Trust,
    /// May the session spend more?
    Spending,
    /// A command waits until some proposals are decided.
    Undecided,
    /// A command waits until the agent's edits are saved.
    Unsaved,
    /// The model asks a question of its own, or shows its plan.
    Choice,
}

/// The whole `_meta` of the outcome that denies a permission request.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct DenialMeta {
    /// The user's reason, which goes to the model.
    pub reason: Option<String>,
}
