//! Makes the report on a task for a call.

use pillion_process::{Excerpt, SANDBOX_KINDS, SandboxKind, Task};

use super::ToolContext;
use super::sandbox_hints::Ended;
use crate::shared::task_report::Report;
use crate::shared::tasks::Reach;

pub(super) fn report_on(context: &ToolContext<'_>, task: &Task, excerpt: Excerpt) -> Report {
    let status = task.status();
    let Reach { bounds, is_trial, .. } = context.commands().reach_of(task);
    let hint = bounds.zip(status.exit_code).and_then(|(bounds, code)| {
        let Task { command, folder, .. } = task;
        let is_seatbelt = SANDBOX_KINDS.contains(&SandboxKind::Seatbelt);
        let has_failed = code != 0;
        Ended { command, folder, bounds: &bounds, output: &excerpt.text, has_failed, is_trial, is_seatbelt }
            .hint()
    });
    Report {
        task_id: task.id.clone(),
        state: status.state,
        exit_code: status.exit_code,
        signal: status.signal,
        output: excerpt.text,
        omitted_bytes: excerpt.omitted_bytes,
        left_processes_running: status.leftovers,
        next_offset: None,
        on_proposals: is_trial,
        unsaved_files: Vec::new(),
        proposed_files: Vec::new(),
        hint,
    }
}
