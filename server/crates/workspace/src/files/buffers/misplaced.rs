//! Finds an edit that the editor applied to text which it had not reported yet.
//!
//! Emacs reports typing only once its user pauses, and its check of the version misses what is unsent. It
//! then puts an edit at the lines and columns that it was given, which by now may be in the middle of the
//! user's new comment. Its late report shows that: one of the texts that it passes through becomes a later
//! one if our edit is made at those very lines and columns.

use pillion_text::{Columns, Edit, Position, Rope, Span, fine_edits};

/// The limit on the number of reported changes times the number of sent edits. Past it, the search would hold the editor up.
const MOST_WORK: usize = 200_000;
/// Typing that an edit can erase comes before it, so only the first changes need to be followed.
const MOST_CHANGES_FOLLOWED: usize = 100;

/// What we sent, and the texts that the editor has passed through since.
pub(super) struct Reported {
    before: Rope,
    sent: Vec<Edit>,
    /// The reported texts, each with the number of held edits that had led to it.
    texts: Vec<(Rope, usize)>,
    columns: Columns,
}

pub(super) enum Placement {
    /// The unreported typing did not move the place of the edit.
    Right,
    Wrong(Repair),
}

/// Takes a misplaced edit out of a text.
pub(super) struct Repair {
    text: Rope,
    batch: Vec<Edit>,
    /// A line, from one, in which the edit replaced characters that were never reported.
    pub doubtful_line: Option<usize>,
}

impl Repair {
    pub fn batch_for(&self, text: &Rope) -> Vec<Edit> {
        moved(&self.batch, &fine_edits(&self.text.to_string(), &text.to_string()))
    }
}

/// A batch after other edits, without what they have reached into.
fn moved(batch: &[Edit], others: &[Edit]) -> Vec<Edit> {
    let untouched = batch.iter().filter(|edit| others.iter().all(|other| !other.span.collides(edit.span)));
    untouched.map(|edit| Edit::new(edit.span.after(others), &*edit.text)).collect()
}

/// Whether one of these changes, which are in their order, replaces text that an earlier one has changed. However an
/// editor cuts our edit up, it does not do that. So the earlier change was typing, even if its letters could be ours.
pub(super) fn has_overlap(changes: &[Edit]) -> bool {
    let mut changed: Vec<Span> = Vec::new();
    for edit in changes {
        if !edit.span.is_empty() && changed.iter().any(|span| span.collides(edit.span)) {
            return true;
        }
        changed.iter_mut().for_each(|span| *span = span.after(std::slice::from_ref(edit)));
        if changed.len() < MOST_CHANGES_FOLLOWED {
            changed.push(Span::new(edit.span.start, edit.span.start + edit.text.len()));
        }
    }
    false
}

fn applied(text: &Rope, batch: &[Edit]) -> Rope {
    let mut text = text.clone();
    batch.iter().rev().for_each(|edit| edit.apply(&mut text));
    text
}

/// The batch that undoes a batch, in the offsets of the text that it leaves.
fn inverse(text: &Rope, batch: &[Edit]) -> Vec<Edit> {
    let mut growth = 0;
    let undo = |edit: &Edit| {
        let start = edit.span.start.saturating_add_signed(growth);
        growth += edit.growth();
        Edit::new(Span::new(start, start + edit.text.len()), text.byte_slice(edit.span.range()))
    };
    batch.iter().map(undo).collect()
}

impl Reported {
    pub fn new(before: Rope, sent: Vec<Edit>) -> Self {
        Self { before, sent, texts: Vec::new(), columns: Columns::default() }
    }

    pub fn add(&mut self, text: &Rope, held_edits: usize, columns: Columns) {
        if self.texts.len() * self.sent.len().max(100) < MOST_WORK {
            self.texts.push((text.clone(), held_edits));
            self.columns = columns;
        }
    }

    /// The offset in `to` that has the line and column of `offset` in `from`, `lines_up` lines higher.
    fn same_place(&self, from: &Rope, offset: usize, to: &Rope, lines_up: isize) -> usize {
        let Position { line, column } = Position::of(from, offset, self.columns);
        let position = Position { line: line.saturating_add_signed(-lines_up), column };
        let offset = position.offset(to, self.columns).unwrap_or(to.len_bytes());
        // A column just past a line's end means that end, and no place inside a CRLF.
        let is_in_ending = offset > 0 && to.byte(offset - 1) == b'\r' && to.get_byte(offset) == Some(b'\n');
        offset - usize::from(is_in_ending)
    }

    /// What was sent, as the editor makes it in another text.
    fn sent_in(&self, text: &Rope) -> Vec<Edit> {
        let place = |offset| self.same_place(&self.before, offset, text, 0);
        let edit =
            |edit: &Edit| Edit::new(Span::new(place(edit.span.start), place(edit.span.end)), &*edit.text);
        self.sent.iter().map(edit).collect()
    }

    fn with_sent(&self, text: &Rope) -> Rope {
        applied(text, &self.sent_in(text))
    }

    /// The indices of the text that the editor made the edit in, and of the one that this gave.
    fn texts_around_edit(&self, held: &[Edit]) -> Option<(usize, usize)> {
        let (first, result) = self.texts.iter().enumerate().find_map(|(index, (typed, _))| {
            let result = self.with_sent(typed);
            let mut later = self.texts[index + 1..].iter().take(self.sent.len() * 2);
            Some((index, index + 1 + later.position(|(text, _)| *text == result)?))
        })?;
        // Several texts may give the result. An editor that makes the edit in pieces passes through some, so the
        // earliest counts.
        let gives_result = |index: &usize| self.with_sent(&self.texts[*index].0) == self.texts[result].0;
        let earliest = (0..first).find(gives_result).unwrap_or(first);
        if !has_overlap(&held[self.texts[earliest].1..self.texts[result].1]) {
            return Some((earliest, result));
        }
        // The texts differ by typing that the edit has erased, so the last counts.
        let last = (first..=result.saturating_sub(self.sent.len())).rev().find(gives_result);
        Some((last.unwrap_or(first), result))
    }

    /// `None` unless the editor has reported the typing and the edit apart. `held` are all of its edits.
    pub fn placement(&self, held: &[Edit], current: &Rope) -> Option<Placement> {
        let (typed, result) = self.texts_around_edit(held)?;
        let (typed, typed_edits) = &self.texts[typed];
        let (_, result_edits) = &self.texts[result];
        let made = self.sent_in(typed);
        let follow = |batch: Vec<Edit>, edit: &Edit| moved(&batch, std::slice::from_ref(edit));
        if held[..*typed_edits].iter().fold(self.sent.clone(), follow) == made {
            return Some(Placement::Right);
        }
        let batch = held[*result_edits..].iter().fold(inverse(typed, &made), follow);
        Some(Placement::Wrong(Repair { text: current.clone(), batch, doubtful_line: None }))
    }

    /// Whether the editor has reached the expected `text` only because the edit replaced unreported typing.
    pub fn has_erased_typing(&mut self, held: &[Edit], text: &Rope) -> bool {
        self.texts.push((text.clone(), held.len()));
        let is_wrong = matches!(self.placement(held, text), Some(Placement::Wrong(_)));
        self.texts.pop();
        is_wrong
    }

    /// Guesses the repair when the editor has reported the typing and the edit as one change. Our new text then
    /// stands at the lines and columns that were sent, and what it replaced is known only if that was an old line's.
    pub fn guess_repair(&self, expected: &Rope, current: &Rope) -> Option<Repair> {
        let typed_lines = current.len_lines() as isize - expected.len_lines() as isize;
        let mut repair = Repair { text: current.clone(), batch: Vec::new(), doubtful_line: None };
        for (sent, undo) in self.sent.iter().zip(inverse(&self.before, &self.sent)) {
            let start = self.same_place(expected, undo.span.start, current, 0);
            let span = Span::new(start, start + sent.text.len());
            let follows_last = repair.batch.last().is_none_or(|last| last.span.end <= start);
            if !follows_last || current.get_byte_slice(span.range())? != sent.text {
                return None;
            }
            let [old_start, old_end] = [sent.span.start, sent.span.end]
                .map(|offset| self.same_place(&self.before, offset, &self.before, typed_lines));
            let [head, old_head] = [(current, start), (&self.before, old_start)]
                .map(|(text, offset)| text.byte_slice(text.line_to_byte(text.byte_to_line(offset))..offset));
            let is_old_line = head == old_head && old_start <= old_end;
            if !is_old_line && !sent.span.is_empty() {
                repair.doubtful_line = Some(current.byte_to_line(start) + 1);
            }
            let replaced =
                if is_old_line { self.before.byte_slice(old_start..old_end).into() } else { String::new() };
            repair.batch.push(Edit::new(span, replaced));
        }
        self.sent.iter().any(|edit| !edit.text.is_empty()).then_some(repair)
    }
}
