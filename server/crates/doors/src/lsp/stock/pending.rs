//! The pages behind `Show pending` and `Show task`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_engine::{Diff, Question, Session};
use pillion_process::Task;
use pillion_text::HunkKind;

use crate::lsp::LspDoor;
use crate::render::rewind;
use crate::render::wording::{approval_line, counted, details, fenced, task_line};

const PAGE: &str = "pending.md";
/// No line of a diff starts so.
const FILE_HEADING: &str = "### ";

impl LspDoor {
    pub(in crate::lsp) async fn show_pending(&self) -> Result<(), String> {
        self.show_page(PAGE, false, Arc::new(|door| pending(&door.live.all()))).await
    }

    /// The file that a line of a document is about: the document itself, or in the page of what is
    /// pending, the one whose diff it is in.
    pub(in crate::lsp) fn file_shown_at(&self, path: &Path, line: usize) -> Option<PathBuf> {
        if !self.pages.holds(path) || !path.ends_with(PAGE) {
            return Some(path.to_owned());
        }
        let text = self.buffers.text(path)?;
        let heading =
            text.get_lines_at(line + 1)?.reversed().map(String::from).find(|line| line.starts_with("##"))?;
        let is_named = |session: &Arc<Session>, path: &PathBuf| {
            heading.trim_end() == format!("{FILE_HEADING}{:?}", session.workspace().name(path))
        };
        self.live.all().iter().find_map(|session| {
            session.workspace().reviewed_paths().into_iter().find(|path| is_named(session, path))
        })
    }

    pub(in crate::lsp) async fn show_task(&self, task: Arc<Task>) -> Result<(), String> {
        let (mut output, changed) = (task.watch(), self.pages.changed.clone());
        tokio::spawn(async move {
            while output.borrow_and_update().is_alive() && output.changed().await.is_ok() {
                changed.notify_one();
            }
        });
        self.show_page(&format!("task-{}.md", task.id), true, Arc::new(move |_| task_page(&task))).await
    }
}

/// The status stands last, where the cursor waits as the output grows.
fn task_page(task: &Task) -> String {
    let recent = task.recent(usize::MAX);
    let omitted = if recent.omitted_bytes > 0 {
        format!("The first {} bytes are left out.\n\n", recent.omitted_bytes)
    } else {
        String::new()
    };
    format!(
        "# Task\n\n{}\n\n{omitted}{}\n\n{}\n",
        fenced("sh", &task.command),
        fenced("", &recent.text),
        task_line(task)
    )
}

fn pending(sessions: &[Arc<Session>]) -> String {
    let [mut rewinds, mut approvals, mut proposed, mut applied, mut tasks] = [const { Vec::new() }; 5];
    for session in sessions {
        let (workspace, files) = (session.workspace(), session.workspace().review());
        let fence = |diff: &Diff| fenced("diff", &workspace.unified(diff, 3));
        rewinds.extend(session.pending_rewind().map(|preview| rewind::markdown(session, &preview)));
        for approval in &session.approvals() {
            approvals.push(approval_line(approval));
            approvals.extend(details(approval));
            if let Question::Permission { diffs, .. } = &approval.question {
                approvals.extend(diffs.iter().map(fence));
            }
        }
        for (kind, section) in [(HunkKind::Proposed, &mut proposed), (HunkKind::Applied, &mut applied)] {
            for diff in pillion_workspace::Diff::of_review(&files, kind) {
                let place = |path| files.binary_search_by(|file| file.path.cmp(path)).ok();
                let conflicts = diff.paths().filter_map(place).flat_map(|at| files[at].hunks.of_kind(kind));
                let remark = match conflicts.filter(|hunk| hunk.conflicted).count() {
                    0 => String::new(),
                    count => format!("In conflict with your typing: {}.\n\n", counted(count, "hunk")),
                };
                section.push(format!(
                    "{FILE_HEADING}{:?}\n\n{remark}{}",
                    workspace.name(&diff.path),
                    fence(&diff)
                ));
            }
        }
        tasks.extend(session.running_tasks().iter().map(|task| task_line(task)));
    }
    let sections = [
        ("Rewind", rewinds),
        ("Waiting for you", approvals),
        ("Proposed", proposed),
        ("Applied", applied),
        ("Tasks", tasks),
    ];
    let filled = sections.iter().filter(|(_, parts)| !parts.is_empty());
    match filled.map(|(title, parts)| format!("\n## {title}\n\n{}\n", parts.join("\n\n"))).collect::<String>()
    {
        body if body.is_empty() => "# Pending\n\nNothing waits for you.\n".to_owned(),
        body => format!("# Pending\n\nThe code actions here answer and decide.\n{body}"),
    }
}
