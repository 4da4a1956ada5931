//! Why a session could not carry out a command, or answer a question.

use pillion_config::ConfigError;
use pillion_workspace::{LedgerError, NoBase};

use crate::briefing::NoSuchSkill;
use crate::review::comments::CommentError;
use crate::review::failure::FileError;
use crate::services::mcp::McpError;
use crate::services::models::Unusable;
use crate::subagents::SubagentError;
use crate::turn::{HELD_ELSEWHERE, InlineError};

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Store(#[from] pillion_store::Error),
    #[error(transparent)]
    Records(#[from] LedgerError),
    #[error(transparent)]
    Model(#[from] Unusable),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Comment(#[from] CommentError),
    #[error("Cannot review: {why}.{advice}")]
    CannotReview { why: NoBase, advice: String },
    #[error(transparent)]
    Inline(#[from] InlineError),
    #[error(transparent)]
    Subagent(#[from] SubagentError),
    #[error(transparent)]
    Skill(#[from] NoSuchSkill),
    #[error(transparent)]
    Mcp(#[from] McpError),
    #[error(transparent)]
    Rule(#[from] pillion_policy::RuleError),
    #[error("This project has no settings, MCP servers or skills to trust.")]
    NothingToTrust,
    #[error("This session has had no turn yet.")]
    NoTurnYet,
    #[error("This session has no turn to rewind.")]
    NothingToRewind,
    #[error("There is no rewind to undo.")]
    NothingToUndo,
    #[error("The session can go back by at most {0}.")]
    TooFarBack(usize),
    #[error("The conversation has no turn {0}.")]
    NoSuchTurn(u32),
    #[error("A turn is running. Cancel it, or let it end, and then rewind.")]
    TurnRunning,
    #[error("{HELD_ELSEWHERE}")]
    HeldElsewhere,
    #[error("That preview is out of date, so nothing was rewound.")]
    PreviewOutOfDate,
    #[error("The files have changed since the preview, so nothing was rewound. Look at it again.")]
    FilesChangedSincePreview,
}

impl SessionError {
    pub(super) fn cannot_review(why: NoBase) -> Self {
        let advice = match &why {
            NoBase::UnknownRevision { suggestion, .. } => suggestion.clone(),
            _ => String::new(),
        };
        Self::CannotReview { why, advice }
    }
}
