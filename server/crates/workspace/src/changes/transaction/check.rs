//! Finds what would make a change fail or do harm, before any file is touched.

use pillion_text::{HunkKind, line_edits, same_text};

use crate::error::{Error, Failure};
use crate::files::access::Files;
use crate::files::buffers::{Buffer, SyncState};
use crate::files::disk::{Form, stand_in, writing};
use crate::review::draft::Draft;
use crate::review::step::Cause;

pub(crate) fn check(files: &Files, draft: &Draft, cause: Cause) -> Result<(), Failure> {
    let checked = check_encoding(draft, cause)
        .and_then(|()| check_writing(draft, cause))
        .and_then(|()| check_editor(files, draft))
        .and_then(|()| check_notebook(files, draft))
        .and_then(|()| check_removal(files, draft));
    checked.map_err(|error| error.at(&draft.path))
}

/// A buffer that cannot be edited counts only while it has unsaved typing, and the disk must not move under that.
fn check_editor(files: &Files, draft: &Draft) -> Result<(), Error> {
    let takes_edits = files.buffers.with(&draft.path, |buffer| buffer.takes_edits).unwrap_or(true);
    let changes_buffer = draft.source.buffer.is_some() && (draft.is_written() || draft.is_removed());
    if changes_buffer && !takes_edits { Err(Error::Unsaved) } else { Ok(()) }
}

/// A notebook editor cannot take in a change on disk while it has unsaved cells, and its next save would overwrite that.
fn check_notebook(files: &Files, draft: &Draft) -> Result<(), Error> {
    let changes_file = draft.is_written() || draft.is_removed();
    if changes_file && files.buffers.is_unsaved_notebook(&draft.path) {
        Err(Error::UnsavedNotebook)
    } else {
        Ok(())
    }
}

fn check_removal(files: &Files, draft: &Draft) -> Result<(), Error> {
    if !draft.is_removed() {
        return Ok(());
    }
    let disk = draft.source.disk.as_ref();
    // A move would save the typing, and a deletion would leave it in a buffer with no file.
    let is_reverted = draft.decided.iter().any(|one| one.hunk.kind == HunkKind::Applied);
    let is_free_of_typing = |buffer: &mut Buffer| buffer.baseline.is_free_of_typing(&draft.old_text);
    let holds_typing =
        || match draft.source.buffer.and_then(|_| files.buffers.with(&draft.path, is_free_of_typing)) {
            Some(is_free) => !is_reverted && !is_free,
            None => match draft.source.client.as_ref().map(|served| &served.own_text) {
                Some(own_text) => {
                    disk.zip(own_text.as_ref()).is_some_and(|(disk, own)| !same_text(&disk.text, own))
                }
                None => disk.is_none_or(|disk| !same_text(&disk.text, &draft.old_text.to_string())),
            },
        };
    match draft.source.buffer {
        // What is on disk is in no hunk and no step, so nothing could bring it back.
        Some((_, SyncState::Diverged)) => Err(Error::Diverged),
        Some(_) if disk.is_none() && draft.path.exists() => {
            files.buffers.encodings.read_text(&draft.path).map(drop)
        }
        _ if holds_typing() => Err(Error::Unsaved),
        _ => Ok(()),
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
