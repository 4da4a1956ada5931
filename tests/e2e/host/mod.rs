//! The host: turns that outlive their editors, and sessions that are live in several.

mod command_line;
mod environment;
mod guests;
mod process;
mod quitting;
mod reloading;
mod two_editors;

use pillion_testkit::{Editor, Scratch, eventually};
use serde_json::{Value, json};

/// Quits as an editor does, by the book.
fn quit(mut editor: Editor) {
    editor.ask("shutdown", Value::Null);
    editor.wire.notify("exit", Value::Null);
    assert_eq!(editor.wire.close(), Some(0));
}

fn new_session(scratch: &Scratch, editor: &mut Editor) -> Value {
    editor.ask("session/new", json!({ "cwd": scratch.project, "mcpServers": [] }))["sessionId"].clone()
}

/// Returns the result of `session/load`.
fn load(scratch: &Scratch, editor: &mut Editor, session: &Value) -> Value {
    editor.ask("session/load", json!({ "sessionId": session, "cwd": scratch.project, "mcpServers": [] }))
}

/// Sends a prompt whose id is its text, and does not wait for the response.
fn send(editor: &mut Editor, session: &Value, text: &str) -> u64 {
    let prompt = json!([{ "type": "text", "text": text }]);
    let ours = json!({ "pillion": { "id": text, "queue": true } });
    editor.wire.request("session/prompt", json!({ "sessionId": session, "prompt": prompt, "_meta": ours }))
}

fn run(editor: &mut Editor, session: &Value, text: &str) -> Value {
    let id = send(editor, session, text);
    editor.until(|editor| editor.wire.response(id).is_some());
    editor.wire.response(id).unwrap().clone()
}

/// The texts of all updates of one kind, joined.
fn said(editor: &Editor, kind: &str) -> String {
    let updates = editor.wire.params("session/update").into_iter().map(|params| &params["update"]);
    updates
        .filter(|update| update["sessionUpdate"] == kind)
        .filter_map(|update| update["content"]["text"].as_str())
        .collect()
}

/// Waits for the first message with this method.
fn first(editor: &mut Editor, method: &str) -> Value {
    editor.until(|editor| !editor.wire.params(method).is_empty());
    editor.wire.received.iter().find(|message| message["method"] == method).unwrap().clone()
}

fn allow(editor: &mut Editor, question: &Value) {
    editor.wire.respond(question, json!({ "outcome": { "outcome": "selected", "optionId": "allow_once" } }));
}

fn until_turns_ended(editor: &mut Editor, count: usize) {
    editor.until(|editor| editor.wire.params("_pillion/turn/ended").len() == count);
}

/// Waits until `sessions list` gives the newest session this state.
#[track_caller]
fn until_state(scratch: &Scratch, state: &str) {
    eventually(|| match scratch.run(&["sessions", "list", "--json"]).json() {
        list if list[0]["state"] == state => Ok(()),
        list => Err(list.to_string()),
    });
}

fn statuses(scratch: &Scratch) -> Vec<Value> {
    scratch.entries("end").iter().map(|end| end["status"].clone()).collect()
}
