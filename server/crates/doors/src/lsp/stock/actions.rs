//! Works out the code actions at a place. Editors preselect the first, so that one is harmless unless
//! the cursor is on a hunk.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_engine::{Answer, RewindScope, Session};
use pillion_text::{Hunk, Rope, one_line};
use pillion_workspace::ReviewedFile;
use serde::{Deserialize, Serialize};
use tower_lsp_server::ls_types as lsp;

use super::commands;
use super::comments;
use super::diagnostics;
use crate::lsp::LspDoor;
use crate::lsp::quirks::notes;
use crate::lsp::uris;
use crate::ranges::{self, lines};
use crate::render::wording::{answer_label, counted};
use crate::review::{Verb, on_lines};

/// The argument of the `pillion.action` command. It names exactly what the user was shown, so an
/// action that has gone stale does nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Action {
    Decide {
        verb: Verb,
        hunks: Vec<u64>,
    },
    /// `answer` counts the answers that the approval takes.
    Answer {
        approval: u64,
        answer: usize,
    },
    ShowChat,
    ShowPending,
    ShowTask {
        id: String,
    },
    /// Starts a `/type` in the chat.
    TypeIntoTask {
        id: String,
    },
    StopTask {
        id: String,
    },
    Rewind {
        preview: u64,
        files: bool,
        conversation: bool,
        commands: bool,
    },
    CancelRewind,
    Send,
    Cancel,
    /// An `ai:` comment, which is about the block around it unless lines are `selected`.
    DoComment {
        path: PathBuf,
        line: usize,
        instruction: String,
        selected: Option<(usize, usize)>,
    },
    /// An inline edit that still needs its instruction.
    BeginEdit {
        path: PathBuf,
        range: lsp::Range,
    },
    Ask {
        topic: Topic,
        path: PathBuf,
        range: lsp::Range,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Selection,
    Diagnostic(String),
}

type Offer = (String, Action);

pub(in crate::lsp) fn command((title, action): Offer) -> lsp::Command {
    lsp::Command::new(title, commands::ACTION.to_owned(), Some(vec![serde_json::json!(action)]))
}

impl LspDoor {
    pub(in crate::lsp) fn code_actions(&self, params: &lsp::CodeActionParams) -> lsp::CodeActionResponse {
        // Every action is a plain quick fix and none is preferred, so nothing on save can pick one.
        let kind = lsp::CodeActionKind::QUICKFIX;
        if params
            .context
            .only
            .as_ref()
            .is_some_and(|only| !only.contains(&kind) && !only.contains(&lsp::CodeActionKind::EMPTY))
        {
            return Vec::new();
        }
        let uri = &params.text_document.uri;
        let path = self
            .client
            .path(uri)
            .or_else(|| Some(pillion_workspace::resolve(&uris::to_path(uri)?)))
            .unwrap_or_default();
        let sessions = self.live.all();
        let files: Vec<_> = sessions.iter().flat_map(|session| session.workspace().review()).collect();
        let is_chat = self.is_chat(&path);

        let selected = lines(params.range);
        self.notes.cursor_at(&path, params.range.start.line);
        let here: Vec<_> = files
            .iter()
            .filter(|file| file.path == path)
            .flat_map(|file| on_lines(file, &selected))
            .collect();
        let mut offers = hunk_offers(&here);
        if is_chat && self.has_draft() {
            offers.push(("Send".to_owned(), Action::Send));
        }
        let show_pending = || ("Show pending".to_owned(), Action::ShowPending);
        // With one file in review, "all" says the same.
        let this_file = self
            .file_shown_at(&path, *selected.start())
            .filter(|this| files.iter().any(|file| file.path != *this));
        let of_this_file: Vec<_> =
            files.iter().filter(|file| Some(&file.path) == this_file.as_ref()).collect();
        let waiting = [
            rewind_offers(&sessions),
            approval_offers(&sessions),
            review_offers(&of_this_file, "file"),
            review_offers(&Vec::from_iter(&files), "all"),
        ]
        .concat();
        offers.extend((!waiting.is_empty()).then(show_pending));
        offers.extend(waiting);
        if let Some(text) = self.buffers.text(&path).filter(|_| !self.pages.holds(&path)) {
            offers.extend(self.prompt_offers(&path, &text, params));
        }
        // A server may run all day, so these come last.
        let mut running = task_offers(&sessions);
        if is_chat && sessions.iter().any(|session| session.is_busy()) {
            running.push(("Cancel the turn".to_owned(), Action::Cancel));
        }
        offers.extend((offers.is_empty() && !running.is_empty()).then(show_pending));
        offers.extend(running);
        let action = |offer: Offer| {
            let (title, command) = (offer.0.clone(), Some(command(offer)));
            lsp::CodeAction { title, kind: Some(kind.clone()), command, ..Default::default() }.into()
        };
        offers.into_iter().map(action).collect()
    }

    fn prompt_offers(&self, path: &Path, text: &Rope, params: &lsp::CodeActionParams) -> Vec<Offer> {
        let ask = |topic, range| Action::Ask { topic, path: path.to_owned(), range };
        let mut offers = Vec::new();
        let selection = self.client.span(text, params.range);
        // Helix's cursor is a selection of one character, which may be a CRLF.
        let is_selection = text.byte_slice(selection.range()).len_chars() >= 2
            && text.byte_slice(selection.range()) != "\r\n";
        let mut found: Vec<_> =
            lines(params.range).take(200).filter_map(|line| comments::find(text, line)).collect();
        found.dedup();
        for comment in found {
            let title = one_line(&comment.instruction, 60);
            // A selection that holds more than the comment is what it is about.
            let (start, end) = lines(params.range).into_inner();
            let about = is_selection && (start < *comment.lines.start() || end > *comment.lines.end());
            let action = Action::DoComment {
                path: path.to_owned(),
                line: *comment.lines.start(),
                instruction: comment.instruction,
                selected: about.then_some((start, end)),
            };
            offers.push((format!("Do this: {title}"), action));
        }
        let is_ours = |found: &lsp::Diagnostic| match found.source.as_deref() {
            Some(notes::SOURCE) => self.is_helix,
            source => source == Some(diagnostics::SOURCE),
        };
        for diagnostic in params.context.diagnostics.iter().filter(|found| !is_ours(found)).take(5) {
            let title = format!("Fix: {}", one_line(&diagnostic.message, 60));
            offers.push((title, ask(Topic::Diagnostic(diagnostic.message.clone()), diagnostic.range)));
        }
        if is_selection {
            offers.push(("Explain the selection".to_owned(), ask(Topic::Selection, params.range)));
            offers.push((
                "Edit the selection…".to_owned(),
                Action::BeginEdit { path: path.to_owned(), range: params.range },
            ));
            // All that a stock editor ever tells of its selection.
            self.buffers.select(Some(ranges::selection(path, text, params.range, self.client.columns)));
        }
        offers
    }
}

/// What can be done with these hunks, which are under the cursor.
pub(in crate::lsp) fn hunk_offers(here: &[&Hunk]) -> Vec<Offer> {
    // The harmless verb leads wherever the other would replace the user's text.
    let verbs = [
        (Verb::Accept, "Accept hunk"),
        (Verb::Reject, "Reject hunk"),
        (Verb::Keep, "Keep hunk"),
        (Verb::Revert, "Revert hunk"),
        (Verb::AcceptOverTyping, "Replace my text with the proposal"),
        (Verb::RevertOverTyping, "Replace my text with the original"),
    ];
    let offer = |(verb, title): (Verb, &str)| {
        let hunks = verb.pick(here.iter().copied());
        let title =
            if hunks.len() > 1 { format!("{title} ({} selected)", hunks.len()) } else { title.to_owned() };
        (!hunks.is_empty()).then_some((title, Action::Decide { verb, hunks }))
    };
    verbs.into_iter().filter_map(offer).collect()
}

/// `scope` ends each title, as in "Accept all".
fn review_offers(files: &[&ReviewedFile], scope: &str) -> Vec<Offer> {
    let verbs =
        [(Verb::Accept, "Accept"), (Verb::Reject, "Reject"), (Verb::Keep, "Keep"), (Verb::Revert, "Revert")];
    let offer = |(verb, title): (Verb, &str)| {
        let by_file: Vec<_> =
            files.iter().map(|file| verb.pick(file.hunks.iter())).filter(|hunks| !hunks.is_empty()).collect();
        let hunks = by_file.concat();
        let spread =
            if scope == "all" { format!(" in {}", counted(by_file.len(), "file")) } else { String::new() };
        let title = format!("{title} {scope} ({}{spread})", counted(hunks.len(), "hunk"));
        (!hunks.is_empty()).then_some((title, Action::Decide { verb, hunks }))
    };
    verbs.into_iter().filter_map(offer).collect()
}

fn approval_offers(sessions: &[Arc<Session>]) -> Vec<Offer> {
    let mut offers = Vec::new();
    for approval in sessions.iter().flat_map(|session| session.approvals()) {
        for (index, answer) in approval.question.answers().iter().enumerate() {
            let label = answer_label(answer, &approval.question);
            let title = match answer {
                Answer::Always | Answer::AlwaysExactly => label,
                // The model's words must not pose as an action of ours.
                Answer::Chosen(_) => format!("Answer: {label}"),
                _ => format!("{label}: {}", approval.card.title),
            };
            offers.push((title, Action::Answer { approval: approval.id, answer: index }));
        }
    }
    offers
}

fn task_offers(sessions: &[Arc<Session>]) -> Vec<Offer> {
    let running = sessions.iter().flat_map(|session| session.running_tasks());
    let offers = running.flat_map(|task| {
        let (id, command) = (task.id.clone(), one_line(&task.command, 60));
        let typing = task
            .takes_input()
            .then(|| (format!("Type into task: {command}"), Action::TypeIntoTask { id: id.clone() }));
        let showing = (format!("Show task: {command}"), Action::ShowTask { id: id.clone() });
        [showing]
            .into_iter()
            .chain(typing)
            .chain([(format!("Stop task: {command}"), Action::StopTask { id })])
    });
    offers.collect()
}

/// The plain confirmation leads, and does what was asked for.
fn rewind_offers(sessions: &[Arc<Session>]) -> Vec<Offer> {
    let mut offers = Vec::new();
    for preview in sessions.iter().filter_map(|session| session.pending_rewind()) {
        let asked = preview.scope;
        let scope = |files, conversation, commands| RewindScope { files, conversation, commands };
        let (both, has_commands) = (asked.files && asked.conversation, !preview.command_diffs.is_empty());
        let scopes = [
            (true, "Confirm rewind", asked),
            (
                asked.files && has_commands && !asked.commands,
                "Rewind, also what may be yours",
                scope(true, asked.conversation, true),
            ),
            (both, "Rewind only the files", scope(true, false, asked.commands)),
            (both, "Rewind only the conversation", scope(false, true, false)),
        ];
        for (_, title, RewindScope { files, conversation, commands }) in
            scopes.into_iter().filter(|(fits, ..)| *fits)
        {
            offers.push((
                title.to_owned(),
                Action::Rewind { preview: preview.id, files, conversation, commands },
            ));
        }
        offers.push(("Cancel the rewind".to_owned(), Action::CancelRewind));
    }
    offers
}
