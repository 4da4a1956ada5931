//! The `task` tool, and the report that it and `shell` answer with.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use pillion_process::{Excerpt, State, Task};
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Output, Tool};
use crate::policy::Access;
use crate::{CallStatus, Session};

const MOST_INPUT_BYTES: usize = 64 << 10;
/// Waiting on a server that never ends must not hold the turn for hours.
const LONGEST_WAIT: Duration = Duration::from_secs(10 * 60);

/// Work with a command that is still running. `poll` gives new output, `wait` waits for the end, and
/// `read_log` pages through all output. You are told when a task ends, so do not poll in a loop.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskCall {
    action: Action,
    task_id: Option<String>,
    /// For `write`.
    input: Option<String>,
    wait_ms: Option<u64>,
    /// For `read_log`, in bytes.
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

#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    task_id: String,
    state: String,
    exit_code: Option<i32>,
    signal: Option<i32>,
    output: String,
    omitted_bytes: u64,
    /// It has ended, but processes that it started still run; `stop` ends them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    left_processes_running: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    next_offset: Option<u64>,
    /// Open files whose buffers differed from the disk that the command saw.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unsaved_files: Vec<String>,
}

impl Report {
    pub(super) fn new(task: &Task, excerpt: Excerpt, unsaved_files: Vec<String>) -> Self {
        let status = task.status();
        Self {
            task_id: task.id.clone(),
            state: status.state.name().to_owned(),
            exit_code: status.exit_code,
            signal: status.signal,
            output: excerpt.text,
            omitted_bytes: excerpt.omitted_bytes,
            left_processes_running: status.leftovers,
            next_offset: None,
            unsaved_files,
        }
    }

    pub fn status(&self) -> CallStatus {
        let went_well = self.exit_code == Some(0)
            || [State::Running, State::Cancelled].map(State::name).contains(&&*self.state);
        if went_well { CallStatus::Done } else { CallStatus::Failed }
    }

    /// The output, and the state in a few words.
    pub(super) fn for_people(self) -> (String, String) {
        let gist = match (self.exit_code, self.signal) {
            _ if self.state != State::Exited.name() => {
                format!("task {} {}", self.task_id, self.state.replace('_', " "))
            }
            (Some(code), _) => format!("exit code {code}"),
            (None, signal) => format!("signal {}", signal.unwrap_or_default()),
        };
        (self.output, gist)
    }
}

impl Tool for TaskCall {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        let id = self.task_id.as_deref().unwrap_or_default();
        match self.action {
            Action::Poll => format!("Check task {id}"),
            Action::Wait => format!("Wait for task {id}"),
            Action::Write => format!("Type {:?} into task {id}", self.input.as_deref().unwrap_or_default()),
            Action::CloseStdin => format!("Close the input of task {id}"),
            Action::Stop => format!("Stop task {id}"),
            Action::ReadLog => format!("Read the log of task {id}"),
            Action::List => "List tasks".to_owned(),
        }
    }

    fn access(&self, _: &Workspace) -> Access {
        if self.action == Action::Write { Access::Input } else { Access::Tasks }
    }

    fn run<'a>(&'a self, session: &'a Arc<Session>, _: &'a Access) -> BoxFuture<'a, Result<Output, String>> {
        Box::pin(async move {
            let tasks = session.tasks();
            let task = || {
                let id = self.task_id.as_deref().ok_or("This action needs a `task_id`.")?;
                let task = tasks.iter().find(|task| task.id == id);
                task.ok_or_else(|| format!("There is no task `{id}`. Tasks end with Pillion, and are forgotten soon after they end."))
            };
            let usual_wait = match self.action {
                Action::List => {
                    let row = |task: &Arc<Task>| {
                        let status = task.status();
                        json!({ "task_id": task.id, "command": task.command, "state": status.state.name(), "exit_code": status.exit_code })
                    };
                    return Ok(Output::Text(
                        json!({ "tasks": tasks.iter().map(row).collect::<Vec<_>>() }).to_string(),
                    ));
                }
                Action::ReadLog => {
                    let page = task()?.read_log(self.offset.unwrap_or(0));
                    let (excerpt, next_offset) =
                        page.map_err(|error| format!("Cannot read the log: {error}."))?;
                    return Ok(Output::Task(Report {
                        next_offset,
                        ..Report::new(task()?, excerpt, Vec::new())
                    }));
                }
                Action::Poll => Duration::ZERO,
                Action::Wait => LONGEST_WAIT,
                Action::Write => {
                    let input = self.input.as_deref().filter(|input| input.len() <= MOST_INPUT_BYTES);
                    let written =
                        task()?.write(input.ok_or("`write` needs an `input` of at most 64 KiB.")?).await;
                    written.map_err(|error| {
                        format!("Cannot write to the task: {error}. It must be started with `stdin`.")
                    })?;
                    Duration::from_millis(250)
                }
                Action::CloseStdin => {
                    task()?.close_stdin().await;
                    Duration::from_millis(250)
                }
                Action::Stop => {
                    session.stop_and_wait(task()?).await;
                    Duration::ZERO
                }
            };
            let task = task()?;
            session
                .attend(task, self.wait_ms.map_or(usual_wait, Duration::from_millis).min(LONGEST_WAIT))
                .await;
            Ok(Output::Task(Report::new(task, task.take_unread(usize::MAX), Vec::new())))
        })
    }
}
