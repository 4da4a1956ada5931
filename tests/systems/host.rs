//! The host, and the connections between Pillions.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Editor, assert_has, eventually, hosts};
use serde_json::json;

use crate::{done, probe, project, quit, read, shell_with, turn};

#[test]
fn a_turn_outlives_its_editor_and_exec_joins_its_session() {
    let scratch = project(&[]);
    let gate = Gate::default();
    scratch.model.script([Reply::say("Before ").hold(&gate).text("and after.")]);
    let mut first = Editor::start(&scratch, "suggest");
    first.prompt("one");
    eventually(|| scratch.model.requests().pop().ok_or("no request".to_owned()));
    let host = scratch.host();
    let mut second = Editor::start(&scratch, "suggest");
    second.prompt("/resume");
    first.wire.kill();
    gate.open();
    second.hear("Done.");

    scratch.model.script([Reply::say("From the host.")]);
    // Git Bash sets this variable, which an editor on Windows lacks.
    let home = [("HOME", scratch.top.to_str().unwrap())];
    let joined =
        scratch.run_with_variables(&["exec", "--resume", &scratch.session_id(), "two"], &home).exits(0);
    assert_eq!(joined.stdout.trim(), "From the host.");
    assert_eq!(scratch.model.last().contents("assistant"), ["Before and after."]);
    assert_eq!(scratch.host(), host);
    assert_eq!(scratch.run(&["host", "list", "--json"]).json()[0]["pid"], host);
}

#[test]
fn a_document_larger_than_any_buffer_reaches_the_host_whole() {
    let scratch = project(&[("long.txt", "")]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open_with("long.txt", (1..=100_000).map(|line| format!("line {line}\n")).collect());
    turn(
        &scratch,
        &mut editor,
        "go",
        [Reply::tool("read", json!({ "path": "long.txt", "offset": 100_000 }))],
    );
    assert_has!(scratch.model.last().result(), "line 100000");
}

#[test]
fn a_killed_host_takes_its_tasks_along_and_a_new_one_goes_on() {
    let scratch = project(&[("a", "one\n")]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    turn(
        &scratch,
        &mut editor,
        "start it",
        [shell_with(&probe::line("stay task"), json!({ "background": true }))],
    );
    probe::until_running(&scratch, "task");
    let killed = scratch.host();
    hosts::kill(killed);
    probe::until_gone(&scratch, "task");
    assert_ne!(scratch.host(), killed);
    scratch.model.script([read("a"), done()]);
    editor.prompt("go on");
    editor.hear("Done.");
    assert_has!(scratch.model.last().told(), "start it");
}

#[test]
fn the_host_ends_when_its_last_editor_has_left() {
    let scratch = project(&[]);
    let editor = Editor::start(&scratch, "suggest");
    scratch.host();
    quit(editor);
    let folder = scratch.home.join("hosts");
    eventually(|| folder.read_dir().unwrap().next().map_or(Ok(()), |left| Err(format!("{left:?} is left"))));
}
