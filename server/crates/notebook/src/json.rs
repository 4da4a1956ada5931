//! JSON objects and arrays as slices of the file's text, so that what does not change can be copied.

use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Where `part`, which is a slice of `whole`, stands in it.
pub(crate) fn range_in(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// `whole` with `new` in the place of its slice `part`.
pub(crate) fn replaced(whole: &str, part: &str, new: &str) -> String {
    let range = range_in(whole, part);
    [&whole[..range.start], new, &whole[range.end..]].concat()
}

/// The text of each item of an array.
pub(crate) fn items(array: &str) -> Option<Vec<&str>> {
    let items: Vec<&RawValue> = serde_json::from_str(array).ok()?;
    Some(items.into_iter().map(RawValue::get).collect())
}

/// The text between two slices of `whole`.
pub(crate) fn between<'a>(whole: &'a str, first: &str, second: &str) -> &'a str {
    &whole[range_in(whole, first).end..range_in(whole, second).start]
}

/// An array or object that had the items `old`, with the items `new`. Each of those comes with its index in `old`,
/// if it had one. Items that were neighbours keep the text between them, and others get `separator`.
pub(crate) fn with_items(
    container: &str,
    old: &[&str],
    new: &[(Option<usize>, String)],
    separator: &str,
) -> String {
    let (Some(first), Some(last), false) = (old.first(), old.last(), new.is_empty()) else {
        return [&container[..1], &container[container.len() - 1..]].concat();
    };
    let mut result = container[..range_in(container, first).start].to_owned();
    for (place, (index, text)) in new.iter().enumerate() {
        if place > 0 {
            result.push_str(match (new[place - 1].0, *index) {
                (Some(above), Some(index)) if above + 1 == index => {
                    between(container, old[above], old[index])
                }
                _ => separator,
            });
        }
        result.push_str(text);
    }
    result + &container[range_in(container, last).end..]
}

/// One key of an object and its value, as they are written.
pub(crate) struct Member<'a> {
    /// The key with its quotes.
    pub key: &'a str,
    pub value: &'a str,
}

impl Member<'_> {
    pub fn name(&self) -> &str {
        self.key.trim_matches('"')
    }
}

pub(crate) struct Object<'a> {
    pub text: &'a str,
    pub members: Vec<Member<'a>>,
}

impl<'a> Object<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        let Members(members) = serde_json::from_str(text)?;
        Ok(Self { text, members })
    }

    /// The text of a key's value. Of a repeated key the last counts, as it does in Jupyter.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.members.iter().rfind(|member| member.name() == name).map(|member| member.value)
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.get(name)?).ok()
    }

    /// The text of a member, from its key to the end of its value.
    pub fn text_of(&self, member: &Member) -> &'a str {
        &self.text[range_in(self.text, member.key).start..range_in(self.text, member.value).end]
    }
}

struct Members<'a>(Vec<Member<'a>>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            self.0.push(Member { key: key.get(), value: value.get() });
        }
        Ok(self)
    }
}
