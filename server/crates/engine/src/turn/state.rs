//! What every part of a turn is given, and the way to end a turn early.

use std::sync::Arc;

use pillion_config::{Config, ConfigError};
use pillion_protocol::TurnStatus;
use pillion_text::one_line;
use tokio_util::sync::CancellationToken;

use crate::services::models::Model;
use crate::thread::Thread;
use crate::tools::ToolContext;

pub(crate) const HELD_ELSEWHERE: &str =
    "Another Pillion is running a turn of this session. Try again when it ends.";

pub(super) struct Turn<'a> {
    pub thread: &'a Arc<Thread>,
    /// The settings in force. Only the turn replaces them, and only while no call runs.
    pub config: Arc<Config>,
    /// Why the settings could not be read as the turn began. `config` is then the last that could.
    pub config_error: Option<ConfigError>,
    pub cancel: &'a CancellationToken,
}

impl<'a> Turn<'a> {
    pub fn new(thread: &'a Arc<Thread>, cancel: &'a CancellationToken) -> Self {
        Self { thread, config: thread.shared.project.config(), config_error: None, cancel }
    }

    /// Ends the turn if it is cancelled before `work` is done.
    pub async fn or_cancel<T>(&self, work: impl Future<Output = T>) -> Result<T, Halt> {
        self.cancel.run_until_cancelled(work).await.ok_or(Halt::CANCELLED)
    }

    pub fn tool_context(&self) -> ToolContext<'_> {
        ToolContext::new(self.thread, &self.config)
    }
}

/// The model that a turn is talking to. A fallback may take its place.
pub(super) struct TurnModel {
    pub model: Model,
    /// The provider has refused a request without naming a cause, so earlier calls may be sent as prose.
    pub may_retell: bool,
}

impl TurnModel {
    pub fn new(model: Model) -> Self {
        Self { model, may_retell: false }
    }
}

impl std::ops::Deref for TurnModel {
    type Target = Model;

    fn deref(&self) -> &Model {
        &self.model
    }
}

/// Ends a turn early.
pub(super) struct Halt {
    pub status: TurnStatus,
    /// Why it ends, and what the user can do.
    pub message: Option<String>,
}

impl Halt {
    pub const CANCELLED: Self = Self { status: TurnStatus::Cancelled, message: None };

    pub fn because(status: TurnStatus, message: impl ToString) -> Self {
        Self { status, message: Some(message.to_string()) }
    }

    pub fn failed(message: impl ToString) -> Self {
        Self::because(TurnStatus::Failed, message)
    }

    /// Ends the turn after a reply that the provider's content filter has stopped.
    pub fn refused(reason: &str) -> Self {
        let reason = if reason.is_empty() { String::new() } else { format!(" ({})", one_line(reason, 300)) };
        let message = format!(
            "The provider's content filter stopped the reply{reason}. Reword the prompt, or /rewind it."
        );
        Self::because(TurnStatus::Refused, message)
    }
}

impl From<pillion_store::Error> for Halt {
    fn from(error: pillion_store::Error) -> Self {
        Self::failed(error)
    }
}
