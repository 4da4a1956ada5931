//! The text of an inline edit: where its selection is now, what the model is asked, and how its reply fits in.

use pillion_protocol::InlineEdit;
use pillion_text::{Span, line_edits, to_lf, without_ending};

use super::reply::NoReplacement;

/// How much of the file the model sees on each side of the selection.
const SURROUNDING_BYTES: usize = 12 << 10;
/// Stands for the lines that the model does not see.
const GAP: &str = "[…]";

/// Whether the edit is still in this later view of its file. It is not once it has been rejected or undone.
pub(super) fn stands_in(edit: &InlineEdit, view: &str) -> bool {
    view[span_in(edit, view).range()] != edit.replaced
}

/// Where the edit's lines are in a later view of its file.
pub(super) fn span_in(edit: &InlineEdit, view: &str) -> Span {
    edit.span.after(&line_edits(&edit.base, view))
}

/// The selection's text, or a reply's, as whole lines with LF and without the comment.
fn without_comment(edit: &InlineEdit, text: &str) -> String {
    let mut text = format!("{}\n", without_ending(&to_lf(text)));
    let Some(comment) = edit.comment.as_deref().map(to_lf) else { return text };
    // The same words may start a longer comment, and the selection may have this one twice.
    let places = |text: &str| -> Vec<usize> {
        let is_whole = |at: &usize| {
            comment.ends_with('\n')
                || !comment.ends_with(char::is_alphanumeric)
                || text[at + comment.len()..].starts_with('\n')
        };
        text.match_indices(&*comment).map(|(at, _)| at).filter(is_whole).collect()
    };
    let selected = places(&format!("{}\n", to_lf(&edit.base[edit.span.range()])));
    let found = places(&text);
    if let Some(&at) = found.first().filter(|_| found.len() >= selected.len()) {
        text.replace_range(at..at + comment.len(), "");
    }
    text
}

/// A reply's text as whole lines to stand for the selection.
pub(super) fn fitted(edit: &InlineEdit, new: &str) -> String {
    let new = if new.is_empty() { String::new() } else { without_comment(edit, &format!("{new}\n")) };
    let selected = &edit.base[edit.span.range()];
    if selected.is_empty() || selected.ends_with('\n') { new } else { without_ending(&new).to_owned() }
}

/// Refuses a reply that repeats the marker with which the question cut the file.
pub(super) fn without_gap(edit: &InlineEdit, new: String) -> Result<String, NoReplacement> {
    let has_gap = |text: &str| text.lines().any(|line| line.trim() == GAP);
    let is_cut = edit.span.start.max(edit.base.len() - edit.span.end) > SURROUNDING_BYTES;
    if is_cut && has_gap(&new) && !has_gap(&edit.base[edit.span.range()]) {
        return Err(NoReplacement::LeftLinesOut(GAP));
    }
    Ok(new)
}

/// The one message of the request. `context` is what the instruction's mentions brought.
pub(super) fn question(edit: &InlineEdit, name: &str, context: &str) -> String {
    let above = &edit.base[..edit.span.start];
    let below = &edit.base[edit.span.end..];
    let from = above.ceil_char_boundary(above.len().saturating_sub(SURROUNDING_BYTES));
    let above = if from > 0 {
        format!("{GAP}\n{}", above[from..].split_once('\n').unwrap_or_default().1)
    } else {
        above.to_owned()
    };
    let to = below.floor_char_boundary(SURROUNDING_BYTES);
    let below = if to < below.len() {
        format!("{}\n{GAP}\n", below[..to].rsplit_once('\n').unwrap_or_default().0)
    } else {
        below.to_owned()
    };
    let selected = &edit.base[edit.span.range()];
    let selection = without_comment(edit, selected);
    let mut question = format!(
        "{context}\n<file path={name:?}>\n{above}<selection>\n{selection}</selection>\n{below}</file>\n\n"
    );
    let (now, earlier) = edit.instructions.split_last().expect("there is one");
    question.extend(
        earlier.iter().map(|done| format!("The selection already follows an earlier instruction: {done}\n")),
    );
    if let Some(at) = edit.comment.as_ref().and_then(|comment| selected.find(comment)) {
        let line = selected[..at].matches('\n').count() + 1;
        question += &format!(
            "The instruction was a comment at line {line} of the selection. It has been taken out, and must stay out.\n"
        );
    }
    format!("{}Instruction: {now}", to_lf(question.trim_start()))
}
