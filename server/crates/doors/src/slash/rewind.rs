//! `/rewind`.

use std::sync::Arc;

use pillion_engine::{RewindScope, RewindTo, Session};

use crate::render::rewind::{confirm, markdown};

/// `/rewind [N|undo|confirm|cancel] [files|conversation|commands]`
pub async fn slash(session: &Arc<Session>, argument: &str) -> Result<String, String> {
    let (mut words, pending) = (argument.split_whitespace().peekable(), session.pending_rewind());
    let first =
        words.next_if(|word| word.parse::<usize>().is_ok() || ["undo", "confirm", "cancel"].contains(word));
    let mut scope = RewindScope { files: true, conversation: true, commands: false };
    if first == Some("confirm") {
        scope = pending.as_ref().ok_or("No rewind waits. /rewind shows one first.")?.scope;
    }
    for word in words {
        match word {
            "files" => (scope.files, scope.conversation) = (true, false),
            "conversation" | "chat" => (scope.files, scope.conversation) = (false, true),
            "commands" => scope.commands = true,
            _ => {
                return Err(format!(
                    "/rewind takes a number of turns, undo, confirm or cancel, and then files, conversation or commands; not `{word}`."
                ));
            }
        }
    }
    let to = match (first, pending) {
        (Some("confirm"), Some(pending)) => return confirm(session, pending.id, scope).await,
        (Some("cancel"), _) => {
            return session
                .cancel_rewind()
                .then(|| "Nothing was rewound.".to_owned())
                .ok_or("No rewind waits.".to_owned());
        }
        (Some("undo"), _) => RewindTo::Undo,
        (count, _) => RewindTo::Back(count.and_then(|count| count.parse().ok()).unwrap_or(1)),
    };
    let preview = session.preview_rewind(to, scope).await?;
    let commands =
        if preview.command_diffs.is_empty() { "" } else { " Add `commands` to restore those too." };
    let choices = if preview.is_undo { "" } else { " Add `files` or `conversation` for only that." };
    Ok(format!("{}\n\n`/rewind confirm` does it.{choices}{commands}", markdown(session, &preview)))
}
