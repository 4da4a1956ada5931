//! Why a run ends before its turn has started.

use std::path::PathBuf;

use pillion_protocol::{Ending, TurnStatus};

use crate::cli::shared::ending::Cause;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("This folder has no session to continue.")]
    NothingToContinue,
    #[error("--add-dir: there is no folder {0}.")]
    NoSuchFolder(PathBuf),
    #[error("Cannot attach {path}: {cause}.")]
    UnusableImage { path: PathBuf, cause: Cause },
    #[error("Cannot read the prompt: {0}.")]
    UnreadablePrompt(Cause),
    #[error("The prompt is longer than the limit of {limit_mib} MiB.")]
    PromptTooLong { limit_mib: u64 },
    #[error("There is no prompt. Give one as an argument or on stdin.")]
    NoPrompt,
    #[error(transparent)]
    NoCurrentFolder(Cause),
    #[error(transparent)]
    NoUsableModel(#[from] pillion_engine::Unusable),
    #[error(transparent)]
    Command(#[from] pillion_doors::slash::Error),
    #[error(transparent)]
    Hub(#[from] pillion_engine::Error),
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Hub(pillion_engine::Error::Store(_)) => TurnStatus::Failed,
            _ => TurnStatus::Misconfigured,
        };
        Ending::early(status, error.to_string())
    }
}
