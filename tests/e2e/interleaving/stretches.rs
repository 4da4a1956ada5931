//! The stretches of the file that are the user's own, and the places where they can type.

/// The user's own stretches of the file stand between these.
pub const MARKS: [char; 2] = ['«', '»'];

/// Where a cursor can be: not inside a line ending, nor after the last.
pub fn places(text: &str) -> impl Iterator<Item = usize> {
    text.char_indices().map(|(at, _)| at).filter(|&at| !text[..at].ends_with('\r'))
}

/// Those inside the user's own stretches.
pub fn own_places(text: &str) -> Vec<usize> {
    places(text).filter(|&at| is_own(&text[..at])).collect()
}

pub fn is_own(text_before: &str) -> bool {
    text_before.rfind(MARKS[0]) > text_before.rfind(MARKS[1])
}
