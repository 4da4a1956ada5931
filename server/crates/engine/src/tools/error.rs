//! Why a call failed. The model is told the message.

use crate::briefing::NoSuchSkill;
use crate::commands::check::NoDiagnostics;
use crate::commands::repl::ReplError;
use crate::commands::spec::SpecError;
use crate::review::failure::FileError;
use crate::services::library::{InstallError, MemoryError};
use crate::services::mcp::McpError;
use crate::shared::tasks::TaskError;
use crate::subagents::SubagentError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ToolError {
    /// The call cannot be carried out as it was made, and nothing was tried. The text says how to make it anew.
    #[error("{0}")]
    Refused(String),
    /// The work was tried, and what it met has this to say.
    #[error("{0}")]
    Failed(String),
    /// The model's text is not in the file. `nearest` shows the most similar text that is.
    #[error("{problem}{nearest}")]
    NoMatch { problem: String, nearest: String },
    /// One file of a patch has failed, and with it the whole patch.
    #[error("{}", in_patch(.0))]
    InPatch(Box<ToolError>),
    #[error("{}", .0.for_model())]
    File(#[from] FileError),
    #[error("No diagnostics, since {0}.")]
    Diagnostics(#[from] NoDiagnostics),
    #[error(transparent)]
    Spec(#[from] SpecError),
    #[error(transparent)]
    Task(#[from] TaskError),
    #[error(transparent)]
    Repl(#[from] ReplError),
    #[error(transparent)]
    Subagent(#[from] SubagentError),
    #[error(transparent)]
    Mcp(#[from] McpError),
    #[error(transparent)]
    McpRequest(#[from] pillion_mcp::RequestError),
    #[error(transparent)]
    Skill(#[from] NoSuchSkill),
    #[error(transparent)]
    Install(#[from] InstallError),
    #[error(transparent)]
    Memory(#[from] MemoryError),
}

impl ToolError {
    pub fn refused(why: impl ToString) -> Self {
        Self::Refused(why.to_string())
    }
}

fn in_patch(error: &ToolError) -> String {
    match error {
        ToolError::NoMatch { problem, nearest } => format!("{problem} No file was changed.{nearest}"),
        other => format!("{other} No file was changed."),
    }
}
