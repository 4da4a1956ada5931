//! What a tool is, and what it can come to.

use std::path::PathBuf;

use futures_util::future::BoxFuture;
use pillion_policy::Access;
use pillion_protocol::CallKind;
use pillion_store::record;
use pillion_workspace::{FileChange, View, Workspace};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::context::ToolContext;
use super::error::ToolError;
use crate::Model;
use crate::shared::task_report::Report;

/// A call of a tool. The type holds its arguments, and its doc comments are what the model is told of them.
pub(crate) trait Tool: Send + Sync {
    /// The call in a line, for the user.
    fn title(&self, workspace: &Workspace, access: &Access) -> String;
    /// The kind of this call, for a tool whose calls differ in that.
    fn kind(&self) -> Option<CallKind> {
        None
    }
    /// What the call would touch, for the gate to judge.
    fn access(&self, workspace: &Workspace) -> Access;
    /// Finds what would make the call fail anyway, before the user is asked about it.
    fn check(&self, _: &ToolContext<'_>, _: &Access) -> Result<(), ToolError> {
        Ok(())
    }
    /// A tool that writes changes nothing here. It returns the change, and the gate makes it.
    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>>;
}

/// What the engine must know of a built-in tool before it has a call.
pub(crate) trait BuiltIn: Tool + JsonSchema + DeserializeOwned + 'static {
    const NAME: &str;
    const KIND: CallKind;
    /// A call may start a program, which sees only what is saved.
    const MAY_USE_DISK: bool = matches!(Self::KIND, CallKind::Execute | CallKind::Other);
    /// Neighbouring calls of this tool run at the same time. Calls that only read always do.
    const RUNS_WITH_ITSELF: bool = false;
    /// Gaining or losing this tool is worth a new epoch, which costs the provider's cache.
    const IS_ESSENTIAL: bool = true;
    /// An empty argument counts as none, since some models fill in every argument.
    const DROPS_EMPTY_ARGUMENTS: bool = false;

    /// Whether this model is offered the tool. It may call the tool either way.
    fn is_offered(_: &Model, _: &ToolContext<'_>) -> bool {
        true
    }
}

pub(crate) enum Output {
    Text(String),
    /// Part of a file's text, which the model may now edit.
    File {
        content: String,
        path: PathBuf,
        view: View,
    },
    WithImages(String, Vec<record::Image>),
    Task(Report),
    Change(Changes),
    /// The options that the user chooses from.
    Question(Vec<String>),
    /// The user decides whether plan mode ends.
    Plan,
    /// The call can go on only with this further access. The gate judges it, and runs the call again with it.
    Further(Access),
}

impl Output {
    pub(super) fn image(image: record::Image) -> Self {
        Self::WithImages("[The image is attached.]".to_owned(), vec![image])
    }
}

/// Changes that are made in all of their files, or in none.
#[derive(Clone, Default)]
pub(crate) struct Changes {
    pub files: Vec<FileChange>,
    /// Names the changes as a whole, so that the outcome is one line and not one for each file.
    pub subject: Option<String>,
    /// What the model is told after the outcome.
    pub remarks: Vec<String>,
    /// The user's own inline edit, which is one proposal wherever there is a review.
    pub is_inline: bool,
    /// The model has named places by their text, so it is shown what stands there now.
    pub shows_lines: bool,
}
