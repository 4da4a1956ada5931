//! The real binary, real SQLite and real processes, against the scripted model.

mod acp;
mod acp_rules;
mod adapters;
mod agents;
mod approvals;
mod blind;
mod bytes;
mod chat;
mod context;
mod cost;
mod destroying;
mod editor_setup;
mod exec;
mod faults;
mod feedback;
mod files;
mod first_run;
mod goals;
mod handover;
mod headless;
mod history;
mod hooks;
mod idle;
mod images;
mod inline;
mod interleaving;
mod kills;
mod library;
mod limits;
mod lsp;
mod matching;
mod mcp;
mod mentions;
mod outside;
mod patch;
mod plugin;
mod presets;
mod reading;
mod repl;
mod review;
mod reviewer;
mod rewind;
mod sandbox;
mod sessions;
mod settings;
mod steering;
mod switching;
mod tasks;
mod terminal;
mod trust;
mod turns;
mod web;
mod zed;

use pillion_scripted_model::{Reply, Request};
use pillion_testkit::{Editor, Scratch};
use serde_json::{Value, json};

fn read(path: &str) -> Reply {
    Reply::tool("read", json!({ "path": path }))
}

fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::tool("edit", json!({ "path": path, "old_string": old, "new_string": new }))
}

fn write(path: &str, content: &str) -> Reply {
    Reply::tool("write", json!({ "path": path, "content": content }))
}

/// `body` is what stands between the patch's first line and its last.
fn patch(body: &str) -> Reply {
    Reply::tool("apply_patch", json!({ "input": format!("*** Begin Patch\n{body}\n*** End Patch") }))
}

fn shell(command: &str) -> Reply {
    Reply::tool("shell", json!({ "command": command }))
}

fn background(command: &str) -> Reply {
    Reply::tool("shell", json!({ "command": command, "background": true }))
}

/// `more` has the other arguments.
fn shell_with(command: &str, mut more: Value) -> Reply {
    more["command"] = command.into();
    Reply::tool("shell", more)
}

/// A `task` call on the task that the latest report names.
fn task(mut arguments: Value) -> Reply {
    Reply::given(move |request: &Request| {
        let mut reports = request.contents("tool").into_iter().rev().flat_map(serde_json::from_str::<Value>);
        arguments["task_id"] = reports.find_map(|report| report.get("task_id").cloned()).unwrap();
        Reply::tool("task", arguments)
    })
}

fn done() -> Reply {
    Reply::say("Finished.")
}

/// Runs these replies headless in `full-auto`, and returns every tool result that the model got.
fn results(scratch: &Scratch, replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
    results_in("full-auto", scratch, replies)
}

fn results_in(mode: &str, scratch: &Scratch, replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
    scratch.model.script(replies.into_iter().chain([done()]));
    scratch.run(&["exec", "--mode", mode, "go"]).exits(0);
    scratch.model.last().contents("tool").into_iter().map(str::to_owned).collect()
}

/// The same for commands that all run.
#[track_caller]
fn reports(scratch: &Scratch, replies: impl IntoIterator<Item = Reply>) -> Vec<Value> {
    let report =
        |result: &String| serde_json::from_str(result).unwrap_or_else(|_| panic!("no report: {result}"));
    results(scratch, replies).iter().map(report).collect()
}

/// Each of the latest session's decisions, as "RULING by WHOM".
fn decisions(scratch: &Scratch) -> Vec<String> {
    let decision = |entry: &Value| format!("{} by {}", entry["ruling"], entry["by"]).replace('"', "");
    scratch.entries("decision").iter().map(decision).collect()
}

/// Runs one turn of these replies in the editor.
fn turn(scratch: &Scratch, editor: &mut Editor, prompt: &str, replies: impl IntoIterator<Item = Reply>) {
    scratch.model.script(replies.into_iter().chain([done()]));
    editor.prompt(prompt);
    editor.hear("Done.");
}

/// The bytes that a file has after one change, which comes after a read. Returns the change's result.
#[track_caller]
fn check_bytes(before: &[u8], change: Reply, after: &[u8]) -> String {
    let scratch = Scratch::with(&[]);
    scratch.write("a", before);
    let result = results(&scratch, [read("a"), change]).remove(1);
    let found = std::fs::read(scratch.path("a")).unwrap();
    assert_eq!(found.escape_ascii().to_string(), after.escape_ascii().to_string(), "{result}");
    result
}

fn numbered_lines(count: usize) -> String {
    (1..=count).map(|line| format!("line {line}\n")).collect()
}
