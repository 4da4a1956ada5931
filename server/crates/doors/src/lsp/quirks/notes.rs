//! Keeps what waits in view in Helix. A note is a diagnostic: each approval has one in every open document, on the
//! line where the user last worked, and the messages that the model has yet to read have one in the chat.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use pillion_text::{Rope, one_line};
use tower_lsp_server::ls_types::{self as lsp, Diagnostic, DiagnosticSeverity, Uri};

use crate::page_files::chat_text;

/// The notes' source differs from the hunks', since scripts count those.
pub const SOURCE: &str = "agent";
const LONGEST_NOTE: usize = 200;

/// What the notes tell of.
pub struct Waiting {
    /// One line for each approval.
    pub approvals: Vec<String>,
    /// One line for each message that the model has yet to read.
    pub unread: Vec<String>,
}

#[derive(Default)]
pub struct Notes {
    /// The line of each document where the user last worked. LSP never says where the cursor is, but typing and
    /// requests for code actions give it away.
    cursor_lines: HashMap<PathBuf, u32>,
    /// A document's diagnostics are replaced as a whole, so new hunks are sent with the last notes, and the reverse.
    sent: HashMap<Uri, Sent>,
}

#[derive(Default)]
struct Sent {
    hunks: Vec<Diagnostic>,
    notes: Vec<Diagnostic>,
}

impl Notes {
    pub fn cursor_at(&mut self, path: &Path, line: u32) {
        self.cursor_lines.insert(path.to_owned(), line);
    }

    /// A change as small as a keystroke shows where the cursor is. A larger one may be the agent's edit, and only
    /// shifts the line.
    pub fn changed(&mut self, path: &Path, change: &lsp::TextDocumentContentChangeEvent) {
        let Some(lsp::Range { start, end }) = change.range else { return };
        let new_end = start.line + change.text.matches('\n').count() as u32;
        if change.text.trim().chars().nth(1).is_none() && end.line <= start.line + 1 {
            self.cursor_at(path, new_end);
        } else if let Some(line) = self.cursor_lines.get_mut(path).filter(|line| **line >= start.line) {
            *line = new_end + line.saturating_sub(end.line);
        }
    }

    pub fn closed(&mut self, path: &Path) {
        self.cursor_lines.remove(path);
    }

    /// The notes that one open document should have.
    pub fn for_document(
        &self,
        path: &Path,
        text: &Rope,
        is_chat: bool,
        waiting: &Waiting,
    ) -> Vec<Diagnostic> {
        let heading = if is_chat { chat_text::heading_line(text) } else { None };
        let line = match heading {
            Some(heading) => heading + 1,
            None => self.cursor_lines.get(path).map_or(0, |line| *line as usize),
        };
        // The empty line after the last newline cannot be shown.
        let line = line.min(text.len_lines().saturating_sub(2));
        let count = waiting.approvals.len();
        let mut notes = Vec::new();
        // Helix counts only warnings and errors in its status line. At a line's end it shows the last one, which
        // must be the approval that leads the code actions.
        for (index, approval) in waiting.approvals.iter().enumerate().rev() {
            let place = if count > 1 { format!("{} of {count}: ", index + 1) } else { String::new() };
            notes.push(note(line, DiagnosticSeverity::WARNING, &(place + approval)));
        }
        if let Some(heading) = heading.filter(|_| !waiting.unread.is_empty()) {
            notes.push(note(
                heading.saturating_sub(1),
                DiagnosticSeverity::INFORMATION,
                &waiting.unread.join(" | "),
            ));
        }
        notes
    }

    /// Returns all diagnostics that the document has now.
    pub fn set_hunks(&mut self, uri: &Uri, hunks: Vec<Diagnostic>) -> Vec<Diagnostic> {
        self.update(uri, |sent| sent.hunks = hunks)
    }

    /// Replaces the notes of all documents. Returns all diagnostics of each document whose notes have changed.
    pub fn set_notes(&mut self, mut wanted: HashMap<Uri, Vec<Diagnostic>>) -> Vec<(Uri, Vec<Diagnostic>)> {
        for uri in self.sent.keys() {
            wanted.entry(uri.clone()).or_default();
        }
        let mut changed = Vec::new();
        for (uri, notes) in wanted {
            if notes != self.sent.get(&uri).map_or(&[][..], |sent| &sent.notes) {
                let diagnostics = self.update(&uri, |sent| sent.notes = notes);
                changed.push((uri, diagnostics));
            }
        }
        changed
    }

    fn update(&mut self, uri: &Uri, change: impl FnOnce(&mut Sent)) -> Vec<Diagnostic> {
        let mut sent = self.sent.remove(uri).unwrap_or_default();
        change(&mut sent);
        let diagnostics = [&sent.hunks[..], &sent.notes].concat();
        if !diagnostics.is_empty() {
            self.sent.insert(uri.clone(), sent);
        }
        diagnostics
    }
}

fn note(line: usize, severity: DiagnosticSeverity, text: &str) -> Diagnostic {
    let start = lsp::Position::new(line as u32, 0);
    Diagnostic {
        range: lsp::Range::new(start, start),
        severity: Some(severity),
        source: Some(SOURCE.to_owned()),
        message: one_line(text, LONGEST_NOTE),
        ..Diagnostic::default()
    }
}
