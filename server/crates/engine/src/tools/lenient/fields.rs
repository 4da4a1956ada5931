//! Finds a call's fields: inside whatever the model has wrapped them in, and under other names.

use serde_json::{Map, Value};

use super::names::spelling;

const MOST_ENCODINGS: usize = 3;
const WRAPPERS: [&str; 5] = ["arguments", "parameters", "params", "args", "input"];

/// The value that a string holds as JSON, though it was encoded several times.
pub(super) fn decoded(text: &str) -> Option<Value> {
    let mut value = Value::from(text);
    for _ in 0..MOST_ENCODINGS {
        let Value::String(text) = &value else { break };
        value = serde_json::from_str(text).ok()?;
    }
    Some(value)
}

/// Takes the arguments out of a JSON string, and out of `{"arguments": …}` if the tool has no such field.
pub(super) fn unwrap(schema: &Value, arguments: &mut Value) {
    if arguments.is_null() {
        *arguments = Map::new().into();
    } else if let Some(fields) = as_fields(arguments) {
        *arguments = fields.into();
    }
    let (Some(fields), Some(properties)) = (arguments.as_object(), schema["properties"].as_object()) else {
        return;
    };
    let is_wrapper = |key: &str| WRAPPERS.contains(&key) && !properties.contains_key(key);
    let inner = fields.iter().find(|(key, _)| fields.len() == 1 && is_wrapper(key));
    let inner = inner.and_then(|(_, inner)| as_fields(inner));
    if let Some(inner) = inner.filter(|_| !properties.is_empty() && !takes_other_fields(schema)) {
        *arguments = inner.into();
    }
}

fn as_fields(value: &Value) -> Option<Map<String, Value>> {
    match value {
        Value::String(text) => decoded(text)?.as_object().cloned(),
        other => other.as_object().cloned(),
    }
}

/// Whether the schema says that fields which it does not list have a meaning of their own.
fn takes_other_fields(schema: &Value) -> bool {
    schema.get("additionalProperties").is_some_and(|others| *others != false)
        || schema.get("patternProperties").is_some()
}

/// Renames each field that differs from just one of the schema's only in case and punctuation.
pub(super) fn respell(schema: &Value, fields: &mut Map<String, Value>) {
    let Some(properties) = schema["properties"].as_object().filter(|_| !takes_other_fields(schema)) else {
        return;
    };
    if fields.keys().all(|key| properties.contains_key(key)) {
        return;
    }
    for real in properties.keys() {
        let wanted = spelling(real);
        if properties.keys().filter(|other| spelling(other) == wanted).count() == 1 {
            rename(fields, real, |key| spelling(key) == wanted);
        }
    }
}

/// Gives the fields that `is_alias` picks the name `real`, unless they and `real` disagree on its value.
pub(super) fn rename(fields: &mut Map<String, Value>, real: &str, is_alias: impl Fn(&str) -> bool) {
    let is_meant = |key: &str| key == real || is_alias(key);
    let mut values = fields.iter().filter(|(key, _)| is_meant(key)).map(|(_, value)| value);
    let Some(first) = values.next() else { return };
    if values.all(|value| value == first) {
        let renamed =
            |(key, value): (String, Value)| (if is_meant(&key) { real.to_owned() } else { key }, value);
        *fields = std::mem::take(fields).into_iter().map(renamed).collect();
    }
}
