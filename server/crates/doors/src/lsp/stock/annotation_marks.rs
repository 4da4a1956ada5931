//! Works out the diagnostics that show comments and findings, and notices when they change.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pillion_protocol::{Annotation, AnnotationKind};
use pillion_text::{Rope, plain_text, span_of_lines, without_ending};
use tower_lsp_server::ls_types::{Diagnostic, DiagnosticSeverity, Position, Range, Uri};

use crate::live::Live;
use crate::lsp::client::Client;
use crate::lsp::sync::Documents;

/// Comments and findings have diagnostic sources of their own, since scripts count hunks by the source `pillion`.
pub const COMMENT_SOURCE: &str = "pillion comment";
pub const FINDING_SOURCE: &str = "pillion review";

#[derive(Default)]
pub struct AnnotationMarks(BTreeMap<PathBuf, FileMarks>);

#[derive(PartialEq)]
struct FileMarks {
    uri: Uri,
    /// An editor may forget a file's diagnostics as it opens or closes it.
    is_open: bool,
    diagnostics: Vec<Diagnostic>,
}

impl AnnotationMarks {
    pub fn of(&self, uri: &Uri) -> &[Diagnostic] {
        self.0.values().find(|marks| marks.uri == *uri).map_or(&[], |marks| &marks.diagnostics)
    }

    pub fn current(live: &Live, client: &Client, documents: &Documents) -> Self {
        let mut files = BTreeMap::new();
        for annotation in
            live.all().iter().flat_map(|session| session.annotations_as_seen_in(documents.buffers()))
        {
            let Some(uri) = documents.uri(&annotation.path) else { continue };
            let text = documents.text(&annotation.path);
            let no_marks = FileMarks { uri, is_open: text.is_some(), diagnostics: Vec::new() };
            let marks = files.entry(annotation.path.clone()).or_insert(no_marks);
            marks.diagnostics.push(diagnostic(client, text.as_ref(), &annotation));
        }
        Self(files)
    }

    /// Takes the new marks, and returns the files whose marks are no longer the same.
    pub fn replace(&mut self, new: Self) -> Vec<(PathBuf, Uri)> {
        let old = std::mem::replace(self, new);
        let differing = |one: &Self, other: &Self| {
            let changed = one.0.iter().filter(|(path, marks)| other.0.get(*path) != Some(marks));
            Vec::from_iter(changed.map(|(path, marks)| (path.clone(), marks.uri.clone())))
        };
        let mut changed = [differing(&old, self), differing(self, &old)].concat();
        changed.sort_by(|one, other| one.0.cmp(&other.0));
        changed.dedup();
        changed
    }
}

/// `text` is `None` for a closed file.
fn diagnostic(client: &Client, text: Option<&Rope>, annotation: &Annotation) -> Diagnostic {
    let (first, last) = annotation.lines.clone().into_inner();
    let range = match text {
        Some(text) => {
            let mut span = span_of_lines(text, first, last);
            span.end = span.start + without_ending(&text.byte_slice(span.range()).to_string()).len();
            client.range(text, span)
        }
        None => Range::new(Position::new(first as u32 - 1, 0), Position::new(last as u32 - 1, 0)),
    };
    let (severity, source, heading) = match annotation.kind {
        AnnotationKind::Comment => (DiagnosticSeverity::INFORMATION, COMMENT_SOURCE, "Your comment: "),
        AnnotationKind::Finding => (DiagnosticSeverity::WARNING, FINDING_SOURCE, ""),
    };
    Diagnostic {
        range,
        severity: Some(severity),
        source: Some(source.to_owned()),
        message: format!("{heading}{}", plain_text(&annotation.text)),
        data: Some(serde_json::json!({ "id": annotation.id })),
        ..Diagnostic::default()
    }
}
