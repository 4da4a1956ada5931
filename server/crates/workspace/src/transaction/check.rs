//! Finds what would make a change fail or do harm, before any file is touched.

use pillion_text::{HunkKind, line_edits, same_text};

use crate::baseline::Standing;
use crate::disk::{stand_in, writing};
use crate::draft::Draft;
use crate::{Cause, Error, Failure, Form, Workspace};

impl Workspace {
    pub(crate) fn check(&self, draft: &Draft, cause: Cause) -> Result<(), Failure> {
        let checked = check_encoding(draft, cause)
            .and_then(|()| check_writing(draft, cause))
            .and_then(|()| self.check_editor(draft))
            .and_then(|()| self.check_removal(draft));
        checked.map_err(|error| error.at(&draft.path))
    }

    /// A buffer that cannot be edited counts only while it has unsaved typing, and the disk must not move under that.
    fn check_editor(&self, draft: &Draft) -> Result<(), Error> {
        let takes_edits = self.buffers.editor.as_ref().is_none_or(|editor| editor.takes_edits());
        let changes_buffer = draft.source.buffer.is_some() && (draft.is_written() || draft.is_removed());
        if changes_buffer && !takes_edits { Err(Error::Unsaved) } else { Ok(()) }
    }

    fn check_removal(&self, draft: &Draft) -> Result<(), Error> {
        if !draft.is_removed() {
            return Ok(());
        }
        let disk = draft.source.disk.as_ref();
        // A move would save the typing, and a deletion would leave it in a buffer with no file.
        let is_reverted = draft.decided.iter().any(|one| one.hunk.kind == HunkKind::Applied);
        let holds_typing = || match self.buffers.open.lock().get(&draft.path).zip(draft.source.buffer) {
            Some((buffer, _)) => !is_reverted && !buffer.baseline.is_free_of_typing(&draft.old_text),
            None => match draft.source.client.as_ref().map(|served| &served.own_text) {
                Some(own_text) => {
                    disk.zip(own_text.as_ref()).is_some_and(|(disk, own)| !same_text(&disk.text, own))
                }
                None => disk.is_none_or(|disk| !same_text(&disk.text, &draft.old_text.to_string())),
            },
        };
        match draft.source.buffer {
            // What is on disk is in no hunk and no step, so nothing could bring it back.
            Some((_, Standing::Diverged)) => Err(Error::Diverged),
            Some(_) if disk.is_none() && draft.path.exists() => {
                self.buffers.encodings.read_text(&draft.path).map(drop)
            }
            _ if holds_typing() => Err(Error::Unsaved),
            _ => Ok(()),
        }
    }
}

fn check_writing(draft: &Draft, cause: Cause) -> Result<(), Error> {
    if !draft.is_written() {
        return Ok(());
    }
    if draft.source.client.as_ref().is_some_and(|client| client.is_diverged) {
        return Err(Error::Diverged);
    }
    if cause.takes_back() {
        // A binary file cannot come back with the lines that somebody has added to its successor.
        let text = draft.review.hunks.text().to_string();
        if stand_in::is_in(&text) && stand_in::parse(&text).is_none() {
            return Err(Error::Changed);
        }
    }
    let was_read_only =
        cause.takes_back() && draft.takes_form.or(draft.review.form).is_some_and(Form::is_read_only);
    match &draft.source.disk {
        Some(_) if was_read_only => Ok(()),
        Some(disk) if draft.source.buffer.is_none() && !disk.raw.is_link() && !draft.changes_form() => {
            writing::check_writable(&draft.path, &disk.raw)
        }
        None if draft.source.buffer.is_some() && draft.path.is_symlink() => Err(Error::BecameLink),
        _ => Ok(()),
    }
}

fn check_encoding(draft: &Draft, cause: Cause) -> Result<(), Error> {
    let format = draft.new_format();
    let Some(view) = draft.view().filter(|view| !format.is_utf8() && !stand_in::is_in(view)) else {
        return Ok(());
    };
    let old_view = draft.old_view.as_deref().unwrap_or_default();
    // An editor saves its buffer in the encoding that the user sees it in, which is no guess of ours.
    let is_guessed =
        draft.source.buffer.is_none() && draft.source.disk.as_ref().is_some_and(|disk| disk.is_guessed);
    for edit in line_edits(old_view, &view) {
        if is_guessed && !cause.takes_back() && has_new_word_beyond_ascii(&edit.text, old_view) {
            return Err(match draft.source.declared {
                Some(declared) => Error::NotAsDeclared(declared.name()),
                None => Error::GuessedEncoding(format.name()),
            });
        }
        format.encode(&edit.text)?;
    }
    Ok(())
}

/// A word that the file has already gets the bytes that it has there, whatever the encoding really is.
fn has_new_word_beyond_ascii(new: &str, old: &str) -> bool {
    let mut words = new.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric());
    words.any(|word| !word.is_ascii() && !old.contains(word))
}
