//! Tries a model for `setup` and `doctor`, and says why it is not fit for work.

use std::time::Duration;

use pillion_engine::{Model, ToolUse};
use pillion_model::Error;

/// A local model may have to be loaded first, and may reason before it calls the tool.
const ANSWER_LIMIT: Duration = Duration::from_secs(180);

pub enum Fault {
    /// The request failed.
    Request(Error),
    NoAnswer,
    /// The model answered, but not with the call that it was asked for.
    NoCall(ToolUse),
}

/// A model that has been asked to call a tool.
pub struct Trial {
    pub model: Model,
    /// `None` if it made the call.
    pub fault: Option<Fault>,
    /// What will hamper the work all the same.
    pub warnings: Vec<String>,
}

pub async fn run(model: Model) -> Trial {
    let mut warnings = model.warnings();
    let fault = match tokio::time::timeout(ANSWER_LIMIT, model.probe(&mut warnings)).await {
        Ok(Ok(ToolUse::Called)) => None,
        Ok(Ok(tool_use)) => Some(Fault::NoCall(tool_use)),
        Ok(Err(error)) => Some(Fault::Request(error)),
        Err(_) => Some(Fault::NoAnswer),
    };
    Trial { model, fault, warnings }
}

impl Fault {
    /// Whether the same request could succeed later.
    pub fn is_temporary(&self) -> bool {
        match self {
            Self::Request(error) => error.is_temporary(),
            Self::NoAnswer => true,
            Self::NoCall(_) => false,
        }
    }

    /// Whether a server answers so to an API that it does not speak.
    pub fn may_be_wrong_api(&self) -> bool {
        matches!(
            self,
            Self::Request(
                Error::NotFound(_)
                    | Error::Malformed(_)
                    | Error::Refused { status: 405, .. }
                    | Error::Busy { status: 501, .. }
            )
        )
    }

    /// The cause, then the cure.
    pub fn explain(&self, model: &Model) -> String {
        let id = &model.id;
        match self {
            // The model's own advice for these is about resuming a conversation.
            Self::Request(error @ (Error::Busy { .. } | Error::Cut(_))) => {
                format!("{id}: {error} Try again shortly.")
            }
            Self::Request(error) => format!("{id}: {}", model.explain(error)),
            Self::NoAnswer => {
                format!(
                    "{id} did not finish its answer within {} s. Check its server, or choose a faster model.",
                    ANSWER_LIMIT.as_secs()
                )
            }
            Self::NoCall(tool_use) => model.explain_tool_use(tool_use).unwrap_or_default(),
        }
    }
}
