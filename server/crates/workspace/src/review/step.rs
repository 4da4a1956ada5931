//! The record that a rewind runs backwards: each change to a file or to its proposals, and whose it was.

use std::path::PathBuf;
use std::sync::Arc;

use pillion_text::{Edit, Rope, line_edits};

use super::diff::Diff;
use crate::files::disk::{DiskFile, Form, stand_in};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The agent proposed a change. Each edit has the turn of the oldest proposal that it revises, if that is an earlier one.
    Proposal,
    /// The user accepted proposals. The edits change nothing, and only say where the accepted hunks are. An `Edit` follows it.
    Acceptance,
    Rejection,
    /// A rewind dropped proposals.
    Withdrawal,
    /// An edit of the agent's, or what a formatter made of one.
    Edit,
    Reversion,
    Command,
    /// A change that came while a command ran, and that somebody else may have made.
    Unsure,
    Rewind,
    /// The user renamed the file.
    Rename,
}

impl Cause {
    /// Whether its steps are of the agent's view, and not of the real file.
    pub(crate) fn is_of_view(self) -> bool {
        matches!(self, Self::Proposal | Self::Acceptance | Self::Rejection | Self::Withdrawal)
    }

    /// Whether it gives files a text that they had before.
    pub(crate) fn takes_back(self) -> bool {
        matches!(self, Self::Reversion | Self::Rewind)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The latest turn to have begun. Turns count from one, and a rewind is a turn of its own.
    pub turn: u32,
    pub cause: Cause,
    pub path: PathBuf,
    /// Where a moved file was.
    pub from: Option<PathBuf>,
    /// `None` if there was no such file.
    pub before: Option<Rope>,
    pub exists: bool,
    /// Whole lines, each with the turn whose work it makes or unmakes. 0 is the user's own.
    pub edits: Vec<(Edit, u32)>,
    /// The turn whose work it is that the file is made, moved or deleted.
    pub owner: u32,
    /// The form from before, if the file is deleted or moved, or has another form afterwards.
    pub form: Option<Form>,
    /// The file had applied hunks.
    pub was_in_review: bool,
    /// How many of the folders above a new file were made with it.
    pub made_folders: usize,
    /// The hash and the bytes of a binary file that it replaces. A step that is read back lacks them.
    pub replaced_binary: Option<(String, Arc<[u8]>)>,
}

impl Step {
    pub(crate) fn new(
        turn: u32,
        cause: Cause,
        Diff { path, from, old, new }: Diff,
        form: Option<Form>,
    ) -> Self {
        let edits = line_edits(old.as_deref().unwrap_or_default(), new.as_deref().unwrap_or_default());
        let form = form.filter(|_| new.is_none() || from.is_some());
        let before = old.as_deref().map(Rope::from_str);
        let exists = new.is_some();
        let edits = edits.into_iter().map(|edit| (edit, turn)).collect();
        Self {
            turn,
            cause,
            path,
            from,
            before,
            exists,
            edits,
            owner: turn,
            form,
            was_in_review: false,
            made_folders: 0,
            replaced_binary: None,
        }
    }

    /// Adds what the old file's text does not tell: the bytes of a binary file, and a form that would be lost.
    pub(crate) fn replacing(mut self, old: Option<&DiskFile>, loses_form: bool) -> Self {
        let Some(old) = old else { return self };
        if let Some(stand_in::StandIn::Binary { hash }) = stand_in::parse(&old.text) {
            self.replaced_binary = Some((hash.to_owned(), old.raw.bytes.clone()));
        }
        self.form = self.form.or(loses_form.then(|| old.form()));
        self
    }

    /// The text that it leaves, which is empty for a file that is gone.
    pub fn after(&self) -> Rope {
        let mut text = self.before.clone().unwrap_or_default();
        self.edits.iter().rev().for_each(|(edit, _)| edit.apply(&mut text));
        text
    }
}
