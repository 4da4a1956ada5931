//! `/rewind [N|undo|confirm|cancel] [files|conversation|commands]`

use pillion_protocol::{RewindScope, RewindTo, command};

use super::chat::Failure;
use super::command::{Call, Command, Outcome, Reply, Topic};
use crate::render::rewind::{confirmation, markdown};

pub const COMMAND: Command = Command::new(
    "rewind",
    "[N|undo|confirm|cancel] [files|conversation|commands]",
    "Preview going back by N turns",
    |call| Box::pin(run(call)),
)
.in_scripts("To rewind, use `pillion sessions rewind ID`.");

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("No rewind waits. /rewind shows one first.")]
    NothingToConfirm,
    #[error("No rewind waits.")]
    NothingToCancel,
    #[error(
        "/rewind takes a number of turns, undo, confirm or cancel, and then files, conversation or commands; not `{0}`."
    )]
    UnknownWord(String),
}

/// What the first word of the argument asks for.
enum Request {
    Preview(RewindTo),
    Confirm,
    Cancel,
}

impl Request {
    fn parse(word: &str) -> Option<Self> {
        match word {
            "undo" => Some(Self::Preview(RewindTo::Undo)),
            "confirm" => Some(Self::Confirm),
            "cancel" => Some(Self::Cancel),
            count => count.parse().ok().map(|count| Self::Preview(RewindTo::Back(count))),
        }
    }
}

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.chat.shown_or_latest().await?;
    let words: Vec<_> = call.argument.split_whitespace().collect();
    let (request, scope_words) = match words.first().and_then(|word| Request::parse(word)) {
        Some(request) => (request, &words[1..]),
        None => (Request::Preview(RewindTo::Back(1)), &words[..]),
    };
    let usual_scope = RewindScope { files: true, conversation: true, commands: false };
    let text = match request {
        Request::Preview(to) => {
            let preview = session.send(command::PreviewRewind(to, adjust(usual_scope, scope_words)?)).await?;
            let mut text = format!("{}\n\n`/rewind confirm` does it.", markdown(&session, &preview));
            if !preview.is_undo {
                text += " Add `files` or `conversation` for only that.";
            }
            if !preview.command_diffs.is_empty() {
                text += " Add `commands` to restore those too.";
            }
            return Ok(Outcome::Reply(Reply { text, topic: Topic::RewindPreview }));
        }
        Request::Confirm => {
            let pending = session.pending_rewind().ok_or(Error::NothingToConfirm)?;
            let scope = adjust(pending.scope, scope_words)?;
            let done = session.send(command::ConfirmRewind(pending.id, scope)).await?;
            confirmation(&session, &done, scope).await
        }
        Request::Cancel => {
            adjust(usual_scope, scope_words)?;
            if !session.send(command::CancelRewind) {
                return Err(Error::NothingToCancel.into());
            }
            "Nothing was rewound.".to_owned()
        }
    };
    Ok(Outcome::Reply(Reply { text, topic: Topic::RewindEnded(session) }))
}

/// Changes a scope as the words after the request say.
fn adjust(mut scope: RewindScope, words: &[&str]) -> Result<RewindScope, Error> {
    for word in words {
        scope = match *word {
            "files" => RewindScope { files: true, conversation: false, ..scope },
            "conversation" | "chat" => RewindScope { files: false, conversation: true, ..scope },
            "commands" => RewindScope { commands: true, ..scope },
            word => return Err(Error::UnknownWord(word.to_owned())),
        };
    }
    Ok(scope)
}
