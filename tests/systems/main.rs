//! What must work on every system: the real binary, real SQLite and real processes, against the scripted model.
//!
//! Nothing here needs a Unix tool, so these tests run on macOS, on Windows and under Wine too. A command starts
//! `probe`, with a line that every shell reads alike.

mod files;
mod host;
mod main_job;
mod paths;
mod probe;
mod processes;
mod shells;

use pillion_scripted_model::calls::{done, edit, patch, read, shell, shell_with, task, write};
use pillion_scripted_model::{Reply, report_in};
use pillion_testkit::{Editor, Scratch};
use serde_json::Value;

/// Lets commands run unasked, whether or not this system has a sandbox.
const ANY_COMMAND: &str = "permissions.allow = ['shell(*)']";

/// A project with these files, in which commands run unasked and find `probe`.
fn project(files: &[(&str, &str)]) -> Scratch {
    let mut scratch = Scratch::with(files);
    scratch.program_folders.extend(std::env::current_exe().unwrap().parent().map(Into::into));
    scratch.configure(ANY_COMMAND);
    scratch
}

/// Runs these replies headless in `auto-edit`, and returns every tool result that the model got.
#[track_caller]
fn results(scratch: &Scratch, replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
    scratch.model.script(replies.into_iter().chain([done()]));
    scratch.run(&["exec", "--mode", "auto-edit", "go"]).exits(0);
    scratch.model.last().contents("tool").into_iter().map(str::to_owned).collect()
}

/// The same for commands that all run.
#[track_caller]
fn reports(scratch: &Scratch, replies: impl IntoIterator<Item = Reply>) -> Vec<Value> {
    let report = |result: &String| report_in(result).unwrap_or_else(|| panic!("no report: {result}"));
    results(scratch, replies).iter().map(report).collect()
}

/// Runs one turn of these replies in the editor.
#[track_caller]
fn turn(scratch: &Scratch, editor: &mut Editor, prompt: &str, replies: impl IntoIterator<Item = Reply>) {
    scratch.model.script(replies.into_iter().chain([done()]));
    editor.prompt(prompt);
    editor.hear("Done.");
}

/// Runs `pillion sessions rewind --yes` on the newest session, which also takes back what commands may have changed.
#[track_caller]
fn rewind(scratch: &Scratch) {
    scratch.run(&["sessions", "rewind", &scratch.session_id(), "--yes", "--commands"]).exits(0);
}

/// Quits as an editor does, by the book.
#[track_caller]
fn quit(mut editor: Editor) {
    editor.ask("shutdown", Value::Null);
    editor.wire.notify("exit", Value::Null);
    assert_eq!(editor.wire.close(), Some(0));
}
