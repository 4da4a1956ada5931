//! The slash commands for tasks.

use pillion_engine::Session;

use crate::render::wording::{counted, fenced, last_lines, task_line};

const SHOWN_LINES: usize = 10;
/// A shorter word is taken for text, though an id may start so.
const SHORTEST_ID: usize = 4;

pub fn list(session: &Session) -> String {
    let tasks = [session.ended_tasks(), session.running_tasks()].concat();
    let shown = tasks
        .iter()
        .map(|task| format!("{}\n{}", task_line(task), fenced("", &last_lines(task, SHOWN_LINES))));
    let ports = session.published_ports().into_iter();
    let ports =
        ports.map(|port| format!("Port {} in the sandbox is at 127.0.0.1:{}.", port.inside, port.outside));
    shown
        .chain(ports)
        .chain(session.has_repl().then(|| "Python is running for `repl`. `/stop repl` ends it.".to_owned()))
        .reduce(|all, one| format!("{all}\n\n{one}"))
        .unwrap_or("No task is running.".to_owned())
}

pub async fn stop(session: &Session, id: &str) -> Result<String, String> {
    let mut tasks = session.running_tasks();
    tasks.retain(|task| task.id.starts_with(id));
    let had_repl = ["", "repl"].contains(&id) && session.stop_repl();
    if tasks.is_empty() && !had_repl {
        return Err("No such task is running. /tasks lists them.".to_owned());
    }
    tasks.iter().for_each(|task| task.stop());
    futures_util::future::join_all(tasks.iter().map(|task| task.gone())).await;
    Ok(format!("Stopped {}.", counted(tasks.len() + usize::from(had_repl), "task")))
}

/// The text is neither stored nor told to the model, since it may be a password.
pub async fn type_into(session: &Session, argument: &str) -> Result<String, String> {
    let (first, rest) = argument.split_once(' ').unwrap_or((argument, ""));
    let mut tasks = session.tasks();
    let named = tasks.iter().find(|task| first.len() >= SHORTEST_ID && task.id.starts_with(first)).cloned();
    // What was meant for one task must never reach another.
    if named.is_none() && first.len() == 16 && first.chars().all(|c| c.is_ascii_hexdigit()) {
        return Err(format!("There is no task {first} any more."));
    }
    tasks.retain(|task| task.takes_input());
    let (task, text) = match (named, &tasks[..]) {
        (Some(task), _) => (task, rest),
        (None, [only]) => (only.clone(), argument),
        (None, []) => return Err("No running task takes input.".to_owned()),
        (None, _) => {
            return Err("Several tasks take input. Start with the id of one; /tasks lists them.".to_owned());
        }
    };
    let written = match text {
        "^D" => task.close_stdin().await,
        "^C" if task.is_terminal => task.write(b"\x03").await,
        "^C" => return Err("That task has no terminal. /stop ends it.".to_owned()),
        text => task.write(format!("{text}{}", if task.is_terminal { '\r' } else { '\n' }).as_bytes()).await,
    };
    written.map_err(|error| format!("Cannot type into the task: {error}."))?;
    Ok(format!("Typed into task {}.", task.id))
}
