//! `/tasks`

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use crate::render::wording::{fenced, last_lines, task_line};

pub const COMMAND: Command =
    Command::new("tasks", "", "Show the tasks and their latest output", |call| Box::pin(run(call)));

const SHOWN_LINES: usize = 10;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session_where(|session| !session.running_tasks().is_empty())?;
    let mut parts = Vec::new();
    for task in [session.ended_tasks(), session.running_tasks()].concat() {
        parts.push(format!(
            "{}\n{}",
            task_line(&task),
            fenced("", &last_lines(&task.recent(SHOWN_LINES * 400).text, SHOWN_LINES))
        ));
    }
    for port in session.published_ports() {
        parts.push(format!("Port {} in the sandbox is at 127.0.0.1:{}.", port.inside, port.outside));
    }
    if session.has_repl() {
        parts.push("Python is running for `repl`. `/stop repl` ends it.".to_owned());
    }
    Ok(Outcome::reply(if parts.is_empty() { "No task is running.".to_owned() } else { parts.join("\n\n") }))
}
