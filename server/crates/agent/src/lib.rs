//! The engine. A door gives a `Session` commands and gets `Event`s; nothing here knows LSP or ACP.

mod announcer;
mod engine;
mod event;
mod gate;
mod hooks;
pub mod images;
pub mod library;
pub mod mcp;
mod mode;
mod models;
mod past;
mod policy;
mod prompt;
mod session;
pub mod settings;
mod tools;
mod usage;
mod web;

pub use engine::{Engine, Error};
pub use event::{CallKind, Card, Ending, Event, Frontend, Outcome};
pub use mode::Mode;
pub use models::{KeyFile, KeySource, Model, Models, Unusable, catalog_name};
pub use past::subagents_in;
pub use pillion_store::record::{CallStatus, TurnStatus};
pub use pillion_workspace::Diff;
pub use policy::Rule;
pub use session::{
    Answer, Approval, Goal, InlineEdit, Mention, Origin, PastTurn, Place, Prompt, Protection, Question,
    Queued, RewindPreview, RewindScope, RewindTo, SPECIAL_MENTIONS, Session, Subagent, mention_of, replay,
};
pub use tools::{PlanStatus, PlanStep};
pub use usage::{Meter, Totals, dollars, tokens};

/// `digits` random hexadecimal digits, at most 16.
fn random_id(digits: usize) -> String {
    let number = getrandom::u64().expect("the system has a source of randomness");
    format!("{number:016x}")[..digits].to_owned()
}

/// A hash that is the same in every release (64-bit FNV-1a), in hexadecimal.
pub fn stable_hash(bytes: &[u8]) -> String {
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", bytes.iter().fold(0xcbf2_9ce4_8422_2325, step))
}

/// The text on one line of at most `width` characters, with nothing that a terminal would act on.
pub fn one_line(text: &str, width: usize) -> String {
    let start: String = text.trim().chars().take(width * 8).collect();
    let line = pillion_process::plain_text(&start).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= width && start.len() == text.trim().len() {
        return line;
    }
    line.chars().take(width.saturating_sub(1)).chain(['…']).collect()
}

/// Text that the user is asked about. Nothing in it is dropped or can hide the rest: what would not show is
/// escaped, and what is beyond `width` characters is counted.
pub fn exactly(text: &str, width: usize) -> String {
    let mut shown = String::new();
    for character in text.chars().take(width) {
        match character {
            // These join, space or reorder other characters.
            '\u{ad}'
            | '\u{61c}'
            | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
            | '\u{feff}' => shown.extend(character.escape_unicode()),
            '\n' | '\t' | ' ' => shown.push(character),
            _ if character.is_control() || character.is_whitespace() => {
                shown.extend(character.escape_default())
            }
            _ => shown.push(character),
        }
    }
    match text.chars().skip(width).count() {
        0 => shown,
        more => format!("{shown}… and {more} more characters"),
    }
}

/// " Did you mean `x`?" if one of `known` is close to `given`, or else nothing.
pub fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&given.to_lowercase(), name), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score > 0.8 => format!(" Did you mean `{name}`?"),
        _ => String::new(),
    }
}
