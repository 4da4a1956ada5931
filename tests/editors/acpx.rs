//! acpx, a real ACP client. It prints both directions of the conversation, and all of it is checked
//! against the schema.

use std::collections::HashMap;
use std::time::Duration;

use pillion_scripted_model::{Reply, story};
use pillion_testkit::{Run, Scratch, assert_has, schema};
use serde_json::{Value, json};

/// Returns the exit code and the messages.
fn acpx(scratch: &Scratch, arguments: &[&str]) -> (Option<i32>, Vec<Value>) {
    assert!(schema::is_loaded(), "run this through tests/run");
    let mut command = scratch.command("acpx");
    command.args(["--agent", "pillion acp", "--format", "json", "--timeout", "60"]).args(arguments);
    let run = Run::of(command.spawn().unwrap());
    let parse = |line| serde_json::from_str::<Value>(line).unwrap_or_else(|_| panic!("{run:#?}"));
    let messages: Vec<Value> =
        run.stdout.lines().map(parse).filter(|message| message.get("jsonrpc").is_some()).collect();
    // Both sides count from the same numbers, and a response answers the newest open request.
    let mut open: HashMap<String, Vec<&str>> = HashMap::new();
    for message in &messages {
        let waiting = open.entry(message["id"].to_string()).or_default();
        let answers = message["method"].as_str().map_or_else(|| waiting.pop(), |_| None);
        waiting.extend(message["method"].as_str());
        schema::check(message, answers).unwrap_or_else(|problem| panic!("{problem}"));
    }
    (run.code, messages)
}

fn params<'a>(messages: &'a [Value], method: &str) -> Vec<&'a Value> {
    messages.iter().filter(|message| message["method"] == method).map(|message| &message["params"]).collect()
}

/// acpx answers every question of a run alike, so the edit that is rejected has a run of its own.
#[test]
fn the_main_job() {
    let scratch = Scratch::sample();
    let stop = |request: &pillion_scripted_model::Request| json!({ "action": "stop", "task_id": request.report()["task_id"] });
    let mut replies = story::replies(Duration::ZERO);
    replies.insert(3, Reply::given(move |request| Reply::tool("task", stop(request))));
    scratch.model.script(replies);
    let (code, messages) = acpx(&scratch, &["--approve-all", "exec", story::PROMPT]);
    assert_eq!(code, Some(0), "{messages:#?}");
    let questions = params(&messages, "session/request_permission");
    let titles: Vec<_> = questions.iter().map(|question| &question["toolCall"]["title"]).collect();
    assert_eq!(titles, ["Edit price.sh", "Edit receipt.sh", "sh test.sh", "sh watch.sh"]);
    assert_has!(questions[0]["toolCall"]["content"][0]["newText"], "$1 * $2");
    assert_eq!(params(&messages, "fs/write_text_file").len(), 2);
    assert_has!(scratch.model.last().contents("tool")[5], "1 test passed");
    assert_eq!(scratch.model.last().report()["state"], "cancelled");
    assert_eq!(messages.last().unwrap()["result"]["stopReason"], "end_turn");

    let price = scratch.read("price.sh");
    let edit = json!({ "path": "price.sh", "old_string": "cents", "new_string": "pence" });
    scratch.model.script([
        Reply::tool("read", json!({ "path": "price.sh" })).call("edit", edit),
        Reply::say("Left as it is."),
    ]);
    assert_eq!(acpx(&scratch, &["--approve-reads", "exec", "Use pence"]).0, Some(5));
    assert_eq!((scratch.model.last().result(), scratch.read("price.sh")), ("Denied by the user.", price));
}

#[test]
fn a_conversation_is_found_again_by_a_new_process() {
    let scratch = Scratch::sample();
    scratch.model.script([Reply::say("First answer."), Reply::say("Second answer.")]);
    assert_eq!(acpx(&scratch, &["exec", "First question"]).0, Some(0));
    let id = scratch.session_id();
    assert_eq!(acpx(&scratch, &["sessions", "new", "--resume-session", &id]).0, Some(0));
    assert_eq!(acpx(&scratch, &["--ttl", "1", "prompt", "Second question"]).0, Some(0));
    assert_eq!(acpx(&scratch, &["sessions", "close"]).0, Some(0));
    assert_eq!(scratch.model.last().contents("user"), ["First question", "Second question"]);
}
