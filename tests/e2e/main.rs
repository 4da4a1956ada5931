//! The real binary, real SQLite and real processes, against the scripted model.

mod acp;
mod bytes;
mod chat;
mod exec;
mod faults;
mod feedback;
mod files;
mod history;
mod inline;
mod interleaving;
mod lsp;
mod matching;
mod mentions;
mod outside;
mod patch;
mod plugin;
mod review;
mod rewind;
mod settings;
mod tasks;
mod turns;

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch};
use serde_json::json;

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

fn done() -> Reply {
    Reply::say("Finished.")
}

/// Runs these replies headless in `full-auto`, and returns every tool result that the model got.
fn results(scratch: &Scratch, replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
    scratch.model.script(replies.into_iter().chain([done()]));
    scratch.run(&["exec", "--mode", "full-auto", "go"]).exits(0);
    scratch.model.last().contents("tool").into_iter().map(str::to_owned).collect()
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
