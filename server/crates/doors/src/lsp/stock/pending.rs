//! The page behind `Show pending`: all that waits for the user, in every session.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_engine::Session;
use pillion_protocol::{AnnotationKind, Diff, Question};
use pillion_text::{HunkKind, Rope};

use super::error::Error;
use super::pages::{Cursor, Pages};
use crate::annotations;
use crate::live::Live;
use crate::render::annotations::numbered;
use crate::render::rewind;
use crate::render::wording::{approval_line, counted, details, fenced, last_run_line, task_line};

const NAME: &str = "pending.md";
/// Starts the heading of a file's diff. No line of a diff starts like this.
const FILE_HEADING: &str = "### ";

pub async fn show(pages: &Pages, live: &Arc<Live>) -> Result<(), Error> {
    let live = live.clone();
    pages.show(NAME, Cursor::AtTop, move || render(&live.all())).await
}

/// Whether a page is this one.
pub fn is_at(page: &Path) -> bool {
    page.ends_with(NAME)
}

/// The file in whose diff a line of this page stands.
pub fn file_at_line(page: &Rope, line: usize, sessions: &[Arc<Session>]) -> Option<PathBuf> {
    let heading =
        page.get_lines_at(line + 1)?.reversed().map(String::from).find(|line| line.starts_with("##"))?;
    sessions.iter().find_map(|session| {
        let mut reviewed = session.workspace().reviewed_paths().into_iter();
        reviewed.find(|path| heading.trim_end() == file_heading(session, path))
    })
}

fn file_heading(session: &Session, path: &Path) -> String {
    format!("{FILE_HEADING}{:?}", session.workspace().name(path))
}

fn render(sessions: &[Arc<Session>]) -> String {
    let section = |title: &str, parts_of: &dyn Fn(&Session) -> Vec<String>| {
        let parts: Vec<_> = sessions.iter().flat_map(|session| parts_of(session)).collect();
        if parts.is_empty() { String::new() } else { format!("\n## {title}\n\n{}\n", parts.join("\n\n")) }
    };
    let body = [
        section("Rewind", &rewind_preview),
        section("Waiting for you", &approvals),
        section("Comments to send", &|session| listed(session, AnnotationKind::Comment)),
        section("Findings", &|session| listed(session, AnnotationKind::Finding)),
        section("Last run", &|session| Vec::from_iter(session.last_run().as_ref().map(last_run_line))),
        section("Proposed", &|session| diffs(session, HunkKind::Proposed)),
        section("Applied", &|session| diffs(session, HunkKind::Applied)),
        section("Tasks", &|session| session.running_tasks().iter().map(|task| task_line(task)).collect()),
    ]
    .concat();
    if body.is_empty() {
        "# Pending\n\nNothing waits for you.\n".to_owned()
    } else {
        format!("# Pending\n\nThe code actions here answer and decide.\n{body}")
    }
}

fn rewind_preview(session: &Session) -> Vec<String> {
    Vec::from_iter(session.pending_rewind().map(|preview| rewind::markdown(session, &preview)))
}

fn listed(session: &Session, kind: AnnotationKind) -> Vec<String> {
    let all = annotations::of_kind(session, kind);
    Vec::from_iter((!all.is_empty()).then(|| numbered(session, &all)))
}

fn approvals(session: &Session) -> Vec<String> {
    let mut parts = Vec::new();
    for approval in &session.approvals() {
        parts.push(approval_line(approval));
        parts.extend(details(approval));
        if let Question::Permission { diffs, .. } = &approval.question {
            parts.extend(diffs.iter().map(|diff| fenced_diff(session, diff)));
        }
    }
    parts
}

fn diffs(session: &Session, kind: HunkKind) -> Vec<String> {
    let files = session.workspace().review();
    let part = |diff: Diff| {
        let index_of = |path| files.binary_search_by(|file| file.path.cmp(path)).ok();
        let hunks = diff.paths().filter_map(index_of).flat_map(|index| files[index].hunks.of_kind(kind));
        let remark = match hunks.filter(|hunk| hunk.conflicted).count() {
            0 => String::new(),
            count => format!("In conflict with your typing: {}.\n\n", counted(count, "hunk")),
        };
        format!("{}\n\n{remark}{}", file_heading(session, &diff.path), fenced_diff(session, &diff))
    };
    pillion_workspace::diffs_of_review(&files, kind).into_iter().map(part).collect()
}

fn fenced_diff(session: &Session, diff: &Diff) -> String {
    fenced("diff", &session.workspace().unified(diff, 3))
}
