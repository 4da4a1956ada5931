use pillion_protocol::ShellKind;
use serde_json::{Value, json};

use super::values::{self, Objects};
use super::{correct_for_built_in, names};

fn corrected(schema: &Value, mut value: Value) -> Value {
    values::correct(schema, &mut value, Objects::MayBecomeText);
    value
}

#[test]
fn a_value_with_one_reading_gets_its_type() {
    let optional_list =
        json!({ "anyOf": [{ "type": "array", "items": { "type": "integer" } }, { "type": "null" }] });
    for (schema, given, expected) in [
        (json!({ "type": "integer" }), json!(" 2\n"), json!(2)),
        (json!({ "type": "integer" }), json!(2.0), json!(2)),
        (json!({ "type": "number" }), json!("-0.5"), json!(-0.5)),
        (json!({ "type": "boolean" }), json!("False"), json!(false)),
        (json!({ "type": "boolean" }), json!(1), json!(true)),
        (json!({ "type": "string" }), json!(7), json!("7")),
        (json!({ "type": "string" }), json!({ "a": 1 }), json!("{\"a\":1}")),
        (json!({ "type": "string", "enum": ["in_progress"] }), json!("In progress"), json!("in_progress")),
        (json!({ "type": "array" }), json!("one"), json!(["one"])),
        (optional_list.clone(), json!("[1, \"2\"]"), json!([1, 2])),
        (optional_list, json!("None"), json!(null)),
        (
            json!({ "type": "object", "oneOf": [{ "properties": { "id": { "type": "integer" } } }, {}] }),
            json!({ "id": "1" }),
            json!({ "id": 1 }),
        ),
    ] {
        assert_eq!(corrected(&schema, given), expected, "{schema}");
    }
}

#[test]
fn a_value_that_fits_or_has_no_one_reading_is_left_alone() {
    for (schema, given) in [
        (json!({ "type": ["string", "integer"] }), json!("2")),
        (json!({ "type": ["string", "null"] }), json!("null")),
        (json!({}), json!("[1]")),
        (json!({ "type": ["boolean", "string"] }), json!(1)),
        (json!({ "type": "integer" }), json!("2.5")),
        (json!({ "type": "integer" }), json!("010")),
        (json!({ "type": "integer" }), json!("99999999999999999999")),
        (json!({ "type": "boolean" }), json!("yes")),
        (json!({ "type": "string" }), json!(1.10)),
        (json!({ "type": "string" }), json!(["a", "b"])),
        (json!({ "type": "string", "enum": ["c", "name"] }), json!("C++")),
        (json!({ "type": "string", "enum": ["c", "name"] }), json!("-name")),
        (json!({ "type": "array" }), json!("a, b")),
        (json!({ "type": "array" }), json!("[broken")),
        (
            json!({ "type": "object", "properties": { "id": {} }, "additionalProperties": true }),
            json!({ "ID": 1 }),
        ),
    ] {
        assert_eq!(corrected(&schema, given.clone()), given, "{schema}");
    }
}

#[test]
fn a_field_is_renamed_only_if_nothing_contradicts_it() {
    for (tool, mut given, expected) in [
        ("read", json!({ "filePath": "a", "path": "a" }), json!({ "path": "a" })),
        ("read", json!({ "file": "a", "path": "b" }), json!({ "file": "a", "path": "b" })),
        ("read", json!({ "arguments": { "Path": "a", "limit": "" } }), json!({ "path": "a" })),
        ("list", json!({ "glob": "*.rs" }), json!({ "pattern": "*.rs" })),
        ("grep", json!({ "glob": "*.rs" }), json!({ "glob": "*.rs" })),
        ("grep", json!({ "-C": 2, "no_ignore": true }), json!({ "context": 2, "ignored": true })),
        ("shell", json!({ "cmd": ["bash", "-lc", "ls"], "description": "List" }), json!({ "command": "ls" })),
        ("shell", json!({ "command": ["ls", "pwd"] }), json!({ "command": ["ls", "pwd"] })),
        ("write", json!({ "path": "a.py", "content": {} }), json!({ "path": "a.py", "content": {} })),
        (
            "write",
            json!({ "path": "a.json", "content": ["{}"] }),
            json!({ "path": "a.json", "content": ["{}"] }),
        ),
    ] {
        correct_for_built_in(ShellKind::Bash, tool, &mut given);
        assert_eq!(given, expected);
    }
}

#[test]
fn a_name_is_resolved_only_to_one_tool() {
    let servers = || {
        ["mcp__files__read_file", "mcp__a__echo", "mcp__b__echo", "mcp__b__get-sum"]
            .map(String::from)
            .to_vec()
    };
    for (given, expected) in [
        ("Read", Some("read")),
        ("functions.Bash", Some("shell")),
        ("read<|channel|>commentary", Some("read")),
        ("TodoWrite", Some("todo")),
        ("get_sum", Some("mcp__b__get-sum")),
        ("a.echo", Some("mcp__a__echo")),
        ("echo", None),
        ("read_file", None),
        ("search", None),
        ("", None),
    ] {
        assert_eq!(names::resolve(given, servers).as_deref(), expected, "{given}");
    }
}

#[test]
fn a_script_is_unwrapped_only_for_its_own_shell() {
    let lists = [
        (ShellKind::Bash, json!(["bash", "-lc", "make"])),
        (ShellKind::PowerShell, json!(["powershell.exe", "-NoProfile", "-Command", "make"])),
        (ShellKind::Cmd, json!(["cmd", "/C", "make"])),
    ];
    for (shell, _) in &lists {
        for (written_for, list) in &lists {
            let mut arguments = json!({ "command": list });
            correct_for_built_in(*shell, "shell", &mut arguments);
            assert_eq!(arguments["command"] == "make", shell == written_for, "{list} in {shell:?}");
        }
    }
}
