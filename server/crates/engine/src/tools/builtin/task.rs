//! The `task` tool.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use pillion_policy::Access;
use pillion_process::Task;
use pillion_protocol::CallKind;
use pillion_text::exact_line;
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::shared::task_report::Report;
use crate::tools::task_report::report_on;
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

const MOST_INPUT_BYTES: usize = 64 << 10;
/// How long a program gets to answer its input before the call returns.
const ANSWER_MS: u64 = 250;

/// Work with a running command. You are told when it ends, so do not poll in a loop.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskCall {
    action: Action,
    task_id: Option<String>,
    /// With `tty`, Enter is `\r`.
    input: Option<String>,
    wait_ms: Option<u64>,
    /// In bytes.
    offset: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Poll,
    Wait,
    Write,
    CloseStdin,
    Stop,
    ReadLog,
    List,
}

/// A timer would take a millisecond even for none.
pub(in crate::tools) async fn after(milliseconds: u64) {
    if milliseconds > 0 {
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
    }
}

fn not_written(error: std::io::Error) -> ToolError {
    ToolError::Failed(format!("Cannot write to the task: {error}."))
}

impl TaskCall {
    fn task(&self, context: &ToolContext<'_>) -> Result<Arc<Task>, ToolError> {
        let id = self.task_id.as_deref().ok_or(ToolError::refused("This action needs a `task_id`."))?;
        let gone = || {
            ToolError::Refused(format!(
                "There is no task `{id}`. Tasks end with Pillion, and are forgotten soon after they end."
            ))
        };
        context.commands().tasks().into_iter().find(|task| task.id == id).ok_or_else(gone)
    }
}

impl BuiltIn for TaskCall {
    const NAME: &str = "task";
    const KIND: CallKind = CallKind::Execute;
}

impl Tool for TaskCall {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        let id = self.task_id.as_deref().unwrap_or_default();
        match self.action {
            Action::Poll => format!("Check task {id}"),
            Action::Wait => format!("Wait for task {id}"),
            Action::Write => format!(
                "Type `{}` into task {id}",
                exact_line(self.input.as_deref().unwrap_or_default()).trim_end()
            ),
            Action::CloseStdin => format!("Close the input of task {id}"),
            Action::Stop => format!("Stop task {id}"),
            Action::ReadLog => format!("Read the log of task {id}"),
            Action::List => "List tasks".to_owned(),
        }
    }

    fn access(&self, _: &Workspace) -> Access {
        let task_id = self.task_id.clone().unwrap_or_default();
        if self.action == Action::Write {
            Access::Input { task_id, reaches_further: false, is_trial: false, has_host_ports: false }
        } else {
            Access::Session
        }
    }

    fn check(&self, context: &ToolContext<'_>, _: &Access) -> Result<(), ToolError> {
        if self.action != Action::Write {
            Ok(())
        } else if self.input.as_ref().is_none_or(|input| input.len() > MOST_INPUT_BYTES) {
            Err(ToolError::refused("`write` needs an `input` of at most 64 KiB."))
        } else if !self.task(context)?.takes_input() {
            Err(ToolError::refused(
                "Only a running task with `stdin` or `tty` takes input, until that is closed.",
            ))
        } else {
            Ok(())
        }
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        _: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            // Waiting on a server that never ends must not hold the turn for hours.
            let longest_wait = context.config().tasks.timeout_ms.get();
            let task = || self.task(context);
            let usual_wait = match self.action {
                Action::List => {
                    let row = |task: &Arc<Task>| {
                        let status = task.status();
                        json!({ "task_id": task.id, "command": task.command, "state": status.state.name(), "exit_code": status.exit_code, "left_processes_running": status.leftovers })
                    };
                    return Ok(Output::Text(
                        json!({ "tasks": context.commands().tasks().iter().map(row).collect::<Vec<_>>() })
                            .to_string(),
                    ));
                }
                Action::ReadLog => {
                    let page = task()?.read_log(self.offset.unwrap_or(0));
                    let (excerpt, next_offset) =
                        page.map_err(|error| ToolError::Failed(format!("Cannot read the log: {error}.")))?;
                    return Ok(Output::Task(Report {
                        next_offset,
                        ..report_on(context, &*task()?, excerpt)
                    }));
                }
                Action::Poll => 0,
                Action::Wait => longest_wait,
                Action::Write => {
                    task()?
                        .write(self.input.as_deref().unwrap_or_default().as_bytes())
                        .await
                        .map_err(not_written)?;
                    ANSWER_MS
                }
                Action::CloseStdin => {
                    task()?.close_stdin().await.map_err(not_written)?;
                    ANSWER_MS
                }
                Action::Stop => {
                    let task = task()?;
                    task.stop();
                    task.gone().await;
                    0
                }
            };
            let task = &task()?;
            let wait = self.wait_ms.unwrap_or(usual_wait).min(longest_wait);
            let mut hint = None;
            let enough = async {
                tokio::select! {
                    biased;
                    () = after(wait) => {}
                    () = context.until_steered(), if wait > ANSWER_MS => {
                        hint = Some("The wait ended because the user sent a message.".to_owned());
                    }
                }
            };
            context.commands().wait_for(task, enough).await;
            let report = report_on(context, task, task.take_unread(usize::MAX));
            Ok(Output::Task(Report { hint: hint.or(report.hint), ..report }))
        })
    }
}
