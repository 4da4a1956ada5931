//! The `todo` tool. The list lives in the log alone: the newest call is the plan.

use futures_util::future::BoxFuture;
use pillion_policy::Access;
use pillion_protocol::{CallKind, CallStatus, Card, Event, PlanStatus, PlanStep};
use pillion_text::one_line;
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

const MOST_STEPS: usize = 100;
const LONGEST_STEP: usize = 300;

/// Show your plan for long work. Send the whole list each time.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Todo {
    todos: Vec<PlanStep>,
}

/// The new plan, if this call has set one.
pub(crate) fn plan_of(card: &Card, status: CallStatus) -> Option<Event> {
    let todo = (card.tool == "todo" && status.went_well()).then(|| Todo::deserialize(&card.input))?.ok()?;
    let shown = |step: PlanStep| PlanStep { content: one_line(&step.content, LONGEST_STEP), ..step };
    Some(Event::Plan(todo.todos.into_iter().map(shown).collect()))
}

impl BuiltIn for Todo {
    const NAME: &str = "todo";
    const KIND: CallKind = CallKind::Other;
    const MAY_USE_DISK: bool = false;
}

impl Tool for Todo {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        let done = self.todos.iter().filter(|step| step.status == PlanStatus::Completed).count();
        format!("Plan: {done} of {} done", self.todos.len())
    }

    fn access(&self, _: &Workspace) -> Access {
        Access::Session
    }

    fn run<'a>(&'a self, _: &'a ToolContext<'a>, _: &'a Access) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            if self.todos.len() > MOST_STEPS {
                return Err(ToolError::Refused(format!("A plan has at most {MOST_STEPS} steps.")));
            }
            Ok(Output::Text("The user sees the plan.".to_owned()))
        })
    }
}
