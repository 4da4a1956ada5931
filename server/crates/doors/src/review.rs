//! The review as people meet it, the same in every editor: the verbs, and a hunk's lines.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use pillion_engine::{Client, Session, SessionError};
use pillion_protocol::command::Decide;
use pillion_text::{Hunk, HunkId, HunkKind, LinkedPart, Rope, Span};
use pillion_workspace::{Decision, ReviewedFile};
use serde::{Deserialize, Serialize};

/// What a user can do with a hunk. The first three are for proposed hunks, and the others for applied ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Accept,
    Reject,
    AcceptOverTyping,
    Keep,
    Revert,
    RevertOverTyping,
}

impl Verb {
    fn meaning(self) -> (HunkKind, Decision) {
        match self {
            Self::Accept => (HunkKind::Proposed, Decision::Swap),
            Self::Reject => (HunkKind::Proposed, Decision::Drop),
            Self::AcceptOverTyping => (HunkKind::Proposed, Decision::SwapOverTyping),
            Self::Keep => (HunkKind::Applied, Decision::Drop),
            Self::Revert => (HunkKind::Applied, Decision::Swap),
            Self::RevertOverTyping => (HunkKind::Applied, Decision::SwapOverTyping),
        }
    }

    /// The kind of hunk that this verb is for.
    pub fn kind(self) -> HunkKind {
        self.meaning().0
    }

    /// The ids of the hunks that this verb is for. `parts` must cover their files.
    pub fn pick<'a>(
        self,
        hunks: impl Iterator<Item = &'a Hunk>,
        parts: &HashMap<HunkId, LinkedPart>,
    ) -> Vec<u64> {
        let (kind, decision) = self.meaning();
        let fits = |hunk: &&Hunk| match decision {
            Decision::Drop => true,
            Decision::Swap => !hunk.conflicted && !parts.get(&hunk.id).is_some_and(|part| part.has_conflict),
            Decision::SwapOverTyping => hunk.conflicted,
        };
        hunks.filter(|hunk| hunk.kind == kind).filter(fits).map(|hunk| hunk.id.0).collect()
    }

    /// The ids of a file's hunks that this verb is for.
    pub fn pick_in(self, file: &ReviewedFile) -> Vec<u64> {
        self.pick(file.hunks.iter(), &file.hunks.linked_parts())
    }

    /// Returns how many hunks were decided.
    pub async fn decide(
        self,
        client: &Arc<Client>,
        sessions: &[Arc<Session>],
        reason: Option<&str>,
        hunk_ids: &HashSet<u64>,
    ) -> Result<usize, SessionError> {
        let (kind, decision) = self.meaning();
        let mut decided = 0;
        // A later session's edits may be built on an earlier one's.
        for session in sessions.iter().rev() {
            let has_any = |file: &ReviewedFile| file.hunks.iter().any(|hunk| hunk_ids.contains(&hunk.id.0));
            if !session.workspace().review().iter().any(has_any) {
                continue;
            }
            session.turn_to(client).await;
            let hunks = Some(hunk_ids.iter().copied().map(HunkId).collect());
            decided +=
                session.send(Decide { kind, decision, reason: reason.map(str::to_owned), hunks }).await?;
        }
        Ok(decided)
    }
}

/// A hunk's place on lines that the editor shows: without its last line ending, and never past the
/// last line.
pub fn visible_span(text: &Rope, hunk: &Hunk) -> Span {
    let mut end = hunk.span.end;
    if !hunk.span.is_empty() || end == text.len_bytes() {
        for ending in [b'\n', b'\r'] {
            end -= usize::from(end > 0 && text.byte(end - 1) == ending);
        }
    }
    Span::new(hunk.span.start.min(end), end)
}

/// The hunks that show on any of these lines, which count from zero.
pub fn on_lines<'a>(
    file: &'a ReviewedFile,
    lines: &'a RangeInclusive<usize>,
) -> impl Iterator<Item = &'a Hunk> {
    let text = file.hunks.text();
    file.hunks.iter().filter(move |hunk| {
        let span = visible_span(text, hunk);
        let last = text.byte_to_line(if hunk.span.is_empty() { hunk.span.end } else { span.end });
        text.byte_to_line(span.start) <= *lines.end() && *lines.start() <= last
    })
}
