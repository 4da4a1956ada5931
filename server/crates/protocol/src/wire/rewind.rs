//! Going back to before an earlier turn.

use serde::{Deserialize, Serialize};

/// The turns that a rewind can go back before, oldest first.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RewindTurnsResult {
    pub turns: Vec<PastTurn>,
}

/// A turn of the conversation as it stands.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PastTurn {
    /// The turn's number, which never changes.
    pub turn: u32,
    pub prompt: String,
}

/// Asks what a rewind would do.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct RewindPreviewParams {
    /// The open session that is meant. By default it is the current one.
    pub session_id: Option<String>,
    /// The turn to go back before. By default it is the last.
    pub turn: Option<u32>,
    /// Whether to undo the last rewind instead.
    pub undo: Option<bool>,
}

/// What a rewind would do.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RewindPreview {
    /// The id by which the rewind is confirmed.
    pub id: u64,
    /// The turn that the rewind goes back before.
    pub turn: u32,
    /// The prompts that the rewind takes back.
    pub prompts: Vec<String>,
    /// What the rewind does to the files.
    pub files: Vec<RewoundFile>,
    /// The changes that came while a command ran, and may be the user's. They are taken back only on request.
    pub commands: Vec<RewoundFile>,
    /// How many waiting proposals the rewind drops.
    pub withdrawn: usize,
    /// The files in which the agent's work stays.
    pub kept: Vec<KeptFile>,
    /// The whole preview, for people.
    pub markdown: String,
}

/// What a rewind does to one file.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RewoundFile {
    pub path: String,
    /// The path that the file is moved from.
    pub from: Option<String>,
    /// Whether the file exists afterwards.
    pub exists: bool,
    /// The change as a unified diff.
    pub diff: String,
}

/// A file in which a rewind leaves the agent's work.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct KeptFile {
    pub path: String,
    /// The reason, for people.
    pub why: String,
}

/// Carries out the rewind that was previewed.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct RewindConfirmParams {
    /// The open session that is meant. By default it is the current one.
    pub session_id: Option<String>,
    /// The preview's id.
    pub id: u64,
    /// Whether to rewind the files. By default it is as previewed.
    pub files: Option<bool>,
    /// Whether to rewind the conversation. By default it is as previewed.
    pub conversation: Option<bool>,
    /// Whether to take back the preview's `commands` too.
    pub commands: Option<bool>,
}

/// The conversation has gone back, and `session/load` replays it as it is now.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct RewindDoneParams {
    pub session_id: String,
}
