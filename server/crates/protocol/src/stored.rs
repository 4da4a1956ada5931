//! The data of events that the history stores too. A released name or field of these never changes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: Arc<str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cached: u64,
    #[serde(default)]
    pub cache_written: u64,
    pub output: u64,
    pub reasoning: u64,
    pub cost_usd: Option<f64>,
    /// The cost is a guess, or leaves out searches. The counts are 0 if the provider gave none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    Done,
    /// The call made an edit that waits for review.
    Proposed,
    Failed,
    /// The user said no, or nobody could be asked.
    Denied,
    /// The mode or a rule does not allow it.
    Forbidden,
    Cancelled,
    /// Pillion stopped before the result was known.
    Interrupted,
}

impl CallStatus {
    pub fn went_well(self) -> bool {
        matches!(self, Self::Done | Self::Proposed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnStatus {
    Done,
    Cancelled,
    StepLimit,
    OutputLimit,
    CostLimit,
    CallLimit,
    /// `exec` reached its `--timeout`.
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedFile {
    /// The path, relative to the workspace if it is inside.
    pub name: String,
    /// The name that a moved file had.
    pub from: Option<String>,
    pub change: FileChange,
    pub standing: Standing,
    /// The lines that were added and removed. `None` for a binary file or a link.
    pub lines: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileChange {
    Created,
    Changed,
    Deleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Applied,
    Proposed,
    /// The change came while a command ran, and somebody else may have made it.
    Unsure,
}

/// What a session is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SessionState {
    Running,
    /// A question waits for the user.
    Waiting,
    /// The last turn lost its editor or its process, and nobody cancelled it.
    Interrupted,
    #[default]
    Idle,
}

impl SessionState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Interrupted => "interrupted",
            Self::Idle => "idle",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Running, Self::Waiting, Self::Interrupted, Self::Idle]
            .into_iter()
            .find(|state| state.name() == name)
    }

    /// Whether a turn is under way.
    pub fn is_in_turn(self) -> bool {
        matches!(self, Self::Running | Self::Waiting)
    }
}
