//! `/stop [ID]`

use futures_util::future::join_all;
use pillion_protocol::command;

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use super::task_id;
use crate::render::wording::counted;

pub const COMMAND: Command =
    Command::new("stop", "[ID]", "Stop a task; all of them by default", |call| Box::pin(run(call)));

#[derive(Debug, thiserror::Error)]
#[error("No such task is running. /tasks lists them.")]
struct NoSuchTask;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = task_id::session(&call)?;
    let mut tasks = session.running_tasks();
    tasks.retain(|task| task.id.starts_with(call.argument));
    let had_repl = ["", "repl"].contains(&call.argument) && session.send(command::StopRepl);
    if tasks.is_empty() && !had_repl {
        return Err(NoSuchTask.into());
    }
    for task in &tasks {
        session.send(command::StopTask(task.id.clone()));
    }
    join_all(tasks.iter().map(|task| task.gone())).await;
    Ok(Outcome::reply(format!("Stopped {}.", counted(tasks.len() + usize::from(had_repl), "task"))))
}
