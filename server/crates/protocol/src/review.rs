//! Changes to files, and what the user can do with them.

use std::path::PathBuf;

/// What a change did to one file, as the agent sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Diff {
    pub path: PathBuf,
    /// Where a moved file was.
    pub from: Option<PathBuf>,
    /// `None` for a new file.
    pub old: Option<String>,
    /// `None` for a deleted file.
    pub new: Option<String>,
}

impl Diff {
    /// The file, and for a move the place that it left.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.from.iter().chain([&self.path])
    }
}

/// What the user does with a hunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Accept a proposed hunk, or revert an applied one. Passes over conflicted hunks.
    Swap,
    /// Like `Swap`, but it replaces what the user typed in a conflicted hunk.
    SwapOverTyping,
    /// Reject a proposed hunk, or keep an applied one.
    Drop,
}

/// How far a rewind goes back.
#[derive(Clone, Copy, Debug)]
pub enum RewindTo {
    /// Before the prompt that is this many from the end, the last being 1.
    Back(usize),
    /// Before the turn with this number.
    Turn(u32),
    /// Before the last rewind.
    Undo,
}

/// What a rewind takes back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RewindScope {
    pub files: bool,
    pub conversation: bool,
    /// Also the changes that came while a command ran, and that somebody else may have made.
    pub commands: bool,
}
