//! The pages behind `Show pending` and `Show task`.

use std::sync::Arc;

use pillion_agent::{Question, Session};
use pillion_process::Task;
use pillion_text::{to_lf, unified_diff};

use super::LspDoor;
use crate::transcript::{fenced, task_line};
use crate::wording::{approval_line, command};

impl LspDoor {
    pub(super) async fn show_pending(&self) -> Result<(), String> {
        self.show_page("pending.md", false, Arc::new(|door| pending(&door.live.all()))).await
    }

    pub(super) async fn show_task(&self, task: Arc<Task>) -> Result<(), String> {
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
    let recent = task.recent();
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
    let (mut approvals, mut proposed, mut applied, mut tasks) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for session in sessions {
        let workspace = session.workspace();
        let diff = |path: &std::path::Path, old: Option<&str>, new: &str| {
            fenced("diff", &to_lf(&unified_diff(&workspace.name(path), old, new)))
        };
        for approval in &session.approvals() {
            approvals.push(approval_line(approval));
            approvals.extend(command(approval).map(|command| fenced("sh", command)));
            if let Question::Permission { diff: Some(change), .. } = &approval.question {
                approvals.push(diff(&change.path, change.old.as_deref(), &change.new));
            }
        }
        for file in &workspace.review() {
            let has = |kind| file.hunks.iter().any(|hunk| hunk.kind == kind);
            let text = file.hunks.text().to_string();
            let unless_new = |old| Some(old).filter(|_| !file.is_new);
            if has(pillion_text::HunkKind::Proposed) {
                proposed.push(diff(&file.path, unless_new(text.as_str()), &file.hunks.outline().1));
            }
            let before = file.hunks.before();
            if has(pillion_text::HunkKind::Applied) {
                applied.push(diff(&file.path, unless_new(before.as_str()), &text));
            }
        }
        tasks.extend(session.running_tasks().iter().map(|task| task_line(task)));
    }
    let sections =
        [("Waiting for you", approvals), ("Proposed", proposed), ("Applied", applied), ("Tasks", tasks)];
    let filled = sections.iter().filter(|(_, parts)| !parts.is_empty());
    match filled.map(|(title, parts)| format!("\n## {title}\n\n{}\n", parts.join("\n\n"))).collect::<String>()
    {
        body if body.is_empty() => "# Pending\n\nNothing waits for you.\n".to_owned(),
        body => format!("# Pending\n\nThe code actions here answer and decide.\n{body}"),
    }
}
