//! `/sessions [TEXT]`

use pillion_engine::history::Match;
use pillion_text::one_line;

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome};
use crate::render::sessions::summary_line;

pub const COMMAND: Command = Command::new(
    "sessions",
    "[TEXT]",
    "List this workspace's sessions, or those that have this text",
    |call| Box::pin(run(call)),
)
.kind(Kind::Navigation);

const MOST_LISTED: u32 = 15;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let services = call.chat.services();
    let folder = call.chat.folder();
    let lines: Vec<String> = if call.argument.is_empty() {
        services.history.recent(folder, MOST_LISTED).await?.iter().map(summary_line).collect()
    } else {
        let found = services.history.search(Some(folder), call.argument, MOST_LISTED as usize).await?;
        found.iter().map(match_line).collect()
    };
    Ok(Outcome::reply(match &lines[..] {
        [] if call.argument.is_empty() => "This workspace has no sessions yet.".to_owned(),
        [] => "No session has that text.".to_owned(),
        _ => format!(
            "The latest sessions. `/resume ID` opens one; the start of an id will do.\n- {}",
            lines.join("\n- ")
        ),
    }))
}

fn match_line(found: &Match) -> String {
    format!("{}: {}", summary_line(&found.session), one_line(&found.excerpt, 200))
}
