//! The real binary, real SQLite and real processes, against the scripted model.

mod acp;
mod acp_clients;
mod acp_rules;
#[macro_use]
mod adapters;
mod agents;
mod approvals;
mod blind;
mod branch_review;
mod bytes;
mod chat;
mod chatgpt;
mod clearing;
mod clouds;
mod command_changes;
mod comments;
mod context;
mod cost;
mod destroying;
mod dialects;
mod editing;
mod editor_setup;
mod encodings;
mod exec;
mod faults;
mod feedback;
mod files;
mod first_run;
mod foreground;
mod formatters;
mod goals;
mod handover;
mod headless;
mod history;
mod hooks;
mod host;
mod idle;
mod images;
mod imports;
mod inline;
mod interleaving;
mod kills;
mod late_editor;
mod library;
mod limits;
mod linked_hunks;
mod login_shell;
mod long_files;
mod loose_arguments;
mod lsp;
mod lsp_clients;
mod lsp_slow_disk;
mod masking;
mod matching;
mod mcp;
mod mcp_schemas;
mod mentions;
mod mid_turn;
mod notebooks;
mod outside;
mod patch;
mod patience;
mod plugin;
mod powershell;
mod presets;
mod project_rules;
mod reading;
mod repl;
mod review;
mod reviewer;
mod rewind;
mod routes;
mod sandbox;
mod sandbox_secrets;
mod search;
mod sessions;
mod settings;
mod setup_own_url;
mod setup_trial;
mod spelling;
mod steering;
mod submitting;
mod switching;
mod symbols;
mod tasks;
mod terminal;
mod trials;
mod trust;
mod turn_changes;
mod turns;
mod unkept_files;
mod web;
mod write_ahead;
mod written_calls;
mod zed;

use pillion_scripted_model::calls::{background, done, edit, patch, read, shell, shell_with, task, write};
use pillion_scripted_model::{Reply, report_in};
use pillion_testkit::{Editor, Scratch};
use serde_json::{Value, json};

/// The setting with which a command waits for the proposals, whether or not this machine could try it on them.
const NO_TRIALS: &str = "permissions.deny = ['trial(*)']";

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
    let report = |result: &String| report_in(result).unwrap_or_else(|| panic!("no report: {result}"));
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

/// Runs one turn of these replies in a new session of a plugin.
#[track_caller]
fn plugin_turn(scratch: &Scratch, editor: &mut Editor, replies: impl IntoIterator<Item = Reply>) {
    scratch.model.script(replies.into_iter().chain([done()]));
    let session = editor.ask("session/new", json!({ "cwd": scratch.project, "mcpServers": [] }));
    let prompt = json!([{ "type": "text", "text": "go" }]);
    editor.ask("session/prompt", json!({ "sessionId": session["sessionId"], "prompt": prompt }));
}

/// Runs `pillion sessions rewind` on the newest session, and returns what it printed.
#[track_caller]
fn rewind(scratch: &Scratch, more: &[&str]) -> String {
    scratch.run(&[&["sessions", "rewind", &scratch.session_id()], more].concat()).exits(0).stdout
}

/// Rewinds the last turn in the editor, and returns the preview.
#[track_caller]
fn rewind_in(editor: &mut Editor) -> Value {
    let preview = editor.ask("_pillion/rewind/preview", json!({}));
    editor.ask("_pillion/rewind/confirm", json!({ "id": preview["id"] }));
    preview
}

/// Decides all the hunks that the decision fits.
#[track_caller]
fn decide_all(editor: &mut Editor, decision: &str) {
    editor.ask("_pillion/review/decide", json!({ "decision": decision }));
}

/// Each hunk of a file as its kind, its first line from one, and its other text.
fn hunk_list(editor: &mut Editor, name: &str) -> Vec<String> {
    let described = |hunk: &Value| {
        let kind = if hunk["conflicted"] == true { "conflict" } else { hunk["kind"].as_str().unwrap() };
        let line = hunk["range"]["start"]["line"].as_u64().unwrap() + 1;
        format!("{kind} {line} {}", hunk["other"].as_str().unwrap())
    };
    editor.hunks(name).iter().map(described).collect()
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
