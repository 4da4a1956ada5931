//! Carries a span between two texts of one file: the model's view, and the text that the language servers have.

use pillion_text::{Edit, Span, line_edits, word_edits};

use super::name::is_letter;

/// In a larger stretch of changed lines, no word counts as having stayed.
const MOST_BYTES_BY_WORDS: usize = 64 << 10;

/// The stretches that differ, each by its span in the one text and in the other.
pub(super) struct Mapping<'a> {
    texts: [&'a str; 2],
    changes: Vec<[Span; 2]>,
}

impl<'a> Mapping<'a> {
    pub fn new(servers_text: &'a str, view: &'a str) -> Self {
        let mut growth = 0;
        let both_spans = |edit: Edit| {
            let start = edit.span.start.saturating_add_signed(growth);
            growth += edit.growth();
            [edit.span, Span::new(start, start + edit.text.len())]
        };
        let changes = changed_words(servers_text, view).into_iter().map(both_spans).collect();
        Self { texts: [servers_text, view], changes }
    }

    /// `None` if a proposal has removed or rewritten the span.
    pub fn to_view(&self, span: Span) -> Option<Span> {
        self.carry(span, 0, 1)
    }

    /// `None` if the span stands only in proposed text.
    pub fn to_servers(&self, span: Span) -> Option<Span> {
        self.carry(span, 1, 0)
    }

    /// A word counts as the same only if what leads up to it is, since `b.next` need not mean what `a.next` did.
    fn carry(&self, span: Span, from: usize, to: usize) -> Option<Span> {
        let leads_up = |character: char| is_letter(character) || ".:->?".contains(character);
        let start = self.texts[from][..span.start].trim_end_matches(leads_up).len();
        let above = self.changes.partition_point(|change| change[from].end <= start);
        let next = self.changes.get(above).map(|change| change[from]);
        if next.is_some_and(|next| next.start < span.end) {
            return None;
        }
        let last = above.checked_sub(1).map(|index| self.changes[index]);
        let shift = last.map_or(0, |change| change[to].end as isize - change[from].end as isize);
        let start_there = start.saturating_add_signed(shift);
        (!self.texts[to][..start_there].ends_with(leads_up)).then(|| span.shifted(shift))
    }
}

/// The batch that turns `old` into `new`, by whole words.
pub(super) fn changed_words(old: &str, new: &str) -> Vec<Edit> {
    let by_words = |block: Edit| {
        if block.span.len() + block.text.len() > MOST_BYTES_BY_WORDS {
            return vec![block];
        }
        let edits = word_edits(&old[block.span.range()], &block.text).into_iter();
        edits.map(|edit| Edit { span: edit.span.shifted(block.span.start as isize), ..edit }).collect()
    };
    if old == new { Vec::new() } else { line_edits(old, new).into_iter().flat_map(by_words).collect() }
}
