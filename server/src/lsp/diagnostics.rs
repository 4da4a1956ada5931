//! Shows each hunk as a diagnostic at its range, in closed files too.

use std::collections::HashMap;
use std::sync::Arc;

use pillion_process::plain_text;
use pillion_text::{Hunk, HunkKind, Rope, Span, shortened};
use pillion_workspace::ReviewedFile;
use tower_lsp_server::ls_types::notification::PublishDiagnostics;
use tower_lsp_server::ls_types::{Diagnostic, DiagnosticSeverity, PublishDiagnosticsParams, Uri};

use super::LspDoor;
use crate::wording::counted;

pub const SOURCE: &str = "pillion";
const MOST_LINES: usize = 24;
const LONGEST_LINE: usize = 240;

impl LspDoor {
    /// Runs for as long as the server does.
    pub(super) async fn publish_hunks(self: Arc<Self>) {
        let (mut buffers, mut shown) =
            (self.buffers.watch(), HashMap::<String, (Uri, Vec<Diagnostic>)>::new());
        let publish = |uri: &Uri, diagnostics: &[Diagnostic]| {
            self.client.notify::<PublishDiagnostics>(PublishDiagnosticsParams::new(
                uri.clone(),
                diagnostics.to_vec(),
                None,
            ));
        };
        loop {
            tokio::select! {
                _ = buffers.changed() => {}
                () = self.hunks_changed.notified() => {}
            }
            let mut current = HashMap::<String, (Uri, Vec<Diagnostic>)>::new();
            for file in self.live.all().iter().flat_map(|session| session.workspace().review()) {
                let Some(uri) = self.client.uri(&file.path) else { continue };
                // An editor may forget a file's diagnostics as it opens or closes it.
                let key = format!("{} {}", uri.as_str(), self.buffers.text(&file.path).is_some());
                let (_, diagnostics) = current.entry(key).or_insert((uri, Vec::new()));
                diagnostics.extend(file.hunks.iter().map(|hunk| self.diagnostic(&file, hunk)));
            }
            for (uri, _) in shown.values().filter(|(uri, _)| current.values().all(|(kept, _)| kept != uri)) {
                publish(uri, &[]);
            }
            for (_, (uri, diagnostics)) in current.iter().filter(|(key, now)| shown.get(*key) != Some(now)) {
                publish(uri, diagnostics);
            }
            shown = current;
        }
    }

    fn diagnostic(&self, file: &ReviewedFile, hunk: &Hunk) -> Diagnostic {
        let severity = match hunk.kind {
            _ if hunk.conflicted => DiagnosticSeverity::WARNING,
            HunkKind::Proposed => DiagnosticSeverity::INFORMATION,
            HunkKind::Applied => DiagnosticSeverity::HINT,
        };
        Diagnostic {
            range: self.client.range(file.hunks.text(), visible_span(file.hunks.text(), hunk)),
            severity: Some(severity),
            source: Some(SOURCE.to_owned()),
            message: message(file, hunk),
            ..Diagnostic::default()
        }
    }
}

/// A hunk's place on lines that the editor shows: without its last line ending, and never past the
/// last line.
pub fn visible_span(text: &Rope, hunk: &Hunk) -> Span {
    let mut end = hunk.span.end;
    if !hunk.span.is_empty() || end == text.len_bytes() {
        for ending in [b'\n', b'\r'] {
            end -= usize::from(end > 0 && text.byte(end - 1) == ending);
        }
    }
    Span::new(hunk.span.start.min(end), end)
}

/// Says what the other text is, since the editor shows only the current one.
fn message(file: &ReviewedFile, hunk: &Hunk) -> String {
    let side = if hunk.span.start == file.hunks.text().len_bytes() { "below" } else { "above" };
    let (heading, sign) = match hunk.kind {
        HunkKind::Proposed if hunk.conflicted => ("Conflicts with your typing. Proposed".to_owned(), '+'),
        HunkKind::Proposed if file.is_new => ("Proposed new file".to_owned(), '+'),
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
