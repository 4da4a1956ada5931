//! Comments and findings as people meet them, the same in every editor.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use pillion_engine::{Place, Session};
use pillion_protocol::command::RemoveAnnotations;
use pillion_protocol::{Annotation, AnnotationKind};

use crate::review::on_lines;

/// A session's comments or its findings, oldest first.
pub fn of_kind(session: &Session, kind: AnnotationKind) -> Vec<Annotation> {
    session.annotations().into_iter().filter(|annotation| annotation.kind == kind).collect()
}

/// Whether a session has a hunk on any of these lines, which count from one.
pub fn has_hunk_on(session: &Session, path: &Path, lines: &RangeInclusive<usize>) -> bool {
    let from_zero = lines.start().saturating_sub(1)..=lines.end().saturating_sub(1);
    session.workspace().reviewed_file(path).is_some_and(|file| {
        file.hunks.iter().any(|hunk| hunk.is_whole_file) || on_lines(&file, &from_zero).next().is_some()
    })
}

/// Returns how many of them were still there.
pub fn remove(sessions: &[Arc<Session>], ids: &[u64]) -> usize {
    sessions.iter().map(|session| session.send(RemoveAnnotations(ids.to_vec()))).sum()
}

/// Where an annotation is, as `path:lines`.
pub fn place(session: &Session, annotation: &Annotation) -> String {
    let name = session.workspace().name(&annotation.path);
    pillion_text::exact_line(&Place { name, lines: Some(annotation.lines.clone()) }.to_string())
}
