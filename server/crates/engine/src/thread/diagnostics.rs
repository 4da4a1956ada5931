//! Follows the diagnostics of the files that the model has edited. Only what was found after an edit counts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_policy::PathRules;
use pillion_text::one_line;
use pillion_workspace::{Problem, Report, Reports, Workspace};

const MOST_LINES: usize = 40;
const MOST_OUTPUTS: usize = 16;
pub(crate) const LONGEST_LINE: usize = 300;

pub(crate) struct Diagnostics {
    workspace: Arc<Workspace>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Edited files that nothing has been said of yet.
    awaited: BTreeMap<PathBuf, Awaited>,
    /// The files with proposals that the check has yet to see. No language server ever does.
    proposed: BTreeSet<PathBuf>,
    /// The problems from before the edits, and those told since. `None` while no edit is being followed.
    told: Option<Reports>,
    /// `Reports::count` at the last edit.
    edited_at: u64,
    /// What the check printed last, for each of the latest command lines.
    outputs: Vec<(String, String)>,
}

struct Awaited {
    /// The version of the buffer that has the edit in it.
    version: Option<i32>,
    /// `Reports::count` when the edit was sent, and when it had landed.
    sent_at: u64,
    landed_at: u64,
    /// The model has been told that nothing is known yet.
    is_told_unknown: bool,
}

impl Awaited {
    fn is_answered_by(&self, report: &Report) -> bool {
        match self.version.zip(report.version) {
            Some((edited, checked)) => checked >= edited && report.serial > self.sent_at,
            None => report.serial > self.landed_at,
        }
    }
}

impl Diagnostics {
    pub fn new(workspace: Arc<Workspace>) -> Self {
        Self { workspace, state: Mutex::default() }
    }

    pub fn reset(&self) {
        *self.state.lock() = State::default();
    }

    /// Whether any edit is being followed.
    pub fn is_following(&self) -> bool {
        self.state.lock().told.is_some()
    }

    /// What the editor reports at this moment.
    pub fn current_reports(&self) -> Reports {
        self.workspace.buffers().reports().borrow().clone()
    }

    /// Starts to follow files that have just been edited. `before` is what the editor reported before the edit.
    pub fn follow<'a>(&self, before: Reports, paths: impl Iterator<Item = &'a PathBuf>) {
        let buffers = self.workspace.buffers();
        let sent_at = before.count;
        let reports_now = buffers.reports().borrow().count;
        let mut diagnostics = self.state.lock();
        diagnostics.edited_at = sent_at;
        for path in paths {
            // An editor may report problems in the new text before it answers the edit.
            let at_change = buffers.reports_at_change(path).filter(|count| *count >= sent_at);
            let landed_at = at_change.unwrap_or(reports_now);
            let awaited =
                Awaited { version: buffers.version(path), sent_at, landed_at, is_told_unknown: false };
            diagnostics.awaited.insert(path.clone(), awaited);
            diagnostics.edited_at = diagnostics.edited_at.max(landed_at);
        }
        diagnostics.told.get_or_insert(before);
    }

    pub fn follow_proposed<'a>(&self, paths: impl Iterator<Item = &'a PathBuf>) {
        self.state.lock().proposed.extend(paths.cloned());
    }

    pub fn take_proposed(&self) -> BTreeSet<PathBuf> {
        std::mem::take(&mut self.state.lock().proposed)
    }

    /// A formatter has changed this file, so what was found in its earlier text no longer counts.
    pub fn follow_anew(&self, path: &Path) {
        if let Some(awaited) = self.state.lock().awaited.get_mut(path) {
            awaited.version = self.workspace.buffers().version(path);
        }
    }

    /// Whether a language server has yet to report on an edit, and the model has not been told so.
    ///
    /// A server hears of a closed file later than of an open one. So after edits to both, as in a rename, a new
    /// problem may last only a moment, and a further report is due.
    pub fn is_due(&self, reports: &Reports) -> bool {
        let state = self.state.lock();
        let untold = || state.awaited.iter().filter(|(_, awaited)| !awaited.is_told_unknown);
        let has_closed_file = untold().any(|(_, awaited)| awaited.version.is_none());
        let has_new_problem = |path: &PathBuf, report: &Report| {
            let old = state.told.as_ref().and_then(|told| told.files.get(path));
            let old = old.map_or(&[][..], |old| &old.problems);
            !unseen(old, &report.problems, |problem| &problem.message).is_empty()
        };
        untold().any(|(path, awaited)| {
            reports.files.get(path).is_some_and(|report| {
                !awaited.is_answered_by(report)
                    || has_closed_file && awaited.version.is_some() && has_new_problem(path, report)
            })
        })
    }

    /// The edited files that no language server speaks for.
    pub fn uncovered(&self, reports: &Reports) -> Vec<PathBuf> {
        self.state.lock().awaited.keys().filter(|path| !reports.files.contains_key(*path)).cloned().collect()
    }

    /// Goes on following only the files for which `is_kept` holds.
    pub fn retain(&self, is_kept: impl Fn(&PathBuf) -> bool) {
        self.state.lock().awaited.retain(|path, _| is_kept(path));
    }

    /// The files of which nothing is known yet, as far as the model has not been told that.
    pub fn take_unknown(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for (path, awaited) in &mut self.state.lock().awaited {
            if !std::mem::replace(&mut awaited.is_told_unknown, true) {
                paths.push(path.clone());
            }
        }
        paths
    }

    /// Stops following edits, if `is_hopeless` holds for every file that nothing has been said of.
    pub fn stop_if_all(&self, is_hopeless: impl Fn(&PathBuf) -> bool) {
        let mut state = self.state.lock();
        if state.awaited.keys().all(is_hopeless) {
            state.told = None;
            state.awaited.clear();
        }
    }

    /// Keeps what a check has printed, and returns what the same command line printed the last time.
    pub fn swap_output(&self, command: &str, output: &str) -> Option<String> {
        let outputs = &mut self.state.lock().outputs;
        let last = outputs.extract_if(.., |(line, _)| line == command).next();
        outputs.insert(0, (command.to_owned(), output.to_owned()));
        outputs.truncate(MOST_OUTPUTS);
        last.map(|(_, output)| output)
    }

    pub fn forget_outputs(&self) {
        self.state.lock().outputs.clear();
    }

    /// What the editor has found since the edits, and not before them.
    pub fn take_findings(&self, reports: &Reports, paths: &PathRules) -> Option<String> {
        let root = self.workspace.root();
        let State { awaited, told, edited_at, .. } = &mut *self.state.lock();
        let told = told.as_mut()?;
        let mut lines = Vec::new();
        let mut fine = Vec::new();
        let mut may_be_older = false;
        for (path, report) in &reports.files {
            let is_fresh = awaited
                .get(path)
                .map_or(report.serial > *edited_at, |awaited| awaited.is_answered_by(report));
            if !is_fresh || told.files.get(path).is_some_and(|told| told.serial == report.serial) {
                continue;
            }
            let was_awaited = awaited.remove(path).is_some();
            let old = told.files.insert(path.clone(), report.clone());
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
        let name = self.workspace.name(path);
        let severity = if *is_error { "error" } else { "warning" };
        let source = source.as_ref().map(|source| format!(" ({})", one_line(source, 40))).unwrap_or_default();
        format!("{name}:{line}: {severity}: {}{source}", one_line(message, LONGEST_LINE))
    }

    /// All that the editor now finds wrong in a file or a folder.
    pub fn problems_under(&self, place: &Path, reports: &Reports, paths: &PathRules) -> String {
        let shown = reports.files.iter().filter(|(path, _)| path.starts_with(place) && !paths.hides(path));
        let is_stale = |(path, report): &(&PathBuf, &Report)| {
            self.state.lock().awaited.get(*path).is_some_and(|awaited| !awaited.is_answered_by(report))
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
        if lines.is_empty() { "The editor shows no errors or warnings.".to_owned() } else { listed(lines) }
    }
}

/// The items of `now` that `old` does not account for.
pub(crate) fn unseen<'a, T, Key: Eq + std::hash::Hash>(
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

/// The lines, one below the other, up to a limit.
pub(crate) fn listed(mut lines: Vec<String>) -> String {
    if lines.len() > MOST_LINES {
        let left_out = lines.split_off(MOST_LINES).len();
        lines.push(format!("[{left_out} more are left out.]"));
    }
    lines.join("\n")
}
