//! Reads a provider's JSON leniently: what is missing or of another type is empty.

use serde_json::Value;

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

pub(crate) fn items(value: &Value) -> std::slice::Iter<'_, Value> {
    value.as_array().map_or(&[][..], Vec::as_slice).iter()
}

/// A call's arguments, which come as text or as an object.
pub(crate) fn arguments(value: &Value) -> std::borrow::Cow<'_, str> {
    if value.is_object() { value.to_string().into() } else { text(value).into() }
}

/// Indexing would panic on what is not an object.
pub(crate) fn set(object: &mut Value, field: &str, value: impl Into<Value>) {
    if let Value::Object(object) = object {
        object.insert(field.to_owned(), value.into());
    }
}

pub(crate) fn append(object: &mut Value, field: &str, more: &str) {
    match object.get_mut(field) {
        Some(Value::String(so_far)) => so_far.push_str(more),
        _ => set(object, field, more),
    }
}

/// The items of the list in an object's field.
pub(crate) fn items_mut<'a>(
    object: &'a mut Value,
    field: &str,
) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    object.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten()
}

/// A number above zero.
pub(crate) fn size(value: &Value) -> Option<u64> {
    value.as_u64().filter(|size| *size > 0)
}

/// Whether a list has this name in it. `None` if there is no such list.
pub(crate) fn has(list: &Value, name: &str) -> Option<bool> {
    Some(list.as_array()?.iter().any(|item| item == name))
}
