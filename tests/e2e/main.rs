//! The real binary, real SQLite and real processes, against the scripted model.

mod acp;
mod chat;
mod exec;
mod faults;
mod files;
mod history;
mod lsp;
mod review;
mod settings;
mod tasks;
mod turns;

use pillion_scripted_model::Reply;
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
fn results(scratch: &pillion_testkit::Scratch, replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
    scratch.model.script(replies.into_iter().chain([done()]));
    scratch.run(&["exec", "--mode", "full-auto", "go"]).exits(0);
    scratch.model.last().contents("tool").into_iter().map(str::to_owned).collect()
}
