//! Holds a session's comments and findings, and keeps each on its lines as the files change.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pillion_protocol::{Annotation, AnnotationKind, Event};
use pillion_secrets::mask;
use pillion_store::record;
use pillion_text::{Relocation, Rope, Span, lines_of_span, span_of_lines};
use pillion_workspace::{Buffers, Workspace, path_as_text, path_from_text};
use tokio::sync::watch;

use super::subscribers::Subscribers;

/// How much of a comment's first line is stored, to find that line again.
const MOST_STORED_CHARACTERS: usize = 200;

pub(crate) struct Annotations {
    workspace: Arc<Workspace>,
    subscribers: Arc<Subscribers>,
    files: Mutex<BTreeMap<PathBuf, AnnotatedFile>>,
}

/// What an annotation says, apart from its place.
pub(crate) enum Content {
    /// `subject` is the hunks and the lines that the comment was made on, as the model is shown them.
    Comment { text: String, subject: String },
    /// `reviewed_lines` are the lines as the model saw them, which is with its proposals in place.
    Finding { text: String, reviewed_lines: String },
}

struct Entry {
    id: u64,
    /// Whole lines of its file's `text`.
    span: Span,
    /// What the span held when the entry was added, without white space.
    first_seen: String,
    content: Content,
}

#[derive(Default)]
struct AnnotatedFile {
    text: Rope,
    entries: Vec<Entry>,
}

/// Spacing does not count as a change of a finding's lines, so that a formatter leaves it standing.
fn without_spacing(text: &str) -> String {
    text.split_whitespace().collect()
}

fn lines_in(text: &Rope, span: Span) -> RangeInclusive<usize> {
    let (first, last) = lines_of_span(text, span);
    first..=last
}

impl Entry {
    fn describe(&self, path: &Path, lines: RangeInclusive<usize>) -> Annotation {
        let (kind, text) = match &self.content {
            Content::Comment { text, .. } => (AnnotationKind::Comment, text),
            Content::Finding { text, .. } => (AnnotationKind::Finding, text),
        };
        Annotation { id: self.id, kind, path: path.to_owned(), lines, text: text.clone() }
    }
}

impl AnnotatedFile {
    /// Moves the entries to a new text, and drops the findings whose lines have changed. Returns whether any entry
    /// has gone, or is on other lines.
    fn follow(&mut self, text: &Rope) -> bool {
        if self.text == *text {
            return false;
        }
        let old = std::mem::replace(&mut self.text, text.clone());
        let relocation = Relocation::between(&old, text);
        let mut has_changed = false;
        self.entries.retain_mut(|entry| {
            let old_lines = lines_of_span(&old, entry.span);
            entry.span = relocation.of(entry.span);
            let stays = match &entry.content {
                Content::Comment { .. } => true,
                Content::Finding { reviewed_lines, .. } => {
                    let now = without_spacing(&text.byte_slice(entry.span.range()).to_string());
                    now == entry.first_seen || now == without_spacing(reviewed_lines)
                }
            };
            has_changed |= !stays || old_lines != lines_of_span(text, entry.span);
            stays
        });
        has_changed
    }
}

impl Annotations {
    pub fn new(workspace: Arc<Workspace>, subscribers: Arc<Subscribers>) -> Self {
        Self { workspace, subscribers, files: Mutex::default() }
    }

    /// Attaches something to whole lines of `text`, which is the file as it is now.
    pub fn add(&self, path: &Path, text: &Rope, span: Span, content: Content) -> Annotation {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let first_seen = without_spacing(&text.byte_slice(span.range()).to_string());
        let entry = Entry { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), span, first_seen, content };
        let added = entry.describe(path, lines_in(text, span));
        {
            let mut files = self.files.lock();
            let file = files.entry(path.to_owned()).or_default();
            if file.entries.is_empty() {
                file.text = text.clone();
            }
            file.follow(text);
            file.entries.push(entry);
        }
        self.subscribers.emit(Event::AnnotationsChanged);
        added
    }

    /// Returns how many were removed.
    pub fn remove(&self, ids: &[u64]) -> usize {
        let mut removed = 0;
        self.files.lock().retain(|_, file| {
            removed += file.entries.extract_if(.., |entry| ids.contains(&entry.id)).count();
            !file.entries.is_empty()
        });
        if removed > 0 {
            self.subscribers.emit(Event::AnnotationsChanged);
        }
        removed
    }

    /// The ids of those of one kind.
    pub fn ids(&self, kind: AnnotationKind) -> Vec<u64> {
        self.list(None).into_iter().filter(|one| one.kind == kind).map(|one| one.id).collect()
    }

    /// All of them, oldest first. With an `editor`, their lines are those of the text that it shows.
    pub fn list(&self, editor: Option<&Buffers>) -> Vec<Annotation> {
        for path in self.paths() {
            if let Some(text) = self.workspace.shown_text_if_known(&path) {
                self.follow(&path, &text);
            }
        }
        let mut all = Vec::new();
        for (path, file) in self.files.lock().iter() {
            let shown = editor.and_then(|editor| editor.text(path)).unwrap_or_else(|| file.text.clone());
            let relocation = Relocation::between(&file.text, &shown);
            let describe = |entry: &Entry| entry.describe(path, lines_in(&shown, relocation.of(entry.span)));
            all.extend(file.entries.iter().map(describe));
        }
        all.sort_by_key(|annotation| annotation.id);
        all
    }

    /// The hunks and the lines that a comment was made on.
    pub fn subject_of(&self, id: u64) -> Option<String> {
        let files = self.files.lock();
        match &files.values().flat_map(|file| &file.entries).find(|entry| entry.id == id)?.content {
            Content::Comment { subject, .. } => Some(subject.clone()),
            Content::Finding { .. } => None,
        }
    }

    fn paths(&self) -> Vec<PathBuf> {
        self.files.lock().keys().cloned().collect()
    }

    fn follow(&self, path: &Path, text: &Rope) {
        let has_changed = self.files.lock().get_mut(path).is_some_and(|file| file.follow(text));
        if has_changed {
            self.subscribers.emit(Event::AnnotationsChanged);
        }
    }

    /// Follows the closed files too, which have to be read. A file that is gone loses its findings.
    pub async fn catch_up(&self) {
        for path in self.paths() {
            match self.workspace.shown_text(&path).await {
                Ok(Some(text)) => self.follow(&path, &text),
                Ok(None) => {
                    let is_stale = |one: &Annotation| one.kind == AnnotationKind::Finding && one.path == path;
                    self.remove(&Vec::from_iter(
                        self.list(None).into_iter().filter(is_stale).map(|one| one.id),
                    ));
                }
                Err(error) => {
                    tracing::debug!(path = %path.display(), %error, "cannot read an annotated file")
                }
            }
        }
    }

    /// Catches up after each change of the review, for as long as the session lives.
    pub async fn follow_review(annotations: Weak<Self>, mut changes: watch::Receiver<()>) {
        while changes.changed().await.is_ok()
            && let Some(annotations) = annotations.upgrade()
        {
            annotations.catch_up().await;
        }
    }

    /// The user has renamed a file or a folder.
    pub fn renamed(&self, from: &Path, to: &Path) {
        let mut has_moved = false;
        let mut files = self.files.lock();
        for old in Vec::from_iter(files.keys().filter(|path| path.starts_with(from)).cloned()) {
            let new: PathBuf =
                to.components().chain(old.components().skip(from.components().count())).collect();
            if let Some(mut file) = files.remove(&old) {
                if let Some(mut replaced) = files.remove(&new) {
                    replaced.follow(&file.text);
                    file.entries.append(&mut replaced.entries);
                }
                files.insert(new, file);
                has_moved = true;
            }
        }
        drop(files);
        if has_moved {
            self.subscribers.emit(Event::AnnotationsChanged);
        }
    }

    /// The comments as the history keeps them, oldest first.
    pub fn stored_comments(&self) -> Vec<record::Comment> {
        let mut stored = BTreeMap::new();
        for (path, file) in self.files.lock().iter() {
            for entry in &file.entries {
                let Content::Comment { text, subject } = &entry.content else { continue };
                let (first, last) = lines_of_span(&file.text, entry.span);
                let line = file.text.line(first - 1).to_string();
                let comment = record::Comment {
                    path: path_as_text(path),
                    lines: (first, last),
                    first_line: mask(line.trim()).chars().take(MOST_STORED_CHARACTERS).collect(),
                    text: mask(text).into_owned(),
                    subject: mask(subject).into_owned(),
                };
                stored.insert(entry.id, comment);
            }
        }
        stored.into_values().collect()
    }

    /// Takes up the comments that an earlier process has left. Each goes to the nearest line that reads as its first did.
    pub async fn restore(&self, comments: Vec<record::Comment>) {
        for record::Comment { path, lines: (first, last), first_line, text, subject } in comments {
            let path = path_from_text(&path);
            let file = self.workspace.shown_text(&path).await.ok().flatten().unwrap_or_default();
            let reads_alike =
                |line: String| line.trim().chars().take(MOST_STORED_CHARACTERS).eq(first_line.chars());
            let alike = (1..).zip(file.lines()).filter(|(_, line)| reads_alike(line.to_string()));
            let start =
                alike.map(|(number, _)| number).min_by_key(|number| first.abs_diff(*number)).unwrap_or(first);
            let span = span_of_lines(&file, start, start + last.saturating_sub(first));
            self.add(&path, &file, span, Content::Comment { text, subject });
        }
    }
}
