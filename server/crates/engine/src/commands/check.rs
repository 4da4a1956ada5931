//! Tells the model what its edits broke: from the editor's other language servers, or else from the check command.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pillion_config::Config;
use pillion_policy::{Access, Execution, Verdict};
use pillion_process::{Owned, Spec, State, Task};
use pillion_protocol::{Event, Mode};
use pillion_text::{one_line, same_text, shortened, slashed};
use pillion_workspace::off_thread;

use super::quote::quote;
use super::search_path::explain_failure;
use super::spec::{SpecError, observer, spec};
use crate::client::ClientKind;
use crate::random_id;
use crate::review::command_changes::{NotKept, after_command, before_command};
use crate::thread::Thread;
use crate::thread::diagnostics::{LONGEST_LINE, listed, unseen};
use crate::trials::{self, TrialError};

const MOST_NAMED_FILES: usize = 3;
const ON_CLOSED_FILES: &str =
    "Diagnostics are not yet known for files that the editor has not opened. Only a build checks those.";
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
    let of_proposals = check_proposals(thread, config, is_mid_turn).await;
    let of_edits = note_on_edits(thread, config, is_mid_turn).await;
    of_proposals.into_iter().chain(of_edits).reduce(|first, second| format!("{first}\n{second}"))
}

/// Runs the check as a trial, if the model has proposed something or made an edit that must be checked beside proposals.
async fn check_proposals(thread: &Arc<Thread>, config: &Arc<Config>, is_mid_turn: bool) -> Option<String> {
    let diagnostics = &thread.diagnostics;
    let mut files = diagnostics.take_proposed();
    let command =
        config.check.command.as_deref().filter(|command| is_mid_turn && !command.trim().is_empty())?;
    let uncovered = diagnostics.uncovered(&diagnostics.current_reports());
    files.extend(uncovered.iter().cloned());
    if files.is_empty() || !can_try(thread, config, command).await {
        return None;
    }
    diagnostics.retain(|path| !uncovered.contains(path));
    let files = in_view(thread, files).await;
    if files.is_empty() && command.contains("{files}") {
        return None;
    }
    Some(run_check(thread, config, command, &files, true).await)
}

/// Whether there are proposals, and the check can run on them.
async fn can_try(thread: &Arc<Thread>, config: &Arc<Config>, command: &str) -> bool {
    if thread.shared.review.files_with_proposals().is_empty()
        || thread.shared.project.client().kind == ClientKind::Acp
    {
        return false;
    }
    let execution = check_execution(thread, config, command.to_owned(), true);
    let is_fit = {
        let policy = thread.policy(config);
        !policy.needs_real_files(&execution)
            && !matches!(policy.judge(&Access::Execute(execution)), Verdict::Forbidden(..))
    };
    is_fit && trials::why_unavailable(thread, config).await.is_none()
}

/// The paths whose files are there once the proposals are in place.
async fn in_view(thread: &Thread, paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for path in paths {
        found.extend((!matches!(thread.workspace().read(&path).await, Ok(None))).then_some(path));
    }
    found
}

async fn note_on_edits(thread: &Arc<Thread>, config: &Arc<Config>, is_mid_turn: bool) -> Option<String> {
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
            let files = Vec::from_iter(uncovered.iter().filter(|path| path.exists()).cloned());
            if !command.contains("{files}") || !files.is_empty() {
                parts.push(run_check(thread, config, command, &files, false).await);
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
        let mut unknown = diagnostics.take_unknown();
        let is_unchecked = |path: &mut PathBuf| {
            command.is_none() && uncovered.contains(path) && buffers.text(path).is_none()
        };
        if unknown.extract_if(.., is_unchecked).count() > 0 {
            thread.note_once(ON_CLOSED_FILES.to_owned());
        }
        if !unknown.is_empty() {
            let files = if unknown.len() > MOST_NAMED_FILES {
                format!("{} files", unknown.len())
            } else {
                Vec::from_iter(unknown.iter().map(|path| thread.workspace().name(path))).join(", ")
            };
            parts.push(format!("Diagnostics after your edit are not yet known for {files}."));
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
    let command = config.check.command.as_deref().filter(|_| thread.mode() != Mode::Plan);
    let is_trial = match command {
        Some(command) => can_try(thread, config, command).await,
        None => false,
    };
    // The editor's language servers do not see proposals.
    if reports.count > 0 && !is_trial {
        return Ok(thread.diagnostics.problems_under(place, &reports, &thread.shared.paths(config)));
    }
    let command = command.ok_or(NoDiagnostics)?;
    thread.diagnostics.forget_outputs();
    let mut files = thread.log.known_files().paths();
    files.retain(|path| path.starts_with(place) && (is_trial || path.is_file()));
    let mut files = in_view(thread, files).await;
    if files.is_empty() {
        files.push(place.to_owned());
    }
    Ok(run_check(thread, config, command, &files, is_trial).await)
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

fn check_execution(thread: &Thread, config: &Config, command: String, is_trial: bool) -> Execution {
    let folder = thread.workspace().root().to_owned();
    let shell = config.agents_shell();
    Execution { command, shell, folder, variables: thread.turn_variables(), is_trial, ..Execution::default() }
}

#[derive(Debug, thiserror::Error)]
enum NotStarted {
    #[error(". {0}")]
    Spec(#[from] SpecError),
    #[error(". {0}")]
    NotKept(#[from] NotKept),
    #[error(", since {0}.")]
    Trial(#[from] TrialError),
    #[error(": {0}.")]
    Process(#[from] std::io::Error),
}

/// Runs a command to its end, and takes in what it has changed.
async fn run_to_end(
    thread: &Arc<Thread>,
    config: &Arc<Config>,
    execution: &Execution,
) -> Result<Owned, NotStarted> {
    let trial = if execution.is_trial { Some(trials::begin(thread, config).await?) } else { None };
    let spec = spec(&thread.main(), config, execution).await?;
    let spec = Spec { lifetime: Duration::from_millis(config.check.timeout_ms), ..spec };
    if let Some(call) = trial {
        let task = Owned(Task::start(random_id(10), spec)?);
        trials::follow_command(thread, &task.0, execution);
        task.0.ended().await;
        trials::finish(thread, call).await;
        return Ok(task);
    }
    let _call = before_command(thread, config).await?;
    let task = Owned(Task::start(random_id(10), Spec { observer: Some(observer(thread)), ..spec })?);
    task.0.ended().await;
    after_command(thread, true).await;
    Ok(task)
}

/// Runs the check on these files, and returns what to tell the model.
async fn run_check(
    thread: &Arc<Thread>,
    config: &Arc<Config>,
    command: &str,
    files: &[PathBuf],
    is_trial: bool,
) -> String {
    let name =
        format!("The check `{}`{}", one_line(command, 80), if is_trial { ", on the proposals," } else { "" });
    let workspace = thread.workspace();
    // Each name starts with `./`, so that no name passes for an option.
    let shell = config.agents_shell();
    let quoted = |path: &PathBuf| {
        let file = slashed(&Path::new(".").join(workspace.name(path)));
        quote(shell, &file).ok_or(file)
    };
    let named = files.iter().filter(|_| command.contains("{files}"));
    let line = match named.map(quoted).collect::<Result<Vec<_>, _>>() {
        Ok(words) => command.replace("{files}", &words.join(" ")),
        Err(file) => {
            return format!(
                "{name} could not start, since {} would misread the name {}.",
                shell.name(),
                one_line(&file, 200)
            );
        }
    };
    thread.events.emit(Event::Checking(command.to_owned()));
    let task = match run_to_end(thread, config, &check_execution(thread, config, line, is_trial)).await {
        Ok(task) => task,
        Err(error) => return format!("{name} could not start{error}"),
    };
    explain_failure(thread, config, &task.0).await;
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
