//! What the model hears of the problems that its edits made.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, edit, read, results, turn};

fn forward(editor: &mut Editor, name: &str, version: Option<i64>, messages: &[&str]) {
    let at = json!({ "line": 0, "character": 0 });
    let diagnostic = |message| json!({ "range": { "start": at, "end": at }, "severity": 1, "message": message, "source": "lint" });
    let diagnostics: Vec<_> = messages.iter().map(diagnostic).collect();
    editor.wire.notify(
        "_pillion/diagnostics",
        json!({ "uri": editor.uri(name), "version": version, "diagnostics": diagnostics }),
    );
}

/// What Pillion said before the request with this number, from one.
fn note_before(scratch: &Scratch, request: usize) -> String {
    let last = scratch.model.requests()[request - 1].messages().last().cloned().unwrap();
    if last["role"] == "user" { last["content"].as_str().unwrap().to_owned() } else { String::new() }
}

#[test]
fn only_new_problems_found_after_the_edit_are_told() {
    let scratch = Scratch::with(&[("a", "1\n"), ("b", "1\n"), (".env", "")]);
    scratch.configure("check.wait_ms = 60000");
    scratch.model.script([read("a"), edit("a", "1", "2"), done()]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    forward(&mut editor, "a", Some(1), &["older", "fixed"]);
    forward(&mut editor, "b", None, &[]);
    editor.prompt("go");
    editor.until_text_has("a", "2");
    // The first was found in the text before the edit, and only arrives after it.
    forward(&mut editor, "a", Some(1), &["older", "fixed", "stale"]);
    editor.hunks_at("a", &[0]);
    forward(&mut editor, "b", None, &["broken elsewhere"]);
    forward(&mut editor, ".env", None, &["marker"]);
    forward(&mut editor, "a", Some(2), &["older", "made"]);
    editor.hear("Done.");
    let expected = "<pillion>\nNew diagnostics since your edits:\na:1: error: made (lint)\nb:1: error: broken elsewhere (lint)\n</pillion>";
    assert_eq!(note_before(&scratch, 3), expected);

    turn(&scratch, &mut editor, "@diagnostics", []);
    assert_has!(note_before(&scratch, 4), "a:1: error: older (lint)\na:1: error: made");
    assert_lacks!(scratch.model.last().body, "marker");
}

#[test]
fn what_is_found_before_the_editor_answers_the_edit_counts() {
    let scratch = Scratch::with(&[("a", "1\n"), ("b", "1\n")]);
    scratch.model.script([read("a"), edit("a", "1", "2"), done()]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    forward(&mut editor, "a", None, &[]);
    forward(&mut editor, "b", None, &[]);
    editor.holds_edits = true;
    editor.prompt("go");
    editor.until(|editor| !editor.held_edits.is_empty());
    let request = editor.held_edits.pop_front().unwrap();
    editor.replace("a", "1", "2");
    forward(&mut editor, "b", None, &["broken elsewhere"]);
    forward(&mut editor, "a", None, &["made"]);
    editor.wire.respond(&request, json!({ "applied": true }));
    editor.hear("Done.");
    assert_has!(note_before(&scratch, 3), "a:1: error: made (lint)\nb:1: error: broken elsewhere");
}

#[test]
fn late_diagnostics_are_not_yet_known_and_then_told() {
    let (scratch, gate) = (Scratch::with(&[("a", "broken\n")]), Gate::default());
    scratch.configure("check.wait_ms = 1");
    scratch.model.script([
        read("a"),
        edit("a", "broken", "mended"),
        Reply::tool("list", json!({})).held_by(&gate),
        done(),
    ]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    forward(&mut editor, "a", Some(1), &["it is broken"]);
    editor.prompt("go");
    editor.until(|_| scratch.model.requests().len() == 3);
    forward(&mut editor, "a", Some(2), &[]);
    editor.titles("a", 0);
    gate.open();
    editor.hear("Done.");
    assert_has!(note_before(&scratch, 3), "not yet known for a");
    assert_has!(note_before(&scratch, 4), "No new diagnostics in a (1 fixed).");
    assert_lacks!(scratch.model.last().body, "it is broken");
}

#[test]
fn that_closed_files_get_no_diagnostics_is_told_once() {
    let scratch = Scratch::with(&[("a", ""), ("b", "1\n"), ("c", "1\n")]);
    scratch.configure("check.wait_ms = 1");
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    forward(&mut editor, "a", Some(1), &[]);
    turn(&scratch, &mut editor, "go", [read("b"), read("c"), edit("b", "1", "2"), edit("c", "1", "2")]);
    assert_eq!(scratch.model.last().told().matches("not yet known").count(), 1);
}

#[test]
fn the_check_command_runs_once_after_a_replys_edits_and_tells_what_is_new() {
    let scratch = Scratch::with(&[("it's", "fine\nbad old\n")]);
    scratch.configure("check.command = \"echo x >> runs; ! grep -Hn bad {files}\"");
    let call = |old: &str, new: &str| json!({ "path": "it's", "old_string": old, "new_string": new });
    let two_edits = edit("it's", "fine", "good").call("edit", call("good", "better"));
    results(
        &scratch,
        [
            read("it's"),
            two_edits,
            edit("it's", "better", "better\nbad new"),
            read("it's"),
            edit("it's", "bad new\nbad old\n", ""),
        ],
    );
    assert_has!(
        note_before(&scratch, 3),
        "exited with code 1. Some of this may be older than your edits:\n./it's:2:bad old\n"
    );
    assert_has!(note_before(&scratch, 4), "New since its last run:\n./it's:2:bad new\n</pillion>");
    assert_has!(note_before(&scratch, 6), "passed.");
    assert_eq!(scratch.read("runs"), "x\nx\nx\n");
}

#[test]
fn the_check_never_reports_on_other_text_than_the_model_believes() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.configure("check.command = \"cat a; false\"");
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    turn(&scratch, &mut editor, "go", [read("a"), edit("a", "1", "unsaved")]);
    assert_has!(note_before(&scratch, 3), "not yet known for a");
    editor.save("a");
    turn(&scratch, &mut editor, "go on", [read("a")]);
    assert_has!(note_before(&scratch, 5), "older than your edits:\nunsaved");
}

#[test]
fn a_check_that_hangs_or_is_missing_is_said_to() {
    for (command, said) in [("sleep 300", "timed out"), ("no-such-checker", "exited with code 127")] {
        let scratch = Scratch::with(&[("a", "1\n")]);
        scratch.configure(&format!(
            "check = {{ command = \"{command}\", timeout_ms = {} }}",
            if said == "timed out" { 1 } else { 60_000 }
        ));
        results(&scratch, [read("a"), edit("a", "1", "2")]);
        assert_has!(note_before(&scratch, 3), &format!("{said}, so diagnostics are not yet known"));
    }
}

#[test]
fn a_problem_is_not_told_while_the_server_may_lack_a_closed_file_of_the_same_edits() {
    let scratch = Scratch::with(&[("a", "1\n"), ("b", "1\n")]);
    scratch.configure("check.wait_ms = 60000");
    let in_b = json!({ "path": "b", "old_string": "1", "new_string": "2" });
    scratch.model.script([read("a"), read("b"), edit("a", "1", "2").call("edit", in_b), done()]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    forward(&mut editor, "a", Some(1), &[]);
    editor.prompt("go");
    editor.until_text_has("a", "2");
    forward(&mut editor, "a", Some(2), &["b lacks it"]);
    editor.hunks_at("b", &[0]);
    scratch.wait_for_history("✓ Edit b");
    forward(&mut editor, "a", Some(2), &[]);
    editor.hear("Done.");
    assert_has!(note_before(&scratch, 4), "No new diagnostics in a.");
}
