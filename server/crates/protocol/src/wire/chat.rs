//! Prompts, turns and the queue.

use agent_client_protocol_schema::v1 as acp;
use serde::{Deserialize, Serialize};

use super::common::Range;

/// ACP's `PromptRequest`, with Pillion's `_meta` and with room for content that cannot be read.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct PromptParams {
    pub session_id: String,
    #[cfg_attr(test, ts(type = "acp.ContentBlock[]"))]
    pub prompt: Vec<PromptBlock>,
    #[serde(rename = "_meta")]
    pub meta: Option<PromptMetaField>,
}

impl PromptParams {
    /// The prompt's `_meta.pillion`.
    pub fn pillion_meta(&self) -> Option<&PromptMeta> {
        self.meta.as_ref()?.pillion.as_ref()
    }
}

/// One block of a prompt's content.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum PromptBlock {
    Known(Box<acp::ContentBlock>),
    /// A block of a type that this version of ACP lacks, or without the fields that its type needs.
    Unknown {
        #[serde(rename = "type")]
        type_name: String,
    },
}

/// The whole `_meta` of a prompt.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct PromptMetaField {
    pub pillion: Option<PromptMeta>,
}

/// The `_meta.pillion` of a prompt.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default)]
pub struct PromptMeta {
    /// The name by which the messages on turns and on the queue refer to this prompt.
    pub id: Option<String>,
    /// Whether the prompt waits for the end of the running turn, instead of steering it.
    pub queue: Option<bool>,
    /// Where the user's cursor is, and what is selected there.
    pub active: Option<Selection>,
}

/// A cursor or a selection in a file. With neither field, nothing is selected.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
pub struct Selection {
    pub uri: Option<String>,
    pub range: Option<Range>,
}

/// Asks for an inline edit. Without `uri` and `range`, it refines the last one.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct EditParams {
    /// The open session that is meant. By default the server picks one, or starts one.
    pub session_id: Option<String>,
    pub instruction: String,
    pub uri: Option<String>,
    /// The part to edit, which is extended to whole lines.
    pub range: Option<Range>,
}

/// Asks what may follow an `@`.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct MentionsParams {
    /// The open session that is meant. By default it is the current one.
    pub session_id: Option<String>,
    /// What has been typed after the `@`.
    pub query: String,
    /// How many items to return at most. The default is 50.
    pub limit: Option<usize>,
}

/// What may follow an `@`, best first.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct MentionsResult {
    pub items: Vec<MentionItem>,
    /// Whether the folder was too large to list.
    pub incomplete: bool,
}

/// One completion of a mention.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct MentionItem {
    /// The text to put after the `@`.
    pub text: String,
    /// What the item is, such as `file` or `folder`.
    pub detail: String,
}

/// Takes back prompts that wait for the running turn.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct WithdrawParams {
    /// The open session that is meant. By default it is the current one.
    pub session_id: Option<String>,
    /// The prompt to take back. By default it is all of them.
    pub id: Option<String>,
}

/// What was taken out of the queue.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct WithdrawResult {
    /// How many of the prompts were still waiting.
    pub withdrawn: usize,
}

/// The prompts that now wait for the running turn, in order.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct QueueChangedParams {
    pub session_id: String,
    pub messages: Vec<QueuedPrompt>,
}

/// A prompt that waits for the running turn.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct QueuedPrompt {
    pub id: String,
    pub text: String,
    /// Whether the prompt goes to the model at its next step, and not after the turn.
    pub steers: bool,
    /// Whether the turn that it waited for was interrupted. It will not run, so withdraw it and give the user its text.
    pub held: bool,
}

/// A turn has started.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct TurnStartedParams {
    pub session_id: String,
    /// The id of the turn's prompt.
    pub id: String,
}

/// A turn has ended.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct TurnEndedParams {
    pub session_id: String,
    /// The turn's number for a rewind or a fork. It is null if the turn stored no prompt.
    pub turn: Option<u32>,
    pub status: TurnStatus,
    /// Why the turn ended early.
    pub message: Option<String>,
    /// A line on the turn's tokens and cost.
    pub usage: Option<String>,
    /// A line of Markdown on the files that the turn changed.
    pub summary: Option<String>,
    pub changes: Vec<ChangedFile>,
}

/// How a turn has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    Done,
    Cancelled,
    StepLimit,
    OutputLimit,
    CostLimit,
    CallLimit,
    TimedOut,
    /// The model kept making a call that kept failing.
    Paused,
    Refused,
    /// The settings name no usable model.
    Misconfigured,
    /// The provider stayed unreachable or rate-limited.
    Unavailable,
    Failed,
    Interrupted,
}

/// What a turn did to one file.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ChangedFile {
    /// The file's path, relative to the session's folder if it is inside.
    pub name: String,
    /// The name that a moved file had.
    pub from: Option<String>,
    pub change: ChangeKind,
    pub standing: Standing,
    /// How many lines were added. It is null for a binary file or a link.
    pub added: Option<usize>,
    /// How many lines were removed. It is null for a binary file or a link.
    pub removed: Option<usize>,
}

/// What happened to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    Created,
    Changed,
    Deleted,
}

/// Whether a change is in its file. An `unsure` change came while a command ran, and may be the user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Applied,
    Proposed,
    Unsure,
}

/// The server has started a session of its own, for a code action or an inline edit.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SessionStartedParams {
    pub session_id: String,
    pub cwd: String,
    /// Whether the new session is now the current one.
    pub current: bool,
    #[cfg_attr(test, ts(type = "acp.SessionConfigOption[]"))]
    pub config_options: Vec<acp::SessionConfigOption>,
}

/// A permission request was answered elsewhere, or is no longer needed.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct PermissionWithdrawnParams {
    pub session_id: String,
    pub tool_call_id: String,
}
