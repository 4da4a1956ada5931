//! The `diagnostics` tool.

use futures_util::future::BoxFuture;
use pillion_policy::{Access, Target};
use pillion_protocol::CallKind;
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Model;
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

/// List errors and warnings. You are told of new ones unasked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Diagnostics {
    path: Option<String>,
}

impl BuiltIn for Diagnostics {
    const NAME: &str = "diagnostics";
    const KIND: CallKind = CallKind::Other;

    fn is_offered(model: &Model, _: &ToolContext<'_>) -> bool {
        !model.is_cramped()
    }
}

impl Tool for Diagnostics {
    fn title(&self, workspace: &Workspace, access: &Access) -> String {
        format!("List the problems in {}", workspace.name(access.path()))
    }

    fn access(&self, workspace: &Workspace) -> Access {
        Access::Read(Target::new(workspace, self.path.as_deref().unwrap_or(".")))
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move { Ok(Output::Text(context.problems_under(access.path()).await?)) })
    }
}
