//! Diffs, by lines and by words.

use std::ops::Range;

use ropey::Rope;
use similar::{Algorithm, DiffTag, TextDiff};

use crate::line_diff::{TIME_LIMIT, diff_lines};
use crate::{Edit, Span, apply_all, lines, to_lf};

/// How far a changed line's two forms are looked for: in stretches, and in lines compared.
const MOST_JOINED: usize = 8;
const MOST_LINE_PAIRS: usize = 10_000;
const MOST_BYTES_BY_WORDS: usize = 16 << 10;
/// Changed stretches that are this near are also compared as one, if together they are short enough.
const MOST_BYTES_BETWEEN_NEAR: usize = 32;
const MOST_BYTES_JOINED: usize = 2 << 10;

/// A stretch that differs, as indices into the old pieces and into the new.
type Block = (Range<usize>, Range<usize>);

/// No two of them meet.
fn differences(old: &[&str], new: &[&str]) -> Vec<Block> {
    // Most edits are small, and this spares hashing the rest of a large file.
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let mut blocks: Vec<Block> = Vec::new();
    let (mut old_at, mut new_at) = (head, head);
    for operation in diff_lines(&old[head..old.len() - tail], &new[head..new.len() - tail]) {
        let (tag, from, to) = operation.as_tag_tuple();
        let (from, to) = (old_at..old_at + from.len(), new_at..new_at + to.len());
        (old_at, new_at) = (from.end, to.end);
        match blocks.last_mut() {
            _ if tag == DiffTag::Equal => {}
            Some(last) if last.0.end == from.start => (last.0.end, last.1.end) = (from.end, to.end),
            _ => blocks.push((from, to)),
        }
    }
    // Among repeated lines, an insertion or a removal fits in several places. Always taking the last
    // makes two diffs that hold the same change agree on it, or a merge would make it twice.
    let (mut settled, mut limit) = (Vec::new(), old.len());
    for (from, to) in blocks.into_iter().rev() {
        let paired = from.len().min(to.len());
        let (mut removed, mut added) = (from.start + paired..from.end, to.start + paired..to.end);
        while removed.end < limit
            && (!removed.is_empty() && old[removed.start] == old[removed.end]
                || !added.is_empty() && new[added.start] == old[removed.end])
        {
            (removed, added) = (removed.start + 1..removed.end + 1, added.start + 1..added.end + 1);
        }
        if removed.end == from.end {
            settled.push((from, to));
        } else {
            settled.push((removed, added));
            settled
                .extend((paired > 0).then(|| (from.start..from.start + paired, to.start..to.start + paired)));
        }
        limit = settled.last().map_or(0, |(from, _)| from.start.saturating_sub(1));
    }
    settled.reverse();
    settled
}

/// Whether a line is more than blanks and ASCII punctuation, which any place in a file may have.
pub(crate) fn has_words(line: &&str) -> bool {
    line.contains(|c: char| c.is_alphanumeric() || !c.is_ascii() && !c.is_whitespace())
}

/// A diff may match a brace or a blank line across a changed line, and so put its old and its new form in
/// two stretches. Taking only one of those would lose the line or double it, so this joins them.
fn rejoined(blocks: Vec<Block>, old: &[&str], new: &[&str]) -> Vec<Block> {
    let strays_into = |(removed, added): &Block, (_, other): &Block| {
        let has_like =
            |line: &str, side: &Range<usize>| new[side.clone()].iter().any(|new| are_alike(line, new));
        removed.len() * (added.len() + other.len()) <= MOST_LINE_PAIRS
            && old[removed.clone()]
                .iter()
                .copied()
                .filter(has_words)
                .any(|line| has_like(line, other) && !has_like(line, added))
    };
    let mut joined: Vec<Block> = Vec::new();
    for block in blocks {
        let mut gap_end = block.0.start;
        let is_near = |above: &&Block| {
            !old[above.0.end..std::mem::replace(&mut gap_end, above.0.start)].iter().any(has_words)
        };
        let near = joined.iter().rev().take(MOST_JOINED).take_while(is_near).enumerate();
        let farthest =
            near.filter(|(_, above)| strays_into(above, &block) || strays_into(&block, above)).last();
        let first =
            farthest.map(|(back, _)| joined.len() - 1 - back).and_then(|at| joined.drain(at..).next());
        joined.push(
            first.map_or(block.clone(), |first| (first.0.start..block.0.end, first.1.start..block.1.end)),
        );
    }
    joined
}

/// Whether most of the shorter line is what both start and end with.
pub(crate) fn are_alike(a: &str, b: &str) -> bool {
    let (a, b) = (a.trim().as_bytes(), b.trim().as_bytes());
    let head = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let tail = a[head..].iter().rev().zip(b[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    (head + tail) * 2 > a.len().min(b.len()) && (head + tail) * 4 > a.len()
}

fn piece_edits(blocks: Vec<Block>, old: &[&str], new: &[&str]) -> Vec<Edit> {
    let length = |pieces: &[&str]| pieces.iter().map(|piece| piece.len()).sum::<usize>();
    let (mut offset, mut done) = (0, 0);
    let edit = |(from, to): Block| {
        let start = offset + length(&old[done..from.start]);
        (done, offset) = (from.end, start + length(&old[from]));
        Edit::new(Span::new(start, offset), new[to].concat())
    };
    blocks.into_iter().map(edit).collect()
}

/// The batch of whole-line edits that turns `old` into `new`. No two of them meet.
pub fn line_edits(old: &str, new: &str) -> Vec<Edit> {
    if old == new {
        return Vec::new();
    }
    // Each keystroke comes here, and each small edit of a large batch.
    if lines(old).nth(1).is_none() && lines(new).nth(1).is_none() {
        return vec![Edit::new(Span::new(0, old.len()), new)];
    }
    let [old, new] = [old, new].map(|text| lines(text).collect::<Vec<_>>());
    piece_edits(rejoined(differences(&old, &new), &old, &new), &old, &new)
}

/// The batch of whole-word edits that turns `old` into `new`.
pub fn word_edits(old: &str, new: &str) -> Vec<Edit> {
    let [old, new] = [old, new].map(words);
    piece_edits(differences(&old, &new), &old, &new)
}

/// Runs of letters and digits, runs of blanks, line endings, and every other character by itself.
fn words(text: &str) -> Vec<&str> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let is_blank = |c: char| c == ' ' || c == '\t';
    let (mut words, mut start, mut characters) = (Vec::new(), 0, text.char_indices().peekable());
    while let Some((at, this)) = characters.next() {
        let goes_on = characters.peek().is_some_and(|&(_, next)| {
            is_letter(this) && is_letter(next)
                || is_blank(this) && is_blank(next)
                || (this, next) == ('\r', '\n')
        });
        if !goes_on {
            words.push(&text[start..at + this.len_utf8()]);
            start = at + this.len_utf8();
        }
    }
    words
}

/// The batch of the smallest edits that turns `old` into `new`. A formatter or a reload replaces much
/// to change little, and must not disturb the hunks, cursors and marks in between.
pub fn fine_edits(old: &str, new: &str) -> Vec<Edit> {
    edits_by_line(old, new).iter().map(|edit| edit.trimmed(&old[edit.span.range()])).collect()
}

/// The same change to `text` as `edit` makes, as the smallest edits.
pub fn refined(edit: &Edit, text: &Rope) -> Vec<Edit> {
    let parts = fine_edits(&text.byte_slice(edit.span.range()).to_string(), &edit.text).into_iter();
    parts.map(|part| Edit { span: part.span.shifted(edit.span.start as isize), ..part }).collect()
}

/// Like `line_edits`, but a stretch that keeps its number of lines gets an edit for each line.
pub(crate) fn edits_by_line(old: &str, new: &str) -> Vec<Edit> {
    let mut batch = Vec::new();
    for block in line_edits(old, new) {
        let replaced = &old[block.span.range()];
        if lines(replaced).count() != lines(&block.text).count() {
            batch.push(block);
            continue;
        }
        let mut start = block.span.start;
        for (old_line, new_line) in lines(replaced).zip(lines(&block.text)) {
            let span = Span::new(start, start + old_line.len());
            batch.extend((old_line != new_line).then(|| Edit::new(span, new_line)));
            start = span.end;
        }
    }
    batch
}

/// Like `fine_edits`, but lines that were only split, joined or typed in change by words, so that a place
/// between two of them is still there afterwards.
pub(crate) fn tracking_edits(old: &str, new: &str) -> Vec<Edit> {
    let blocks = line_edits(old, new);
    let are_near = |above: &Edit, below: &Edit| below.span.start - above.span.end <= MOST_BYTES_BETWEEN_NEAR;
    let size = |edits: &[Edit]| edits.iter().map(|edit| edit.span.len() + edit.text.len()).sum::<usize>();
    let mut batch = Vec::new();
    for near in blocks.chunk_by(are_near) {
        let apart: Vec<_> = near.iter().flat_map(|block| by_words(old, block)).collect();
        // A line diff may match a brace that was typed with an old one further up, and so take the lines between
        // them for removed and added again. By words, the same typing is a much smaller change.
        let together = joined(old, near).map(|block| by_words(old, &block));
        batch.extend(together.filter(|together| size(together) * 2 < size(&apart)).unwrap_or(apart));
    }
    batch
}

/// Several edits as one, with the text between them. None for a single edit, or if that would be long.
fn joined(old: &str, edits: &[Edit]) -> Option<Edit> {
    let [first, .., last] = edits else { return None };
    let span = Span::new(first.span.start, last.span.end);
    let within = |edit: &Edit| Edit::new(edit.span.shifted(-(span.start as isize)), &*edit.text);
    let text = || apply_all(&old[span.range()], &Vec::from_iter(edits.iter().map(within)));
    (span.len() <= MOST_BYTES_JOINED).then(|| Edit::new(span, text()))
}

/// An edit of whole lines as edits of words, unless little of the old text is left.
fn by_words(old: &str, block: &Edit) -> Vec<Edit> {
    let replaced = &old[block.span.range()];
    let is_small =
        lines(replaced).nth(1).is_some() && replaced.len() + block.text.len() <= MOST_BYTES_BY_WORDS;
    let edits = if is_small { word_edits(replaced, &block.text) } else { fine_edits(replaced, &block.text) };
    let solid = |text: &str| text.chars().filter(|c| !c.is_whitespace()).count();
    let edits: Vec<_> = edits.iter().map(|edit| edit.trimmed(&replaced[edit.span.range()])).collect();
    let lost: usize = edits.iter().map(|edit| solid(&replaced[edit.span.range()])).sum();
    let edits =
        if is_small && lost * 2 > solid(replaced) { fine_edits(replaced, &block.text) } else { edits };
    edits
        .into_iter()
        .map(|edit| Edit { span: edit.span.shifted(block.span.start as isize), ..edit })
        .collect()
}

/// Roughly how many bytes must be removed or added to turn `old` into `new`.
pub fn distance(old: &str, new: &str) -> usize {
    fine_edits(old, new).iter().map(|edit| edit.span.len() + edit.text.len()).sum()
}

/// Whether `text` has all that changed from `old` to `new`, and differs from `new` only in other places.
pub fn has_change(text: &str, old: &str, new: &str) -> bool {
    if old == new {
        return true;
    }
    let (changed, others) = (fine_edits(new, old), fine_edits(new, text));
    changed.iter().all(|change| {
        let below = &others[others.partition_point(|other| other.span.end < change.span.start)..];
        let mut near = below.iter().take_while(|other| other.span.start <= change.span.end);
        !near.any(|other| other.span.collides(change.span))
    })
}

/// Each side is a file's name and text, or `None` if there is no such file.
pub fn unified_diff(old: Option<(&str, &str)>, new: Option<(&str, &str)>, context: usize) -> String {
    let name = |prefix: &str, side: Option<(&str, &str)>| {
        side.map_or("/dev/null".to_owned(), |(name, _)| format!("{prefix}/{name}"))
    };
    let [old_text, new_text] = [old, new].map(|side| to_lf(side.map_or("", |(_, text)| text)));
    let diff = TextDiff::configure()
        .algorithm(Algorithm::Patience)
        .timeout(TIME_LIMIT)
        .diff_lines(&*old_text, &*new_text);
    format!("--- {}\n+++ {}\n{}", name("a", old), name("b", new), diff.unified_diff().context_radius(context))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_change_has_one_place_whatever_else_changed() {
        let (old, added) = ("top\n}\n\nend\n", "top\n}\n\nnew\n}\n\nend\n");
        let alone = line_edits(old, added);
        assert_eq!(alone, [Edit::new(Span::at(7), "new\n}\n\n")]);
        assert_eq!(line_edits(old, &added.replace("top", "TOP"))[1..], alone);
    }

    #[test]
    fn a_changed_line_is_never_in_two_edits() {
        let edits = line_edits("}\nlet x = 1;\nend\n", "let x = 2;\n}\n}\nend\n");
        assert_eq!(edits, [Edit::new(Span::new(0, 13), "let x = 2;\n}\n}\n")]);
        assert_eq!(line_edits("f(a)\n}\nf(b)\n", "g(a)\n}\ng(b)\n").len(), 2);
    }

    #[test]
    fn words_are_replaced_whole() {
        let edits = word_edits("let total = a + b;\r\n", "let totals = a * b;\r\n");
        assert_eq!(edits, [Edit::new(Span::new(4, 9), "totals"), Edit::new(Span::new(14, 15), "*")]);
    }
}
