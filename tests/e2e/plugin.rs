//! The `_pillion/*` methods, as a plugin uses them.

use std::collections::BTreeSet;

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch, assert_has};
use serde_json::{Value, json};

use crate::{done, edit, read, shell};

fn start(scratch: &Scratch, mode: &str, open: &[&str]) -> (Editor, Value) {
    let mut editor = Editor::plugin(scratch, mode);
    open.iter().for_each(|name| editor.open(name));
    let session =
        editor.ask("session/new", json!({ "cwd": scratch.project, "mcpServers": [] }))["sessionId"].clone();
    (editor, session)
}

fn prompt(editor: &mut Editor, session: &Value) {
    editor
        .ask("session/prompt", json!({ "sessionId": session, "prompt": [{ "type": "text", "text": "go" }] }));
}

fn range(line: u32, start: u32, end_line: u32, end: u32) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": end_line, "character": end } })
}

#[test]
fn hunks_come_with_their_words_and_are_decided_by_id_file_or_all() {
    let scratch = Scratch::with(&[("a", "top\nsay(\"😀\", price + tax)\nmid\nlow\n"), ("b", "1\n")]);
    let edits = [edit("a", "price + tax", "total + tax, 2"), edit("a", "low", "LOW"), edit("b", "1", "2")];
    scratch.model.script([read("a"), read("b")].into_iter().chain(edits).chain([done(), done()]));
    let (mut editor, session) = start(&scratch, "suggest", &["a"]);
    prompt(&mut editor, &session);
    let hunks = editor.hunks("a");
    let expected = json!({
        "id": hunks[0]["id"], "kind": "proposed", "conflicted": false, "opaque": null, "turn": 1, "range": range(1, 0, 2, 0),
        "other": "say(\"😀\", total + tax, 2)\n", "words": [range(1, 10, 1, 15)],
        "otherWords": [range(0, 10, 0, 15), range(0, 21, 0, 24)], "file": null,
        "swaps": [{ "range": range(1, 10, 1, 15), "newText": "total" }, { "range": range(1, 21, 1, 21), "newText": ", 2" }],
    });
    assert_eq!(hunks[0], expected);
    let lenses = editor.ask("textDocument/codeLens", json!({ "textDocument": { "uri": editor.uri("a") } }));
    assert_eq!(
        (&lenses[3]["command"]["title"], &lenses[3]["range"]),
        (&json!("Reject hunk"), &range(3, 0, 3, 0))
    );
    assert!(!editor.wire.params("_pillion/review/changed").is_empty());

    let in_b = editor.uri("b");
    for params in [
        json!({ "decision": "reject", "hunks": [hunks[1]["id"]], "reason": "too loud" }),
        json!({ "decision": "accept", "uri": in_b }),
        json!({ "decision": "accept", "sessionId": session }),
    ] {
        assert_eq!(editor.ask("_pillion/review/decide", params)["decided"], 1);
    }
    assert_eq!(
        [editor.text("a"), &scratch.read("b")],
        ["top\nsay(\"😀\", total + tax, 2)\nmid\nlow\n", "2\n"]
    );
    prompt(&mut editor, &session);
    assert_has!(scratch.model.last().told(), "(`LOW`). Their reason: too loud");

    for (params, said) in [
        (json!({ "decision": "accept_over_typing" }), "must name its `hunks`"),
        (json!({ "decision": "eat" }), "unknown variant `eat`"),
        (json!({ "decision": "keep", "uri": "untitled:1" }), "not a local file"),
        (json!({ "decision": "keep", "sessionId": "other" }), "is not open"),
    ] {
        assert_has!(editor.call("_pillion/review/decide", params)["error"]["message"], said);
    }
}

#[test]
fn a_plugin_saves_an_edit_to_a_clean_buffer_but_never_the_users_typing_unasked() {
    let scratch = Scratch::with(&[("clean", "1\n"), ("typed", "1\n")]);
    scratch.configure("permissions.allow = [\"shell(sed *)\"]");
    let edits = [edit("clean", "1", "2"), edit("clean", "2", "3"), edit("typed", "1", "2")];
    scratch.model.script(
        [read("clean"), read("typed")]
            .into_iter()
            .chain(edits)
            .chain([shell("sed -n p clean typed"), done()]),
    );
    let (mut editor, session) = start(&scratch, "auto-edit", &["clean", "typed"]);
    editor.append("typed", "\nmine");
    let turn = editor.wire.request(
        "session/prompt",
        json!({ "sessionId": session, "prompt": [{ "type": "text", "text": "go" }] }),
    );
    editor.until(|editor| !editor.wire.params("session/request_permission").is_empty());
    assert_eq!([scratch.read("clean"), scratch.read("typed")], ["3\n", "1\n"]);
    editor.pick("typed", 0, "Save and run");
    editor.until(|editor| editor.wire.response(turn).is_some());
    assert_eq!(
        (&scratch.model.last().report()["output"], editor.wire.params("_pillion/save").len()),
        (&json!("3\n2\nmine\n"), 3)
    );
    assert!(!json!(editor.wire.received).to_string().contains(":w!"));
}

#[test]
fn a_plugin_edits_a_range_tells_its_selection_and_rewinds() {
    let scratch = Scratch::with(&[("a", "1\n2\n")]);
    scratch.model.script([Reply::say("two"), Reply::say("TWO"), done()]);
    let (mut editor, session) = start(&scratch, "suggest", &["a"]);
    let place = json!({ "uri": editor.uri("a"), "range": range(1, 0, 1, 1), "instruction": "spell it" });
    assert_eq!(editor.ask("_pillion/edit", place.clone())["stopReason"], "end_turn");
    editor.ask("_pillion/edit", json!({ "instruction": "louder" }));
    editor.wire.notify("_pillion/selection", place);
    editor.ask(
        "session/prompt",
        json!({ "sessionId": session, "prompt": [{ "type": "text", "text": "@selection" }] }),
    );
    assert_has!(scratch.model.last().told(), "lines=\"2-2\">\n2\n</file>");

    let turns = editor.ask("_pillion/rewind/turns", json!({}))["turns"].clone();
    assert_eq!(turns[1], json!({ "turn": 2, "prompt": "/edit louder" }));
    let preview = editor.ask("_pillion/rewind/preview", json!({ "turn": 2 }));
    assert_has!(preview["files"][0]["diff"].as_str().unwrap(), "-TWO\n+two\n");
    editor.ask("_pillion/rewind/confirm", json!({ "id": preview["id"] }));
    assert_eq!(
        (&editor.hunks("a")[0]["other"], editor.wire.params("_pillion/rewind/done").len()),
        (&json!("two\n"), 1)
    );
}

#[test]
fn the_active_file_goes_with_a_prompt_unless_it_is_secret() {
    let scratch = Scratch::with(&[("a", "one\ntwo\n"), (".env", "KEY=1\n")]);
    scratch.model.encore("Seen.");
    let (mut editor, session) = start(&scratch, "suggest", &["a", ".env"]);
    for (name, range, told) in [
        ("a", range(1, 1, 1, 1), "go\n\n<pillion>\nThe user's cursor is at a:2.\n</pillion>"),
        (
            "a",
            range(0, 1, 1, 0),
            "go\n\n<pillion>\nThe user has selected this, at a:1-1.\n<file path=\"a\">\nne\n</file>\n</pillion>",
        ),
        (".env", range(0, 0, 1, 0), "go"),
    ] {
        let ours = json!({ "pillion": { "active": { "uri": editor.uri(name), "range": range } } });
        let prompt = json!([{ "type": "text", "text": "go" }]);
        editor.ask("session/prompt", json!({ "sessionId": session, "prompt": prompt, "_meta": ours }));
        assert_eq!(scratch.model.last().contents("user").pop(), Some(told));
    }
}

#[test]
fn the_docs_name_exactly_the_methods_that_the_server_has_and_the_plugins_no_others() {
    let names = |folder: &str| {
        let mut grep = std::process::Command::new("grep");
        let found = grep
            .args(["-rhoE", "_pillion/[a-z_/]+", folder])
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .output()
            .unwrap();
        String::from_utf8(found.stdout).unwrap().lines().map(str::to_owned).collect::<BTreeSet<_>>()
    };
    assert!(names("server").contains("_pillion/save"));
    assert_eq!(names("server"), names("docs/plugins.md"));
    for plugin in ["vscode-extension/src", "neovim"] {
        let used = names(plugin);
        assert!(used.contains("_pillion/save"), "{plugin}");
        assert_eq!(Vec::from_iter(used.difference(&names("server"))), [""; 0], "{plugin}");
    }
}
