//! The secret values that this process has met. None is ever forgotten, since an old key may still be valid.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::masker::is_in_label;
use crate::{Masker, Secret, Suspicion, secrets_in_value};

/// Masking a shorter key would garble ordinary text.
const SHORTEST_KEY: usize = 8;
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(|| Mutex::new(Known::from_environment()));

#[derive(Default)]
struct Known {
    /// For each value, the label in its mask.
    labels: BTreeMap<String, String>,
    /// How many values each name has. The second is labelled `NAME#2`.
    counts: HashMap<String, usize>,
    /// None while there are values that no masker has been built for.
    masker: Option<Arc<Masker>>,
}

impl Known {
    fn from_environment() -> Self {
        let mut known = Self::default();
        for (name, value) in std::env::vars_os() {
            let found =
                secrets_in_value(&name.to_string_lossy(), &value.to_string_lossy(), Suspicion::ByName);
            found.iter().for_each(|secret| known.add(secret));
        }
        known
    }

    /// Also adds the forms that the value has inside JSON and inside a URL.
    fn add(&mut self, Secret { name, value }: &Secret) {
        if self.labels.contains_key(value) {
            return;
        }
        let quoted = serde_json::Value::from(value.as_str()).to_string();
        let in_json = quoted[1..quoted.len() - 1].to_owned();
        let in_url = utf8_percent_encode(value, ESCAPED_IN_URLS).to_string();
        let name = name.replace(|c| !is_in_label(c), "_");
        for form in [value.clone(), in_json, in_url] {
            self.labels.entry(form).or_insert_with(|| {
                let count = self.counts.entry(name.clone()).or_default();
                *count += 1;
                if *count == 1 { name.clone() } else { format!("{name}#{count}") }
            });
        }
        self.masker = None;
    }
}

pub fn learn(secrets: impl IntoIterator<Item = Secret>) {
    secrets.into_iter().for_each(|secret| KNOWN.lock().add(&secret));
}

/// Learns a value that is known to be a key or a token, whatever it looks like.
///
/// A key of several lines is learnt line by line, as any other value is. So masking never moves a line, and a
/// text can be masked in lines.
pub fn learn_key(name: &str, key: &str) {
    let lines = key.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_KEY);
    learn(lines.map(|line| Secret { name: name.to_owned(), value: line.to_owned() }));
}

/// A masker for all that has been learnt so far.
pub fn masker() -> Arc<Masker> {
    let Known { labels, masker, .. } = &mut *KNOWN.lock();
    masker.get_or_insert_with(|| Arc::new(Masker::new(labels))).clone()
}

pub fn mask(text: &str) -> Cow<'_, str> {
    masker().mask(text)
}

pub fn mask_in_place(text: &mut String) {
    if let Cow::Owned(masked) = mask(text) {
        *text = masked;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_key_of_several_lines_is_masked_in_each_of_them() {
        super::learn_key("PAIR", "the first half\nthe second half\n");
        assert_eq!(super::mask("the first half\nthe second half\n"), "[PAIR][masked]\n[PAIR#3][masked]\n");
    }
}
