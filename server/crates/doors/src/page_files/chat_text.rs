//! Finds the transcript and the draft in the chat file's text, whatever the user has done to it.

use pillion_text::{Edit, Rope, Span, line_edits, line_ending};

/// Starts with the transcript's user heading, which no other text can.
pub const DRAFT_HEADING: &str = "## You (type below, then pick the code action Send)";

/// Where the transcript ends and where the draft starts, unless the user removed the heading.
pub fn layout(text: &Rope) -> Option<(usize, usize)> {
    let is_heading = |line: pillion_text::RopeSlice<'_>| {
        line.get_byte_slice(..DRAFT_HEADING.len()).is_some_and(|start| start == DRAFT_HEADING)
    };
    // From the end, since the draft is short and the transcript is not.
    let from_end = text.lines_at(text.len_lines()).reversed().position(is_heading)?;
    let heading = text.line_to_byte(text.len_lines() - 1 - from_end);
    let gap = text.bytes_at(heading).reversed().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
    Some((heading - gap, heading + DRAFT_HEADING.len()))
}

/// The line of the heading that the user types under.
pub fn heading_line(text: &Rope) -> Option<usize> {
    layout(text).map(|(_, start)| text.byte_to_line(start))
}

pub fn draft(text: &Rope) -> String {
    layout(text).map(|(_, start)| text.byte_slice(start..).to_string().trim().to_owned()).unwrap_or_default()
}

/// The batch that brings the buffer up to date with the transcript.
pub fn update(text: &Rope, transcript: &str, shown: Option<usize>) -> Vec<Edit> {
    let native = |piece: &str| piece.replace('\n', line_ending(text));
    match (layout(text), shown) {
        (Some((end, _)), Some(shown)) => vec![Edit::new(Span::at(end), native(&transcript[shown..]))],
        (Some((end, _)), None) => line_edits(&text.byte_slice(..end).to_string(), &native(transcript)),
        // Whatever is in the file stays, and the heading comes back under it.
        (None, shown) => {
            let missing = transcript[shown.unwrap_or(0)..].trim_start();
            vec![Edit::new(
                Span::at(text.len_bytes()),
                native(&format!("\n{missing}\n\n{DRAFT_HEADING}\n\n")),
            )]
        }
    }
}
