//! A binary file or a symbolic link as one line of text, which names its content.
//!
//! With that line in its place, such a file has hunks, steps and diffs like any other. The bytes of a
//! binary file are stored under their hash whenever a step replaces them. A text file that holds such a
//! line counts as binary itself, so the two cannot be confused.

use pillion_text::Rope;
use sha2::{Digest, Sha256};

use super::raw::Raw;

const BINARY: &str = "\u{fffc} A binary file of ";
const HASH: &str = " bytes, SHA-256 ";
const LINK: &str = "\u{fffc} A symbolic link to ";

pub(crate) enum StandIn<'a> {
    Binary { hash: &'a str },
    Link { target: &'a str },
}

pub(crate) fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The name under which bytes are stored.
pub(crate) fn hash(bytes: &[u8]) -> String {
    hexadecimal(&Sha256::digest(bytes))
}

pub(crate) fn of(raw: &Raw) -> String {
    if raw.is_link() {
        format!("{LINK}{}\n", String::from_utf8_lossy(&raw.bytes))
    } else {
        format!("{BINARY}{}{HASH}{}\n", raw.bytes.len(), hash(&raw.bytes))
    }
}

/// `None` unless the text is one stand-in and nothing else.
pub(crate) fn parse(text: &str) -> Option<StandIn<'_>> {
    let line = pillion_text::without_ending(text);
    if !line.starts_with('\u{fffc}') || line.contains('\n') {
        return None;
    }
    match line.strip_prefix(LINK) {
        Some(target) => Some(StandIn::Link { target }),
        None => Some(StandIn::Binary { hash: line.strip_prefix(BINARY)?.split_once(HASH)?.1 }),
    }
}

/// Whether a rope is one stand-in. This costs no more for a long text.
pub(crate) fn is_rope(text: &Rope) -> bool {
    text.get_char(0) == Some('\u{fffc}') && text.len_lines() <= 2 && parse(&text.to_string()).is_some()
}

pub(crate) fn is_in(text: &str) -> bool {
    text.contains(BINARY) || text.contains(LINK)
}
