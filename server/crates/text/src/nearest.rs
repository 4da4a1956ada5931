//! Finds what a model probably meant when its text is not in the file.

use std::collections::{HashMap, HashSet};

use crate::{shortened, to_lf};

const MOST_LINES_SHOWN: usize = 30;
const LONGEST_LINE_SHOWN: usize = 400;

/// The lines of `text` that share the most words with `wanted`, and the number of the first.
pub fn nearest(text: &str, wanted: &str) -> Option<(usize, String)> {
    let text = to_lf(text);
    let lines: Vec<&str> = text.lines().collect();
    let wanted_words: HashSet<&str> = words(wanted).collect();
    let height = wanted.lines().count().clamp(1, MOST_LINES_SHOWN).min(lines.len());
    let shared = |line| words(line).filter(|word| wanted_words.contains(word));

    // A sliding window, scored by how many of the wanted words it holds at least once.
    let mut window: HashMap<&str, usize> = HashMap::new();
    let (mut best_score, mut best_start) = (0, 0);
    for (index, line) in lines.iter().enumerate() {
        shared(line).for_each(|word| *window.entry(word).or_default() += 1);
        if index >= height {
            shared(lines[index - height]).for_each(|word| *window.entry(word).or_default() -= 1);
            window.retain(|_, count| *count > 0);
        }
        if window.len() > best_score {
            (best_score, best_start) = (window.len(), (index + 1).saturating_sub(height));
        }
    }
    let end = (best_start + height + 1).min(lines.len());
    let start = best_start.saturating_sub(1);
    (best_score > 0).then(|| {
        (
            start + 1,
            lines[start..end]
                .iter()
                .map(|line| shortened(line, LONGEST_LINE_SHOWN))
                .collect::<Vec<_>>()
                .join("\n"),
        )
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearest_finds_a_near_miss() {
        let text = "one\ntwo\nthree\nlet total = price * count;\nfour\nfive\n";
        let expected = (3, "three\nlet total = price * count;\nfour".to_owned());
        assert_eq!(nearest(text, "let total = price*count"), Some(expected));
        assert_eq!(nearest(text, "nothing alike"), None);
    }
}
