//! Decides where to cut the conversation. Sizes here are in bytes, and shares are of the room that the window
//! leaves for the conversation.

use crate::thread::context::{Context, bytes_of};

/// The share of the window at which the conversation is compacted by default.
pub(super) const USUAL_SHARE: f64 = 0.8;
const MOST_TAIL_BYTES: usize = 60 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::turn) enum Reason<'a> {
    NearlyFull,
    Overflow,
    /// The provider has refused a request for no known reason. If it refuses a small one too, that was not the size.
    SuspectedOverflow,
    /// The conversation overflows after a compaction too, so now even the newest messages go.
    StillOverflows,
    /// The user has asked for it, with what the summary should dwell on.
    Asked(&'a str),
}

pub(super) struct Cut {
    /// The bytes of conversation that the window holds.
    pub room: usize,
    /// How many of the last prompts and replies stay as they are.
    pub kept: usize,
    /// The tokens that the conversation has before the cut.
    pub used: u64,
}

/// Where to cut, or `None` if nothing would be gained.
pub(super) fn plan(context: &Context, used: u64, window: u64, share: f64, reason: Reason<'_>) -> Option<Cut> {
    let messages = &context.messages[..];
    let all = bytes_of(messages);
    // After an overflow, the window is smaller than the conversation, whatever it was thought to be.
    let room = context.room((window as f64 * (share / USUAL_SHARE).min(1.0)) as u64);
    let room = if matches!(reason, Reason::Overflow | Reason::SuspectedOverflow | Reason::StillOverflows) {
        room.min(all.max(1500))
    } else {
        room
    };
    let fitting = |most| {
        (1..=context.starts.len())
            .take_while(|kept| bytes_of(&messages[context.tail_start(*kept)..]) <= most)
            .count()
    };
    let kept = match reason {
        Reason::Asked(_) | Reason::StillOverflows => 0,
        // What the model has yet to see stays, whatever its size.
        _ => fitting((room / 4).min(MOST_TAIL_BYTES)).max(1),
    };
    let gone = &messages[..context.tail_start(kept)];
    let is_worth_it = match reason {
        Reason::NearlyFull => bytes_of(gone) >= room / 4,
        Reason::Overflow | Reason::SuspectedOverflow | Reason::Asked(_) => {
            gone.len() > usize::from(context.summary.is_some())
        }
        Reason::StillOverflows => all > 1500,
    };
    is_worth_it.then_some(Cut { room, kept, used })
}
