//! What Neovim needs that other editors do not.

use pillion_text::{Edit, Rope, Span, without_ending};

/// A message that does not fit the command line stops Neovim at a "Press ENTER" prompt, which eats a
/// keystroke. This fits 80 columns beside Neovim's prefix and ruler.
pub const MESSAGE_WIDTH: usize = 53;

/// Neovim does not check version 0. Its next version is above 1, so 1 guards the same text.
pub fn checked_version(version: i32) -> i32 {
    version.max(1)
}

/// A Neovim buffer is a list of lines, and the final newline is not in it: one that an edit puts at the
/// very end becomes an extra empty line. This gives the same edit on the text without that newline.
pub fn without_final_newline(text: &Rope, edit: &Edit) -> Edit {
    if edit.span.end < text.len_bytes() {
        return edit.clone();
    }
    let start = text.line_to_byte(text.byte_to_line(edit.span.start).saturating_sub(1));
    let old = text.byte_slice(start..).to_string();
    let new = format!("{}{}", &old[..edit.span.start - start], edit.text);
    let old = without_ending(&old);
    let new = without_ending(&new);
    Edit::new(Span::new(start, start + old.len()), new).trimmed(old)
}
