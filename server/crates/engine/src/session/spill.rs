//! Text that is too long for the model's window goes to a file, which the model can page through.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pillion_process::system::private;
use pillion_store::record::CallResult;
use serde_json::Value;

use crate::{CallKind, Card, Session, random_id};

/// A result stays in the conversation for good, however large the window.
const MOST_RESULT_BYTES: usize = 128 << 10;
const LEAST_RESULT_BYTES: usize = 1000;
/// `read` shortens a longer line, so it could never be seen whole.
const LONGEST_LINE: usize = 800;
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What the results of one reply's calls may take, in bytes.
pub(super) struct Budget {
    each: usize,
    left: usize,
    calls: usize,
}

impl Budget {
    pub fn new(room: usize, calls: usize) -> Self {
        Self { each: (room / 4).min(MOST_RESULT_BYTES), left: room / 3, calls }
    }

    fn next(&mut self) -> usize {
        self.calls = self.calls.saturating_sub(1);
        self.left.saturating_sub(self.calls * LEAST_RESULT_BYTES).min(self.each).max(LEAST_RESULT_BYTES)
    }
}

impl Session {
    pub(super) fn budget(&self, calls: usize) -> Budget {
        let window = self.state.lock().meter.window;
        Budget::new(self.history.lock().context.room(window), calls)
    }

    /// The last change to a result before the model gets it. Returns whether it had to be cut.
    pub(super) fn fit(&self, card: &Card, result: &mut CallResult, budget: &mut Budget) -> bool {
        let (limit, content) = (budget.next(), &mut result.content);
        let is_long = content.len() > limit;
        if is_long {
            let report =
                (card.kind == CallKind::Execute).then(|| serde_json::from_str::<Value>(content).ok());
            *content = match report.flatten() {
                Some(mut report) if report["output"].is_string() => {
                    let mut output = self.spill(report["output"].as_str().unwrap_or_default(), limit * 4 / 5);
                    if report["omitted_bytes"].as_u64().is_some_and(|omitted| omitted > 0) {
                        output += "\n[That file lacks the `omitted_bytes`. `task` with `read_log` has all the output.]";
                    }
                    report["output"] = output.into();
                    report.to_string()
                }
                _ => first_lines(content, limit)
                    .filter(|_| card.tool == "read")
                    .unwrap_or_else(|| self.spill(content, limit)),
            };
        }
        budget.left = budget.left.saturating_sub(content.len());
        if let Some(seen) = result.seen.as_mut().filter(|_| card.tool == "read") {
            self.count_lines_shown(seen, content);
        }
        is_long
    }

    /// The text's start and end in about `limit` bytes, and between them, where the whole is.
    pub(crate) fn spill(&self, text: &str, limit: usize) -> String {
        if text.len() <= limit {
            return text.to_owned();
        }
        let (start, end) = ends(text, limit.saturating_sub(250));
        let whole = match write(&self.spill_folder, text) {
            Ok((path, lines)) => {
                format!(
                    "All {lines} lines are in {}. Page through it with `read` (offset, limit), or `grep` it",
                    path.display()
                )
            }
            Err(error) => format!("They could not be kept ({error}), so ask for less at a time"),
        };
        format!(
            "{start}\n[{} bytes are left out here. {whole}.]\n{end}",
            text.len() - start.len() - end.len()
        )
    }
}

/// As whole lines where there are any.
pub(super) fn ends(text: &str, bytes: usize) -> (&str, &str) {
    let start = &text[..text.floor_char_boundary(bytes / 2)];
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(bytes / 2).max(start.len()))..];
    let start =
        start.rsplit_once('\n').filter(|(_, rest)| rest.len() < bytes / 8).map_or(start, |(lines, _)| lines);
    (start, end.split_once('\n').filter(|(rest, _)| rest.len() < bytes / 8).map_or(end, |(_, lines)| lines))
}

/// A file can be paged through where it is.
fn first_lines(numbered: &str, limit: usize) -> Option<String> {
    let (lines, _) = numbered[..numbered.floor_char_boundary(limit)].rsplit_once('\n')?;
    let last: usize = lines.rsplit('\n').next()?.split_once('\t')?.0.parse().ok()?;
    Some(format!("{lines}\n[No more fits at once. Go on with offset {}.]\n", last + 1))
}

fn write(folder: &Path, text: &str) -> std::io::Result<(PathBuf, usize)> {
    if !folder.exists() {
        prune(folder.parent().unwrap_or(folder));
        private::create_folder(folder)?;
    }
    let (path, mut count) = (folder.join(format!("{}.txt", random_id(8))), 0);
    let mut file = std::io::BufWriter::new(std::fs::File::create_new(&path)?);
    for mut line in text.replace('\0', "␀").lines() {
        loop {
            let (piece, rest) = line.split_at(line.floor_char_boundary(LONGEST_LINE));
            writeln!(file, "{piece}")?;
            (line, count) = (rest, count + 1);
            if line.is_empty() {
                break;
            }
        }
    }
    file.flush().map(|()| (path, count))
}

fn prune(sessions: &Path) {
    for folder in std::fs::read_dir(sessions).into_iter().flatten().flatten() {
        let age = folder.metadata().ok().and_then(|folder| folder.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) {
            let _ = std::fs::remove_dir_all(folder.path());
        }
    }
}
