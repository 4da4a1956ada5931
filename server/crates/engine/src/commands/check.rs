//! Tells the model what its edits broke: from the editor's other language servers, or else from the check command.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pillion_config::Config;
use pillion_policy::Execution;
use pillion_process::{Owned, Spec, State, Task};
use pillion_protocol::{Event, Mode};
use pillion_text::{one_line, same_text, shortened};
use pillion_workspace::off_thread;

use super::spec::{observer, spec};
use crate::random_id;
use crate::review::command_changes::{after_command, before_command};
use crate::thread::Thread;
use crate::thread::diagnostics::{LONGEST_LINE, listed, unseen};

const MOST_OUTPUT_BYTES: usize = 32 << 10;

#[derive(Debug, thiserror::Error)]
#[error("there are none: the editor forwards none, and no check command may run")]
pub(crate) struct NoDiagnostics;

/// A note on the problems that are new since the model's edits. In mid-turn this waits for the editor and runs the
/// check. At a turn's start it tells only what has come.
pub(crate) async fn diagnostics_note(
    thread: &Arc<Thread>,
    config: &Arc<Config>,
    is_mid_turn: bool,
) -> Option<String> {
    let diagnostics = &thread.diagnostics;
    if !diagnostics.is_following() {
        return None;
    }
    let buffers = thread.workspace().buffers();
    let mut reports = buffers.reports();
    if is_mid_turn {
        let answered = async { reports.wait_for(|reports| !diagnostics.is_due(reports)).await.is_ok() };
        let _ = tokio::time::timeout(Duration::from_millis(config.check.wait_ms), answered).await;
    }
    let reports = reports.borrow().clone();
    let mut parts = Vec::from_iter(diagnostics.take_findings(&reports, &thread.shared.paths(config)));
    let uncovered = diagnostics.uncovered(&reports);
    let command = config.check.command.as_deref().filter(|command| !command.trim().is_empty());
    let is_checked = match command {
        Some(command) if is_mid_turn && !uncovered.is_empty() && are_on_disk(thread, &uncovered).await => {
            // A check of single files has nothing to say of deleted ones.
            if !command.contains("{files}") || uncovered.iter().any(|path| path.exists()) {
                parts.push(run_check(thread, config, command, &uncovered).await);
            }
            true
        }
        command => command.is_none() && reports.count == 0,
    };
    diagnostics.retain(|path| !is_checked || !uncovered.contains(path));
    // No language server will ever speak for a file that is gone.
    diagnostics.retain(|path| {
        path.exists() || command.is_some() && uncovered.contains(path) || buffers.text(path).is_some()
    });
    if is_mid_turn {
        let unknown = diagnostics.take_unknown();
        if !unknown.is_empty() {
            parts.push(format!("Diagnostics after your edit are not yet known for {}.", unknown.join(", ")));
        }
    } else {
        // From a new prompt on, a problem elsewhere is as likely the user's.
        diagnostics.stop_if_all(|path| command.is_none() && uncovered.contains(path));
    }
    (!parts.is_empty()).then(|| parts.join("\n"))
}

/// Everything that is wrong now in a file or a folder.
pub(crate) async fn problems_under(
    thread: &Arc<Thread>,
    config: &Arc<Config>,
    place: &Path,
) -> Result<String, NoDiagnostics> {
    let reports = thread.diagnostics.current_reports();
    if reports.count > 0 {
        return Ok(thread.diagnostics.problems_under(place, &reports, &thread.shared.paths(config)));
    }
    let command =
        config.check.command.as_deref().filter(|_| thread.mode() != Mode::Plan).ok_or(NoDiagnostics)?;
    thread.diagnostics.forget_outputs();
    let mut files = thread.log.known_files().paths();
    files.retain(|path| path.starts_with(place) && path.is_file());
    if files.is_empty() {
        files.push(place.to_owned());
    }
    Ok(run_check(thread, config, command, &files).await)
}

/// A command sees only the disk, and must not report on text that the model has already changed.
async fn are_on_disk(thread: &Thread, paths: &[PathBuf]) -> bool {
    for path in paths {
        let view =
            thread.workspace().read(path).await.ok().flatten().map(|view| view.text).unwrap_or_default();
        let workspace = thread.shared.checkout.workspace().clone();
        let path = path.clone();
        let saved = off_thread(move || workspace.buffers().encodings.read_text(&path)).await;
        if !same_text(&view, &saved.ok().flatten().unwrap_or_default()) {
            return false;
        }
    }
    thread.shared.review.files_with_proposals().is_empty()
}

/// Runs the check on these files, and returns what to tell the model.
async fn run_check(thread: &Arc<Thread>, config: &Arc<Config>, command: &str, files: &[PathBuf]) -> String {
    let name = format!("The check `{}`", one_line(command, 80));
    let workspace = thread.workspace();
    // Each name starts with `./`, so that no name passes for an option.
    let quoted = |path: &PathBuf| {
        let name = Path::new(".").join(workspace.name(path));
        shlex::try_quote(&name.to_string_lossy()).ok().map(String::from)
    };
    let execution = Execution {
        command: command.replace(
            "{files}",
            &files.iter().filter(|path| path.exists()).filter_map(quoted).collect::<Vec<_>>().join(" "),
        ),
        folder: workspace.root().to_owned(),
        variables: thread.turn_variables(),
        ..Execution::default()
    };
    let spec = match spec(&thread.main(), config, &execution).await {
        Ok(spec) => Spec { lifetime: Duration::from_millis(config.check.timeout_ms), ..spec },
        Err(error) => return format!("{name} could not start. {error}"),
    };
    thread.events.emit(Event::Checking(command.to_owned()));
    let call = match before_command(thread, config).await {
        Ok(call) => call,
        Err(error) => return format!("{name} could not start. {error}"),
    };
    let task = match Task::start(random_id(10), Spec { observer: Some(observer(thread)), ..spec }) {
        Ok(task) => Owned(task),
        Err(error) => return format!("{name} could not start: {error}."),
    };
    task.0.ended().await;
    after_command(thread, true).await;
    drop(call);
    let status = task.0.status();
    let output = task.0.take_unread(MOST_OUTPUT_BYTES).text;
    if status.state != State::Exited || matches!(status.exit_code, Some(126 | 127)) {
        thread.events.notice(format!("{name} {status}."));
        return format!(
            "{name} {status}, so diagnostics are not yet known. {}",
            one_line(&output, LONGEST_LINE)
        );
    }
    let last = thread.diagnostics.swap_output(&task.0.command, &output);
    let [old, now] = [last.as_deref().unwrap_or_default(), &output]
        .map(|text| text.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>());
    // Line numbers and timings differ from run to run. `i32` is a word.
    let new = unseen(&old, &now, |line| {
        line.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.starts_with(|c: char| c.is_ascii_digit()))
            .collect::<String>()
    });
    let verdict = if status.exit_code == Some(0) { "passed".to_owned() } else { status.to_string() };
    let lines = listed(new.iter().map(|line| shortened(line, LONGEST_LINE).into_owned()).collect());
    match last {
        _ if now.is_empty() => format!("{name} {verdict}."),
        Some(_) if new.is_empty() => format!("{name} {verdict}, and printed nothing new."),
        Some(_) => format!("{name} {verdict}. New since its last run:\n{lines}"),
        None => format!("{name} {verdict}. Some of this may be older than your edits:\n{lines}"),
    }
}
