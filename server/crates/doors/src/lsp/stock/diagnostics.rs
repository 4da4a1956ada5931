//! Shows each hunk, comment and finding as a diagnostic at its range, in closed files too.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use pillion_protocol::Event;
use pillion_protocol::wire::{self, Empty, methods};
use pillion_text::{Hunk, HunkId, HunkKind, LinkedPart, Span};
use pillion_workspace::ReviewedFile;
use serde::Serialize;
use serde::de::IgnoredAny;
use tokio::sync::Notify;
use tower_lsp_server::ls_types::notification::{Notification, PublishDiagnostics};
use tower_lsp_server::ls_types::{self as lsp, Diagnostic, DiagnosticSeverity, Range, Uri};

use super::annotation_marks::{AnnotationMarks, COMMENT_SOURCE, FINDING_SOURCE};
use super::chat::Chat;
use super::conversation::Conversation;
use super::hunk_message::hunk_message;
use super::pace::pause_after;
use super::pages::Pages;
use super::waiting::waiting_line;
use crate::api::send;
use crate::live::Live;
use crate::lsp::client::Client;
use crate::lsp::quirks::helix;
use crate::lsp::quirks::notes::{self, Notes, Waiting};
use crate::lsp::sync::Documents;
use crate::review::visible_span;

const SOURCE: &str = "pillion";

pub struct Diagnostics {
    live: Arc<Live>,
    client: Client,
    documents: Documents,
    chat: Arc<Chat>,
    pages: Arc<Pages>,
    conversation: Arc<Conversation>,
    /// `None` unless the editor needs what waits to be kept in view.
    notes: Option<Mutex<Notes>>,
    annotation_marks: Mutex<AnnotationMarks>,
    /// Wakes `keep_current`.
    changed: Notify,
}

/// The `data` of a hunk's diagnostic.
#[derive(Serialize)]
struct HunkData {
    id: u64,
    kind: wire::HunkKind,
    conflicted: bool,
}

/// A hunk, with its file and all files of its session's review.
struct HunkInReview<'a> {
    hunk: &'a Hunk,
    part: Option<LinkedPart>,
    file: &'a ReviewedFile,
    review: &'a [ReviewedFile],
}

/// What the editor was last sent for a file, and what that was worked out from.
struct Published {
    uri: Uri,
    /// The version of the file's buffer. `None` if the file was closed.
    version: Option<i32>,
    /// Each hunk's id, whether it is in conflict, its place among linked hunks, and the id at the other end of its move.
    ids: Vec<(HunkId, bool, Option<LinkedPart>, Option<HunkId>)>,
    spans: Vec<Span>,
    diagnostics: Vec<Diagnostic>,
}

/// The params of `textDocument/publishDiagnostics`, which need no copy of the diagnostics.
#[derive(Serialize)]
struct PublishParams<'a> {
    uri: &'a Uri,
    diagnostics: &'a [Diagnostic],
}

impl Diagnostics {
    pub fn new(
        live: &Arc<Live>,
        client: &Client,
        documents: &Documents,
        chat: &Arc<Chat>,
        pages: &Arc<Pages>,
        conversation: &Arc<Conversation>,
    ) -> Self {
        Self {
            live: live.clone(),
            client: client.clone(),
            documents: documents.clone(),
            chat: chat.clone(),
            pages: pages.clone(),
            conversation: conversation.clone(),
            notes: client.capabilities.quirks.has_one_message_line.then(Mutex::default),
            annotation_marks: Mutex::default(),
            changed: Notify::new(),
        }
    }

    /// Has the diagnostics worked out again soon.
    pub fn refresh(&self) {
        self.changed.notify_one();
    }

    pub fn event(&self, event: &Event) {
        match event {
            Event::ReviewChanged | Event::AnnotationsChanged | Event::Closed => self.refresh(),
            Event::LastRunChanged => self.announce_review(),
            Event::ApprovalAsked(_) | Event::ApprovalClosed(_) | Event::QueueChanged
                if self.notes.is_some() =>
            {
                self.refresh()
            }
            _ => {}
        }
    }

    pub fn cursor_at(&self, path: &Path, line: u32) {
        if let Some(notes) = &self.notes {
            notes.lock().cursor_at(path, line);
        }
    }

    pub fn document_changing(&self, path: &Path, changes: &[lsp::TextDocumentContentChangeEvent]) {
        if let Some(notes) = &self.notes {
            changes.iter().for_each(|change| notes.lock().changed(path, change));
        }
    }

    pub fn document_closing(&self, path: &Path) {
        if let Some(notes) = &self.notes {
            notes.lock().closed(path);
        }
    }

    /// Whether a diagnostic that the editor sends back is one of these, and not another server's.
    pub fn is_own(&self, diagnostic: &Diagnostic) -> bool {
        match diagnostic.source.as_deref() {
            Some(notes::SOURCE) => self.notes.is_some(),
            source => matches!(source, Some(SOURCE | COMMENT_SOURCE | FINDING_SOURCE)),
        }
    }

    /// Publishes after each `refresh` and each change of a buffer, for as long as the editor is connected.
    pub async fn keep_current(self: Arc<Self>) {
        let mut buffers = self.documents.buffers().watch();
        let mut published = BTreeMap::new();
        loop {
            let is_only_typing = tokio::select! {
                biased;
                () = self.changed.notified() => false,
                () = self.conversation.session_shown() => false,
                _ = buffers.changed() => true,
            };
            let began = Instant::now();
            if self.publish_reviews(&mut published, is_only_typing) {
                self.announce_review();
            }
            self.publish_annotations(&published);
            self.publish_notes();
            pause_after(began).await;
        }
    }

    /// Returns whether any hunk has come or gone, or come into conflict or out of it.
    fn publish_reviews(&self, published: &mut BTreeMap<PathBuf, Published>, is_only_typing: bool) -> bool {
        let reviews: Vec<_> = self
            .live
            .all()
            .iter()
            .map(|session| session.workspace().review_as_seen_in(self.documents.buffers()))
            .collect();
        let mut by_path = BTreeMap::<&Path, Vec<HunkInReview<'_>>>::new();
        for review in &reviews {
            for file in review {
                let parts = file.hunks.linked_parts();
                let hunks = file.hunks.iter().map(|hunk| HunkInReview {
                    hunk,
                    part: parts.get(&hunk.id).copied(),
                    file,
                    review,
                });
                by_path.entry(&file.path).or_default().extend(hunks);
            }
        }
        let mut are_other_hunks = false;
        for (_, gone) in published.extract_if(.., |path, _| !by_path.contains_key(&**path)) {
            self.publish_hunks(&gone.uri, &[]);
            are_other_hunks = true;
        }
        for (path, hunks) in by_path {
            let old = published.get_mut(path);
            let old_ids = old.as_ref().map(|old| old.ids.clone());
            if let Some(new) = self.publish_file(path, &hunks, old, is_only_typing) {
                are_other_hunks |= old_ids.is_none_or(|ids| ids != new.ids);
                published.insert(path.to_owned(), new);
            }
        }
        are_other_hunks
    }

    /// Sends a file's diagnostics, unless the editor has them already. Returns what replaces `old`, if anything.
    fn publish_file(
        &self,
        path: &Path,
        hunks: &[HunkInReview<'_>],
        old: Option<&mut Published>,
        is_only_typing: bool,
    ) -> Option<Published> {
        let version = self.documents.buffers().version(path);
        // The message at one end of a move counts the edits, which are made at the other.
        let other_end_id = |it: &HunkInReview<'_>| {
            let other_end = it.file.other_end(it.hunk.kind, it.review)?;
            Some(other_end.hunks.of_kind(it.hunk.kind).first()?.id)
        };
        let ids: Vec<_> =
            hunks.iter().map(|it| (it.hunk.id, it.hunk.conflicted, it.part, other_end_id(it))).collect();
        let spans: Vec<_> = hunks.iter().map(|it| it.hunk.span).collect();
        let is_untouched = |old: &Published| old.ids == ids && old.version == version && old.spans == spans;
        if is_only_typing && old.as_deref().is_some_and(is_untouched) {
            return None;
        }
        let uri = self.documents.uri(path)?;
        let range = |it: &HunkInReview<'_>| {
            let text = it.file.hunks.text();
            self.client.range(text, visible_span(text, it.hunk))
        };
        let ranges: Vec<_> = hunks.iter().map(range).collect();
        // Most keystrokes move no hunk to another line. An editor may forget a file's diagnostics as it opens
        // or closes it.
        let still_holds = old.as_deref().is_some_and(|old| {
            old.ids == ids
                && old.diagnostics.iter().map(|sent| &sent.range).eq(&ranges)
                && old.uri == uri
                && old.version.is_some() == version.is_some()
        });
        if let Some(old) = old.as_deref().filter(|old| old.uri != uri) {
            self.publish_hunks(&old.uri, &[]);
        }
        let sent = old.into_iter().flat_map(|old| old.ids.iter().zip(old.diagnostics.drain(..)));
        let mut sent = sent.filter(|_| is_only_typing || still_holds);
        let mut diagnostics = Vec::with_capacity(hunks.len());
        for ((hunk, id), range) in hunks.iter().zip(&ids).zip(ranges) {
            // Typing changes a message only by a conflict, or where the message names a side of an empty span.
            diagnostics.push(match sent.next() {
                Some((sent_id, sent)) if sent_id == id && !hunk.hunk.span.is_empty() => {
                    Diagnostic { range, ..sent }
                }
                _ => self.diagnostic(hunk, range),
            });
        }
        if !still_holds {
            self.publish_hunks(&uri, &diagnostics);
        }
        Some(Published { uri, version, ids, spans, diagnostics })
    }

    /// Has everything else that shows the review drawn again.
    fn announce_review(&self) {
        self.pages.refresh();
        if self.client.capabilities.is_plugin {
            send::notification::<methods::ReviewChanged>(&self.client.peer, Empty {});
        }
        if self.client.capabilities.refreshes_lenses {
            drop(self.client.peer.request::<_, IgnoredAny>("workspace/codeLens/refresh", Empty {}));
        }
    }

    fn diagnostic(
        &self,
        &HunkInReview { hunk, part, file, review }: &HunkInReview<'_>,
        range: Range,
    ) -> Diagnostic {
        let severity = match hunk.kind {
            _ if hunk.conflicted => DiagnosticSeverity::WARNING,
            HunkKind::Proposed => DiagnosticSeverity::INFORMATION,
            HunkKind::Applied => DiagnosticSeverity::HINT,
        };
        let kind = match hunk.kind {
            HunkKind::Proposed => wire::HunkKind::Proposed,
            HunkKind::Applied => wire::HunkKind::Applied,
        };
        let data = HunkData { id: hunk.id.0, kind, conflicted: hunk.conflicted };
        Diagnostic {
            range,
            severity: Some(severity),
            source: Some(SOURCE.to_owned()),
            message: hunk_message(file, hunk, review, self.conversation.root(), part),
            data: serde_json::to_value(data).ok(),
            ..Diagnostic::default()
        }
    }

    fn publish_hunks(&self, uri: &Uri, hunks: &[Diagnostic]) {
        match &self.notes {
            Some(notes) => self.send(uri, &notes.lock().set_hunks(uri, hunks.to_vec())),
            None => self.send(uri, hunks),
        }
    }

    /// A document's diagnostics are replaced as a whole, so its comments and findings are sent with its hunks.
    fn publish_annotations(&self, published: &BTreeMap<PathBuf, Published>) {
        let marks = AnnotationMarks::current(&self.live, &self.client, &self.documents);
        let changed = self.annotation_marks.lock().replace(marks);
        if changed.is_empty() {
            return;
        }
        if self.client.capabilities.is_plugin {
            return send::notification::<methods::AnnotationsChanged>(&self.client.peer, Empty {});
        }
        self.pages.refresh();
        for (path, uri) in changed {
            let hunks = published.get(&path).filter(|sent| sent.uri == uri);
            self.publish_hunks(&uri, hunks.map_or(&[], |sent| &sent.diagnostics));
        }
    }

    fn publish_notes(&self) {
        let Some(notes) = &self.notes else { return };
        let waiting = self.waiting();
        let mut notes = notes.lock();
        let mut wanted = HashMap::new();
        if !waiting.approvals.is_empty() || !waiting.unread.is_empty() {
            for (path, uri) in self.documents.all() {
                let Some(text) = self.documents.text(&path) else { continue };
                wanted.insert(uri, notes.for_document(&path, &text, self.chat.is_known_at(&path), &waiting));
            }
        }
        for (uri, diagnostics) in notes.set_notes(wanted) {
            self.send(&uri, &diagnostics);
        }
    }

    fn waiting(&self) -> Waiting {
        let approvals = self.live.all().into_iter().flat_map(|session| session.approvals());
        let queued = self.conversation.current().map(|session| session.queued()).unwrap_or_default();
        let unread = queued.iter().map(|queued| {
            format!("{}: {}", if queued.steers { "At the next step" } else { "After the turn" }, queued.text)
        });
        Waiting {
            approvals: approvals.map(|approval| helix::with_answer_keys(&waiting_line(&approval))).collect(),
            unread: unread.collect(),
        }
    }

    fn send(&self, uri: &Uri, diagnostics: &[Diagnostic]) {
        let marks = self.annotation_marks.lock();
        // A plugin draws the comments and the findings itself, and takes each diagnostic for a hunk.
        let annotations = if self.client.capabilities.is_plugin { &[] } else { marks.of(uri) };
        let diagnostics =
            if annotations.is_empty() { diagnostics } else { &[diagnostics, annotations].concat() };
        self.client.peer.notify(PublishDiagnostics::METHOD, PublishParams { uri, diagnostics });
    }
}
