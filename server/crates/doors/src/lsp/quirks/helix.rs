//! Makes up for Helix's one line of messages, which shows no line break and is wiped by the next key.

use std::time::Duration;

use crate::slash;

/// Each reminder wipes whatever else the line says, so they grow rare.
const FIRST_REMINDER: Duration = Duration::from_secs(10);
const SLOWEST_REMINDER: Duration = Duration::from_secs(80);

/// Adds Helix's keys for the code actions to a line about an approval.
pub fn with_answer_keys(line: &str) -> String {
    format!("{line} (Space a)")
}

/// Whether the chat is opened if the answer to this typed text has several lines. A rewind opens a page of its
/// own, and a goal starts a turn.
pub fn opens_chat_for_answer(typed: &str) -> bool {
    slash::parse(typed)
        .is_some_and(|(name, _)| slash::is_built_in(name) && !["rewind", "goal"].contains(&name))
}

/// Calls `remind` at growing intervals for as long as `still_waits`. A user who is only reading may have scrolled
/// away from an approval's note, and LSP does not tell of that.
pub async fn keep_reminding(still_waits: impl Fn() -> bool, remind: impl Fn()) {
    let mut pause = FIRST_REMINDER;
    loop {
        tokio::time::sleep(pause).await;
        if !still_waits() {
            return;
        }
        remind();
        pause = SLOWEST_REMINDER.min(pause * 2);
    }
}
