//! Works out the code actions at a place. Editors preselect the first, so that one is harmless unless
//! the cursor is on a hunk.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_agent::{Session, one_line};
use pillion_text::{Hunk, HunkKind, Rope, Span};
use pillion_workspace::ReviewedFile;
use serde::{Deserialize, Serialize};
use tower_lsp_server::ls_types as lsp;

use super::diagnostics::{SOURCE, visible_span};
use super::{LspDoor, commands, comments, uris};
use crate::wording::{answer_label, counted};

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
    ShowPending,
    ShowTask {
        id: String,
    },
    StopTask {
        id: String,
    },
    Send,
    Cancel,
    Ask {
        topic: Topic,
        path: PathBuf,
        range: lsp::Range,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Accept,
    Reject,
    AcceptOverTyping,
    Keep,
    Revert,
    RevertOverTyping,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Comment(String),
    Selection,
    Diagnostic(String),
}

type Offer = (String, Action);

impl LspDoor {
    pub(super) fn code_actions(&self, params: &lsp::CodeActionParams) -> lsp::CodeActionResponse {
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

        let mut offers = hunk_offers(files.iter().filter(|file| file.path == path), &lines(params.range));
        if is_chat && self.has_draft() {
            offers.push(("Send".to_owned(), Action::Send));
        }
        let show_pending = || ("Show pending".to_owned(), Action::ShowPending);
        let waiting = [approval_offers(&sessions), review_offers(&files)].concat();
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
        let action = |(title, action): Offer| {
            let command = lsp::Command::new(
                title.clone(),
                commands::ACTION.to_owned(),
                Some(vec![serde_json::json!(action)]),
            );
            lsp::CodeAction { title, kind: Some(kind.clone()), command: Some(command), ..Default::default() }
                .into()
        };
        offers.into_iter().map(action).collect()
    }

    fn prompt_offers(&self, path: &Path, text: &Rope, params: &lsp::CodeActionParams) -> Vec<Offer> {
        let ask = |topic, range| Action::Ask { topic, path: path.to_owned(), range };
        let mut offers = Vec::new();
        for number in lines(params.range).take(200) {
            let Some(line) = text.get_line(number).filter(|line| line.len_bytes() < 4096) else { continue };
            if let Some(instruction) = comments::instruction(&line.to_string()) {
                let range = self.client.range(text, Span::at(text.line_to_byte(number)));
                offers.push((
                    format!("Do this: {}", one_line(instruction, 60)),
                    ask(Topic::Comment(instruction.to_owned()), range),
                ));
            }
        }
        for diagnostic in
            params.context.diagnostics.iter().filter(|found| found.source.as_deref() != Some(SOURCE)).take(5)
        {
            let title = format!("Fix: {}", one_line(&diagnostic.message, 60));
            offers.push((title, ask(Topic::Diagnostic(diagnostic.message.clone()), diagnostic.range)));
        }
        // Helix's cursor is a selection of one character, which may be a CRLF.
        let selected = text.byte_slice(self.client.span(text, params.range).range());
        if selected.len_chars() >= 2 && selected != "\r\n" {
            offers.push(("Explain the selection".to_owned(), ask(Topic::Selection, params.range)));
        }
        offers
    }
}

/// The lines of a range, from zero. One that ends at the start of a line does not include it.
pub fn lines(range: lsp::Range) -> RangeInclusive<usize> {
    let spills = range.end.character == 0 && range.end.line > range.start.line;
    range.start.line as usize..=(range.end.line - u32::from(spills)).max(range.start.line) as usize
}

fn hunk_offers<'a>(
    files: impl Iterator<Item = &'a ReviewedFile>,
    selected: &RangeInclusive<usize>,
) -> Vec<Offer> {
    let mut here: Vec<&Hunk> = Vec::new();
    for file in files {
        let text = file.hunks.text();
        here.extend(file.hunks.iter().filter(|hunk| {
            let span = visible_span(text, hunk);
            let last = text.byte_to_line(if hunk.span.is_empty() { hunk.span.end } else { span.end });
            text.byte_to_line(span.start) <= *selected.end() && *selected.start() <= last
        }));
    }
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

fn review_offers(files: &[ReviewedFile]) -> Vec<Offer> {
    let verbs = [
        (Verb::Accept, "Accept all"),
        (Verb::Reject, "Reject all"),
        (Verb::Keep, "Keep all"),
        (Verb::Revert, "Revert all"),
    ];
    let offer = |(verb, title): (Verb, &str)| {
        let by_file: Vec<_> =
            files.iter().map(|file| verb.pick(file.hunks.iter())).filter(|hunks| !hunks.is_empty()).collect();
        let hunks = by_file.concat();
        let title =
            format!("{title} ({} in {})", counted(hunks.len(), "hunk"), counted(by_file.len(), "file"));
        (!hunks.is_empty()).then_some((title, Action::Decide { verb, hunks }))
    };
    verbs.into_iter().filter_map(offer).collect()
}

fn approval_offers(sessions: &[Arc<Session>]) -> Vec<Offer> {
    let mut offers = Vec::new();
    for approval in sessions.iter().flat_map(|session| session.approvals()) {
        for (index, answer) in approval.question.answers().iter().enumerate() {
            let label = answer_label(answer, &approval.question);
            let title = if *answer == pillion_agent::Answer::Always {
                label
            } else {
                format!("{label}: {}", approval.card.title)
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
        [
            (format!("Show task: {command}"), Action::ShowTask { id: id.clone() }),
            (format!("Stop task: {command}"), Action::StopTask { id }),
        ]
    });
    offers.collect()
}

impl Verb {
    pub fn kind(self) -> HunkKind {
        match self {
            Self::Accept | Self::Reject | Self::AcceptOverTyping => HunkKind::Proposed,
            Self::Keep | Self::Revert | Self::RevertOverTyping => HunkKind::Applied,
        }
    }

    /// The ids of the hunks that this verb is for.
    fn pick<'a>(self, hunks: impl Iterator<Item = &'a Hunk>) -> Vec<u64> {
        let fits = |hunk: &&Hunk| match self {
            _ if hunk.kind != self.kind() => false,
            Self::Accept | Self::Revert => !hunk.conflicted,
            Self::AcceptOverTyping | Self::RevertOverTyping => hunk.conflicted,
            Self::Reject | Self::Keep => true,
        };
        hunks.filter(fits).map(|hunk| hunk.id.0).collect()
    }
}
