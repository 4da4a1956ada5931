//! What the tools that edit files share.

mod checks;
mod glimpsed;
pub(super) mod line_numbers;
pub(super) mod located;
mod markers;
pub(super) mod matching;
pub(super) mod moving;
pub(super) mod notebooks;
mod syntax;
pub(super) mod unseen;
