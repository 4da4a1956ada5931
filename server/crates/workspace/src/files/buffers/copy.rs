//! A document's text alone, for a process that only passes an editor's messages on.

use pillion_text::{Columns, Rope};

use super::buffer::{Buffer, Change};
use super::editor::ClientId;

/// A copy of an editor's document, which applies changes exactly as a buffer does.
pub struct DocumentCopy(Buffer);

impl DocumentCopy {
    pub fn new(text: &str, version: i32) -> Self {
        Self(Buffer::new(ClientId::default(), Rope::from_str(text), version, true, 0))
    }

    pub fn change(&mut self, version: i32, changes: Vec<Change>, columns: Columns) {
        self.0.change(version, changes, columns, 0);
    }

    /// A change could not be read.
    pub fn distrust(&mut self) {
        self.0.trusted = false;
    }

    pub fn is_trusted(&self) -> bool {
        self.0.trusted
    }

    pub fn text(&self) -> String {
        self.0.text.to_string()
    }

    pub fn version(&self) -> i32 {
        self.0.version
    }
}
