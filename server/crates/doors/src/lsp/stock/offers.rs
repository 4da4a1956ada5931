//! The actions that are on offer for hunks, comments, findings, approvals, rewinds and tasks, with their titles.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use pillion_engine::Session;
use pillion_protocol::{Annotation, AnnotationKind, Answer, RewindScope};
use pillion_text::{Hunk, HunkId, LinkedPart, one_line};
use pillion_workspace::{Fate, ReviewedFile};
use tower_lsp_server::ls_types as lsp;

use super::action::{Action, Topic};
use crate::render::wording::{answer_label, counted};
use crate::review::Verb;

pub struct Offer {
    pub title: String,
    pub action: Action,
}

impl Offer {
    pub fn new(title: impl Into<String>, action: Action) -> Self {
        Self { title: title.into(), action }
    }
}

/// What can be done with the hunks under the cursor. `parts` must cover their files.
pub fn for_hunks(hunks: &[&Hunk], parts: &HashMap<HunkId, LinkedPart>) -> Vec<Offer> {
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
        let picked = verb.pick(hunks.iter().copied(), parts);
        let only = hunks.iter().find(|hunk| picked == [hunk.id.0]);
        // A conflicted part is dropped alone.
        let leading = only.filter(|hunk| !(hunk.conflicted && matches!(verb, Verb::Reject | Verb::Keep)));
        let title = match (picked.len(), leading.and_then(|hunk| parts.get(&hunk.id))) {
            (0, _) => return None,
            (1, Some(part)) => format!("{title} ({} parts)", part.count),
            (1, None) => title.to_owned(),
            (count, _) => format!("{title} ({count} selected)"),
        };
        Some(Offer::new(title, Action::Decide { verb, hunks: picked }))
    };
    verbs.into_iter().filter_map(offer).collect()
}

#[derive(Clone, Copy)]
pub enum Scope {
    /// The file that the cursor is in.
    File,
    All,
}

/// What can be done with all hunks of these files at once.
pub fn for_files(files: &[&ReviewedFile], scope: Scope) -> Vec<Offer> {
    let verbs =
        [(Verb::Accept, "Accept"), (Verb::Reject, "Reject"), (Verb::Keep, "Keep"), (Verb::Revert, "Revert")];
    let offer = |(verb, name): (Verb, &str)| {
        let picked = files.iter().map(|file| (*file, verb.pick_in(file)));
        let by_file: Vec<_> = picked.filter(|(_, hunks)| !hunks.is_empty()).collect();
        let hunks: Vec<_> = by_file.iter().flat_map(|(_, hunks)| hunks).copied().collect();
        // The two ends of a move count as one hunk in one file.
        let is_second_end = |file: &ReviewedFile| match file.fate(verb.kind()) {
            Some(Fate::Created { from: Some(from) }) => by_file.iter().any(|(old, _)| old.path == *from),
            _ => false,
        };
        let sizes: Vec<_> =
            by_file.iter().filter(|(file, _)| !is_second_end(file)).map(|(_, hunks)| hunks.len()).collect();
        let count = counted(sizes.iter().sum(), "hunk");
        let title = match scope {
            Scope::File => format!("{name} file ({count})"),
            Scope::All => format!("{name} all ({count} in {})", counted(sizes.len(), "file")),
        };
        (!hunks.is_empty()).then(|| Offer::new(title, Action::Decide { verb, hunks }))
    };
    verbs.into_iter().filter_map(offer).collect()
}

/// What can be done with the comments and the findings on these lines, which count from zero, and then with all.
pub fn for_annotations(all: &[Annotation], path: &Path, lines: &RangeInclusive<usize>) -> Vec<Offer> {
    let is_here = |one: &&Annotation| {
        one.path == path && *one.lines.start() <= lines.end() + 1 && *lines.start() < *one.lines.end()
    };
    let mut offers = Vec::new();
    for annotation in all.iter().filter(is_here) {
        let words = one_line(&annotation.text, 60);
        let remove = Action::RemoveAnnotations { ids: vec![annotation.id] };
        if annotation.kind == AnnotationKind::Comment {
            offers.push(Offer::new(format!("Remove comment: {words}"), remove));
            continue;
        }
        let [start, end] = [annotation.lines.start() - 1, *annotation.lines.end()]
            .map(|line| lsp::Position::new(line as u32, 0));
        let topic = Topic::Diagnostic(annotation.text.clone());
        let fix = Action::Ask { topic, path: path.to_owned(), range: lsp::Range::new(start, end) };
        offers.push(Offer::new(format!("Fix finding: {words}"), fix));
        offers.push(Offer::new(format!("Dismiss finding: {words}"), remove));
    }
    let ids = |kind| Vec::from_iter(all.iter().filter(|one| one.kind == kind).map(|one| one.id));
    let comment_count = ids(AnnotationKind::Comment).len();
    if comment_count > 0 {
        offers.push(Offer::new(format!("Send comments ({comment_count})"), Action::SendComments));
    }
    let findings = ids(AnnotationKind::Finding);
    if findings.len() > 1 && all.iter().filter(is_here).any(|one| one.kind == AnnotationKind::Finding) {
        let title = format!("Dismiss all findings ({})", findings.len());
        offers.push(Offer::new(title, Action::RemoveAnnotations { ids: findings }));
    }
    offers
}

pub fn for_approvals(sessions: &[Arc<Session>]) -> Vec<Offer> {
    let mut offers = Vec::new();
    let asking =
        sessions.iter().flat_map(|session| session.approvals().into_iter().map(move |one| (session, one)));
    for (session, approval) in asking {
        let whose =
            if sessions.len() > 1 { format!(" [{}]", one_line(&session.title(), 30)) } else { String::new() };
        for (index, answer) in approval.question.answers().iter().enumerate() {
            let label = answer_label(answer, &approval.question);
            let title = match answer {
                Answer::Always | Answer::AlwaysExactly => label,
                // The model's words must not pose as an action of ours.
                Answer::Chosen(_) => format!("Answer: {label}"),
                _ => format!("{label}: {}", approval.card.title),
            };
            offers.push(Offer::new(title + &whose, Action::Answer { approval: approval.id, answer: index }));
        }
    }
    offers
}

pub fn for_tasks(sessions: &[Arc<Session>]) -> Vec<Offer> {
    let mut offers = Vec::new();
    for task in sessions.iter().flat_map(|session| session.running_tasks()) {
        let command = one_line(&task.command, 60);
        let id = || task.id.clone();
        offers.push(Offer::new(format!("Show task: {command}"), Action::ShowTask { id: id() }));
        if task.takes_input() {
            offers.push(Offer::new(format!("Type into task: {command}"), Action::TypeIntoTask { id: id() }));
        }
        offers.push(Offer::new(format!("Stop task: {command}"), Action::StopTask { id: id() }));
    }
    offers
}

/// The plain confirmation leads, and does what the user asked for.
pub fn for_rewinds(sessions: &[Arc<Session>]) -> Vec<Offer> {
    let mut offers = Vec::new();
    for preview in sessions.iter().filter_map(|session| session.pending_rewind()) {
        let asked = preview.scope;
        let offer = |title: &str, RewindScope { files, conversation, commands }| {
            Offer::new(title, Action::Rewind { preview: preview.id, files, conversation, commands })
        };
        offers.push(offer("Confirm rewind", asked));
        if asked.files && !asked.commands && !preview.command_diffs.is_empty() {
            offers.push(offer("Rewind, also what may be yours", RewindScope { commands: true, ..asked }));
        }
        if asked.files && asked.conversation {
            offers.push(offer("Rewind only the files", RewindScope { conversation: false, ..asked }));
            let only_conversation = RewindScope { files: false, conversation: true, commands: false };
            offers.push(offer("Rewind only the conversation", only_conversation));
        }
        offers.push(Offer::new("Cancel the rewind", Action::CancelRewind));
    }
    offers
}
