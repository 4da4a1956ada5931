//! Looks for an edit of ours among the changes that the editor reports.

use pillion_text::{Columns, Edit, Rope, RopeSlice, Span, distance, fine_edits, merge, same_text};

use super::misplaced::{Placement, Repair, Reported, has_overlap};

/// An edit on its way. Meanwhile the editor's changes are held back from the journal, so that ours
/// can be entered as the exact batch that we sent, however the editor describes it.
pub(crate) struct Landing {
    pub before: Rope,
    version: i32,
    batch: Vec<Edit>,
    expected: Rope,
    /// A line at which the text last differed from `expected`. Comparing begins there, which keeps a
    /// batch of many edits from costing a whole comparison for each.
    differing_line: usize,
    arrived: bool,
    /// Changes since `before`, or once the batch has arrived, since `expected`.
    held: Vec<Edit>,
    reported: Reported,
}

fn without_ending(line: RopeSlice<'_>) -> RopeSlice<'_> {
    let mut last = line.bytes_at(line.len_bytes()).reversed();
    let ending = match (last.next(), last.next()) {
        (Some(b'\n'), Some(b'\r')) => 2,
        (Some(b'\n'), _) => 1,
        _ => 0,
    };
    line.byte_slice(..line.len_bytes() - ending)
}

impl Landing {
    /// `sent` is the same change as `batch`, in the edits that the editor got.
    pub(super) fn new(text: &Rope, version: i32, batch: Vec<Edit>, sent: Vec<Edit>) -> Self {
        let mut expected = text.clone();
        batch.iter().rev().for_each(|edit| edit.apply(&mut expected));
        Self {
            before: text.clone(),
            version,
            batch,
            expected,
            differing_line: 0,
            arrived: false,
            held: Vec::new(),
            reported: Reported::new(text.clone(), sent),
        }
    }

    pub fn has_arrived(&self) -> bool {
        self.arrived
    }

    /// Whether the editor, whose document is now at `version`, has reported any change since the edit was sent.
    pub fn has_seen_change(&self, version: i32) -> bool {
        version != self.version || !self.held.is_empty()
    }

    /// Our batch, which is empty unless it has arrived, and the editor's other changes.
    pub fn into_edits(self) -> (Vec<Edit>, Vec<Edit>) {
        (if self.arrived { self.batch } else { Vec::new() }, self.held)
    }

    /// Takes an edit of the editor's, and the text that it leaves.
    pub fn saw(&mut self, edit: Edit, text: &Rope) {
        self.held.push(edit);
        if self.arrived || !self.is_expected(text) {
            return;
        }
        let shows_typing = self.was_overtaken() || has_overlap(&self.held);
        if !(shows_typing && self.reported.has_erased_typing(&self.held, text)) {
            self.arrive(text);
        }
    }

    /// The edits since the last call were one change, as the editor described it.
    pub fn saw_change(&mut self, text: &Rope, columns: Columns) {
        if !self.arrived {
            self.reported.add(text, self.held.len(), columns);
        }
    }

    /// An editor may have its own way with line endings and the final newline.
    fn is_expected(&mut self, text: &Rope) -> bool {
        if text.len_lines().abs_diff(self.expected.len_lines()) > 1 {
            return false;
        }
        let count = text.len_lines().min(self.expected.len_lines());
        let first = self.differing_line.min(count);
        let differs =
            |line: &usize| without_ending(text.line(*line)) != without_ending(self.expected.line(*line));
        match (first..count).chain(0..first).find(differs) {
            Some(line) => {
                self.differing_line = line;
                false
            }
            None => same_text(&text.to_string(), &self.expected.to_string()),
        }
    }

    fn arrive(&mut self, text: &Rope) {
        self.arrived = true;
        self.held = fine_edits(&self.expected.to_string(), &text.to_string()).into_iter().rev().collect();
    }

    /// Whether a change that cannot be part of ours came first.
    pub fn was_overtaken(&self) -> bool {
        let near =
            |ours: &Edit| Span::new(ours.span.start.saturating_sub(1), ours.span.end).to_lines(&self.before);
        let Some(first) = self.held.first() else { return false };
        let beside: Vec<&Edit> = self.batch.iter().filter(|ours| near(ours).touches(first.span)).collect();
        // However the editor cuts our edit up, it inserts nothing but what those lines will hold.
        let could_be_ours = |typed: char| {
            let holds = |ours: &&Edit| {
                ours.text.contains(typed)
                    || self.before.byte_slice(near(ours).range()).chars().any(|old| old == typed)
            };
            matches!(typed, '\r' | '\n') || beside.iter().any(holds)
        };
        beside.is_empty() || first.text.chars().next().is_some_and(|typed| !could_be_ours(typed))
    }

    /// Looks for the edit when the editor has said "applied", but has reported other text than was expected.
    /// Returns how to take the edit out again, if it went to the wrong place.
    pub(super) fn find_among_typing(&mut self, text: &Rope, has_expired: bool) -> Option<Repair> {
        let [before, expected, current] = [&self.before, &self.expected, text].map(Rope::to_string);
        match self.reported.placement(&self.held, text) {
            Some(Placement::Wrong(repair)) => return Some(repair),
            Some(Placement::Right) => self.arrive(text),
            None if merge(&before, &expected, &current).is_ok_and(|merged| merged == current) => {
                self.arrive(text)
            }
            None if has_expired => return self.reported.guess_repair(&self.expected, text),
            None => {}
        }
        None
    }

    /// Counts the edit as arrived if most of it has, since some editors adjust an edit or merge it with typing.
    pub fn judge_by_content(&mut self, text: &Rope) {
        let current = text.to_string();
        if distance(&self.expected.to_string(), &current) < distance(&self.before.to_string(), &current) {
            self.arrive(text);
        }
    }
}
