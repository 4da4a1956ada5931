//! Replaces secret values with masks, and masks with the values that they stand for.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::{AhoCorasick, Input, MatchKind};

/// Every mask ends so, which sets it apart from code such as `env[API_TOKEN]`.
const MASK_END: &str = "][masked]";

pub(crate) fn is_in_label(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_.-#".contains(character)
}

pub struct Masker {
    /// Sorted. The index of a value is also that of its mask, and its id in `finder`.
    values: Vec<String>,
    masks: Vec<String>,
    finder: AhoCorasick,
}

impl Masker {
    pub(crate) fn new(labels: &BTreeMap<String, String>) -> Self {
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(labels.keys());
        Self {
            values: labels.keys().cloned().collect(),
            masks: labels.values().map(|label| format!("[{label}{MASK_END}")).collect(),
            finder: finder.expect("the values fit in memory, and so in an automaton"),
        }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if self.find(text.as_bytes(), 0).is_some() {
            self.finder.replace_all(text, &self.masks).into()
        } else {
            text.into()
        }
    }

    /// Gives `text`, which the model wrote for a file, the real values in place of their masks. Only a value
    /// that stands in `file` already is put back, so that a mask cannot carry a secret to another file.
    pub fn restore(&self, text: &str, file: &str) -> String {
        let mut restored = text.to_owned();
        if text.contains(MASK_END) {
            for found in self.finder.find_iter(file) {
                let mask = &self.masks[found.pattern()];
                if restored.contains(mask) && !file.contains(mask) {
                    restored = restored.replace(mask, &self.values[found.pattern()]);
                }
            }
        }
        restored
    }

    /// The masks that stand in `text`. One from an earlier run may stand for a value that is no longer known, so
    /// whatever has a mask's form counts too, unless it is an index as in `rows[i][masked]`.
    pub fn masks_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        text.match_indices(MASK_END).filter_map(|(label_end, _)| {
            let before = text[..label_end].trim_end_matches(is_in_label).strip_suffix('[')?;
            let mask = &text[before.len()..label_end + MASK_END.len()];
            let is_index = before.ends_with(|c: char| c.is_alphanumeric() || "_)]".contains(c));
            (!is_index || self.masks.iter().any(|known| known == mask)).then_some(mask)
        })
    }

    /// The first value at or after `from`, and its mask.
    pub(crate) fn find(&self, bytes: &[u8], from: usize) -> Option<(Range<usize>, &str)> {
        if self.values.is_empty() {
            return None;
        }
        let found = self.finder.find(Input::new(bytes).range(from..))?;
        Some((found.range(), &self.masks[found.pattern()]))
    }

    /// Where the longest end of `bytes` starts that more bytes could make into a value. It is at or after `from`.
    pub(crate) fn unfinished_start(&self, bytes: &[u8], from: usize) -> usize {
        let earliest = bytes.len().saturating_sub(self.finder.max_pattern_len()).max(from);
        let is_unfinished = |start: &usize| {
            let end = &bytes[*start..];
            let next = self.values.partition_point(|value| value.as_bytes() <= end);
            self.values.get(next).is_some_and(|value| value.as_bytes().starts_with(end))
        };
        (earliest..bytes.len()).find(is_unfinished).unwrap_or(bytes.len())
    }
}

#[cfg(test)]
pub(crate) fn masker_of(secrets: &[(&str, &str)]) -> Masker {
    Masker::new(&secrets.iter().map(|(label, value)| (value.to_string(), label.to_string())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_value_is_masked_whole() {
        let masker = masker_of(&[("A", "swordfish"), ("B", "swordfish-2")]);
        assert_eq!(masker.mask("é swordfish-2 swordfish."), "é [B][masked] [A][masked].");
    }

    #[test]
    fn only_a_value_of_the_same_file_is_restored() {
        let masker = masker_of(&[("A", "swordfish"), ("B", "tr0ub4dor")]);
        let restored = masker.restore("a=[A][masked] b=[B][masked] env[A]", "a=swordfish");
        assert_eq!(restored, "a=swordfish b=[B][masked] env[A]");
        assert_eq!(Vec::from_iter(masker.masks_in(&restored)), ["[B][masked]"]);
    }

    #[test]
    fn the_mask_of_a_forgotten_value_is_found_and_an_index_is_not() {
        let masker = masker_of(&[("A", "swordfish")]);
        let found = Vec::from_iter(masker.masks_in("t=[OLD#2][masked] rows[i][masked] swo[A][masked]"));
        assert_eq!(found, ["[OLD#2][masked]", "[A][masked]"]);
    }
}
