//! `/type [ID] TEXT`
//!
//! The text is neither stored nor told to the model, since it may be a password.

use pillion_protocol::command::{CloseTaskInput, WriteToTask};

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use super::task_id;

pub const COMMAND: Command =
    Command::new("type", "[ID] TEXT", "Type a line into a task; ^C and ^D are those keys", |call| {
        Box::pin(run(call))
    })
    .keeps_indentation();

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("There is no task {0} any more.")]
    Gone(String),
    #[error("No running task takes input.")]
    NoTask,
    #[error("Several tasks take input. Start with the id of one; /tasks lists them.")]
    SeveralTasks,
    #[error("That task has no terminal. /stop ends it.")]
    NoTerminal,
    #[error("Cannot type into the task: {0}.")]
    Write(std::io::Error),
}

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = task_id::session(&call)?;
    let (first, rest) = call.argument.split_once(' ').unwrap_or((call.argument, ""));
    let named = task_id::find(&session, first);
    // What was meant for one task must never reach another.
    if named.is_none() && task_id::is_whole(first) {
        return Err(Error::Gone(first.to_owned()).into());
    }
    let mut listening = session.tasks();
    listening.retain(|task| task.takes_input());
    let (task, text) = match (named, &listening[..]) {
        (Some(task), _) => (task, rest),
        (None, [only]) => (only.clone(), call.argument),
        (None, []) => return Err(Error::NoTask.into()),
        (None, _) => return Err(Error::SeveralTasks.into()),
    };
    let line_end = if task.is_terminal { '\r' } else { '\n' };
    let written = match text {
        "^D" => session.send(CloseTaskInput(task.id.clone())).await,
        "^C" if task.is_terminal => session.send(WriteToTask(task.id.clone(), b"\x03".to_vec())).await,
        "^C" => return Err(Error::NoTerminal.into()),
        text => session.send(WriteToTask(task.id.clone(), format!("{text}{line_end}").into_bytes())).await,
    };
    written.map_err(Error::Write)?;
    Ok(Outcome::reply(format!("Typed into task {}.", task.id)))
}
