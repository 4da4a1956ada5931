//! The review with all that a plugin needs to draw it, so that it computes no diff of its own.

use std::collections::HashSet;
use std::sync::Arc;

use pillion_engine::Session;
use pillion_text::{Hunk, Rope, Span, word_edits};
use pillion_workspace::{Fate, Opaque, ReviewedFile};
use serde::Deserialize;
use serde_json::{Value, json};

use super::File;
use crate::api::error::invalid;
use crate::live::Door;
use crate::ranges::range;
use crate::review::{Verb, kind_name};
use crate::rpc::Outcome;

/// A larger hunk is a rewrite, in which single words tell nothing.
const MOST_BYTES_BY_WORD: usize = 16 << 10;

#[derive(Deserialize)]
pub(super) struct List {
    uri: Option<File>,
}

#[derive(Deserialize)]
pub(super) struct Text {
    uri: File,
}

#[derive(Deserialize)]
pub(super) struct Decide {
    decision: Verb,
    hunks: Option<HashSet<u64>>,
    uri: Option<File>,
    reason: Option<String>,
}

fn is_meant(file: &ReviewedFile, uri: Option<&File>) -> bool {
    uri.is_none_or(|File(path)| *path == file.path)
}

pub(super) fn list(door: &dyn Door, sessions: &[Arc<Session>], List { uri }: List) -> Outcome {
    let mut listed = Vec::new();
    for session in sessions {
        let files = session.workspace().review();
        for file in files.iter().filter(|file| is_meant(file, uri.as_ref())) {
            listed.push(json!({
                "sessionId": session.id(),
                "uri": door.uri(&file.path),
                "version": door.buffers().version(&file.path),
                "hunks": file.hunks.iter().map(|hunk| described(door, &files, file, hunk)).collect::<Vec<_>>(),
            }));
        }
    }
    Ok(json!({ "files": listed }))
}

/// The file without its applied hunks, and with its proposals. Of two sessions with hunks in it, the first counts.
pub(super) fn text(sessions: &[Arc<Session>], Text { uri: File(path) }: Text) -> Outcome {
    let mut files = sessions.iter().flat_map(|session| session.workspace().review());
    let sides = |file: ReviewedFile| json!({ "before": file.hunks.before(), "after": file.hunks.view() });
    Ok(files.find(|file| file.path == path).map_or(Value::Null, sides))
}

fn described(door: &dyn Door, files: &[ReviewedFile], file: &ReviewedFile, hunk: &Hunk) -> Value {
    let (text, other, columns) = (file.hunks.text(), Rope::from_str(&hunk.other), door.columns());
    let (mut here, mut there, mut growth) = (Vec::new(), Vec::new(), 0);
    let mut swaps = Vec::new();
    if !hunk.span.is_empty()
        && !hunk.other.is_empty()
        && hunk.span.len() + hunk.other.len() <= MOST_BYTES_BY_WORD
    {
        for edit in word_edits(&text.byte_slice(hunk.span.range()).to_string(), &hunk.other) {
            let start = edit.span.start.saturating_add_signed(growth);
            here.extend(
                (!edit.span.is_empty())
                    .then(|| range(text, edit.span.shifted(hunk.span.start as isize), columns)),
            );
            there.extend(
                (!edit.text.is_empty())
                    .then(|| range(&other, Span::new(start, start + edit.text.len()), columns)),
            );
            let span = edit.span.shifted(hunk.span.start as isize);
            swaps.push(json!({ "range": range(text, span, columns), "newText": edit.text }));
            growth += edit.growth();
        }
    }
    let other_end = file.other_end(hunk.kind, files).and_then(|other| door.uri(&other.path));
    json!({
        "id": hunk.id.0,
        "kind": kind_name(hunk.kind),
        "conflicted": hunk.conflicted,
        "opaque": file.opaque(hunk).map(|opaque| match opaque {
            Opaque::Binary => "binary",
            Opaque::Form => "form",
        }),
        "turn": hunk.turn,
        "range": range(text, hunk.span, columns),
        "other": &*hunk.other,
        "words": here,
        "otherWords": there,
        "swaps": swaps,
        "file": file.fate(hunk.kind).map(|fate| match fate {
            Fate::Created { .. } => json!({ "change": "created", "movedFrom": other_end }),
            Fate::Deleted { .. } => json!({ "change": "deleted", "movedTo": other_end }),
        }),
    })
}

pub(super) async fn decide(
    sessions: &[Arc<Session>],
    Decide { decision, hunks, uri, reason }: Decide,
) -> Outcome {
    if hunks.is_none() && matches!(decision, Verb::AcceptOverTyping | Verb::RevertOverTyping) {
        return Err(invalid("A decision that replaces the user's text must name its `hunks`."));
    }
    let files = sessions.iter().flat_map(|session| session.workspace().review());
    let mut chosen: HashSet<u64> = files
        .filter(|file| is_meant(file, uri.as_ref()))
        .flat_map(|file| decision.pick(file.hunks.iter()))
        .collect();
    chosen.retain(|id| hunks.as_ref().is_none_or(|named| named.contains(id)));
    let decided = decision.decide(sessions, reason.as_deref(), |hunk| chosen.contains(&hunk.id.0)).await;
    Ok(json!({ "decided": decided.map_err(invalid)? }))
}
