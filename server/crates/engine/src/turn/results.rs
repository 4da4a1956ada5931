//! Cuts the results of a reply's calls to the room that the model's window has for them.

use std::path::PathBuf;

use pillion_protocol::{CallKind, Card};
use pillion_store::record::CallResult;

use crate::shared::spill::Spill;
use crate::shared::task_report::Report;
use crate::thread::Thread;
use crate::tools;

/// A result stays in the conversation for good, so it is limited however large the window is.
const MOST_RESULT_BYTES: usize = 128 << 10;
const LEAST_RESULT_BYTES: usize = 1000;

/// The bytes that the results of one reply's calls may take.
pub(super) struct ResultRoom {
    for_each: usize,
    left: usize,
    calls_left: usize,
}

impl ResultRoom {
    pub fn new(thread: &Thread, calls: usize) -> Self {
        let window = thread.log.window();
        let room = thread.log.conversation().context.room(window);
        Self { for_each: (room / 4).min(MOST_RESULT_BYTES), left: room / 3, calls_left: calls }
    }

    /// Makes the last change to a result before the model gets it. Returns whether it had to be cut.
    pub async fn fit(&mut self, thread: &Thread, card: &Card, result: &mut CallResult) -> bool {
        self.calls_left = self.calls_left.saturating_sub(1);
        let for_others = self.calls_left * LEAST_RESULT_BYTES;
        let limit = self.left.saturating_sub(for_others).min(self.for_each).max(LEAST_RESULT_BYTES);
        let is_long = result.content.len() > limit;
        if is_long {
            result.content = shortened(&thread.shared.spill, card, &result.content, limit).await;
        }
        self.left = self.left.saturating_sub(result.content.len());
        if let Some(seen) = result.seen.as_mut().filter(|_| card.tool == "read") {
            let path = PathBuf::from(&seen.path);
            thread
                .log
                .known_files()
                .count_lines_shown(seen, |text| tools::lines_shown(&result.content, &path, text));
        }
        is_long
    }
}

async fn shortened(spill: &Spill, card: &Card, content: &str, limit: usize) -> String {
    if card.kind == CallKind::Execute
        && let Some(mut report) = Report::from_result(content)
    {
        report.output = spill.shorten(&report.output, limit * 4 / 5).await;
        if report.omitted_bytes > 0 {
            report.output +=
                "\n[That file lacks the `omitted_bytes`. `task` with `read_log` has all the output.]";
        }
        return report.to_result();
    }
    match first_lines(content, limit).filter(|_| card.tool == "read") {
        Some(lines) => lines,
        None => spill.shorten(content, limit).await,
    }
}

/// The first lines of a `read`. The rest needs no copy, since the file can be paged through where it is.
fn first_lines(numbered: &str, limit: usize) -> Option<String> {
    let (lines, _) = numbered[..numbered.floor_char_boundary(limit)].rsplit_once('\n')?;
    let last: usize = lines.rsplit('\n').find_map(|row| row.split_once('\t')?.0.parse().ok())?;
    Some(format!("{lines}\n[No more fits at once. Go on with offset {}.]\n", last + 1))
}
