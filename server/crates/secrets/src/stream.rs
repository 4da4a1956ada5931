//! Masks output that arrives in pieces, where a value may be split between two of them.

use std::borrow::Cow;

use crate::Masker;

/// An end this short is passed on at once, so that a prompt or a typed letter shows. It gives little away.
const MOST_SHOWN_EARLY: usize = 3;

#[derive(Default)]
pub struct MaskedStream {
    /// The end of the output so far, if it could be the start of a value.
    unfinished: Vec<u8>,
    /// How many of those bytes have been passed on.
    shown: usize,
}

impl MaskedStream {
    /// Returns what can be passed on now.
    pub fn push<'a>(&mut self, masker: &Masker, piece: &'a [u8]) -> Cow<'a, [u8]> {
        let is_plain = self.unfinished.is_empty()
            && masker.unfinished_start(piece, 0) == piece.len()
            && masker.find(piece, 0).is_none();
        if is_plain { piece.into() } else { self.pass_on(masker, piece, false).into() }
    }

    /// Returns what was held back.
    pub fn finish(&mut self, masker: &Masker) -> Vec<u8> {
        self.pass_on(masker, &[], true)
    }

    fn pass_on(&mut self, masker: &Masker, piece: &[u8], is_last: bool) -> Vec<u8> {
        let bytes = [&self.unfinished, piece].concat();
        let unfinished_from =
            |from| if is_last { bytes.len() } else { masker.unfinished_start(&bytes, from) };
        let mut unfinished = unfinished_from(0);
        let mut passed = Vec::new();
        let mut passed_to = self.shown;
        let mut searched_to = 0;
        while let Some((found, mask)) = masker.find(&bytes, searched_to)
            && found.start < unfinished
        {
            passed.extend(&bytes[passed_to..found.start.max(passed_to)]);
            passed.extend(mask.as_bytes());
            passed_to = passed_to.max(found.end);
            searched_to = found.end;
            if unfinished < found.end {
                unfinished = unfinished_from(found.end);
            }
        }
        let is_short = bytes.len() - unfinished <= MOST_SHOWN_EARLY;
        let end = if is_short { bytes.len() } else { unfinished.max(passed_to) };
        passed.extend(&bytes[passed_to..end]);
        self.shown = end - unfinished;
        self.unfinished = bytes[unfinished..].to_vec();
        passed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::masker::masker_of;

    #[test]
    fn no_split_lets_more_than_three_bytes_of_a_value_through() {
        let masker = masker_of(&[("A", "swordfish"), ("B", "swordfish-2")]);
        let written = "sword sswordfish-2swordfish- swordfi";
        for size in 1..=written.len() {
            let mut stream = MaskedStream::default();
            let mut passed = Vec::new();
            written.as_bytes().chunks(size).for_each(|piece| passed.extend(&*stream.push(&masker, piece)));
            passed.extend(stream.finish(&masker));
            let passed = String::from_utf8(passed).unwrap();
            let parts: Vec<_> = passed.split(['[', ']']).collect();
            let [before, "B", "", "masked", between, "A", "", "masked", "- swordfi"] = parts[..] else {
                panic!("pieces of {size} gave {passed}");
            };
            assert!("swo".starts_with(before.strip_prefix("sword s").unwrap()), "{passed}");
            assert!("swo".starts_with(between), "{passed}");
        }
    }

    #[test]
    fn a_short_end_is_not_held_back() {
        let masker = masker_of(&[("A", "swordfish")]);
        assert_eq!(*MaskedStream::default().push(&masker, b"$ ls"), *b"$ ls");
    }
}
