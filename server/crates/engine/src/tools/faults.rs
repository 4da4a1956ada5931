//! Tells the model which fields of its call are wrong.

use pillion_text::{one_line, suggestion};
use serde_json::Value;

use super::json_schema::{Choice, choices, describing, of_field, required};

const MOST_FAULTS: usize = 8;
const LONGEST_QUOTE: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::tools) enum Checks {
    /// Only the values' types. Which fields an MCP tool needs is for its server to say.
    Types,
    /// Missing and unknown fields too.
    Everything,
}

/// A message for the model, if the arguments do not fit the schema.
pub(in crate::tools) fn explain(
    tool: &str,
    schema: &Value,
    arguments: &Value,
    checks: Checks,
) -> Option<String> {
    let mut search = Search { checks, faults: Vec::new() };
    search.look_inside("", schema, arguments);
    search.faults.truncate(MOST_FAULTS);
    (!search.faults.is_empty()).then(|| format!("Bad arguments for `{tool}`: {}", search.faults.join(" ")))
}

struct Search {
    checks: Checks,
    /// Each is one or more sentences.
    faults: Vec<String>,
}

impl Search {
    /// `path` names the value, as in `todos[0].status`.
    fn look_at(&mut self, path: &str, schema: &Value, value: &Value) {
        let Some(choices) = choices(schema) else { return };
        if !choices.iter().any(|choice| choice.takes(value)) {
            let shown = choices.iter().filter(|choice| choice.kind != "null" || choices.len() == 1);
            let wanted = shown.map(describe).collect::<Vec<_>>().join(" or ");
            let given = one_line(&value.to_string(), LONGEST_QUOTE);
            self.faults.push(format!("`{path}` must be {wanted}, not {given}."));
        } else if let Some(schema) = describing(&choices, value) {
            self.look_inside(path, schema, value);
        }
    }

    fn look_inside(&mut self, path: &str, schema: &Value, value: &Value) {
        let is_strict = self.checks == Checks::Everything;
        match value {
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.look_at(&format!("{path}[{index}]"), &schema["items"], item);
                }
            }
            Value::Object(fields) => {
                let path_of =
                    |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
                for (key, value) in fields {
                    let path = path_of(&one_line(key, LONGEST_QUOTE));
                    match of_field(schema, key) {
                        Value::Bool(false) if is_strict => self.faults.push(unknown_field(&path, schema)),
                        own => self.look_at(&path, own, value),
                    }
                }
                let missing = required(schema).filter(|name| is_strict && !fields.contains_key(*name));
                self.faults.extend(missing.map(|name| format!("`{}` is missing.", path_of(name))));
            }
            Value::Number(number) if is_strict && schema["minimum"].as_f64() > number.as_f64() => {
                self.faults.push(format!("`{path}` must be at least {}, not {number}.", schema["minimum"]));
            }
            _ => {}
        }
    }
}

fn describe(choice: &Choice) -> String {
    match (choice.kind, &choice.words()[..]) {
        ("string", words @ [_, ..]) => one_line(&format!("one of `{}`", words.join("`, `")), 400),
        ("boolean", _) => "true or false".to_owned(),
        ("null", _) => "null".to_owned(),
        (kind @ ("integer" | "array" | "object"), _) => format!("an {kind}"),
        (kind, _) => format!("a {kind}"),
    }
}

fn unknown_field(path: &str, schema: &Value) -> String {
    let known: Vec<&str> =
        schema["properties"].as_object().into_iter().flatten().map(|(key, _)| &**key).collect();
    format!(
        "`{path}` is not among its fields, which are {}.{}",
        known.join(", "),
        suggestion(path, known.clone())
    )
}
