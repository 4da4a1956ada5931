//! Why a session could not be opened, or something could not be done with a stored one.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] pillion_config::ConfigError),
    #[error(transparent)]
    Survey(#[from] pillion_policy::SurveyError),
    #[error(
        "The session {id} belongs to {workspace}. Resume it from there, or bring it here with `pillion sessions move {id}`."
    )]
    OtherWorkspace { id: String, workspace: String },
    #[error(transparent)]
    Store(#[from] pillion_store::Error),
    #[error("There is no session `{0}`. `pillion sessions list --all` shows them all.")]
    NoSuchSession(String),
    #[error("More than one session starts with `{0}`. Give more of its id.")]
    AmbiguousSession(String),
    #[error("A turn of that session is running. Stop it first.")]
    TurnRunning,
    #[error(
        "The session {0} is live in a Pillion that this one cannot join, since its version, its first folder, its home, its container or its proxy settings differ. Close the session there, or end that Pillion with `pillion host stop`."
    )]
    OpenElsewhere(String),
    #[error("Give the new title.")]
    EmptyTitle,
    #[error("The session has no turn{} that has ended.", .0.map(|turn| format!(" {turn}")).unwrap_or_default())]
    NoEndedTurn(Option<u32>),
    #[error("Cannot copy the session's oversized results: {0}.")]
    ResultsNotCopied(io::Error),
    #[error("Deleted, but traces may be left on the disk. {0}")]
    TracesLeft(pillion_store::Error),
}
