//! Shows each hunk as a diagnostic at its range, in closed files too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use pillion_text::{Hunk, HunkId, HunkKind, Span, one_line, plain_text, shortened};
use pillion_workspace::{Fate, Opaque, ReviewedFile};
use serde::de::IgnoredAny;
use serde_json::json;
use tower_lsp_server::ls_types::{Diagnostic, DiagnosticSeverity, Range, Uri};

use crate::lsp::LspDoor;
use crate::lsp::pause_after;
use crate::render::wording::counted;
use crate::review::{kind_name, visible_span};

pub const SOURCE: &str = "pillion";
const MOST_LINES: usize = 24;
const LONGEST_LINE: usize = 240;

/// What the editor was last sent for a file, and what that was worked out from.
struct Shown {
    uri: Uri,
    version: Option<i32>,
    /// Each with whether it is in conflict.
    ids: Vec<(HunkId, bool)>,
    spans: Vec<Span>,
    ranges: Vec<Range>,
}

impl LspDoor {
    /// Runs for as long as the server does.
    pub(in crate::lsp) async fn publish_hunks(self: Arc<Self>) {
        let (mut buffers, mut shown) = (self.buffers.watch(), BTreeMap::<PathBuf, Shown>::new());
        loop {
            let only_typing = tokio::select! {
                biased;
                () = self.hunks_changed.notified() => false,
                _ = buffers.changed() => true,
            };
            let began = Instant::now();
            let reviews: Vec<_> =
                self.live.all().iter().map(|session| session.workspace().review()).collect();
            let mut by_path = BTreeMap::<&Path, Vec<(&ReviewedFile, &[ReviewedFile])>>::new();
            for (file, review) in
                reviews.iter().flat_map(|review| review.iter().map(move |file| (file, review)))
            {
                by_path.entry(&file.path).or_default().push((file, review));
            }
            let mut are_others = false;
            for (_, gone) in shown.extract_if(.., |path, _| !by_path.contains_key(&**path)) {
                self.publish(gone.uri, Vec::new());
                are_others = true;
            }
            for (path, files) in by_path {
                let Some(uri) = self.client.uri(path) else { continue };
                let hunks = || files.iter().flat_map(|(file, _)| file.hunks.iter());
                let (version, old) = (self.buffers.version(path), shown.get(path));
                let ids: Vec<_> = hunks().map(|hunk| (hunk.id, hunk.conflicted)).collect();
                let spans: Vec<_> = hunks().map(|hunk| hunk.span).collect();
                let are_same = old.is_some_and(|old| old.ids == ids);
                if only_typing
                    && are_same
                    && old.is_some_and(|old| old.version == version && old.spans == spans)
                {
                    continue;
                }
                are_others |= !are_same;
                let placed = || {
                    files
                        .iter()
                        .flat_map(|&(file, review)| file.hunks.iter().map(move |hunk| (file, review, hunk)))
                };
                let range = |(file, _, hunk): (&ReviewedFile, _, _)| {
                    self.client.range(file.hunks.text(), visible_span(file.hunks.text(), hunk))
                };
                let ranges: Vec<_> = placed().map(range).collect();
                // Most keystrokes move no hunk to another line. An editor may forget a file's diagnostics as it
                // opens or closes it.
                let stands = |old: &Shown| {
                    old.ranges == ranges && old.uri == uri && old.version.is_some() == version.is_some()
                };
                if !are_same || !old.is_some_and(stands) {
                    old.filter(|old| old.uri != uri)
                        .into_iter()
                        .for_each(|old| self.publish(old.uri.clone(), Vec::new()));
                    let diagnostic =
                        |((file, review, hunk), range)| self.diagnostic(file, review, hunk, range);
                    self.publish(uri.clone(), placed().zip(ranges.iter().copied()).map(diagnostic).collect());
                }
                shown.insert(path.to_owned(), Shown { uri, version, ids, spans, ranges });
            }
            if are_others {
                self.announce_hunks();
            }
            if self.is_helix {
                self.publish_notes();
            }
            pause_after(began).await;
        }
    }

    /// Hunks have come or gone, or come into conflict or out of it.
    fn announce_hunks(&self) {
        self.pages.changed.notify_one();
        if self.client.is_plugin {
            self.client.peer.notify("_pillion/review/changed", json!({}));
        }
        if self.client.refreshes_lenses {
            drop(self.client.peer.request::<_, IgnoredAny>("workspace/codeLens/refresh", json!({})));
        }
    }

    fn diagnostic(
        &self,
        file: &ReviewedFile,
        review: &[ReviewedFile],
        hunk: &Hunk,
        range: Range,
    ) -> Diagnostic {
        let severity = match hunk.kind {
            _ if hunk.conflicted => DiagnosticSeverity::WARNING,
            HunkKind::Proposed => DiagnosticSeverity::INFORMATION,
            HunkKind::Applied => DiagnosticSeverity::HINT,
        };
        let other_end = file
            .other_end(hunk.kind, review)
            .map(|other| other.path.strip_prefix(&self.root).unwrap_or(&other.path));
        Diagnostic {
            range,
            severity: Some(severity),
            source: Some(SOURCE.to_owned()),
            message: fate_message(file, hunk, other_end).unwrap_or_else(|| message(file, hunk)),
            data: Some(
                json!({ "id": hunk.id.0, "kind": kind_name(hunk.kind), "conflicted": hunk.conflicted }),
            ),
            ..Diagnostic::default()
        }
    }
}

/// For a hunk that is about the file itself, and not its text.
fn fate_message(file: &ReviewedFile, hunk: &Hunk, other_end: Option<&Path>) -> Option<String> {
    let other_end = other_end.map(|path| one_line(&path.to_string_lossy(), LONGEST_LINE));
    let what = match (file.fate(hunk.kind)?, hunk.kind, other_end) {
        (Fate::Deleted { .. }, HunkKind::Proposed, Some(to)) => format!("Proposed to move this file to {to}"),
        (Fate::Deleted { .. }, HunkKind::Proposed, None) => "Proposed to delete this file".to_owned(),
        (Fate::Deleted { .. }, HunkKind::Applied, Some(to)) => format!("Moved to {to} by the agent"),
        (Fate::Deleted { .. }, HunkKind::Applied, None) => "Deleted by the agent".to_owned(),
        (Fate::Created { .. }, HunkKind::Proposed, from) => format!("Proposed to move {} here", from?),
        (Fate::Created { .. }, HunkKind::Applied, from) => format!("Moved from {} by the agent", from?),
    };
    Some(if hunk.conflicted { format!("Conflicts with your typing. {what}") } else { what })
}

/// Says what the other text is, since the editor shows only the current one.
fn message(file: &ReviewedFile, hunk: &Hunk) -> String {
    let side = if hunk.span.start == file.hunks.text().len_bytes() { "below" } else { "above" };
    match file.opaque(hunk) {
        Some(Opaque::Form) => return "The agent changed this file's mode or encoding".to_owned(),
        Some(Opaque::Binary) if hunk.other.is_empty() => return "Added by the agent".to_owned(),
        Some(Opaque::Binary) => return "The agent changed this file, which is not text".to_owned(),
        None => {}
    }
    let (heading, sign) = match hunk.kind {
        HunkKind::Proposed if hunk.conflicted => ("Conflicts with your typing. Proposed".to_owned(), '+'),
        HunkKind::Proposed if file.fate(hunk.kind).is_some() => ("Proposed new file".to_owned(), '+'),
        HunkKind::Proposed if hunk.other.is_empty() => {
            (format!("Proposed to delete {}", counted(hunk.original.lines().count(), "line")), '+')
        }
        HunkKind::Proposed if hunk.span.is_empty() => (format!("Proposed {side} this line"), '+'),
        HunkKind::Proposed => ("Proposed".to_owned(), '+'),
        HunkKind::Applied if hunk.conflicted => {
            ("Conflicts with your typing. Before the agent's edit".to_owned(), '-')
        }
        HunkKind::Applied if hunk.other.is_empty() => ("Added by the agent".to_owned(), '-'),
        HunkKind::Applied if hunk.span.is_empty() => (format!("Removed {side} this line"), '-'),
        HunkKind::Applied => ("Changed from".to_owned(), '-'),
    };
    let mut lines = hunk.other.lines().map(|line| plain_text(&shortened(line, LONGEST_LINE)));
    let shown: Vec<String> = lines.by_ref().take(MOST_LINES).collect();
    let more = lines.next().map(|_| "\n… `Show pending` has the rest.").unwrap_or_default();
    match &shown[..] {
        [] => heading,
        [only] if !only.trim().is_empty() => format!("{heading}: {}", only.trim()),
        _ => format!(
            "{heading}:{}{more}",
            shown.iter().map(|line| format!("\n{sign} {line}")).collect::<String>()
        ),
    }
}
