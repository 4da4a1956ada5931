//! The shells that commands can be written for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ShellKind {
    #[default]
    Bash,
    PowerShell,
    Cmd,
}

impl ShellKind {
    /// The shell's name in a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bash => "bash",
            Self::PowerShell => "PowerShell",
            Self::Cmd => "cmd",
        }
    }

    /// The language of a Markdown code block that holds a line for this shell.
    pub fn language(self) -> &'static str {
        match self {
            Self::Bash => "sh",
            Self::PowerShell => "powershell",
            Self::Cmd => "bat",
        }
    }
}
