//! The review with all that a plugin needs to draw it, so that it computes no diff of its own.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use pillion_protocol::{LastRun, wire};
use pillion_text::{Columns, Edit, Hunk, HunkKind, LinkedPart, Rope, Span, word_edits};
use pillion_workspace::{Fate, Opaque, ReviewedFile};

use crate::api::documents;
use crate::api::door::ApiDoor;
use crate::api::error::Error;
use crate::live::Door;
use crate::moves::Move;
use crate::ranges;
use crate::render::wording::last_run_line;
use crate::review::Verb;

/// A larger hunk is a rewrite, in which single words tell nothing.
const MOST_BYTES_BY_WORD: usize = 16 << 10;

fn is_meant(file: &ReviewedFile, path: Option<&Path>) -> bool {
    path.is_none_or(|path| path == file.path)
}

pub async fn list(
    door: &Arc<dyn ApiDoor>,
    params: wire::ReviewListParams,
) -> Result<wire::ReviewListResult, Error> {
    let path = params.uri.as_deref().map(documents::path).transpose()?;
    let (mut listed, mut last_runs) = (Vec::new(), Vec::new());
    for session in door.named_or_all(params.session_id.as_deref())? {
        last_runs.extend(session.last_run().map(|run| describe_run(session.id(), &run)));
        let files = session.workspace().review_as_seen_in(door.buffers());
        for file in files.iter().filter(|file| is_meant(file, path.as_deref())) {
            let Some(uri) = door.uri(&file.path) else { continue };
            let parts = file.hunks.linked_parts();
            let describe = |hunk: &Hunk| describe(&**door, &files, file, hunk, parts.get(&hunk.id));
            listed.push(wire::ReviewedFile {
                session_id: session.id().to_owned(),
                uri,
                version: door.buffers().version(&file.path),
                hunks: file.hunks.iter().map(describe).collect(),
            });
        }
    }
    Ok(wire::ReviewListResult { files: listed, last_runs })
}

fn describe_run(session_id: &str, run: &LastRun) -> wire::LastRun {
    wire::LastRun {
        session_id: session_id.to_owned(),
        command: run.command.clone(),
        standing: match run.has_passed() {
            _ if !run.is_current => wire::RunStanding::Outdated,
            Some(true) => wire::RunStanding::Passed,
            Some(false) => wire::RunStanding::Failed,
            None => wire::RunStanding::Unclear,
        },
        line: last_run_line(run),
    }
}

/// If two sessions have hunks in the file, the first counts.
pub async fn text(
    door: &Arc<dyn ApiDoor>,
    params: wire::ReviewTextParams,
) -> Result<Option<wire::ReviewTextResult>, Error> {
    let path = documents::path(&params.uri)?;
    let sessions = door.named_or_all(params.session_id.as_deref())?;
    Ok(sessions.iter().find_map(|session| {
        let files = session.workspace().review_as_seen_in(door.buffers());
        let file = files.iter().find(|file| file.path == path)?;
        let [applied, proposed] =
            [HunkKind::Applied, HunkKind::Proposed].map(|kind| Move::of(file, kind, &files));
        let first = applied.as_ref().or(proposed.as_ref()).map_or(file, |moved| moved.old);
        let last = proposed.or(applied).map_or(file, |moved| moved.new);
        Some(wire::ReviewTextResult { before: first.hunks.before(), after: last.hunks.view() })
    }))
}

pub async fn decide(
    door: &Arc<dyn ApiDoor>,
    params: wire::DecideParams,
) -> Result<wire::DecideResult, Error> {
    let path = params.uri.as_deref().map(documents::path).transpose()?;
    let sessions = door.named_or_all(params.session_id.as_deref())?;
    let verb = match params.decision {
        wire::Decision::Accept => Verb::Accept,
        wire::Decision::Reject => Verb::Reject,
        wire::Decision::AcceptOverTyping => Verb::AcceptOverTyping,
        wire::Decision::Keep => Verb::Keep,
        wire::Decision::Revert => Verb::Revert,
        wire::Decision::RevertOverTyping => Verb::RevertOverTyping,
    };
    let named: Option<HashSet<u64>> = params.hunks.map(HashSet::from_iter);
    if named.is_none() && matches!(verb, Verb::AcceptOverTyping | Verb::RevertOverTyping) {
        return Err(Error::HunksNotNamed);
    }
    let chosen: HashSet<u64> = sessions
        .iter()
        .flat_map(|session| session.workspace().review())
        .filter(|file| is_meant(file, path.as_deref()))
        .flat_map(|file| verb.pick_in(&file))
        .filter(|id| named.as_ref().is_none_or(|named| named.contains(id)))
        .collect();
    let decided = verb.decide(&door.live().hub.client, &sessions, params.reason.as_deref(), &chosen).await;
    Ok(wire::DecideResult { decided: decided? })
}

/// `files` is the whole review, in which the other end of a move is found.
fn describe(
    door: &dyn Door,
    files: &[ReviewedFile],
    file: &ReviewedFile,
    hunk: &Hunk,
    part: Option<&LinkedPart>,
) -> wire::Hunk {
    let text = file.hunks.text();
    let words = ChangedWords::of(text, hunk.span, &hunk.other, door.columns());
    let other_end = file.other_end(hunk.kind, files).and_then(|other| door.uri(&other.path));
    wire::Hunk {
        id: hunk.id.0,
        kind: match hunk.kind {
            HunkKind::Proposed => wire::HunkKind::Proposed,
            HunkKind::Applied => wire::HunkKind::Applied,
        },
        conflicted: hunk.conflicted,
        opaque: file.opaque(hunk).map(|opaque| match opaque {
            Opaque::Binary => wire::Opaque::Binary,
            Opaque::Form => wire::Opaque::Form,
        }),
        turn: hunk.turn,
        range: range(text, hunk.span, door.columns()),
        other: hunk.other.to_string(),
        words: words.in_document,
        other_words: words.in_other,
        swaps: words.swaps,
        file: file.fate(hunk.kind).map(|fate| match fate {
            Fate::Created { .. } => wire::FileChange::Created { moved_from: other_end },
            Fate::Deleted { .. } => wire::FileChange::Deleted { moved_to: other_end },
        }),
        part: part.map(|&LinkedPart { link, number, count, has_conflict }| wire::Part {
            link: link.0,
            number,
            count,
            has_conflict,
        }),
        r#move: Move::of(file, hunk.kind, files).map(|moved| describe_move(&moved, file, door.columns())),
    }
}

fn describe_move(moved: &Move, end: &ReviewedFile, columns: Columns) -> wire::Move {
    let text = end.hunks.text();
    let is_here = moved.present_end().path == end.path;
    let lines = moved.lines();
    let describe_edit = |edit: Edit| {
        let words = ChangedWords::of(text, edit.span, &edit.text, columns);
        wire::MoveEdit {
            range: range(text, edit.span, columns),
            other: edit.text,
            words: words.in_document,
            other_words: words.in_other,
            swaps: words.swaps,
        }
    };
    wire::Move {
        is_here,
        has_conflict: moved.has_conflict(),
        added: lines.added,
        removed: lines.removed,
        edits: if is_here { lines.edits.into_iter().map(describe_edit).collect() } else { Vec::new() },
    }
}

/// The words in which a hunk's lines in the document differ from its other text.
#[derive(Default)]
struct ChangedWords {
    in_document: Vec<wire::Range>,
    in_other: Vec<wire::Range>,
    swaps: Vec<wire::TextEdit>,
}

impl ChangedWords {
    fn of(text: &Rope, span: Span, other_text: &str, columns: Columns) -> Self {
        let mut words = Self::default();
        if span.is_empty() || other_text.is_empty() || span.len() + other_text.len() > MOST_BYTES_BY_WORD {
            return words;
        }
        let other = Rope::from_str(other_text);
        // How many bytes the edits so far have added, which is how far a place has moved in `other`.
        let mut growth = 0;
        for edit in word_edits(&text.byte_slice(span.range()).to_string(), other_text) {
            let in_document = range(text, edit.span.shifted(span.start as isize), columns);
            if !edit.span.is_empty() {
                words.in_document.push(in_document);
            }
            if !edit.text.is_empty() {
                let start = edit.span.start.saturating_add_signed(growth);
                words.in_other.push(range(&other, Span::new(start, start + edit.text.len()), columns));
            }
            growth += edit.growth();
            words.swaps.push(wire::TextEdit { range: in_document, new_text: edit.text });
        }
        words
    }
}

fn range(text: &Rope, span: Span, columns: Columns) -> wire::Range {
    ranges::to_wire(ranges::range(text, span, columns))
}
