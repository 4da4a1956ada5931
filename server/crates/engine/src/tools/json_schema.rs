//! Says which values a JSON Schema takes, by type alone. The schema has no `$ref` and no `allOf`.

use serde_json::Value;

/// One type that a schema takes, with the part of the schema that describes it.
#[derive(Clone, Copy)]
pub(super) struct Choice<'a> {
    pub kind: &'a str,
    pub schema: &'a Value,
}

impl Choice<'_> {
    pub fn has_type_of(&self, value: &Value) -> bool {
        match value {
            Value::Null => self.kind == "null",
            Value::Bool(_) => self.kind == "boolean",
            Value::Number(number) => self.kind == "number" || self.kind == "integer" && !number.is_f64(),
            Value::String(_) => self.kind == "string",
            Value::Array(_) => self.kind == "array",
            Value::Object(_) => self.kind == "object",
        }
    }

    /// Whether the value has the type, and is among the listed values if there is such a list.
    pub fn takes(&self, value: &Value) -> bool {
        let is_listed = self.schema["enum"].as_array().is_none_or(|listed| listed.contains(value));
        self.has_type_of(value) && (is_listed || !value.is_string())
    }

    /// The strings that an `enum` lists.
    pub fn words(&self) -> Vec<&str> {
        self.schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }
}

/// `None` if the schema takes a value of any type.
pub(super) fn choices(schema: &Value) -> Option<Vec<Choice<'_>>> {
    let choice = |kind| Choice { kind, schema };
    let mut found: Vec<Choice> = match &schema["type"] {
        Value::String(kind) => vec![choice(kind)],
        Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).map(choice).collect(),
        _ => branches(schema).iter().map(choices).collect::<Option<Vec<_>>>()?.concat(),
    };
    found.extend((schema["nullable"] == true).then(|| choice("null")));
    (!found.is_empty()).then_some(found)
}

fn branches(schema: &Value) -> &[Value] {
    schema["anyOf"].as_array().or(schema["oneOf"].as_array()).map_or(&[], Vec::as_slice)
}

/// The schema that describes the inside of this object or list, if only one can.
pub(super) fn describing<'a>(choices: &[Choice<'a>], value: &Value) -> Option<&'a Value> {
    let mut fitting = choices.iter().filter(|choice| choice.has_type_of(value));
    fitting.next().filter(|_| fitting.next().is_none()).map(|choice| choice.schema)
}

pub(super) fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The schema of an object's field. It is null, and so takes anything, if the object does not describe the field.
pub(super) fn of_field<'a>(schema: &'a Value, field: &str) -> &'a Value {
    let mut in_branches = branches(schema).iter().filter_map(|branch| branch["properties"].get(field));
    let agreed = in_branches.next().filter(|first| in_branches.all(|other| other == *first));
    match schema["properties"].get(field).or(agreed) {
        Some(own) => own,
        None if schema.get("patternProperties").is_some() => &Value::Null,
        None => &schema["additionalProperties"],
    }
}
