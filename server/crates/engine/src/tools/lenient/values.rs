//! Gives a value the type that its schema asks for. A value that the schema takes is never changed.

use serde_json::Value;

use super::fields::{decoded, respell};
use super::names::spelling;
use crate::tools::json_schema::{Choice, choices, describing, of_field, required};

/// Up to here, a float holds every integer.
const LARGEST_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;

/// What happens to an object that stands where the schema asks for a string.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Objects {
    StayObjects,
    MayBecomeText,
}

pub(super) fn correct(schema: &Value, value: &mut Value, objects: Objects) {
    let Some(choices) = choices(schema) else { return };
    if !choices.iter().any(|choice| choice.takes(value)) {
        let mut readings = choices.iter().filter_map(|choice| read_as(choice, value, objects));
        let Some(first) = readings.next() else { return };
        if readings.any(|other| other != first) {
            return;
        }
        *value = first;
    }
    let Some(schema) = describing(&choices, value) else { return };
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| correct(&schema["items"], item, objects)),
        Value::Object(fields) => {
            respell(schema, fields);
            fields.retain(|key, value| {
                !stands_for_nothing(of_field(schema, key), value) || required(schema).any(|name| name == key)
            });
            fields.iter_mut().for_each(|(key, value)| correct(of_field(schema, key), value, objects));
        }
        _ => {}
    }
}

/// Whether this is a model's way to leave a field out, and no value that the field takes.
fn stands_for_nothing(schema: &Value, value: &Value) -> bool {
    let is_blank =
        value.is_null() || value.as_str().is_some_and(|text| is_null(text) || text.trim().is_empty());
    is_blank && choices(schema).is_some_and(|choices| !choices.iter().any(|choice| choice.takes(value)))
}

fn is_null(text: &str) -> bool {
    ["null", "None"].contains(&text.trim())
}

fn read_as(choice: &Choice, value: &Value, objects: Objects) -> Option<Value> {
    let reading = match (choice.kind, value) {
        ("null", Value::String(text)) if is_null(text) => Value::Null,
        ("boolean", Value::String(text)) => text.trim().to_lowercase().parse::<bool>().ok()?.into(),
        ("boolean", Value::Number(number)) => (number.as_u64().filter(|flag| *flag <= 1)? == 1).into(),
        ("integer", Value::Number(_)) => whole(value)?,
        ("integer", Value::String(text)) => whole(&decoded(text)?)?,
        ("number" | "object", Value::String(text)) => decoded(text)?,
        ("array", Value::String(text)) if text.trim_start().starts_with(['[', '"']) => decoded(text)?,
        // "a, b" could be one item or two.
        ("array", Value::String(text)) if text.contains([',', '\n']) || is_null(text) => return None,
        ("array", Value::String(_) | Value::Number(_) | Value::Object(_)) => vec![value.clone()].into(),
        ("string", Value::String(text)) => listed_word(choice, text)?.into(),
        ("string", Value::Bool(_)) => value.to_string().into(),
        // Whether a float was written as 1.1 or as 1.10 is no longer known.
        ("string", Value::Number(number)) if !number.is_f64() => value.to_string().into(),
        ("string", Value::Object(_)) if objects == Objects::MayBecomeText => value.to_string().into(),
        _ => return None,
    };
    choice.takes(&reading).then_some(reading)
}

/// The integer that a number such as `2.0` stands for.
fn whole(number: &Value) -> Option<Value> {
    if !number.is_f64() {
        return Some(number.clone());
    }
    let float = number.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < LARGEST_EXACT_FLOAT)?;
    Some((float as i64).into())
}

/// The one word of an `enum` that the text is, but for its case and what joins its parts.
fn listed_word<'a>(choice: &'a Choice, text: &str) -> Option<&'a str> {
    // In `-name` or `c++` the signs have a meaning.
    let is_plain = |word: &str| {
        word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c))
    };
    let mut words = choice.words();
    words.retain(|word| is_plain(word) && is_plain(text.trim()) && spelling(word) == spelling(text));
    words.pop().filter(|_| words.is_empty())
}
