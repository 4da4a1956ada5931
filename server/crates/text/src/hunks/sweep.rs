//! Makes a batch of changes in time that grows with the batch plus the hunks, and not with their product.
//!
//! One change looks at every hunk. So the changes are made from the last to the first, and for each, the
//! hunks that are far from it are taken out of its sight. Those above it do not move. Those below it keep
//! their distance from the end of the text.

use super::{Hunk, Hunks};
use crate::Span;

/// The hunks of one kind that are out of sight.
struct Distant {
    above: Vec<Hunk>,
    /// The last hunk comes first. Each has the text's length at the time when it was put here.
    below: Vec<(Hunk, usize)>,
}

impl Distant {
    fn take_all(hunks: &mut Vec<Hunk>) -> Self {
        Self { above: std::mem::take(hunks), below: Vec::new() }
    }

    /// Leaves in `near` the hunks that touch the span, and a neighbour on each side.
    fn focus(&mut self, near: &mut Vec<Hunk>, span: Span, text_length: usize) {
        if near.first().is_none_or(|hunk| hunk.span.end >= span.start) {
            let first_touching = self.above.partition_point(|hunk| hunk.span.end < span.start);
            near.splice(..0, self.above.drain(first_touching.saturating_sub(1)..));
        }
        let first_distant = near.partition_point(|hunk| hunk.span.start <= span.end) + 1;
        let distant = near.drain(first_distant.min(near.len())..);
        self.below.extend(distant.rev().map(|hunk| (hunk, text_length)));
    }

    fn put_back(self, near: &mut Vec<Hunk>, text_length: usize) {
        near.splice(..0, self.above);
        for (mut hunk, length_then) in self.below.into_iter().rev() {
            hunk.span = hunk.span.shifted(text_length as isize - length_then as isize);
            near.push(hunk);
        }
    }
}

impl Hunks {
    /// Calls `change` for each item, from the last to the first. The items are in the order of their
    /// spans, and `change` may alter only the text and the hunks at its item's span.
    pub fn sweep<T>(
        &mut self,
        items: impl DoubleEndedIterator<Item = (Span, T)>,
        mut change: impl FnMut(&mut Self, T),
    ) {
        let mut proposed = Distant::take_all(&mut self.proposed);
        let mut applied = Distant::take_all(&mut self.applied);
        for (span, item) in items.rev() {
            proposed.focus(&mut self.proposed, span, self.text.len_bytes());
            applied.focus(&mut self.applied, span, self.text.len_bytes());
            change(self, item);
        }
        proposed.put_back(&mut self.proposed, self.text.len_bytes());
        applied.put_back(&mut self.applied, self.text.len_bytes());
    }
}
