//! One check for each parser that Pillion has of its own. A check panics on a fault.
#![cfg(not(test))]
#![allow(dead_code, reason = "only a part of each borrowed file is a parser")]

mod checks;

// This is private where it lives, so its source is compiled here too.
#[path = "../../../server/crates/engine/src/written_calls/mod.rs"]
mod written;

pub type Check = fn(&[u8]);

/// Each by the name of its folder in `inputs`.
pub const CHECKS: [(&str, Check); 6] = [
    ("calls", checks::calls),
    ("chat", checks::chat),
    ("framing", checks::framing),
    ("patches", checks::patches),
    ("rules", checks::rules),
    ("streams", checks::streams),
];
