//! Keeps what waits in view in Helix, as diagnostics: approvals in every open document, on the line
//! where the user last worked, and unread messages in the chat.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use pillion_engine::{Approval, Question};
use pillion_text::one_line;
use tower_lsp_server::ls_types::notification::PublishDiagnostics;
use tower_lsp_server::ls_types::{self as lsp, Diagnostic, DiagnosticSeverity, Uri};

use crate::lsp::LspDoor;
use crate::lsp::stock::chat_text;
use crate::render::wording::approval_line;

/// Not the hunks' source, since scripts count those.
pub const SOURCE: &str = "agent";
const LONGEST: usize = 200;

#[derive(Default)]
pub struct Notes {
    /// LSP never says where the cursor is, but typing and code actions give it away.
    lines: Mutex<HashMap<PathBuf, u32>>,
    /// A document's diagnostics are replaced as a whole, so each kind is sent with the last of the other.
    sent: Mutex<HashMap<Uri, Sent>>,
}

#[derive(Default)]
struct Sent {
    hunks: Vec<Diagnostic>,
    notes: Vec<Diagnostic>,
}

impl Notes {
    pub fn cursor_at(&self, path: &Path, line: u32) {
        self.lines.lock().insert(path.to_owned(), line);
    }

    /// The agent's own edits come back as changes too, and only push the line about.
    pub fn changed(&self, path: &Path, change: &lsp::TextDocumentContentChangeEvent) {
        let Some(lsp::Range { start, end }) = change.range else { return };
        let new_end = start.line + change.text.matches('\n').count() as u32;
        if change.text.trim().chars().nth(1).is_none() && end.line <= start.line + 1 {
            self.cursor_at(path, new_end);
        } else if let Some(line) = self.lines.lock().get_mut(path).filter(|line| **line >= start.line) {
            *line = new_end + line.saturating_sub(end.line);
        }
    }

    pub fn closed(&self, path: &Path) {
        self.lines.lock().remove(path);
    }
}

/// What waits, with a question's options. Those of a plan are always the same, and would fill the line.
pub fn waiting_line(approval: &Approval) -> String {
    match &approval.question {
        Question::Choice { options, .. } if approval.card.tool != "plan" => {
            format!("{} [{}]", approval_line(approval), options.join(" | "))
        }
        _ => approval_line(approval),
    }
}

/// The same, with Helix's keys for the code actions that answer it.
pub fn asking_line(approval: &Approval) -> String {
    format!("{} (Space a)", waiting_line(approval))
}

impl LspDoor {
    /// Sends a document's hunks, and its notes with them.
    pub(in crate::lsp) fn publish(&self, uri: Uri, hunks: Vec<Diagnostic>) {
        match self.is_helix {
            true => self.resend(uri, |sent| sent.hunks = hunks),
            false => self.send_diagnostics(uri, hunks),
        }
    }

    pub(in crate::lsp) fn publish_notes(&self) {
        let mut wanted = self.notes_by_document();
        for (uri, sent) in self.notes.sent.lock().iter() {
            if *wanted.entry(uri.clone()).or_default() == sent.notes {
                wanted.remove(uri);
            }
        }
        wanted.into_iter().for_each(|(uri, notes)| self.resend(uri, |sent| sent.notes = notes));
    }

    fn resend(&self, uri: Uri, change: impl FnOnce(&mut Sent)) {
        let mut all = self.notes.sent.lock();
        let mut sent = all.remove(&uri).unwrap_or_default();
        change(&mut sent);
        let diagnostics = [&sent.hunks[..], &sent.notes].concat();
        if !diagnostics.is_empty() {
            all.insert(uri.clone(), sent);
        }
        self.send_diagnostics(uri, diagnostics);
    }

    fn send_diagnostics(&self, uri: Uri, diagnostics: Vec<Diagnostic>) {
        self.client.notify::<PublishDiagnostics>(lsp::PublishDiagnosticsParams::new(uri, diagnostics, None));
    }

    fn notes_by_document(&self) -> HashMap<Uri, Vec<Diagnostic>> {
        let approvals: Vec<_> = self.live.all().iter().flat_map(|session| session.approvals()).collect();
        let queued = self.current().map(|session| session.queued()).unwrap_or_default();
        if approvals.is_empty() && queued.is_empty() {
            return HashMap::new();
        }
        let unread = queued.iter().map(|queued| {
            format!("{}: {}", if queued.steers { "At the next step" } else { "After the turn" }, queued.text)
        });
        let unread = unread.collect::<Vec<_>>().join(" | ");
        let of_document = |(path, uri): (PathBuf, Uri)| {
            let text = self.buffers.text(&path)?;
            let heading = self.is_chat(&path).then(|| chat_text::heading_line(&text)).flatten();
            let worked_on = || self.notes.lines.lock().get(&path).map_or(0, |line| *line as usize);
            // The empty line after the last newline cannot be shown.
            let line =
                heading.map_or_else(worked_on, |line| line + 1).min(text.len_lines().saturating_sub(2));
            // Helix counts only warnings and errors in its status line. At a line's end it shows the last one,
            // which must be the one that leads the code actions.
            let asking = approvals.iter().enumerate().rev().map(|(index, approval)| {
                let count = approvals.len();
                let place = if count > 1 { format!("{} of {count}: ", index + 1) } else { String::new() };
                note(line, DiagnosticSeverity::WARNING, &(place + &asking_line(approval)))
            });
            let unread = (heading.filter(|_| !unread.is_empty()))
                .map(|line| note(line.saturating_sub(1), DiagnosticSeverity::INFORMATION, &unread));
            Some((uri, asking.chain(unread).collect::<Vec<_>>())).filter(|(_, notes)| !notes.is_empty())
        };
        self.client.open_documents().into_iter().filter_map(of_document).collect()
    }
}

fn note(line: usize, severity: DiagnosticSeverity, text: &str) -> Diagnostic {
    let start = lsp::Position::new(line as u32, 0);
    Diagnostic {
        range: lsp::Range::new(start, start),
        severity: Some(severity),
        source: Some(SOURCE.to_owned()),
        message: one_line(text, LONGEST),
        ..Diagnostic::default()
    }
}
