//! The `skill` tool.

use futures_util::future::BoxFuture;
use pillion_policy::{Access, Effect, Service, ServiceKind};
use pillion_protocol::CallKind;
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

/// Load a skill, or install skills if asked.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SkillCall {
    name: Option<String>,
    /// A folder or a git URL.
    install: Option<String>,
}

impl BuiltIn for SkillCall {
    const NAME: &str = "skill";
    const KIND: CallKind = CallKind::Other;
    const DROPS_EMPTY_ARGUMENTS: bool = true;
}

impl Tool for SkillCall {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        match &self.install {
            Some(source) => format!("Install the skills of {source}"),
            None => format!("Load the skill {}", self.name.as_deref().unwrap_or_default()),
        }
    }

    fn access(&self, _: &Workspace) -> Access {
        let Some(source) = &self.install else { return Access::Session };
        let service = Service::new(ServiceKind::Install, Effect::Write, &[source.trim()], source.clone());
        Access::Service(Service { insists: Some("for all of your projects"), ..service })
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        _: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let Some(source) = &self.install else {
                let name = self
                    .name
                    .as_deref()
                    .ok_or(ToolError::refused("Give a `name`, or something to `install`."))?;
                return Ok(Output::Text(context.load_skill(name).await?));
            };
            let installed = context.install_skills(source).await?;

            let said = [format!("Installed {}.", installed.items.join(", "))];
            Ok(Output::Text([&said[..], &installed.warnings].concat().join("\n")))
        })
    }
}
