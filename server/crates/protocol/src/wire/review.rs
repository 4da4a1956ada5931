//! The review, with all that a plugin needs to draw it.

use serde::{Deserialize, Serialize};

use super::common::Range;

/// Asks for the hunks that wait for a decision.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct ReviewListParams {
    /// The open session that is meant. By default it is all of them.
    pub session_id: Option<String>,
    /// The file that is meant. By default it is all of them.
    pub uri: Option<String>,
}

/// The files that have hunks.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ReviewListResult {
    pub files: Vec<ReviewedFile>,
    /// One for each session whose proposals have been tried, whichever file was asked for.
    pub last_runs: Vec<LastRun>,
}

/// The trial that says most about the text that one session has under review.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct LastRun {
    pub session_id: String,
    pub command: String,
    pub standing: RunStanding,
    /// One sentence that says all of this.
    pub line: String,
}

/// What a trial says about the text as it is now.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum RunStanding {
    Passed,
    Failed,
    /// The exit code is not that of its programs, as after a pipe into `tail`.
    Unclear,
    /// The text has changed since the trial.
    Outdated,
}

/// The hunks that one session has in one file.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ReviewedFile {
    pub session_id: String,
    pub uri: String,
    /// The version of the document that the ranges are in. It is null if the file is closed.
    pub version: Option<i32>,
    pub hunks: Vec<Hunk>,
}

/// One change of the agent's that waits for a decision.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Hunk {
    /// The id is new whenever the agent changes the hunk, so a decision never applies to text that was not shown.
    pub id: u64,
    pub kind: HunkKind,
    /// Whether somebody has typed in the hunk.
    pub conflicted: bool,
    /// Why the hunk has no lines to draw. It is null for ordinary lines.
    pub opaque: Option<Opaque>,
    /// The first turn whose work is in the hunk.
    pub turn: u32,
    /// The hunk's whole lines in the document.
    pub range: Range,
    /// The text that accepting a proposal, or reverting an applied hunk, would put in `range`.
    pub other: String,
    /// The words of the document that differ from `other`.
    pub words: Vec<Range>,
    /// The words of `other` that differ from the document.
    pub other_words: Vec<Range>,
    /// The edits that turn the document's words into those of `other`.
    pub swaps: Vec<TextEdit>,
    /// What happens to the file as a whole, if anything.
    pub file: Option<FileChange>,
    /// The hunk's place among the hunks that are decided together with it, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub part: Option<Part>,
    /// What changes besides the name, if the hunk is one end of a move.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(optional))]
    pub r#move: Option<Move>,
}

/// How a moved file differs from what it was under its old name.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Move {
    /// Whether the file is at this end now: the old end of a proposed move, or the new end of an applied one.
    pub is_here: bool,
    /// Whether somebody has typed in either end.
    pub has_conflict: bool,
    /// How many lines the file gains.
    pub added: usize,
    /// How many lines the file loses.
    pub removed: usize,
    /// The lines to draw in place of the whole hunk. It is empty unless `isHere`.
    pub edits: Vec<MoveEdit>,
}

/// Lines that change along with a move. The fields mean what those of a hunk do.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct MoveEdit {
    pub range: Range,
    pub other: String,
    pub words: Vec<Range>,
    pub other_words: Vec<Range>,
    pub swaps: Vec<TextEdit>,
}

/// A hunk's place among the parts of one change, which make no sense alone.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Part {
    /// The number that the parts of one change share.
    pub link: u64,
    /// Counted from one, from the top of the file.
    pub number: usize,
    pub count: usize,
    /// Whether somebody has typed in any of the parts. `accept` and `revert` then pass over all of them.
    pub has_conflict: bool,
}

/// Whether a hunk's new text is only proposed, or is in the document already.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum HunkKind {
    Proposed,
    Applied,
}

/// Why a hunk has no lines: its file is `binary` or a link, or only its `form` (mode or encoding) has changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Opaque {
    Binary,
    Form,
}

/// A replacement of text, as in LSP.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct TextEdit {
    pub range: Range,
    pub new_text: String,
}

/// The creation or deletion of a file. A move is one of each, and each has the URI of the other.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "change", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum FileChange {
    Created { moved_from: Option<String> },
    Deleted { moved_to: Option<String> },
}

/// Asks for both sides of a file's review.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct ReviewTextParams {
    /// The open session that is meant. By default it is all of them.
    pub session_id: Option<String>,
    pub uri: String,
}

/// Both sides of a file's review.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ReviewTextResult {
    /// The file without its applied hunks. At the new end of a move, it is the file at the old end.
    pub before: String,
    /// The file with its proposals. At the old end of a move, it is the file at the new end.
    pub after: String,
}

/// Decides hunks. With neither `hunks` nor `uri`, it means all that the decision fits.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct DecideParams {
    /// The open session that is meant. By default it is all of them.
    pub session_id: Option<String>,
    pub decision: Decision,
    /// The ids of the hunks that are meant.
    pub hunks: Option<Vec<u64>>,
    /// The file whose hunks are meant.
    pub uri: Option<String>,
    /// The user's reason, which goes to the model.
    pub reason: Option<String>,
}

/// What to do with a hunk. Only the decisions `over_typing` replace text that the user has typed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Accept,
    Reject,
    AcceptOverTyping,
    Keep,
    Revert,
    RevertOverTyping,
}

/// What a decision has covered.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct DecideResult {
    /// How many hunks were decided.
    pub decided: usize,
}
