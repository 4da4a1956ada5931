//! `/findings [clear]`

use pillion_protocol::AnnotationKind;
use pillion_protocol::command::RemoveAnnotations;

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome};
use crate::annotations::of_kind;
use crate::render::annotations::numbered;
use crate::render::wording::counted;

pub const COMMAND: Command = Command::new(
    "findings",
    "[clear]",
    "List the findings of /review that still stand, or dismiss them",
    |call| Box::pin(run(call)),
)
.kind(Kind::ChatAction);

#[derive(Debug, thiserror::Error)]
#[error("/findings takes `clear` or nothing.")]
struct Usage;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session_where(|session| !of_kind(session, AnnotationKind::Finding).is_empty())?;
    let findings = of_kind(&session, AnnotationKind::Finding);
    Ok(Outcome::reply(match call.argument {
        "" | "clear" if findings.is_empty() => "There is no finding. /review looks for some.".to_owned(),
        "" => numbered(&session, &findings),
        "clear" => {
            let ids = findings.iter().map(|finding| finding.id).collect();
            format!("Dismissed {}.", counted(session.send(RemoveAnnotations(ids)), "finding"))
        }
        _ => return Err(Usage.into()),
    }))
}
