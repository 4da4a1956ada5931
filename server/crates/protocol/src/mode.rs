//! How much the agent may do unasked.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

/// Each mode may do more than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(!try_from, rename_all = "kebab-case")]
pub enum Mode {
    Plan,
    Suggest,
    AutoEdit,
    FullAuto,
}

impl Mode {
    pub const ALL: [Mode; 4] = [Self::Plan, Self::Suggest, Self::AutoEdit, Self::FullAuto];

    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Suggest => "suggest",
            Self::AutoEdit => "auto-edit",
            Self::FullAuto => "full-auto",
        }
    }

    /// For the user.
    pub fn description(self) -> &'static str {
        match self {
            Self::Plan => "Reads and answers; changes nothing, and runs only read-only commands",
            Self::Suggest => "Proposes edits and asks before commands",
            Self::AutoEdit => "Makes edits and asks before commands",
            Self::FullAuto => "Makes edits and runs commands without asking",
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a mode. The modes are {modes}.", modes = Mode::ALL.map(Mode::name).join(", "))]
pub struct UnknownMode(String);

impl FromStr for Mode {
    type Err = UnknownMode;

    fn from_str(name: &str) -> Result<Self, UnknownMode> {
        Self::ALL
            .into_iter()
            .find(|mode| mode.name() == name.trim())
            .ok_or_else(|| UnknownMode(name.to_owned()))
    }
}

impl TryFrom<String> for Mode {
    type Error = UnknownMode;

    fn try_from(name: String) -> Result<Self, UnknownMode> {
        name.parse()
    }
}
