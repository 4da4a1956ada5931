//! What has happened since the model's last request.

use pillion_store::record::Entry;

use super::state::Turn;
use crate::commands::check::diagnostics_note;
use crate::prompt;
use crate::thread::Thread;
use crate::thread::known_files::News;

/// The most that the diffs in one note may take.
const MOST_NOTE_BYTES: usize = 4 << 10;
/// How many files an ACP client is asked for at every prompt.
const MOST_ASKED_FOR: usize = 16;

/// The notes that wait, and one on a new mode.
pub(super) fn notes(thread: &Thread) -> Vec<Entry> {
    let mut notes = thread.take_notes();
    let mode = thread.mode();
    let conversation = thread.log.conversation();
    if conversation.context.epoch.is_some() && conversation.told_mode != mode.name() {
        notes.push(Entry::Note {
            text: prompt::mode_note(mode),
            mode: Some(mode.name().to_owned()),
            topic: None,
        });
    }
    notes
}

/// A note on what others have changed in the model's files, and on what its edits broke.
pub(super) async fn of_files(turn: &Turn<'_>, is_mid_turn: bool) -> Option<Entry> {
    // The check comes first, since it may change files too.
    let diagnostics = turn
        .cancel
        .run_until_cancelled(diagnostics_note(turn.thread, &turn.config, is_mid_turn))
        .await
        .flatten();
    let changes = turn.cancel.run_until_cancelled(changes_note(turn, !is_mid_turn)).await.flatten();
    let text = changes
        .into_iter()
        .chain(diagnostics)
        .reduce(|changes, diagnostics| format!("{changes}\n{diagnostics}"))?;
    Some(Entry::note(text))
}

/// What has changed in the files that the model knows, since it last heard of them. With `asks_client`, an ACP
/// client is asked too, since its unsaved text changes without a sign.
async fn changes_note(turn: &Turn<'_>, asks_client: bool) -> Option<String> {
    let thread = turn.thread;
    let workspace = thread.workspace();
    let mut paths = thread.log.known_files().paths();
    // An approval to read a file outside, or under an ask rule, was for that one time.
    paths.retain(|path| thread.shared.checkout.contains(path));
    if paths.is_empty() {
        return None;
    }
    let rules = thread.shared.paths(&turn.config);
    let asked_for = if asks_client && workspace.has_unseen_buffers() { MOST_ASKED_FOR } else { 0 };
    let stamps = workspace.stamps(paths.clone()).await;
    let mut compared = Vec::new();
    for (rank, (path, stamp)) in paths.into_iter().zip(stamps).enumerate() {
        let is_unchanged = rank >= asked_for && thread.log.known_files().is_unchanged(&path, &stamp);
        if !is_unchanged && !rules.hides(&path) {
            let text = workspace.read(&path).await.map(|view| view.map(|view| view.text));
            compared.push((path, stamp, text));
        }
    }
    // Files are marked as told only now, so that a cancel in between leaves none marked.
    let mut note = String::new();
    let mut changed = Vec::new();
    let mut gone = Vec::new();
    let mut known_files = thread.log.known_files();
    for (path, stamp, text) in compared {
        known_files.set_stamp(&path, stamp);
        let Ok(text) = text else { continue };
        match known_files.tell_of(workspace, &path, text, MOST_NOTE_BYTES.saturating_sub(note.len())) {
            Some(News::Diff(diff)) => note += &diff,
            Some(News::Changed) => changed.push(workspace.name(&path)),
            Some(News::Gone) => gone.push(workspace.name(&path)),
            None => {}
        }
    }
    match &changed[..] {
        [] => {}
        [name] => {
            note += &format!("{name} has changed since you saw it. Read it again before you rely on it.\n")
        }
        names => {
            note += &format!(
                "Read these again before you rely on them, since they have changed: {}.\n",
                names.join(", ")
            )
        }
    }
    match &gone[..] {
        [] => {}
        [name] => note += &format!("{name} no longer exists.\n"),
        names => note += &format!("These no longer exist: {}.\n", names.join(", ")),
    }
    (!note.is_empty()).then(|| note.trim_end().to_owned())
}
