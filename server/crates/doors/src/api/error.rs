//! Why a method has failed, and the JSON-RPC code for each cause.

use std::io;
use std::path::PathBuf;

use pillion_engine::Unusable;

use crate::live::NoSession;
use crate::{rpc, slash};

/// ACP's code for a request that needs a key or a sign-in first.
pub const AUTH_REQUIRED: i64 = -32000;
const NOT_FOUND: i64 = -32002;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Hub(#[from] pillion_engine::Error),
    #[error(transparent)]
    Slash(#[from] slash::Error),
    #[error(transparent)]
    Session(#[from] pillion_engine::SessionError),
    #[error(transparent)]
    Deletion(#[from] crate::deletion::Error),
    /// A parameter names something that cannot be used, such as an unknown mode, provider or server.
    #[error(transparent)]
    Invalid(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    UnusableModel(Unusable),
    /// A turn has ended in a way for which ACP has no stop reason.
    #[error("{message}")]
    TurnFailed { message: String },
    #[error("{message}")]
    KeyRefusedInTurn { message: String },

    #[error(transparent)]
    NoSession(#[from] NoSession),
    #[error("The session `{0}` is not open. Start or load it first.")]
    SessionNotOpen(String),
    #[error("`{field}` must be the absolute path of a folder, and {} is not.", path.display())]
    NotAFolder { field: &'static str, path: PathBuf },
    #[error("Invalid params: `{0}` is not a local file.")]
    NotALocalFile(String),
    #[error("The cursor is not one of Pillion's.")]
    ForeignCursor,
    #[error("The options are `mode`, `model` and `effort`, and each takes a name.")]
    UnknownOption,

    #[error("The prompt is empty.")]
    EmptyPrompt,
    /// The prompt had nothing but content that cannot be used.
    #[error(transparent)]
    NothingUsable(LeftOut),
    #[error("The instruction is empty.")]
    EmptyInstruction,
    #[error("A decision that replaces the user's text must name its `hunks`.")]
    HunksNotNamed,
    #[error("Rewind the files, the conversation or both.")]
    NothingToRewind,

    #[error("Only a plugin that has announced itself can follow tasks.")]
    TasksNeedPlugin,
    #[error("There is no task `{0}`.")]
    NoSuchTask(String),
    #[error("`data` must be text of at most 64 KiB.")]
    TaskInputTooLong,
    #[error("Cannot write to the task: {0}.")]
    TaskWrite(io::Error),
    #[error("Cannot resize the task: {0}.")]
    TaskResize(io::Error),

    #[error("No sign-in has been begun.")]
    NoSignIn,
    #[error(transparent)]
    SignIn(pillion_oauth::Error),
    #[error(transparent)]
    PastedAddress(pillion_oauth::Error),
}

/// A part of a prompt that cannot be sent to a model.
#[derive(Debug, thiserror::Error)]
#[error("Cannot attach {what}: {why}.")]
pub struct LeftOut {
    pub what: String,
    pub why: String,
}

impl Error {
    pub fn invalid(cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Invalid(Box::new(cause))
    }

    fn code(&self) -> i64 {
        use pillion_engine::Error::{Config, NoSuchSession, Store};
        match self {
            Self::SessionNotOpen(_) | Self::Hub(NoSuchSession(_)) => NOT_FOUND,
            Self::KeyRefusedInTurn { .. } => AUTH_REQUIRED,
            Self::UnusableModel(unusable) if unusable.needs_login() => AUTH_REQUIRED,
            Self::Hub(Config(_) | Store(_))
            | Self::Deletion(crate::deletion::Error::History(Store(_)))
            | Self::UnusableModel(_)
            | Self::TurnFailed { .. }
            | Self::SignIn(_) => rpc::Error::INTERNAL,
            _ => rpc::Error::INVALID_PARAMS,
        }
    }
}

impl From<Error> for rpc::Error {
    fn from(error: Error) -> Self {
        Self::new(error.code(), error)
    }
}
