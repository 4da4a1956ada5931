//! `/memory [--user] [--forget] [TEXT]`

use pillion_engine::library::memory::Scope;
use pillion_engine::library::{Library, MemoryError};

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use crate::render::wording::fenced;

pub const COMMAND: Command = Command::new(
    "memory",
    "[--user] [--forget] [TEXT]",
    "Show the notes that last across sessions, or change them",
    |call| Box::pin(run(call)),
);

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let settings = call.session()?.reload_config().await?;
    let argument = call.argument.to_owned();
    let said = call
        .chat
        .services()
        .with_library(&settings, move |library| show_or_change(library, &argument))
        .await?;
    Ok(Outcome::reply(said))
}

fn show_or_change(library: &Library<'_>, argument: &str) -> Result<String, MemoryError> {
    let (scope, note) = match argument.strip_prefix("--user") {
        Some(rest) => (Scope::User, rest.trim()),
        None => (Scope::Project, argument),
    };
    if let Some(old) = note.strip_prefix("--forget") {
        library.change_memory(scope, Some(old), None)?;
        return Ok("That note is gone.".to_owned());
    }
    if !note.is_empty() {
        library.change_memory(scope, None, Some(note))?;
        return Ok(format!("Noted for {}.", scope.meaning()));
    }
    let mut parts = Vec::new();
    for scope in Scope::ALL {
        let notes = library.memory(scope)?;
        let file = library.memory_file(scope);
        parts.push(if notes.trim().is_empty() {
            format!("No notes are kept for {}.", scope.meaning())
        } else {
            format!("The notes on {}, in `{}`:\n{}", scope.meaning(), file.display(), fenced("", &notes))
        });
    }
    Ok(parts.join("\n\n"))
}
