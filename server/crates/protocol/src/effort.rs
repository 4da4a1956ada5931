//! How hard a model reasons.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    XHigh,
    Max,
}

impl Effort {
    pub const ALL: [Self; 7] =
        [Self::None, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::XHigh, Self::Max];

    pub fn name(self) -> &'static str {
        ["none", "minimal", "low", "medium", "high", "xhigh", "max"][self as usize]
    }
}

#[derive(Debug, thiserror::Error)]
#[error("There is no effort `{name}`. The efforts are {}.", Effort::ALL.map(Effort::name).join(", "))]
pub struct UnknownEffort {
    name: String,
}

impl std::str::FromStr for Effort {
    type Err = UnknownEffort;

    fn from_str(name: &str) -> Result<Self, UnknownEffort> {
        let effort = Self::ALL.into_iter().find(|effort| effort.name().eq_ignore_ascii_case(name.trim()));
        effort.ok_or_else(|| UnknownEffort { name: name.to_owned() })
    }
}
