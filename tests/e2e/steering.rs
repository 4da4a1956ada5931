//! Messages during a turn, the plan, and the model's own questions.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, eventually};
use serde_json::{Value, json};

use crate::{done, read, results};

fn ask() -> Reply {
    Reply::tool("ask", json!({ "question": "Which store?", "options": ["SQLite", "Accept all"] }))
}

fn todo(first: &str) -> Reply {
    let steps =
        json!([{ "content": "Read", "status": first }, { "content": "Fix\nit", "status": "pending" }]);
    Reply::tool("todo", json!({ "todos": steps }))
}

fn asked(scratch: &Scratch, count: usize) {
    eventually(|| {
        (scratch.model.requests().len() == count).then_some(()).ok_or("too few requests".to_owned())
    });
}

fn message(session: &Value, text: &str, ours: Value) -> Value {
    json!({ "sessionId": session, "prompt": [{ "type": "text", "text": text }], "_meta": { "pillion": ours } })
}

#[test]
fn messages_reach_the_next_step_together_and_a_queued_one_waits_and_can_be_withdrawn() {
    let (scratch, gate) = (Scratch::with(&[("a", "1\n")]), Gate::default());
    scratch.model.script([read("a").hold(&gate), read("a"), done(), done()]);
    let mut editor = Editor::plugin(&scratch, "suggest");
    let session =
        editor.ask("session/new", json!({ "cwd": scratch.project, "mcpServers": [] }))["sessionId"].clone();
    editor.wire.request("session/prompt", message(&session, "first", json!({})));
    asked(&scratch, 1);
    let sent =
        [("later", true), ("left", false), ("regret", false), ("right", false)].map(|(text, queue)| {
            editor
                .wire
                .request("session/prompt", message(&session, text, json!({ "id": text, "queue": queue })))
        });
    assert_eq!(editor.ask("_pillion/queue/withdraw", json!({ "id": "regret" }))["withdrawn"], 1);
    let waiting = editor.wire.params("_pillion/queue/changed").pop().unwrap()["messages"].clone();
    let waiting: Vec<_> =
        waiting.as_array().unwrap().iter().map(|next| json!([next["id"], next["steers"]])).collect();
    assert_eq!(json!(waiting), json!([["left", true], ["right", true], ["later", false]]));

    gate.open();
    editor.until(|editor| sent.iter().all(|id| editor.wire.response(*id).is_some()));
    assert_eq!(editor.wire.response(sent[2]).unwrap()["result"]["stopReason"], "cancelled");
    let told: Vec<_> =
        scratch.model.requests().iter().map(|request| request.told().replace('\n', "")).collect();
    assert_eq!(told, ["first", "firstleftright", "firstleftright", "firstleftrightlater"]);
    assert_eq!(scratch.model.requests()[1].contents("tool").len(), 1);
    let ended = editor.wire.params("_pillion/turn/ended");
    assert_eq!(json!(ended.iter().map(|ended| &ended["turn"]).collect::<Vec<_>>()), json!([1, 2, 3, 4]));
    assert_eq!(editor.wire.params("_pillion/turn/started")[3]["id"], "later");
}

#[test]
fn a_stock_editor_queues_and_withdraws_with_slash_commands() {
    let (scratch, gate) = (Scratch::with(&[("a", "1\n")]), Gate::default());
    scratch.model.script([read("a").hold(&gate), done(), done()]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.prompt("first");
    asked(&scratch, 1);
    for (typed, said) in [
        ("oops", "The model gets it at its next step."),
        ("/withdraw", "oops"),
        ("/withdraw", "No message waits."),
        ("/queue", "Say what to send"),
        ("/queue later", "Queued until"),
    ] {
        editor.prompt(typed);
        editor.hear(said);
    }
    gate.open();
    editor.hear("Done.");
    let told: Vec<_> = scratch.model.requests().iter().map(|request| request.told()).collect();
    assert_eq!(told, ["first", "first", "first\nlater"]);
}

#[test]
fn a_question_is_answered_by_an_action_a_message_or_not_at_all() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.model.script([ask(), ask(), ask(), done()]);
    let mut editor = Editor::start(&scratch, "plan");
    editor.open("a");
    editor.prompt("go");
    for action in ["Answer: Accept all", "Skip"] {
        editor.hear("Question: Which store?");
        editor.pick("a", 0, action);
    }
    editor.hear("Question: Which store?");
    editor.prompt("Neither, use a file");
    editor.hear("Done.");
    let request = scratch.model.last();
    let results = request.contents("tool");
    assert_eq!(
        [results[0], results[2]],
        ["The user chose: Accept all", "The user answers in their next message."]
    );
    assert_has!(results[1], "skipped");
    assert_has!(request.told(), "Neither, use a file");
}

#[test]
fn nobody_is_asked_in_a_headless_run_and_its_plan_goes_to_stderr() {
    let scratch = Scratch::with(&[]);
    assert_has!(results(&scratch, [ask()])[0], "Nobody is there to answer");
    assert!(!scratch.model.last().tools().contains(&"ask"));
    scratch.model.script([todo("in_progress"), todo("soon"), done()]);
    let run = scratch.run(&["exec", "go"]).exits(0);
    assert_has!(run.stderr, "✓ Plan: 0 of 2 done\n  [>] Read\n  [ ] Fix it\n✗ Call todo");
}

#[test]
fn an_acp_client_gets_the_plan_live_and_on_load() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([todo("completed"), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    client.prompt("go");
    client.load(&scratch.session_id());
    let updates = client.wire.params("session/update");
    let plans: Vec<_> = updates.iter().filter_map(|params| params["update"].get("entries")).collect();
    let entry = |content, status| json!({ "content": content, "priority": "medium", "status": status });
    assert_eq!(plans, [&json!([entry("Read", "completed"), entry("Fix it", "pending")]); 2]);
}

#[test]
fn the_work_goes_on_if_a_steering_message_is_withdrawn_while_the_end_hook_runs() {
    let (scratch, gate) = (Scratch::with(&[("a", "1\n")]), Gate::default());
    scratch.configure(
        "[[hooks.turn_end]]\ncommand = 'touch ../running; until [ -e ../go ]; do sleep 0.02; done'\n",
    );
    scratch.model.script([read("a").hold(&gate), done()]);
    let mut editor = Editor::plugin(&scratch, "suggest");
    let session =
        editor.ask("session/new", json!({ "cwd": scratch.project, "mcpServers": [] }))["sessionId"].clone();
    let first = editor.wire.request("session/prompt", message(&session, "first", json!({})));
    asked(&scratch, 1);
    editor.wire.request("session/prompt", message(&session, "regret", json!({ "id": "regret" })));
    editor.until(|editor| !editor.wire.params("_pillion/queue/changed").is_empty());
    gate.open();
    eventually(|| scratch.top.join("running").exists().then_some(()).ok_or("no hook runs".to_owned()));

    assert_eq!(editor.ask("_pillion/queue/withdraw", json!({ "id": "regret" }))["withdrawn"], 1);
    std::fs::write(scratch.top.join("go"), "").unwrap();
    editor.until(|editor| editor.wire.response(first).is_some());
    let told: Vec<_> = scratch.model.requests().iter().map(|request| request.told()).collect();
    assert_eq!(told, ["first", "first"]);
    assert_eq!(scratch.entries("reply")[1]["text"], "Finished.");
    assert_eq!(scratch.entries("end").len(), 1);
}
