//! A conversation as plain text of a given size, for a summary that cannot be made from the real thing.

use pillion_model::Message;

use crate::shared::spill::ends;

pub(super) fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let (start, end) = ends(text, bytes);
    format!("{start} […] {end}")
}

/// Every message gets the same share, and if that is still too much, the oldest go.
pub(super) fn digest(earlier_summary: Option<&str>, messages: &[Message], bytes: usize) -> String {
    let earlier = earlier_summary.map(|summary| cut(summary, bytes / 2));
    let mut left = bytes.saturating_sub(earlier.as_ref().map_or(0, String::len));
    let share = (left / messages.len().max(1)).max(120);
    let piece = |message: &Message| match message {
        Message::User { text, .. } => format!("User: {}", cut(text, share)),
        Message::ToolResult { content, .. } => format!("Result: {}", cut(content.trim_end(), share / 2)),
        Message::Assistant(reply) => {
            let said = (!reply.text.trim().is_empty()).then(|| format!("You: {}", cut(&reply.text, share)));
            let calls = reply
                .calls
                .iter()
                .map(|call| format!("You called {} {}", call.name, cut(&call.arguments, share / 2)));
            said.into_iter().chain(calls).collect::<Vec<_>>().join("\n")
        }
    };
    let mut pieces = Vec::new();
    for message in messages.iter().rev() {
        let piece = piece(message);
        if piece.len() >= left {
            pieces.push(cut(&piece, left) + "\n[Earlier messages are left out.]");
            break;
        }
        left -= piece.len() + 1;
        pieces.push(piece);
    }
    earlier.into_iter().chain(pieces.into_iter().rev()).collect::<Vec<_>>().join("\n")
}
