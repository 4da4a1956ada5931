//! `/reject [PATH[:LINES]] [REASON]`

use std::collections::HashSet;

use pillion_protocol::command::Decide;
use pillion_text::HunkKind;
use pillion_workspace::Decision;

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome};
use super::place::Placed;
use crate::render::wording::counted;
use crate::review;

pub const COMMAND: Command = Command::new(
    "reject",
    "[PATH[:LINES]] [REASON]",
    "Reject proposals, all by default, and tell the model why",
    |call| Box::pin(run(call)),
)
.kind(Kind::ChatAction);

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0} has no proposal.")]
    NoneInFile(String),
    #[error("There is no proposal to reject.")]
    NoProposal,
}

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session_where(|session| !session.files_with_proposals().is_empty())?;
    let place = Placed::parse(&session, call.argument);
    let files = session.workspace().review();
    let file = files.iter().find(|file| file.path == place.path);
    if file.is_none() && (place.lines.is_some() || place.path.is_file()) {
        return Err(Error::NoneInFile(session.workspace().name(&place.path)).into());
    }
    // The user counts lines from one, and the review from zero.
    let lines = match place.lines {
        Some(lines) => lines.start().saturating_sub(1)..=lines.end().saturating_sub(1),
        None => 0..=usize::MAX,
    };
    let chosen: Option<HashSet<_>> =
        file.map(|file| review::on_lines(file, &lines).map(|hunk| hunk.id).collect());
    let reason = if file.is_some() { place.rest } else { call.argument };
    let reason = Some(reason).filter(|reason| !reason.is_empty()).map(str::to_owned);
    match session
        .send(Decide { kind: HunkKind::Proposed, decision: Decision::Drop, reason, hunks: chosen })
        .await?
    {
        0 => Err(Error::NoProposal.into()),
        count => Ok(Outcome::reply(format!("Rejected {}.", counted(count, "hunk")))),
    }
}
