//! How a subcommand ends.

use pillion_doors::exit::Exit;
use pillion_process::system::terminal::interruption;

use crate::terminal::{err, fail};

/// An error of a subcommand's own module, or of what that has called. It is only ever shown.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a subcommand has not succeeded. `?` makes any error a failure with exit status 1.
pub struct Failure {
    exit: Exit,
    /// `None` if the subcommand has said all there is to say.
    cause: Option<Cause>,
}

impl Failure {
    /// The arguments or the settings are at fault.
    pub fn usage(cause: impl Into<Cause>) -> Self {
        Self { exit: Exit::Usage, cause: Some(cause.into()) }
    }

    pub fn already_reported(exit: Exit) -> Self {
        Self { exit, cause: None }
    }
}

impl<E: Into<Cause>> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self { exit: Exit::Failed, cause: Some(cause.into()) }
    }
}

/// Prints the cause of a failure, and returns the exit status.
pub fn finish(outcome: Result<(), Failure>) -> Exit {
    match outcome {
        Ok(()) => Exit::Done,
        Err(Failure { exit, cause: Some(cause) }) => fail(exit, cause),
        Err(Failure { exit, cause: None }) => exit,
    }
}

/// Drops the work on Ctrl-C, so that a question restores the terminal.
pub async fn interruptible(work: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    tokio::select! {
        biased;
        () = interruption() => {
            err("\n");
            Err(Failure::already_reported(Exit::Cancelled))
        }
        outcome = work => outcome,
    }
}
