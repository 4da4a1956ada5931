//! Gives the prompt of a `/review` its diff.

use pillion_protocol::{Event, Prompt, TurnStatus};

use super::state::{Halt, Turn};
use crate::review::comparison::{Comparison, compare};

/// Compares the files as they are now, since the prompt may have waited for another turn.
pub(super) async fn attach_diff(
    turn: &Turn<'_>,
    base: Option<&str>,
    prompt: &mut Prompt,
) -> Result<Comparison, Halt> {
    let thread = turn.thread;
    let workspace = thread.workspace();
    let compared = turn.or_cancel(compare(&thread.shared, &turn.config, base)).await?;
    let comparison = compared.map_err(|why| Halt::failed(format!("Cannot review: {why}.")))?;
    if let Some(nothing) = comparison.nothing_to_review(workspace) {
        return Err(Halt::because(TurnStatus::Cancelled, nothing));
    }
    let left_out = comparison.left_out(workspace).map(|left_out| format!(" {left_out}")).unwrap_or_default();
    thread.events.emit(Event::Notice(format!("Reviewing what differs from {}.{left_out}", comparison.base)));
    let diff = comparison.for_model(workspace);
    prompt.context +=
        &format!("\nThis differs from {}:\n<diff>\n{}\n</diff>", comparison.base, diff.trim_end());
    Ok(comparison)
}
