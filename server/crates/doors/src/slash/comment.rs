//! `/comment PATH:LINES TEXT`

use pillion_engine::Session;
use pillion_protocol::AnnotationKind;
use pillion_protocol::command::AddComment;
use pillion_text::one_line;

use super::chat::Failure;
use super::command::{Call, Command, Outcome, Reply, Topic};
use super::place::Placed;
use crate::annotations;
use crate::render::wording::{code_span, counted};

pub const COMMAND: Command = Command::new(
    "comment",
    "PATH:LINES TEXT",
    "Remark on a hunk and leave it standing; it goes with the next prompt",
    |call| Box::pin(run(call)),
)
.in_scripts("To remark on lines from a script, mention them in the prompt, as in @src/main.rs:10-20.");

#[derive(Debug, thiserror::Error)]
#[error("Give the lines and the comment, as in /comment src/main.rs:10-20 Handle the empty list.")]
struct Incomplete;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let has_hunk_there = |session: &Session| {
        let place = Placed::parse(session, call.argument);
        place.lines.is_some_and(|lines| annotations::has_hunk_on(session, &place.path, &lines))
    };
    let session = call.session_where(has_hunk_there)?;
    let Placed { path, lines, rest, .. } = Placed::parse(&session, call.argument);
    let lines = lines.filter(|_| !rest.is_empty()).ok_or(Incomplete)?;
    let comment = session.send(AddComment { path, lines, text: rest.to_owned() }).await?;
    let is_elsewhere = call.chat.shown().is_some_and(|shown| shown.id() != session.id());
    let whose = if is_elsewhere {
        format!(" in {}", code_span(&one_line(&session.title(), 40)))
    } else {
        String::new()
    };
    let text = format!(
        "Noted at {}. The next prompt{whose} takes {} along, or use `/comments send`.",
        code_span(&annotations::place(&session, &comment)),
        counted(annotations::of_kind(&session, AnnotationKind::Comment).len(), "comment"),
    );
    Ok(Outcome::Reply(Reply { text, topic: Topic::Commented(session) }))
}
