//! The `plan` tool, with which plan mode ends.

use futures_util::future::BoxFuture;
use pillion_policy::Access;
use pillion_protocol::CallKind;
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Model;
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

/// In plan mode, after writing your plan, ask to begin.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// One line.
    summary: String,
}

impl BuiltIn for Plan {
    const NAME: &str = "plan";
    const KIND: CallKind = CallKind::Other;
    const IS_ESSENTIAL: bool = false;

    fn is_offered(_: &Model, context: &ToolContext<'_>) -> bool {
        context.has_user()
    }
}

impl Tool for Plan {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        format!("Begin the work? {}", self.summary)
    }

    fn access(&self, _: &Workspace) -> Access {
        Access::Session
    }

    fn run<'a>(&'a self, _: &'a ToolContext<'a>, _: &'a Access) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async { Ok(Output::Plan) })
    }
}
