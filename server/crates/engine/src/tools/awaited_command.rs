//! The call with which Pillion waits for a command that the model started in the foreground.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use pillion_policy::Access;
use pillion_process::Task;
use pillion_protocol::{CallKind, Card};
use pillion_text::one_line;
use pillion_workspace::Workspace;
use serde_json::json;

use super::context::ToolContext;
use super::error::ToolError;
use super::parse::Parsed;
use super::task_report::report_on;
use super::tool::{Output, Tool};
use crate::random_id;

struct AwaitedCommand(Arc<Task>);

/// To the hooks and to programs it is a `wait` of the `task` tool.
pub(crate) fn waiting_call(task: Arc<Task>) -> Parsed {
    let input = json!({ "action": "wait", "task_id": task.id });
    let card = Card { input, ..waiting_card(&format!("wait_{}", random_id(12)), &task.command) };
    Parsed { card, tool: Ok((Box::new(AwaitedCommand(task)), Access::Session)) }
}

pub(crate) fn waiting_card(id: &str, command: &str) -> Card {
    Card {
        id: id.to_owned(),
        title: title_for(command),
        kind: CallKind::Execute,
        paths: Vec::new(),
        tool: "task".to_owned(),
        input: json!({ "action": "wait" }),
        is_users: false,
        agent: None,
    }
}

fn title_for(command: &str) -> String {
    format!("Wait for `{}`", one_line(command, 200))
}

impl Tool for AwaitedCommand {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        title_for(&self.0.command)
    }

    fn access(&self, _: &Workspace) -> Access {
        Access::Session
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        _: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let task = &self.0;
            tokio::select! {
                biased;
                () = task.ended() => {}
                () = context.until_steered() => return Ok(Output::Text("It is still running.".to_owned())),
                () = task.until_server() => return Ok(Output::Text("It listens, and goes on as a task.".to_owned())),
            }
            // The command has ended, so this only marks that end as told.
            context.commands().wait_for(task, std::future::ready(())).await;
            Ok(Output::Task(report_on(context, task, task.take_unread(usize::MAX))))
        })
    }
}
