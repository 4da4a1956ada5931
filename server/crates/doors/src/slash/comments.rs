//! `/comments [send | remove N | clear]`

use pillion_protocol::command::RemoveAnnotations;
use pillion_protocol::{AnnotationKind, Prompt};

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome};
use crate::annotations::of_kind;
use crate::render::annotations::numbered;
use crate::render::wording::counted;

pub const COMMAND: Command = Command::new(
    "comments",
    "[send | remove N | clear]",
    "List the comments that wait, send them, or remove them",
    |call| Box::pin(run(call)),
)
.kind(Kind::Prompt);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(
        "/comments takes `send`, `remove N`, `clear` or nothing. To add one, use /comment PATH:LINES TEXT."
    )]
    Usage,
    #[error("No comment waits. /comment PATH:LINES TEXT adds one.")]
    NoComment,
    #[error("There is no comment {0}. /comments lists them.")]
    NoSuchComment(usize),
}

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session_where(|session| !of_kind(session, AnnotationKind::Comment).is_empty())?;
    let comments = of_kind(&session, AnnotationKind::Comment);
    let removed = match Vec::from_iter(call.argument.split_whitespace())[..] {
        [] if comments.is_empty() => return Ok(Outcome::reply(Error::NoComment.to_string())),
        [] => {
            return Ok(Outcome::reply(format!(
                "These go with the next prompt:\n\n{}",
                numbered(&session, &comments)
            )));
        }
        ["send" | "clear"] if comments.is_empty() => return Err(Error::NoComment.into()),
        ["send"] => return Ok(Outcome::turn(session, Prompt::for_comments())),
        ["clear"] => comments.iter().map(|comment| comment.id).collect(),
        ["remove", number] => {
            let number: usize = number.parse().map_err(|_| Error::Usage)?;
            let comment = number.checked_sub(1).and_then(|index| comments.get(index));
            vec![comment.ok_or(Error::NoSuchComment(number))?.id]
        }
        _ => return Err(Error::Usage.into()),
    };
    Ok(Outcome::reply(format!("Removed {}.", counted(session.send(RemoveAnnotations(removed)), "comment"))))
}
