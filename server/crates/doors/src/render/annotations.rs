//! Lists of comments and findings.

use pillion_engine::Session;
use pillion_protocol::Annotation;
use pillion_text::one_line;

use super::wording::code_span;
use crate::annotations::place;

const LONGEST_TEXT: usize = 400;

/// A numbered list in Markdown. The words are in code spans, so that they stay text.
pub fn numbered(session: &Session, annotations: &[Annotation]) -> String {
    let line = |(annotation, number): (&Annotation, usize)| {
        let text = one_line(&annotation.text, LONGEST_TEXT);
        format!("{number}. {}: {}", code_span(&place(session, annotation)), code_span(&text))
    };
    Vec::from_iter(annotations.iter().zip(1..).map(line)).join("\n")
}
