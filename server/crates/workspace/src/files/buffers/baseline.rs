//! What an open buffer last had in common with the disk, which decides who wins when they differ.
//!
//! It is only ever set from the disk's own text. An editor's word is not enough: Neovim reports a save
//! for `:w other-file` too, and a buffer taken for clean by mistake would lose the user's typing.

use pillion_text::{Rope, same_text};

use crate::files::disk::DiskFile;

/// How a buffer's text compares with the disk's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SyncState {
    Same,
    Unsaved,
    /// The buffer is clean and the disk is newer, or the file is gone, so the disk wins.
    Behind,
    /// Both changed. The buffer wins.
    Diverged,
}

#[derive(Default)]
pub(crate) struct Baseline {
    /// The disk's text at the opening or the last save.
    disk: Rope,
    /// The same bytes as the editor shows them, where it takes them for another legacy encoding.
    as_shown: Option<Rope>,
    /// The disk's text when the buffer was last found to be behind it. The editor may load that by itself.
    newer_disk: Option<Rope>,
    /// Whether there was a file on disk.
    had_file: bool,
    /// Whether, when it was last looked for, that file was gone and the buffer clean.
    file_is_gone: bool,
    pub holds_agent_edit: bool,
    /// The text that holds the agent's unsaved edits and none of the user's typing.
    agent_only: Option<Rope>,
}

fn same(a: &Rope, b: &str) -> bool {
    a == b || same_text(&a.to_string(), b)
}

impl Baseline {
    pub fn of(disk: Rope) -> Self {
        Self { disk, had_file: true, ..Self::default() }
    }

    /// The baseline of a buffer whose file Pillion has removed.
    pub fn left_over(text: Rope) -> Self {
        Self { file_is_gone: true, ..Self::of(text) }
    }

    /// Whether the buffer only shows a file that is gone. Typing in it makes it a file again.
    pub fn is_left_over(&self, text: &Rope) -> bool {
        self.file_is_gone && !self.has_changed(text)
    }

    /// The disk's text at the opening or the last save.
    pub fn disk(&self) -> &Rope {
        &self.disk
    }

    pub fn at_opening(disk: Option<DiskFile>, text: &Rope) -> Self {
        match disk {
            None => Self::default(),
            Some(disk) if same(text, &disk.text) => Self::of(text.clone()),
            Some(disk) => {
                let as_shown = (!disk.format.is_utf8()).then(|| text.clone());
                Self { as_shown, ..Self::of(Rope::from_str(&disk.text)) }
            }
        }
    }

    /// The editor says that it has saved `text`.
    pub fn saved(&mut self, disk: DiskFile, text: &Rope) {
        if same(text, &disk.text) || (!disk.format.is_utf8() && !same(&self.disk, &disk.text)) {
            *self = Self::at_opening(Some(disk), text);
        }
    }

    /// The editor has changed the buffer to `text`. If that is a reload, nothing in it is unsaved.
    pub fn buffer_changed(&mut self, text: &Rope) {
        if self.newer_disk.as_ref() == Some(text) {
            *self = Self::of(text.clone());
        }
    }

    pub fn agent_edited(&mut self, before: &Rope, after: &Rope) {
        // The user may have saved already.
        if !same(&self.disk, &after.to_string()) {
            self.agent_only = self.is_free_of_typing(before).then(|| after.clone());
            self.holds_agent_edit = true;
        }
    }

    /// The disk now holds `disk`, and the buffer has gone from `before` to `after` to take in that change.
    pub fn merged(&mut self, disk: &str, before: &Rope, after: &Rope) {
        let agent_only = (self.holds_agent_edit && self.is_free_of_typing(before)).then(|| after.clone());
        let holds_agent_edit = self.holds_agent_edit && !same(after, disk);
        *self = Self { agent_only, holds_agent_edit, ..Self::of(Rope::from_str(disk)) };
    }

    /// Whether `text` differs from the baseline. This needs no look at the disk.
    pub fn has_changed(&self, text: &Rope) -> bool {
        self.as_shown.as_ref().unwrap_or(&self.disk) != text
    }

    /// Whether writing the buffer's text in the file's encoding gives the bytes that the editor would.
    pub fn decodes_alike(&self) -> bool {
        self.as_shown.is_none()
    }

    /// Whether `text` holds nothing of the user's that is unsaved.
    pub fn is_free_of_typing(&self, text: &Rope) -> bool {
        let text = text.to_string();
        self.agent_only.iter().chain([&self.disk]).any(|known| same(known, &text))
    }

    pub fn sync_state(&mut self, buffer: &Rope, disk: Option<&str>) -> SyncState {
        let text = buffer.to_string();
        self.newer_disk = None;
        self.file_is_gone = disk.is_none() && self.had_file && !self.has_changed(buffer);
        match disk {
            None if self.file_is_gone => SyncState::Behind,
            None if text.trim().is_empty() => SyncState::Same,
            None => SyncState::Unsaved,
            Some(disk) if same_text(&text, disk) => {
                *self = Self::of(buffer.clone());
                SyncState::Same
            }
            Some(disk) if !same(&self.disk, disk) => {
                if same(&self.disk, &text) {
                    self.newer_disk = Some(Rope::from_str(disk));
                    SyncState::Behind
                } else {
                    SyncState::Diverged
                }
            }
            Some(_) if self.has_changed(buffer) => SyncState::Unsaved,
            Some(_) => SyncState::Same,
        }
    }
}
