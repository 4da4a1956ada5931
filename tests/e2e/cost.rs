//! Tokens, dollars and the spending cap.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{done, read};

/// A request of `costly` costs a quarter of a dollar.
fn priced(more: &str) -> Scratch {
    let scratch = Scratch::with(&[("a", "alpha\n")]);
    let model = "{ price = { input = 10, output = 100 }, context_window = 100_000 }";
    scratch.configure(&format!("models.\"script/one\" = {model}\n{more}"));
    scratch
}

fn costly(reply: Reply) -> Reply {
    reply.using(20_000, 0, 500, 200)
}

#[test]
fn an_acp_client_hears_the_cost_after_each_request_and_after_a_restart() {
    let (scratch, gate) = (priced(""), Gate::default());
    scratch.model.script([read("a"), done().hold(&gate), done()].map(costly));
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("one");
    client.until(|client| !client.updates("usage_update").is_empty());
    let update = client.updates("usage_update")[0];
    assert_eq!((&update["used"], &update["size"]), (&json!(20_500), &json!(100_000)));
    assert_eq!(update["cost"], json!({ "amount": 0.25, "currency": "USD" }));
    gate.open();
    client.finish(turn);

    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    client.load(&scratch.session_id());
    client.prompt("two");
    client.prompt("/usage");
    assert_has!(
        client.said(),
        "Turn: 20k in, 500 out (200 reasoning), $0.25\n- Session: 60k in, 1.5k out (600 reasoning), $0.75"
    );
}

#[test]
fn an_lsp_editor_shows_the_cost_as_progress_and_in_the_chat() {
    let scratch = priced("");
    scratch.model.script([read("a"), done()].map(costly));
    let progress = json!({ "capabilities": { "window": { "workDoneProgress": true } } });
    let mut editor = Editor::start_with(&scratch, "suggest", progress);
    let chat = editor.open_chat();
    editor.prompt("go");
    editor.until_text_has(&chat, "> 40k in, 1k out (400 reasoning), $0.50; context 21% of 100k");
    assert_has!(json!(editor.wire.params("$/progress")), "context 21% of 100k, $0.25");
}

#[test]
fn an_unknown_price_is_never_zero() {
    let scratch = priced("");
    scratch.model.script([done(), costly(done()), done()]);
    let run = scratch.run(&["exec", "--output", "json", "--model", "script/other", "one"]).exits(0);
    assert_eq!((&run.json()["cost_usd"], &run.json()["session"]["cost_usd"]), (&Value::Null, &Value::Null));
    assert_has!(run.stderr, "cost unknown");

    let run =
        scratch.run(&["exec", "--output", "json", "--continue", "--model", "script/one", "two"]).exits(0);
    assert_eq!((&run.json()["cost_usd"], &run.json()["session"]["cost_usd"]), (&json!(0.25), &Value::Null));
    let mut client = AcpClient::connect(&scratch, &["--model", "script/other"], json!({}));
    client.load(&scratch.session_id());
    client.prompt("three");
    client.prompt("/usage");
    assert_has!(client.said(), "$0.25 and an unknown cost");
    assert_lacks!(json!(client.updates("usage_update")), "\"amount\"");
}

#[test]
fn a_cancelled_request_and_a_summary_are_paid_for_too() {
    let scratch = priced("");
    scratch.model.script([costly(done()), costly(Reply::say("In short.")), Reply::say("So far").stall()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    client.prompt("one");
    client.prompt("/compact");
    let turn = client.begin("two");
    client.until(|client| client.said().contains("So far"));
    client.cancel();
    client.finish(turn);
    client.prompt("/usage");
    assert_has!(client.said(), "Session: 40k in, 1k out (400 reasoning), about $0.5");
}

#[test]
fn a_try_that_is_cut_within_a_call_and_a_search_with_no_price_make_an_estimate() {
    let scratch = priced("providers.script.api = \"anthropic\"\nproviders.script.web_search = true");
    let cost_of = |replies: Vec<Reply>| {
        scratch.model.script(replies);
        let receipt = scratch.run(&["exec", "--output", "json", "go"]).exits(0).json();
        assert_eq!(receipt["cost_is_estimated"], true);
        receipt["cost_usd"].as_f64().unwrap()
    };
    assert_eq!(cost_of(vec![costly(Reply::search("news").text("Rain."))]), 0.25);
    assert!(cost_of(vec![crate::write("b", &"word ".repeat(8000)).cut(), done()]) > 1.0);
}

#[test]
fn the_cap_stops_a_headless_run() {
    let scratch = priced("");
    scratch.model.script([read("a"), read("a")].map(costly));
    let run = scratch.run(&["exec", "--max-cost", "0.4", "--output", "json", "go"]).exits(1);
    assert_eq!((&run.json()["status"], &run.json()["denials"]), (&json!("cost_limit"), &json!([])));
    assert_has!(run.stderr, "spending cap of $0.40, and the session has cost $0.50");
    assert_has!(run.stderr, "To resume: pillion exec --resume");

    // Each run has the whole of its cap.
    scratch.model.script([read("a"), done()].map(costly));
    scratch.run(&["exec", "--continue", "--max-cost", "0.4", "go"]).exits(0);

    scratch.model.script([read("a")]);
    let run = scratch.run(&["exec", "--max-cost", "1", "--model", "script/other", "go"]).exits(1);
    assert_has!(run.stderr, "the price of script/other is unknown");
}

#[test]
fn the_cap_pauses_and_offers_more_over_acp() {
    let scratch = priced("max_cost = 0.25");
    scratch.model.script([read("a"), read("a")].map(costly));
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    for (requests, choice) in [(1, "allow_once"), (2, "reject_once")] {
        let question = client.question();
        assert_has!(question["params"]["options"][0]["name"], "Spend $0.25 more");
        assert_eq!(scratch.model.requests().len(), requests);
        client.choose(&question, choice);
    }
    client.finish(turn);
    assert_has!(client.said(), "Stopped at the spending cap");

    // A new prompt is no leave to spend.
    let turn = client.begin("again");
    client.question();
    client.cancel();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "cancelled");
}

#[test]
fn the_cap_is_extended_by_a_code_action() {
    let scratch = priced("max_cost = 0.25");
    scratch.model.script([read("a"), done()].map(costly));
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    editor.prompt("go");
    editor.hear("Spend $0.25 more?");
    editor.pick("a", 0, "Spend $0.25 more");
    editor.hear("Done.");
}
