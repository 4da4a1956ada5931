//! What has yet to reach the disk or the review: due saves, unsaved buffers, and edits that the editor is late with.

use std::collections::BTreeMap;
use std::path::PathBuf;

use parking_lot::Mutex;

use super::buffers::SentEdit;

/// The buffers that Pillion has changed and not yet had saved, each with whether a formatter may run.
#[derive(Default)]
pub(crate) struct DueSaves(Mutex<BTreeMap<PathBuf, bool>>);

impl DueSaves {
    pub fn add(&self, path: PathBuf, may_format: bool) {
        self.0.lock().insert(path, may_format);
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub fn take(&self) -> BTreeMap<PathBuf, bool> {
        std::mem::take(&mut self.0.lock())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsaved {
    pub path: PathBuf,
    pub holds_agent_edit: bool,
    pub holds_typing: bool,
}

/// An edit that the editor had not reported when its transaction gave up waiting.
pub struct LateEdit {
    pub(crate) sent_edit: Box<SentEdit>,
    pub path: PathBuf,
    pub(crate) before: String,
    pub(crate) after: String,
    /// Whether it is a whole edit by itself. Otherwise it belongs to a change that was undone, and is taken back.
    pub is_wanted: bool,
}

#[derive(Default)]
pub(crate) struct LateEdits(Mutex<Vec<LateEdit>>);

impl LateEdits {
    pub fn extend(&self, edit: Option<LateEdit>) {
        self.0.lock().extend(edit);
    }

    pub fn take(&self) -> Vec<LateEdit> {
        std::mem::take(&mut self.0.lock())
    }
}
