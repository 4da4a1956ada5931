//! The `repl` tool.

use std::time::Duration;

use futures_util::future::BoxFuture;
use pillion_policy::{Access, Execution};
use pillion_protocol::CallKind;
use pillion_text::exact_line;
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Model;
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

const USUAL_TIMEOUT_MS: u64 = 60_000;
const MOST_CODE_BYTES: usize = 120 << 10;

/// Run Python, which keeps its variables.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Repl {
    code: String,
    timeout_ms: Option<u64>,
    reset: Option<bool>,
}

impl BuiltIn for Repl {
    const NAME: &str = "repl";
    const KIND: CallKind = CallKind::Execute;

    fn is_offered(model: &Model, _: &ToolContext<'_>) -> bool {
        !model.is_cramped()
    }
}

impl Tool for Repl {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        format!("Run in Python `{}`", exact_line(self.code.trim()))
    }

    /// To the rules it is what it would be as a command.
    fn access(&self, workspace: &Workspace) -> Access {
        let command = "python3 -".to_owned();
        let folder = workspace.root().to_owned();
        Access::Execute(Execution { command, folder, ..Execution::default() })
    }

    fn check(&self, _: &ToolContext<'_>, _: &Access) -> Result<(), ToolError> {
        (self.code.len() <= MOST_CODE_BYTES)
            .then_some(())
            .ok_or(ToolError::refused("The code can be at most 120 KiB."))
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let Access::Execute(execution) = access else { unreachable!("`access` made it") };
            if self.reset == Some(true) {
                context.commands().stop_python();
            }
            let asked = self.timeout_ms.filter(|ms| *ms > 0).unwrap_or(USUAL_TIMEOUT_MS);
            let limit = Duration::from_millis(asked.min(context.config().tasks.timeout_ms.get()));
            Ok(Output::Text(context.commands().evaluate_python(execution, &self.code, limit).await?))
        })
    }
}
