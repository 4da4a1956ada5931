//! Lets commands find the programs that only the user's login shell has on its PATH.

use std::path::Path;

use pillion_config::Config;
use pillion_process::{State, Task, first_program};
use pillion_protocol::ShellKind;

use crate::thread::Thread;

/// How much of the end of a failed command's output is searched for a missing program.
const SEARCHED_BYTES: usize = 4 << 10;

/// The PATH to set for a line, if the client's own is known to lack folders. This waits for the login shell only if the
/// line could not start without it.
pub(crate) async fn longer_path(config: &Config, line: &str, folder: &Path) -> Option<(String, String)> {
    let login_shell = config.login_shell();
    // In the other shells, the first word is as likely to be a command of their own.
    if let Some(program) = first_program(line).filter(|_| config.users_shell() == ShellKind::Bash) {
        login_shell.look_for(program, folder).await;
    }
    Some(("PATH".to_owned(), login_shell.longer_path()?))
}

/// Tells the model and the user the cure, if a command has failed for lack of a program that the user may well have.
pub(crate) async fn explain_failure(thread: &Thread, config: &Config, task: &Task) {
    let status = task.status();
    // A wrapper's commands run on another system, with its own programs.
    if status.state != State::Exited || status.exit_code == Some(0) || !config.sandbox.wrapper.is_empty() {
        return;
    }
    if let Some(hint) = config.login_shell().hint_after(&task.recent(SEARCHED_BYTES).text).await {
        thread.events.warn_once(&hint);
        thread.note_once(hint.to_string());
    }
}
