//! The stored format. Released files must open for good, so a name or meaning here never changes:
//! add a field with a default, or add a migration.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Entry {
    /// What every request starts with, until the next epoch.
    Epoch {
        model: String,
        mode: String,
        system: String,
        tools: Vec<Tool>,
    },
    /// Starts a turn. `context` is what came with the user's words, such as a selection.
    Prompt {
        text: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        context: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        seen: Vec<Seen>,
    },
    /// Something that Pillion told the model. `mode` is set where it told of a new mode.
    Note {
        text: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        mode: Option<String>,
    },
    Reply(Reply),
    Result(CallResult),
    /// Ends a turn.
    End {
        status: TurnStatus,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        message: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub text: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    /// The provider's own fields, to be sent back within the epoch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    pub reasoning: u64,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    pub call_id: String,
    pub status: CallStatus,
    pub content: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Seen>,
}

/// A file as the model knows it from here on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub path: String,
    /// The 64-bit FNV-1a hash of the text as UTF-8, in hexadecimal.
    pub hash: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    Done,
    /// An edit that waits for review.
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
    Refused,
    /// The settings name no usable model.
    Misconfigured,
    /// The provider stayed unreachable or rate-limited.
    Unavailable,
    Failed,
    Interrupted,
}

/// The proposals for one file.
#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    pub path: String,
    /// `None` for a file that does not exist yet.
    pub base: Option<String>,
    pub proposed: String,
}
