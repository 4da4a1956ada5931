//! The user's comments that wait to be sent, and the findings of a `/review`.

use serde::{Deserialize, Serialize};

use super::common::Range;

/// Words that are attached to lines of a file.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Annotation {
    pub id: u64,
    pub session_id: String,
    pub kind: AnnotationKind,
    pub uri: String,
    /// The whole lines that it is on now.
    pub range: Range,
    /// Plain text, which must not be shown as markup.
    pub text: String,
}

/// A `comment` is the user's and waits to be sent. A `finding` is the model's, from a `/review`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum AnnotationKind {
    Comment,
    Finding,
}

/// The comments and the findings. Each session's are in the order in which they were made.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct AnnotationListResult {
    pub annotations: Vec<Annotation>,
}

/// Adds a comment, which goes with its session's next prompt.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(rename_all = "camelCase")]
pub struct AddCommentParams {
    /// The open session that is meant. By default it is the one with a hunk on these lines, or else the current one.
    pub session_id: Option<String>,
    pub uri: String,
    /// The comment is about the whole lines of this range.
    pub range: Range,
    pub text: String,
}

/// What has come of sending the comments.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SendCommentsResult {
    /// How many comments are on their way.
    pub sent: usize,
}

/// Removes comments, and dismisses findings.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RemoveAnnotationsParams {
    pub ids: Vec<u64>,
}

/// What a removal has covered.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct RemoveAnnotationsResult {
    /// How many of them were still there.
    pub removed: usize,
}

/// A `/review` has ended.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct FindingsParams {
    pub session_id: String,
    /// How many findings have a place in a file.
    pub count: usize,
}
