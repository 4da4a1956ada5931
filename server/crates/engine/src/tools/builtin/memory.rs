//! The `memory` tool.

use futures_util::future::BoxFuture;
use pillion_policy::{Access, Effect, Service, ServiceKind};
use pillion_protocol::CallKind;
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Model;
use crate::services::library::memory::Scope;
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

/// Note a preference or a hard-won fact for later sessions. No secrets.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    add: Option<String>,
    /// Words of an old note.
    remove: Option<String>,
    scope: Option<Scope>,
}

impl Memory {
    fn change(&self) -> String {
        let parts = [("Forget", &self.remove), ("Remember", &self.add)];
        let parts = parts.iter().filter_map(|(verb, text)| Some(format!("{verb}: {}", text.as_ref()?)));
        parts.collect::<Vec<_>>().join("; ")
    }
}

impl BuiltIn for Memory {
    const NAME: &str = "memory";
    const KIND: CallKind = CallKind::Other;
    const DROPS_EMPTY_ARGUMENTS: bool = true;

    fn is_offered(model: &Model, context: &ToolContext<'_>) -> bool {
        !model.is_cramped() && !context.is_subagent()
    }
}

impl Tool for Memory {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        self.change()
    }

    fn access(&self, _: &Workspace) -> Access {
        let scope = self.scope.unwrap_or_default();
        let service = Service::new(ServiceKind::Memory, Effect::Write, &[scope.name()], self.change());
        Access::Service(Service {
            insists: (scope == Scope::User).then_some("for all of your projects"),
            ..service
        })
    }

    fn check(&self, _: &ToolContext<'_>, _: &Access) -> Result<(), ToolError> {
        self.add
            .as_ref()
            .or(self.remove.as_ref())
            .map(drop)
            .ok_or(ToolError::refused("Give `add`, `remove` or both."))
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        _: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let scope = self.scope.unwrap_or_default();
            let new = self.add.as_deref().map(|note| pillion_secrets::mask(note).into_owned());
            context.change_memory(scope, self.remove.clone(), new).await?;
            Ok(Output::Text(format!("The notes on {} are changed.", scope.meaning())))
        })
    }
}
