//! Keeps the published schema and the list of settings the same as the types.
//! `PILLION_UPDATE=1 cargo test schema` rewrites them.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

use super::Config;

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs");
const LIST_HEAD: &str = "# Every setting\n\n\
    Generated from the Rust types, as is [the JSON schema](schemas/settings.schema.json). [Config](settings.md) says where they go.\n\n\
    | Key | Takes | Default | Meaning |\n|---|---|---|---|\n";

/// TOML has no null.
fn without_null(schema: &mut Schema) {
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        let only = types[0].clone();
        schema.insert("type".to_owned(), only);
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
}

/// What `node` stands for, if it only names a definition.
fn resolved<'a>(root: &'a Value, node: &'a Value) -> &'a Value {
    let reference =
        [node, &node["anyOf"][0], &node["allOf"][0]].into_iter().find_map(|node| node["$ref"].as_str());
    reference.map_or(node, |reference| resolved(root, root.pointer(&reference[1..]).unwrap()))
}

/// A row for each key at or under `key`.
fn rows(root: &Value, key: &str, given: &Value) -> String {
    let node = resolved(root, given);
    let inner = [(".NAME", &node["additionalProperties"]), ("[]", &node["items"])];
    if let Some(fields) = node["properties"].as_object() {
        return fields.iter().map(|(name, field)| rows(root, &format!("{key}.{name}"), field)).collect();
    }
    let takes = match (node["enum"].as_array(), node["type"].as_str()) {
        (Some(choices), _) => {
            Vec::from_iter(choices.iter().map(|choice| format!("`{}`", choice.as_str().unwrap()))).join(", ")
        }
        (_, Some("array")) => "list".to_owned(),
        (_, Some("object")) => "table".to_owned(),
        (_, kind) => kind.unwrap().to_owned(),
    };
    let default =
        given.get("default").map(Value::to_string).filter(|text| !["[]", "{}", "\"\""].contains(&&**text));
    let meaning = given["description"].as_str().unwrap_or_else(|| panic!("`{key}` needs a doc comment"));
    let own = format!(
        "| `{}` | {takes} | {} | {} |\n",
        &key[1..],
        default.unwrap_or_default(),
        meaning.replace('\n', " ")
    );
    let tables = inner.into_iter().filter(|(_, inner)| resolved(root, inner)["properties"].is_object());
    own + &String::from_iter(tables.map(|(mark, inner)| rows(root, &format!("{key}{mark}"), inner)))
}

#[test]
fn the_published_schema_and_list_are_those_of_the_types() {
    // The newest draft that editors' TOML servers read.
    let generator =
        SchemaSettings::draft07().with_transform(RecursiveTransform(without_null)).into_generator();
    let schema = generator.into_root_schema_for::<Config>().to_value();
    let list = LIST_HEAD.to_owned() + &rows(&schema, "", &schema);
    for (name, text) in
        [("schemas/settings.schema.json", format!("{schema:#}\n")), ("every-setting.md", list)]
    {
        let file = format!("{DOCS}/{name}");
        if std::env::var_os("PILLION_UPDATE").is_some() {
            std::fs::write(&file, &text).unwrap();
        }
        assert!(std::fs::read_to_string(file).unwrap() == text, "Run `PILLION_UPDATE=1 cargo test schema`.");
    }
}
