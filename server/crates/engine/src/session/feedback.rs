//! Tells the model what its edits broke: from the editor's other language servers, or else from the
//! check command. Only what was found after the edit counts.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pillion_policy::Execution;
use pillion_process::{Owned, Spec, State, Task};
use pillion_text::{one_line, same_text, shortened};
use pillion_workspace::{Problem, Report, Reports};

use crate::{Event, Session, random_id};

const MOST_LINES: usize = 40;
const MOST_OUTPUT_BYTES: usize = 32 << 10;
const MOST_OUTPUTS: usize = 16;
const LONGEST_LINE: usize = 300;

#[derive(Default)]
pub(super) struct Feedback {
    /// Edited files that nothing has been said of yet.
    awaited: BTreeMap<PathBuf, Awaited>,
    /// The problems from before the edits, and those told since. `None` while no edit is being followed.
    told: Option<Reports>,
    /// `Reports::count` at the last edit.
    edited_at: u64,
    /// What the check printed last, for each of the latest command lines.
    outputs: Vec<(String, String)>,
}

struct Awaited {
    /// Of the buffer, with the edit in it.
    version: Option<i32>,
    /// `Reports::count` when the edit was sent, and when it had landed.
    sent_at: u64,
    landed_at: u64,
    /// The model has been told that nothing is known yet.
    excused: bool,
}

impl Awaited {
    fn is_answered_by(&self, report: &Report) -> bool {
        match self.version.zip(report.version) {
            Some((edited, checked)) => checked >= edited && report.serial > self.sent_at,
            None => report.serial > self.landed_at,
        }
    }
}

impl Session {
    pub(crate) fn problems_now(&self) -> Reports {
        self.workspace.buffers().reports().borrow().clone()
    }

    /// These files have just been edited. `before` is from before that.
    pub(crate) fn await_feedback<'a>(&self, before: Reports, paths: impl Iterator<Item = &'a PathBuf>) {
        let buffers = self.workspace.buffers();
        let sent_at = before.count;
        let reports_now = buffers.reports().borrow().count;
        let mut feedback = self.feedback.lock();
        feedback.edited_at = sent_at;
        for path in paths {
            // An editor may report problems in the new text before it answers the edit.
            let at_change = buffers.reports_at_change(path).filter(|count| *count >= sent_at);
            let landed_at = at_change.unwrap_or(reports_now);
            let awaited = Awaited { version: buffers.version(path), sent_at, landed_at, excused: false };
            feedback.awaited.insert(path.clone(), awaited);
            feedback.edited_at = feedback.edited_at.max(landed_at);
        }
        feedback.told.get_or_insert(before);
    }

    /// A formatter has changed this file, so what was found in its earlier text no longer counts.
    pub(super) fn await_feedback_anew(&self, path: &Path) {
        if let Some(awaited) = self.feedback.lock().awaited.get_mut(path) {
            awaited.version = self.workspace.buffers().version(path);
        }
    }

    /// With `patient`, it waits for the editor and runs the check. Otherwise it tells only what has come.
    pub(super) async fn feedback_note(self: &Arc<Self>, patient: bool) -> Option<String> {
        self.feedback.lock().told.as_ref()?;
        let (settings, mut reports) = (self.settings(), self.workspace.buffers().reports());
        let is_due = |reports: &Reports| {
            self.feedback.lock().awaited.iter().any(|(path, awaited)| {
                !awaited.excused
                    && reports.files.get(path).is_some_and(|report| !awaited.is_answered_by(report))
            })
        };
        if patient {
            let wait = Duration::from_millis(settings.check.wait_ms);
            let _ = tokio::time::timeout(wait, async {
                reports.wait_for(|reports| !is_due(reports)).await.is_ok()
            })
            .await;
        }
        let reports = reports.borrow().clone();
        let mut parts = Vec::from_iter(self.editors_findings(&reports));
        // No language server speaks for these.
        let uncovered: Vec<PathBuf> = self
            .feedback
            .lock()
            .awaited
            .keys()
            .filter(|path| !reports.files.contains_key(*path))
            .cloned()
            .collect();
        let command = settings.check.command.as_deref().filter(|command| !command.trim().is_empty());
        let checked = match command {
            Some(command) if patient && !uncovered.is_empty() && self.are_on_disk(&uncovered).await => {
                // A check of single files has nothing to say of deleted ones.
                if !command.contains("{files}") || uncovered.iter().any(|path| path.exists()) {
                    parts.push(self.check(command, &uncovered).await);
                }
                true
            }
            command => command.is_none() && reports.count == 0,
        };
        let mut feedback = self.feedback.lock();
        feedback.awaited.retain(|path, _| !checked || !uncovered.contains(path));
        // No language server will ever speak for a file that is gone.
        feedback.awaited.retain(|path, _| {
            path.exists()
                || command.is_some() && uncovered.contains(path)
                || self.workspace.buffers().text(path).is_some()
        });
        let unknown = feedback.awaited.iter_mut().filter(|(_, awaited)| patient && !awaited.excused);
        let unknown: Vec<_> =
            unknown.map(|(path, awaited)| (awaited.excused = true, self.workspace.name(path)).1).collect();
        if !unknown.is_empty() {
            parts.push(format!("Diagnostics after your edit are not yet known for {}.", unknown.join(", ")));
        }
        // From a new prompt on, a problem elsewhere is as likely the user's.
        if !patient && feedback.awaited.keys().all(|path| command.is_none() && uncovered.contains(path)) {
            (feedback.told, feedback.awaited) = (None, BTreeMap::new());
        }
        (!parts.is_empty()).then(|| parts.join("\n"))
    }

    /// What the editor has found since the edits, and not before them.
    fn editors_findings(&self, reports: &Reports) -> Option<String> {
        let (paths, root) = (self.paths(), self.workspace.root());
        let Feedback { awaited, told, edited_at, .. } = &mut *self.feedback.lock();
        let (told, mut lines, mut fine) = (told.as_mut()?, Vec::new(), Vec::new());
        let mut may_be_older = false;
        for (path, report) in &reports.files {
            let is_fresh = awaited
                .get(path)
                .map_or(report.serial > *edited_at, |awaited| awaited.is_answered_by(report));
            if !is_fresh || told.files.get(path).is_some_and(|told| told.serial == report.serial) {
                continue;
            }
            let (was_awaited, old) =
                (awaited.remove(path).is_some(), told.files.insert(path.clone(), report.clone()));
            if !path.starts_with(root) || paths.hides(path) {
                continue;
            }
            may_be_older |= old.is_none() && !report.problems.is_empty();
            let old = old.as_ref().map_or(&[][..], |old| &old.problems);
            // Lines move, so a problem is known by its words.
            let new = unseen(old, &report.problems, |problem| (&problem.message, &problem.source));
            if new.is_empty() && was_awaited {
                let fixed = old.len() - report.problems.len();
                fine.push(
                    self.workspace.name(path)
                        + &if fixed > 0 { format!(" ({fixed} fixed)") } else { String::new() },
                );
            }
            lines.extend(new.into_iter().map(|problem| self.problem_line(path, problem)));
        }
        let doubt =
            if may_be_older { " (in a file that was not checked before, they may be older)" } else { "" };
        let new = (!lines.is_empty())
            .then(|| format!("New diagnostics since your edits{doubt}:\n{}", listed(lines)));
        let fine = (!fine.is_empty()).then(|| format!("No new diagnostics in {}.", fine.join(", ")));
        new.into_iter().chain(fine).reduce(|all, one| format!("{all}\n{one}"))
    }

    fn problem_line(&self, path: &Path, Problem { line, is_error, message, source }: &Problem) -> String {
        let (name, severity) = (self.workspace.name(path), if *is_error { "error" } else { "warning" });
        let source = source.as_ref().map(|source| format!(" ({})", one_line(source, 40))).unwrap_or_default();
        format!("{name}:{line}: {severity}: {}{source}", one_line(message, LONGEST_LINE))
    }

    /// Everything that is wrong now in a file or a folder.
    pub(crate) async fn problems_under(self: &Arc<Self>, place: &Path) -> Result<String, &'static str> {
        let (settings, paths, reports) = (self.settings(), self.paths(), self.problems_now());
        if reports.count == 0 {
            let command = settings.check.command.as_deref().filter(|_| self.mode() != crate::Mode::Plan);
            let command =
                command.ok_or("there are none: the editor forwards none, and no check command may run")?;
            self.feedback.lock().outputs.clear();
            let mut known = self.known_paths();
            known.retain(|path| path.starts_with(place) && path.is_file());
            return Ok(self
                .check(command, &if known.is_empty() { vec![place.to_owned()] } else { known })
                .await);
        }
        let shown = reports.files.iter().filter(|(path, _)| path.starts_with(place) && !paths.hides(path));
        let is_stale = |(path, report): &(&PathBuf, &Report)| {
            self.feedback.lock().awaited.get(*path).is_some_and(|awaited| !awaited.is_answered_by(report))
        };
        let (stale, shown): (Vec<_>, Vec<_>) = shown.partition(is_stale);
        let mut problems: Vec<_> = shown
            .into_iter()
            .flat_map(|(path, report)| report.problems.iter().map(move |one| (path, one)))
            .collect();
        problems.sort_by_key(|(_, problem)| !problem.is_error);
        let mut lines: Vec<_> =
            problems.into_iter().map(|(path, problem)| self.problem_line(path, problem)).collect();
        lines.splice(
            ..0,
            stale
                .iter()
                .map(|(path, _)| format!("{}: not yet known since your edit", self.workspace.name(path))),
        );
        Ok(if lines.is_empty() {
            "The editor shows no errors or warnings.".to_owned()
        } else {
            listed(lines)
        })
    }

    /// A command sees only the disk, and must not report on text that the model has already changed.
    async fn are_on_disk(&self, paths: &[PathBuf]) -> bool {
        for path in paths {
            let view =
                self.workspace.read(path).await.ok().flatten().map(|view| view.text).unwrap_or_default();
            if !same_text(
                &view,
                &self.workspace.buffers().encodings.read_text(path).ok().flatten().unwrap_or_default(),
            ) {
                return false;
            }
        }
        self.files_with_proposals().is_empty()
    }

    async fn check(self: &Arc<Self>, command: &str, files: &[PathBuf]) -> String {
        let (settings, name) = (self.settings(), format!("The check `{}`", one_line(command, 80)));
        // With `./`, so that no name passes for an option.
        let quoted = |path: &PathBuf| {
            let name = Path::new(".").join(self.workspace.name(path));
            shlex::try_quote(&name.to_string_lossy()).ok().map(String::from)
        };
        let execution = Execution {
            command: command.replace(
                "{files}",
                &files.iter().filter(|path| path.exists()).filter_map(quoted).collect::<Vec<_>>().join(" "),
            ),
            folder: self.workspace.root().to_owned(),
            variables: self.turn_variables(),
            ..Execution::default()
        };
        let spec = match self.top().spec(&execution).await {
            Ok(spec) => Spec { lifetime: Duration::from_millis(settings.check.timeout_ms), ..spec },
            Err(error) => return format!("{name} could not start. {error}"),
        };
        self.emit(Event::Checking(command.to_owned()));
        let call = match self.before_command().await {
            Ok(call) => call,
            Err(error) => return format!("{name} could not start. {error}"),
        };
        let task = match Task::start(random_id(10), Spec { observer: Some(self.observer()), ..spec }) {
            Ok(task) => Owned(task),
            Err(error) => return format!("{name} could not start: {error}."),
        };
        task.0.ended().await;
        self.after_command(true).await;
        drop(call);
        let (status, output) = (task.0.status(), task.0.take_unread(MOST_OUTPUT_BYTES).text);
        if status.state != State::Exited || matches!(status.exit_code, Some(126 | 127)) {
            self.emit(Event::Notice(format!("{name} {status}.")));
            return format!(
                "{name} {status}, so diagnostics are not yet known. {}",
                one_line(&output, LONGEST_LINE)
            );
        }
        let last = {
            let outputs = &mut self.feedback.lock().outputs;
            let last = outputs.extract_if(.., |(line, _)| *line == task.0.command).next();
            outputs.insert(0, (task.0.command.clone(), output.clone()));
            outputs.truncate(MOST_OUTPUTS);
            last.map(|(_, output)| output)
        };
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
}

/// Those of `now` that `old` does not account for.
fn unseen<'a, T, Key: Eq + std::hash::Hash>(
    old: &'a [T],
    now: &'a [T],
    key: impl Fn(&'a T) -> Key,
) -> Vec<&'a T> {
    let mut counts = HashMap::<Key, isize>::new();
    old.iter().for_each(|item| *counts.entry(key(item)).or_default() += 1);
    let is_new = |item: &&'a T| {
        let count = counts.entry(key(item)).or_default();
        *count -= 1;
        *count < 0
    };
    now.iter().filter(is_new).collect()
}

fn listed(mut lines: Vec<String>) -> String {
    if lines.len() > MOST_LINES {
        let left_out = lines.split_off(MOST_LINES).len();
        lines.push(format!("[{left_out} more are left out.]"));
    }
    lines.join("\n")
}
