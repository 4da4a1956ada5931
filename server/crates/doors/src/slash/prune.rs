//! `/prune DAYS [confirm]`

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use crate::deletion;
use crate::render::sessions::summary_line;
use crate::render::wording::{counted, fenced};

pub const COMMAND: Command = Command::new(
    "prune",
    "DAYS [confirm]",
    "Delete this workspace's sessions that are older than that",
    |call| Box::pin(run(call)),
);

const MOST_SHOWN: usize = 20;

#[derive(Debug, thiserror::Error)]
#[error("Give a number of days, as in /prune 90.")]
struct NotDays;

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let (days, is_confirmed) = match call.argument.strip_suffix("confirm") {
        Some(days) => (days.trim(), true),
        None => (call.argument, false),
    };
    let days = days.parse().map_err(|_| NotDays)?;
    let services = call.chat.services();
    let old = services.history.prunable(Some(call.session()?.workspace().root()), days).await?;
    if old.is_empty() {
        let text = "No session here is that old, but for any that is open or has a review pending.";
        return Ok(Outcome::reply(text));
    }
    if is_confirmed {
        let count = deletion::prune(services, &old).await?;
        return Ok(Outcome::reply(format!("Deleted {}.", counted(count, "session"))));
    }
    let count = counted(old.len(), "session");
    let lines: Vec<_> = old.iter().rev().take(MOST_SHOWN).map(summary_line).collect();
    let newest = fenced("", &lines.join("\n"));
    Ok(Outcome::reply(format!("`/prune {days} confirm` deletes {count} for good. The newest:\n{newest}")))
}
