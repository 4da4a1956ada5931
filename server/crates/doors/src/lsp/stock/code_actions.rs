//! Works out the code actions at a place, and the lenses of a document. Editors preselect the first action, so
//! that one is harmless unless the cursor is on a hunk.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_engine::Session;
use pillion_text::{Rope, lines_of_span, one_line};
use pillion_workspace::{ReviewedFile, resolve};
use tower_lsp_server::ls_types::{self as lsp, CodeActionKind, CodeActionOrCommand};

use super::action::{Action, Topic};
use super::chat::Chat;
use super::diagnostics::Diagnostics;
use super::offers::{self, Offer, Scope};
use super::{command, comments, pending};
use crate::live::Live;
use crate::lsp::client::Client;
use crate::lsp::sync::Documents;
use crate::lsp::uris;
use crate::page_files::PageFolder;
use crate::ranges::{self, lines};
use crate::review::{on_lines, visible_span};

/// Every action is a plain quick fix and none is preferred, so that nothing can pick one on save.
const KIND: CodeActionKind = CodeActionKind::QUICKFIX;
/// How many lines of a selection are searched for `ai:` comments.
const MOST_LINES_SEARCHED: usize = 200;
/// How many of other servers' diagnostics get a `Fix`.
const MOST_FIXES: usize = 5;

pub struct CodeActions {
    pub(super) live: Arc<Live>,
    pub(super) client: Client,
    pub(super) documents: Documents,
    pub(super) page_folder: Arc<PageFolder>,
    pub(super) chat: Arc<Chat>,
    pub(super) diagnostics: Arc<Diagnostics>,
}

impl CodeActions {
    pub async fn at(&self, params: &lsp::CodeActionParams) -> lsp::CodeActionResponse {
        let only = params.context.only.as_ref();
        if only.is_some_and(|only| !only.contains(&KIND) && !only.contains(&CodeActionKind::EMPTY)) {
            return Vec::new();
        }
        let uri = &params.text_document.uri;
        let path =
            self.documents.path(uri).or_else(|| Some(resolve(&uris::to_path(uri)?))).unwrap_or_default();
        self.diagnostics.cursor_at(&path, params.range.start.line);
        let is_chat = self.chat.is_at(&path).await;
        self.offers(&path, is_chat, params).into_iter().filter_map(|offer| self.code_action(offer)).collect()
    }

    /// Each hunk's actions, as lenses above it.
    pub fn lenses(&self, uri: &lsp::Uri) -> Vec<lsp::CodeLens> {
        let Some(path) = self.documents.path(uri) else { return Vec::new() };
        let mut lenses = Vec::new();
        for file in reviewed_files(&self.live.all(), &self.documents).iter().filter(|file| file.path == path)
        {
            let text = file.hunks.text();
            let parts = file.hunks.linked_parts();
            for hunk in file.hunks.iter() {
                let start = self.client.range(text, visible_span(text, hunk)).start;
                lenses.extend(offers::for_hunks(&[hunk], &parts).into_iter().map(|offer| lsp::CodeLens {
                    range: lsp::Range::new(start, start),
                    command: command::carrying(offer.title, &offer.action),
                    data: None,
                }));
            }
        }
        lenses
    }

    fn code_action(&self, Offer { title, action }: Offer) -> Option<CodeActionOrCommand> {
        let command = command::carrying(title.clone(), &action)?;
        Some(if self.client.capabilities.takes_action_literals {
            lsp::CodeAction { title, kind: Some(KIND), command: Some(command), ..Default::default() }.into()
        } else {
            command.into()
        })
    }

    fn offers(&self, path: &Path, is_chat: bool, params: &lsp::CodeActionParams) -> Vec<Offer> {
        let sessions = self.live.all();
        let files = reviewed_files(&sessions, &self.documents);
        let selected = lines(params.range);
        let show_pending = || Offer::new("Show pending", Action::ShowPending);

        let in_this_file = || files.iter().filter(|file| file.path == path);
        let parts: HashMap<_, _> = in_this_file().flat_map(|file| file.hunks.linked_parts()).collect();
        let hunks = Vec::from_iter(in_this_file().flat_map(|file| on_lines(file, &selected)));
        let mut all = offers::for_hunks(&hunks, &parts);
        if is_chat && self.chat.has_draft() {
            all.push(Offer::new("Send", Action::Send));
        }

        let mut waiting = offers::for_rewinds(&sessions);
        waiting.extend(offers::for_approvals(&sessions));
        // With only one file in review, the actions for all files say the same.
        if let Some(subject) = self.file_shown_at(path, *selected.start(), &sessions)
            && files.iter().any(|file| file.path != subject)
        {
            let of_subject = Vec::from_iter(files.iter().filter(|file| file.path == subject));
            waiting.extend(offers::for_files(&of_subject, Scope::File));
        }
        waiting.extend(offers::for_files(&Vec::from_iter(&files), Scope::All));
        waiting.extend(in_this_file().find_map(|file| comment_on_hunk(file, params.range)));
        let buffers = self.documents.buffers();
        let annotations =
            Vec::from_iter(sessions.iter().flat_map(|session| session.annotations_as_seen_in(buffers)));
        waiting.extend(offers::for_annotations(&annotations, path, &selected));
        all.extend((!waiting.is_empty()).then(show_pending));
        all.extend(waiting);

        if let Some(text) = self.documents.text(path).filter(|_| !self.page_folder.is_page(path)) {
            all.extend(self.prompt_offers(path, &text, params));
        }

        // A task may be a server that runs all day, so these come last.
        let mut running = offers::for_tasks(&sessions);
        if is_chat && (self.live.submissions.has_any() || sessions.iter().any(|session| session.is_busy())) {
            running.push(Offer::new("Cancel the turn", Action::Cancel));
        }
        all.extend((all.is_empty() && !running.is_empty()).then(show_pending));
        all.extend(running);
        all
    }

    /// The file that a line of a document is about. That is the document itself, except in the page of what is
    /// pending, where it is the file whose diff has the line.
    fn file_shown_at(&self, path: &Path, line: usize, sessions: &[Arc<Session>]) -> Option<PathBuf> {
        if self.page_folder.is_page(path) && pending::is_at(path) {
            pending::file_at_line(&self.documents.text(path)?, line, sessions)
        } else {
            Some(path.to_owned())
        }
    }

    /// The actions that make a prompt of an `ai:` comment, another server's diagnostic or the selection.
    fn prompt_offers(&self, path: &Path, text: &Rope, params: &lsp::CodeActionParams) -> Vec<Offer> {
        let range = params.range;
        let ask = |topic, range| Action::Ask { topic, path: path.to_owned(), range };
        let selected = text.byte_slice(self.client.span(text, range).range());
        // Helix's cursor is a selection of one character, which may be a CRLF.
        let is_selection = selected.len_chars() >= 2 && selected != "\r\n";
        let mut offers = comment_offers(path, text, range, is_selection);
        let of_others = params.context.diagnostics.iter().filter(|found| !self.diagnostics.is_own(found));
        for diagnostic in of_others.take(MOST_FIXES) {
            let title = format!("Fix: {}", one_line(&diagnostic.message, 60));
            offers.push(Offer::new(
                title,
                ask(Topic::Diagnostic(diagnostic.message.clone()), diagnostic.range),
            ));
        }
        if is_selection {
            offers.push(Offer::new("Explain the selection", ask(Topic::Selection, range)));
            offers
                .push(Offer::new("Edit the selection…", Action::BeginEdit { path: path.to_owned(), range }));
            // This request is the only way that a stock editor tells of its selection.
            let selection = ranges::selection(path, text, range, self.client.capabilities.columns);
            self.documents.buffers().select(Some(selection));
        }
        offers
    }
}

fn reviewed_files(sessions: &[Arc<Session>], documents: &Documents) -> Vec<ReviewedFile> {
    sessions.iter().flat_map(|session| session.workspace().review_as_seen_in(documents.buffers())).collect()
}

/// The comment is about the selection if that has several lines, and otherwise about the hunk under the cursor.
fn comment_on_hunk(file: &ReviewedFile, selection: lsp::Range) -> Option<Offer> {
    let selected = lines(selection);
    let (first, last) = lines_of_span(file.hunks.text(), on_lines(file, &selected).next()?.span);
    let [start, end] = [first - 1, last].map(|line| lsp::Position::new(line as u32, 0));
    let range = if selected.start() < selected.end() { selection } else { lsp::Range::new(start, end) };
    Some(Offer::new("Comment on hunk…", Action::BeginComment { path: file.path.clone(), range }))
}

fn comment_offers(path: &Path, text: &Rope, range: lsp::Range, is_selection: bool) -> Vec<Offer> {
    let (first, last) = lines(range).into_inner();
    let mut found: Vec<_> =
        (first..=last).take(MOST_LINES_SEARCHED).filter_map(|line| comments::find(text, line)).collect();
    found.dedup();
    let offer = |comment: comments::Comment| {
        let title = format!("Do this: {}", one_line(&comment.instruction, 60));
        // If the selection holds more than the comment, the comment is about the selection.
        let holds_more = is_selection && (first < *comment.lines.start() || last > *comment.lines.end());
        let action = Action::DoComment {
            path: path.to_owned(),
            line: *comment.lines.start(),
            instruction: comment.instruction,
            selected: holds_more.then_some((first, last)),
        };
        Offer::new(title, action)
    };
    found.into_iter().map(offer).collect()
}
