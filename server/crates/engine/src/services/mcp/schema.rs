//! Rewrites an MCP tool's JSON Schema into the plain form that providers take.
//!
//! What cannot be said in that form is left out. The server still judges each call by its own schema.

use serde_json::{Map, Value, json};

/// References can make a small schema huge, or endless. Past either limit, a part takes any value.
const MOST_PARTS: usize = 5000;
const MOST_DEPTH: usize = 32;
const LONGEST_FIELD_NAME: usize = 64;
const COMBINATIONS: [&str; 3] = ["anyOf", "oneOf", "allOf"];
/// Keywords that only serve references, and those that drafts disagree on or few providers know.
const DROPPED: &str = "$schema $id id $ref $defs definitions $anchor $comment $dynamicRef $dynamicAnchor \
    additionalItems unevaluatedItems unevaluatedProperties contains dependencies dependentSchemas propertyNames \
    if then else not";

/// The schema with no references, tuples, boolean schemas or keywords of the wrong type.
pub(crate) fn plain_schema(schema: &Value) -> Value {
    Rewriter { root: schema, open_references: Vec::new(), parts: 0 }.rewrite(schema, 0)
}

/// The schema as a tool's parameters, or `None` if it is not a plain object that every API takes.
pub(super) fn as_parameters(schema: &Value) -> Option<Value> {
    let mut parameters = plain_schema(schema);
    let top = parameters.as_object_mut()?;
    let is_portable = |name: &String| {
        (1..=LONGEST_FIELD_NAME).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    let has_portable_names =
        top.entry("properties").or_insert(json!({})).as_object()?.keys().all(is_portable);
    let is_plain = COMBINATIONS.iter().chain(&["enum", "const"]).all(|key| !top.contains_key(*key));
    (has_portable_names && is_plain && parameters["type"] == "object").then_some(parameters)
}

struct Rewriter<'a> {
    root: &'a Value,
    /// The references that lead to the part at hand.
    open_references: Vec<&'a str>,
    parts: usize,
}

impl<'a> Rewriter<'a> {
    fn rewrite(&mut self, schema: &'a Value, depth: usize) -> Value {
        self.parts += 1;
        let is_in_bounds = depth <= MOST_DEPTH && self.parts <= MOST_PARTS;
        let Some(keywords) = schema.as_object().filter(|_| is_in_bounds) else { return json!({}) };
        let mut plain = Map::new();
        for (keyword, value) in keywords {
            plain.extend(
                self.rewrite_keyword(keyword, value, depth + 1).map(|value| (keyword.clone(), value)),
            );
        }
        if let Some(positions) = schema["prefixItems"].as_array().or(schema["items"].as_array()) {
            self.rewrite_tuple(schema, positions, &mut plain, depth + 1);
        }
        if let Some(target) = schema["$ref"].as_str().and_then(|reference| self.follow(reference, depth + 1))
        {
            merge(&mut plain, target);
        }
        if let Some(Value::Array(parts)) = plain.shift_remove("allOf") {
            parts.into_iter().for_each(|part| merge(&mut plain, part));
        }
        let kind = plain.get("type").unwrap_or(&Value::Null);
        if kind == "array" || kind.as_array().is_some_and(|kinds| kinds.contains(&json!("array"))) {
            plain.entry("items").or_insert(json!({}));
        }
        settle_required(schema, &mut plain);
        plain.into()
    }

    /// `None` leaves the keyword out.
    fn rewrite_keyword(&mut self, keyword: &str, value: &'a Value, depth: usize) -> Option<Value> {
        let kept_if = |is_sound: bool| is_sound.then(|| value.clone());
        match keyword {
            _ if DROPPED.split(' ').any(|dropped| dropped == keyword) => None,
            "type" => plain_type(value),
            "properties" | "patternProperties" => {
                let allowed = value.as_object()?.iter().filter(|(_, schema)| **schema != false);
                Some(allowed.map(|(name, schema)| (name.clone(), self.rewrite(schema, depth))).collect())
            }
            "additionalProperties" if value.is_boolean() => Some(value.clone()),
            "additionalProperties" | "items" => value.is_object().then(|| self.rewrite(value, depth)),
            "prefixItems" => None,
            _ if COMBINATIONS.contains(&keyword) => {
                // Zod writes an optional value as a choice between it and `{"not": {}}`.
                let possible =
                    value.as_array()?.iter().filter(|one| **one != false && **one != json!({ "not": {} }));
                let branches: Vec<Value> = possible.map(|branch| self.rewrite(branch, depth)).collect();
                (!branches.is_empty()).then(|| branches.into())
            }
            "enum" | "examples" | "required" => kept_if(value.as_array().is_some_and(|all| !all.is_empty())),
            "description" | "title" | "format" | "pattern" => kept_if(value.is_string()),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
                kept_if(value.is_number())
            }
            "minLength" | "maxLength" | "minItems" | "maxItems" => kept_if(value.is_u64()),
            _ => kept_if(!value.is_null() || ["default", "const"].contains(&keyword)),
        }
    }

    /// A tuple becomes a list of any of its items, and the description keeps their order.
    fn rewrite_tuple(
        &mut self,
        schema: &'a Value,
        positions: &'a [Value],
        plain: &mut Map<String, Value>,
        depth: usize,
    ) {
        let mut items: Vec<Value> = positions.iter().map(|item| self.rewrite(item, depth)).collect();
        let order: Vec<&str> = items.iter().map(|item| item["type"].as_str().unwrap_or("any")).collect();
        let description = schema["description"].as_str().unwrap_or_default();
        let description = format!("{description} In this order: {}.", order.join(", "));
        plain.insert("description".to_owned(), description.trim_start().into());

        items.extend(plain.shift_remove("items"));
        items.extend(
            schema
                .get("additionalItems")
                .filter(|rest| **rest != false)
                .map(|rest| self.rewrite(rest, depth)),
        );
        items.dedup();
        let any = if items.len() > 1 { json!({ "anyOf": items }) } else { items.pop().unwrap_or(json!({})) };
        plain.insert("items".to_owned(), any);
    }

    /// The rewritten target of a reference within the schema. One that leads back to itself gives only its type.
    fn follow(&mut self, reference: &'a str, depth: usize) -> Option<Value> {
        let target = self.root.pointer(reference.strip_prefix('#')?)?;
        if reference == "#" || self.open_references.contains(&reference) {
            return (target["type"] == "object").then(|| json!({ "type": "object" }));
        }
        self.open_references.push(reference);
        let rewritten = self.rewrite(target, depth);
        self.open_references.pop();
        Some(rewritten)
    }
}

/// Adds the keywords of a schema that must hold too. Where both have a keyword, the first one's stays.
fn merge(plain: &mut Map<String, Value>, other: Value) {
    let Value::Object(other) = other else { return };
    for (keyword, value) in other {
        match (&*keyword, plain.get_mut(&keyword), value) {
            ("properties", Some(Value::Object(own)), Value::Object(more)) => {
                for (name, schema) in more {
                    own.entry(name).or_insert(schema);
                }
            }
            ("required", Some(Value::Array(own)), Value::Array(more)) => own.extend(more),
            (_, Some(_), _) => {}
            (_, None, value) => drop(plain.insert(keyword, value)),
        }
    }
}

/// Lists each required field once, with those that say `"required": true` of themselves as in draft 3.
fn settle_required(schema: &Value, plain: &mut Map<String, Value>) {
    let Some(properties) = plain.get("properties").and_then(Value::as_object) else { return };
    let listed = plain.get("required").and_then(Value::as_array);
    let is_required = |name: &&String| {
        listed.is_some_and(|listed| listed.iter().any(|one| one == *name))
            || schema["properties"][*name]["required"] == true
    };
    let required: Vec<String> = properties.keys().filter(is_required).cloned().collect();
    if required.is_empty() {
        plain.shift_remove("required");
    } else {
        plain.insert("required".to_owned(), required.into());
    }
}

/// Takes the names that programming languages have for JSON's types. `None` stands for any type.
fn plain_type(kind: &Value) -> Option<Value> {
    if let Value::Array(kinds) = kind {
        let kinds = kinds.iter().map(|kind| plain_type(kind).filter(Value::is_string));
        let mut kinds = kinds.collect::<Option<Vec<_>>>()?;
        kinds.dedup();
        return (!kinds.is_empty()).then(|| kinds.into());
    }
    let plain = match &*kind.as_str()?.to_lowercase() {
        "string" | "str" => "string",
        "integer" | "int" => "integer",
        "number" | "float" | "double" => "number",
        "boolean" | "bool" => "boolean",
        "array" | "list" => "array",
        "object" | "dict" => "object",
        "null" => "null",
        _ => return None,
    };
    Some(plain.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_providers_refuse_is_rewritten() {
        let both = json!({ "anyOf": [{ "type": "string" }, { "type": "integer" }] });
        let pair =
            json!({ "type": "array", "description": "In this order: string, integer.", "items": both });
        for (given, expected) in [
            (json!({ "type": ["array", "null"] }), json!({ "type": ["array", "null"], "items": {} })),
            (json!({ "type": "array", "items": both["anyOf"], "additionalItems": false }), pair.clone()),
            (json!({ "type": "array", "prefixItems": both["anyOf"], "items": false }), pair),
            (
                json!({ "type": "int", "exclusiveMinimum": true, "description": null }),
                json!({ "type": "integer" }),
            ),
            (json!({ "type": "any", "enum": [], "$ref": "https://example.invalid/a" }), json!({})),
            (json!({ "anyOf": [{ "not": {} }, true] }), json!({ "anyOf": [{}] })),
            (
                json!({ "properties": { "id": { "required": true }, "if": true, "no": false }, "required": ["gone"] }),
                json!({ "properties": { "id": {}, "if": {} }, "required": ["id"] }),
            ),
            (
                json!({ "allOf": [{ "properties": { "a": {} }, "required": ["a"] }, { "properties": { "b": {} } }] }),
                json!({ "properties": { "a": {}, "b": {} }, "required": ["a"] }),
            ),
        ] {
            assert_eq!(plain_schema(&given), expected);
        }
    }

    #[test]
    fn references_are_written_out_within_bounds() {
        let node = json!({ "type": "object", "properties": { "next": { "$ref": "#/$defs/node" } } });
        let list = json!({ "$ref": "#/$defs/node", "$defs": { "node": node } });
        assert_eq!(
            plain_schema(&list),
            json!({ "type": "object", "properties": { "next": { "type": "object" } } })
        );

        let doubling =
            |level: usize| json!({ "anyOf": vec![json!({ "$ref": format!("#/$defs/{}", level + 1) }); 9] });
        let levels: Value = (0..30).map(|level| (level.to_string(), doubling(level))).collect();
        let huge = plain_schema(&json!({ "$ref": "#/$defs/0", "$defs": levels }));
        assert!(huge.to_string().len() < 100_000);
    }

    #[test]
    fn only_a_plain_object_becomes_a_tools_parameters() {
        assert_eq!(
            as_parameters(&json!({ "type": "object" })),
            Some(json!({ "type": "object", "properties": {} }))
        );
        for schema in [
            json!({ "type": "string" }),
            json!({ "type": "object", "oneOf": [{ "required": ["a"] }, { "required": ["b"] }] }),
            json!({ "type": "object", "properties": { "filter[name]": {} } }),
        ] {
            assert_eq!(as_parameters(&schema), None, "{schema}");
        }
    }
}
