//! Converts the engine's data to the wire's types, where several messages carry it.

use agent_client_protocol_schema::v1 as acp;
use pillion_engine::Session;
use pillion_process::{State, Task};
use pillion_protocol::{CallStatus, Diff, TurnStatus, wire};
use serde::Serialize;

use super::folders::ClientPaths;

/// A `_meta` with one field.
pub fn meta_field(name: &str, value: impl Serialize) -> Option<acp::Meta> {
    Some(acp::Meta::from_iter([(name.to_owned(), serde_json::to_value(value).ok()?)]))
}

/// A `_meta` that holds `value` as its `pillion`.
pub fn meta(value: impl Serialize) -> Option<acp::Meta> {
    meta_field("pillion", value)
}

pub fn patches<'a>(
    session: &Session,
    paths: &ClientPaths,
    diffs: impl IntoIterator<Item = &'a Diff>,
) -> Vec<wire::Patch> {
    let workspace = session.workspace();
    let patch = |diff: &Diff| wire::Patch {
        path: paths.text(&diff.path),
        name: workspace.name(&diff.path),
        diff: workspace.unified(diff, 2),
    };
    diffs.into_iter().map(patch).collect()
}

pub fn task(session: &Session, paths: &ClientPaths, task: &Task) -> wire::Task {
    let status = task.status();
    let origin = session.origin(&task.id);
    wire::Task {
        session_id: session.id().to_owned(),
        task_id: task.id.clone(),
        tool_call_id: origin.call_id,
        command: task.command.clone(),
        cwd: paths.text(&task.folder),
        by_user: origin.is_users,
        background: origin.outlived_call,
        tty: task.is_terminal,
        takes_input: task.takes_input(),
        state: match status.state {
            State::Running => wire::TaskState::Running,
            State::Exited => wire::TaskState::Exited,
            State::Cancelled => wire::TaskState::Cancelled,
            State::TimedOut => wire::TaskState::TimedOut,
            State::Failed => wire::TaskState::Failed,
        },
        exit_code: status.exit_code,
        signal: status.signal,
        left_processes_running: status.leftovers,
        output_bytes: task.output_bytes(),
    }
}

pub fn call_status(status: CallStatus) -> wire::CallStatus {
    match status {
        CallStatus::Done => wire::CallStatus::Done,
        CallStatus::Proposed => wire::CallStatus::Proposed,
        CallStatus::Failed => wire::CallStatus::Failed,
        CallStatus::Denied => wire::CallStatus::Denied,
        CallStatus::Forbidden => wire::CallStatus::Forbidden,
        CallStatus::Cancelled => wire::CallStatus::Cancelled,
        CallStatus::Interrupted => wire::CallStatus::Interrupted,
    }
}

pub fn turn_status(status: TurnStatus) -> wire::TurnStatus {
    match status {
        TurnStatus::Done => wire::TurnStatus::Done,
        TurnStatus::Cancelled => wire::TurnStatus::Cancelled,
        TurnStatus::StepLimit => wire::TurnStatus::StepLimit,
        TurnStatus::OutputLimit => wire::TurnStatus::OutputLimit,
        TurnStatus::CostLimit => wire::TurnStatus::CostLimit,
        TurnStatus::CallLimit => wire::TurnStatus::CallLimit,
        TurnStatus::TimedOut => wire::TurnStatus::TimedOut,
        TurnStatus::Paused => wire::TurnStatus::Paused,
        TurnStatus::Refused => wire::TurnStatus::Refused,
        TurnStatus::Misconfigured => wire::TurnStatus::Misconfigured,
        TurnStatus::Unavailable => wire::TurnStatus::Unavailable,
        TurnStatus::Failed => wire::TurnStatus::Failed,
        TurnStatus::Interrupted => wire::TurnStatus::Interrupted,
    }
}
