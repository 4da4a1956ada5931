//! Keeps the published schema the same as the types. `PILLION_UPDATE=1 cargo test schema` rewrites it.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::Value;

use super::Settings;

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/schemas/settings.schema.json");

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

#[test]
fn the_published_schema_is_that_of_the_types() {
    // The newest draft that editors' TOML servers read.
    let generator =
        SchemaSettings::draft07().with_transform(RecursiveTransform(without_null)).into_generator();
    let text = format!("{:#}\n", generator.into_root_schema_for::<Settings>().as_value());
    if std::env::var_os("PILLION_UPDATE").is_some() {
        std::fs::write(FILE, &text).unwrap();
    }
    assert!(std::fs::read_to_string(FILE).unwrap() == text, "Run `PILLION_UPDATE=1 cargo test schema`.");
}
