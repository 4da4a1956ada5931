//! The `agent` tool.

use futures_util::future::BoxFuture;
use pillion_policy::Access;
use pillion_protocol::CallKind;
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Model;
use crate::subagents::Assignment;
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

/// Hand a large, separate job to a subagent, which sees only `task`, and get its report. Calls in one reply run
/// together. An earlier `name` steers or continues that one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentCall {
    task: Option<String>,
    name: Option<String>,
    role: Option<String>,
    model: Option<String>,
    /// `plan` if it only reads.
    mode: Option<String>,
    /// Paths that it alone may write.
    #[schemars(with = "Option<Vec<String>>")]
    scope: Option<OneOrMore>,
    skills: Option<Vec<String>>,
    /// Return at once; its report comes later.
    background: Option<bool>,
    action: Option<Action>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "`scope` is a list of paths")]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Wait,
    Stop,
    List,
}

impl BuiltIn for AgentCall {
    const NAME: &str = "agent";
    const KIND: CallKind = CallKind::Other;
    const RUNS_WITH_ITSELF: bool = true;
    const DROPS_EMPTY_ARGUMENTS: bool = true;

    fn is_offered(model: &Model, context: &ToolContext<'_>) -> bool {
        !model.is_cramped() && context.subagents().may_start()
    }
}

impl Tool for AgentCall {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        let name = self.name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
        match self.action {
            Some(Action::List) => "List the subagents".to_owned(),
            Some(Action::Stop) => format!("Stop the subagent{name}"),
            Some(Action::Wait) if self.task.is_none() => format!("Wait for the subagent{name}"),
            _ => {
                let role = self.role.as_ref().map(|role| format!(" ({role})")).unwrap_or_default();
                format!(
                    "Subagent{name}{role}: {}",
                    pillion_text::one_line(self.task.as_deref().unwrap_or_default(), 120)
                )
            }
        }
    }

    /// Each of its own calls passes the gate.
    fn access(&self, _: &Workspace) -> Access {
        Access::Session
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        _: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let subagents = context.subagents();
            let in_order = subagents.wait_for_earlier_calls().await;
            let await_report = async |name: &str| {
                drop(in_order);
                subagents.await_report(name).await
            };
            let named = || {
                self.name.as_deref().map(str::trim).ok_or(ToolError::refused("This action needs a `name`."))
            };
            let task = self.task.as_deref().filter(|task| !task.trim().is_empty());
            let said = match (self.action, task) {
                (Some(Action::List), _) => subagents.list().iter().map(|agent| agent.line() + "\n").collect(),
                (Some(Action::Stop), _) => {
                    subagents.stop(named()?)?;
                    await_report(named()?).await.unwrap_or_else(|stopped| stopped.to_string())
                }
                (Some(Action::Wait), None) => await_report(named()?).await?,
                (None, None) => return Err(ToolError::refused("Give a `task`, or an `action`.")),
                (_, Some(task)) => {
                    let name = subagents.assign(self.assignment(task)?).await?;
                    match self.background {
                        Some(true) => format!("The subagent {name} is at work. You will get its report."),
                        _ => await_report(&name).await?,
                    }
                }
            };
            Ok(Output::Text(if said.is_empty() { "There are none.".to_owned() } else { said }))
        })
    }
}

impl AgentCall {
    fn assignment(&self, task: &str) -> Result<Assignment, ToolError> {
        Ok(Assignment {
            task: task.to_owned(),
            name: self.name.clone(),
            role: self.role.clone(),
            model: self.model.clone(),
            mode: self
                .mode
                .as_deref()
                .map(str::parse::<pillion_protocol::Mode>)
                .transpose()
                .map_err(ToolError::refused)?,
            scope: self.scope.clone().map(|scope| match scope {
                OneOrMore::One(path) => vec![path],
                OneOrMore::More(paths) => paths,
            }),
            skills: self.skills.clone().unwrap_or_default(),
        })
    }
}
