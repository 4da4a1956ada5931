//! Calls with another agent's names for tools and fields, or with values of the wrong type.

use pillion_scripted_model::{Api, Reply};
use pillion_testkit::{AcpClient, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{done, edit, read, results};

through_every_adapter! {
    values_are_read_by_the_schema,
    the_provider_and_the_log_get_the_real_call,
    a_value_that_cannot_be_read_is_named,
}

fn project(api: Api) -> Scratch {
    let scratch = Scratch::with(&[("a", "x\ny\nx\n")]);
    scratch.speak(api, "");
    scratch
}

fn values_are_read_by_the_schema(api: Api) {
    let scratch = project(api);
    let calls = Reply::tool("read", json!({ "path": "a", "offset": "2", "limit": null }))
        .call("edit", json!({ "path": "a", "old_string": "x", "new_string": 7, "replace_all": "true" }))
        .call("write", json!({ "path": "b.json", "content": { "z": 1, "a": [true] } }))
        .call("todo", json!({ "todos": r#"[{"content": "Look", "status": "In Progress"}]"# }));
    let said = results(&scratch, [calls]);
    assert_eq!(said[0], "2\ty\n3\tx\n");
    assert_eq!(scratch.read("a"), "7\ny\n7\n");
    assert_eq!(scratch.read("b.json"), "{\n  \"z\": 1,\n  \"a\": [\n    true\n  ]\n}\n");
    assert_eq!(scratch.entries("result")[3]["status"], "done");
}

fn the_provider_and_the_log_get_the_real_call(api: Api) {
    let scratch = project(api);
    let loose = Reply::think("First").call("Read", json!({ "file_path": "a" }));
    let said = results(&scratch, [loose, Reply::think("Second").call("read", json!({ "path": "a" }))]);
    assert_eq!(said, ["1\tx\n2\ty\n3\tx\n"; 2]);

    let last = scratch.model.last();
    let sent = last.messages().iter().find_map(|message| message.get("tool_calls")).unwrap();
    assert_eq!(sent[0]["function"], json!({ "name": "read", "arguments": r#"{"path":"a"}"# }));
    assert_eq!(scratch.entries("reply")[0]["calls"][0]["name"], "read");
    assert_lacks!(Value::from(scratch.entries("reply")), "file_path");
    // These two APIs keep reasoning apart from the calls.
    let keeps_all = matches!(api, Api::Chat | Api::Ollama);
    assert_eq!(last.reasoning(), if keeps_all { &["First", "Second"][..] } else { &["Second"] });
}

fn a_value_that_cannot_be_read_is_named(api: Api) {
    let scratch = project(api);
    let calls = Reply::tool("read", json!({ "path": "a", "offset": "two", "limit": -1 }))
        .call("todo", json!({ "todos": [{ "content": "Look", "status": "soon" }] }))
        .call("write", json!({ "path": "b.py", "content": { "a": 1 } }))
        .call("shell", json!({ "command": "touch b.py", "timeout": 5 }))
        .call("write", json!({ "path": "b.py", "file_path": "c.py", "content": "" }));
    let expected = [
        "`offset` must be an integer, not \"two\". `limit` must be at least 0, not -1.",
        "`todos[0].status` must be one of `pending`, `in_progress`, `completed`, not \"soon\".",
        "`content` must be a string",
        "Did you mean `timeout_ms`?",
        "`file_path` is not among its fields, which are path, content.",
    ];
    let said = results(&scratch, [calls]);
    assert_eq!(said.len(), expected.len());
    said.iter().zip(expected).for_each(|(said, expected)| assert_has!(said, expected));
    assert_eq!(Vec::from_iter(scratch.snapshot().into_keys()), ["a"]);
}

#[test]
fn other_agents_names_and_wrappings_are_taken() {
    let scratch = Scratch::with(&[("a", "old\n")]);
    let calls = Reply::tool("functions.read", json!(r#"{"path": "a"}"#))
        .call("str_replace", json!({ "filePath": "a", "oldString": "old", "new_str": "new" }))
        .call("bash", json!({ "cmd": "cp a b", "description": "Copy it" }))
        .call("write_file", json!({ "arguments": { "path": "c", "contents": "new\n" } }))
        .raw_call("apply_patch", "*** Begin Patch\n*** Add File: d\n+new\n*** End Patch");
    let said = results(&scratch, [calls]);
    assert_eq!(said[0], "1\told\n");
    assert_eq!(["a", "b", "c", "d"].map(|name| scratch.read(name)), ["new\n"; 4]);
}

#[test]
fn rules_hooks_and_cards_see_the_real_call() {
    let scratch = Scratch::with(&[("a", "")]);
    scratch.configure(
        "permissions.deny = ['shell(rm *)']\n[[hooks.before_tool]]\ntools = ['shell']\ncommand = 'cat > seen'",
    );
    let bash = |command: &str| Reply::tool("Bash", json!({ "cmd": command, "tty": "false" }));
    scratch.model.script([bash("rm a"), bash("true"), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    client.prompt("go");
    assert_has!(scratch.model.last().contents("tool")[0], "Forbidden");
    assert!(scratch.path("a").exists());
    let seen: Value = serde_json::from_str(&scratch.read("seen")).unwrap();
    assert_eq!(
        [&seen["tool"], &seen["input"]],
        [&json!("shell"), &json!({ "command": "true", "tty": false })]
    );
    assert_eq!(client.updates("tool_call")[1]["title"], "true");
}

#[test]
fn an_alias_does_not_get_past_a_limit_on_tools() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::tool("bash", json!({ "command": "touch a" })), done()]);
    scratch.run(&["exec", "--mode", "full-auto", "--allow-tools", "read", "go"]).exits(0);
    assert_has!(scratch.model.last().result(), "this run does not have that tool");
    assert!(!scratch.path("a").exists());
}

#[test]
fn line_numbers_in_an_edit_are_taken_off() {
    let scratch = Scratch::with(&[("a.py", "a = 0\r\n\r\nif a:\r\n    b = 2\r\n")]);
    let replies = [
        read("a.py"),
        edit("a.py", "1\ta = 0\n2\n3\tif a:", "1\ta = 1\nc = 3\n2\t\n3\tif a:"),
        // The line has moved since it was read.
        edit("a.py", "4\t    b = 2", "    b = 5"),
    ];
    results(&scratch, replies);
    assert_eq!(scratch.read("a.py"), "a = 1\r\nc = 3\r\n\r\nif a:\r\n    b = 5\r\n");
    let stored = scratch.entries("reply")[2]["calls"][0]["arguments"].clone();
    assert_has!(stored.as_str().unwrap(), r#""old_string":"    b = 2""#);
}

#[test]
fn a_tables_own_numbers_stay_in_an_edit() {
    let scratch = Scratch::with(&[("t", "1\tant\n2\tbee\n")]);
    let replies = [
        read("t"),
        edit("t", "1\tant", "1\tape"),
        edit("t", "7\tbee", "7\tbat"),
        edit("t", "2\t2\tbee", "2\t2\tboar"),
    ];
    assert_has!(results(&scratch, replies)[2], "`old_string` is not in t");
    assert_eq!(scratch.read("t"), "1\tape\n2\tboar\n");
}
