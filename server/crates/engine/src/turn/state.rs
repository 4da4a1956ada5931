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
    "Another Pillion is running a turn of this session, or has it open. Try again when that ends.";

pub(super) struct Turn<'a> {
    pub thread: &'a Arc<Thread>,
    /// The settings in force. Only the turn replaces them, and only while none of its calls runs.
    pub config: Arc<Config>,
    /// Why the settings could not be read as the turn began. `config` is then the last that could.
    pub config_error: Option<ConfigError>,
    /// The project's own settings have been in force at some time in this turn.
    pub had_trusted_project: bool,
    pub cancel: &'a CancellationToken,
}

/// The digest of the project's own settings, if they are in force.
pub(super) fn trusted_digest(config: &Config) -> Option<&str> {
    config.project.as_ref().filter(|project| project.is_trusted).map(|project| &*project.digest)
}

impl<'a> Turn<'a> {
    pub fn new(thread: &'a Arc<Thread>, cancel: &'a CancellationToken) -> Self {
        let config = thread.shared.project.config();
        Self { thread, config, config_error: None, had_trusted_project: false, cancel }
    }

    /// Whether the turn is being stopped though the user has not cancelled it.
    pub fn is_interrupted(&self) -> bool {
        self.thread.main().queue.is_interrupted()
    }

    /// Takes the settings as the session last read them.
    pub fn take_latest_config(&mut self) {
        self.config = self.thread.shared.project.config();
        self.had_trusted_project |= trusted_digest(&self.config).is_some();
    }

    /// The turn as a call or a hook that starts now must see it. What the user has allowed, revoked or trusted since
    /// the turn took its settings holds at once. But the project's own settings do not lapse here, since only the
    /// turn may ask about that.
    pub fn as_of_now(&self) -> Self {
        let latest = self.thread.shared.project.config();
        // The user's own command may come from another editor than the running turn's.
        let latest = if latest.environment == self.config.environment { latest } else { self.config.clone() };
        let would_lapse = trusted_digest(&self.config).is_some() && trusted_digest(&latest).is_none();
        let config = if would_lapse { self.config.clone() } else { latest };
        Self { config, config_error: None, ..*self }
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
