//! Why a subagent could not be started or reached, or did not finish.

use crate::briefing::NoSuchSkill;
use crate::services::models::Unusable;

pub(super) const LONGEST_NAME: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum SubagentError {
    #[error("A name has at most {LONGEST_NAME} letters, digits, `-`, `_` and `.`.")]
    BadName,
    #[error("There is no subagent `{name}`.{suggestion}")]
    Unknown { name: String, suggestion: String },
    #[error("There is no role `{name}`.{suggestion}")]
    UnknownRole { name: String, suggestion: String },
    #[error("The subagent {0} keeps the role that it began with. Use another name.")]
    RoleIsFixed(String),
    #[error("The subagent {0} has ended.")]
    Ended(String),
    #[error("The subagent {0} is running, so only `task` can be given. Or use another name.")]
    TermsAreFixed(String),
    #[error("No subagent may be started from here (`agents.max_depth`). Do the work yourself.")]
    TooDeep,
    #[error("{0} subagents are running, which is `agents.max_running`. Wait for one.")]
    TooMany(usize),
    #[error("The user's settings do not name {0} or its provider, so it cannot be used.")]
    UnnamedModel(String),
    #[error("A scope holds files and folders, and `{0}` is a pattern.")]
    ScopeIsPattern(String),
    #[error("`{0}` is outside of where you may write.")]
    ScopeOutside(String),
    #[error("`{path}` overlaps the scope of the subagent {holder}. Wait for it, or split the work.")]
    ScopeOverlaps { path: String, holder: String },
    #[error("{report}")]
    Unfinished { report: String },
    #[error(transparent)]
    Skill(#[from] NoSuchSkill),
    #[error(transparent)]
    Model(#[from] Unusable),
    #[error(transparent)]
    Store(#[from] pillion_store::Error),
}
