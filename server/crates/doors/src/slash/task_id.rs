//! An argument that may start with a task's id, or with the start of one.

use std::sync::Arc;

use pillion_engine::Session;
use pillion_process::Task;

use super::chat::Failure;
use super::command::Call;

/// A shorter word is taken for text, though an id may start so.
const SHORTEST: usize = 4;
const WHOLE_LENGTH: usize = 16;

pub fn is_whole(word: &str) -> bool {
    word.len() == WHOLE_LENGTH && word.chars().all(|character| character.is_ascii_hexdigit())
}

/// The session's task whose id starts with this word.
pub fn find(session: &Session, word: &str) -> Option<Arc<Task>> {
    session.tasks().into_iter().find(|task| word.len() >= SHORTEST && task.id.starts_with(word))
}

/// The session that has the task which the argument names, or else one that has a running task.
pub fn session(call: &Call<'_>) -> Result<Arc<Session>, Failure> {
    let first = call.argument.split(' ').next().unwrap_or_default();
    match call.chat.sessions().into_iter().find(|session| find(session, first).is_some()) {
        Some(session) => Ok(session),
        None => call.session_where(|session| !session.running_tasks().is_empty()),
    }
}
