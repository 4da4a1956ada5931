//! A provider that fails.

use std::net::TcpListener;

use pillion_scripted_model::{Api, Reply};
use pillion_testkit::{AcpClient, Run, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, read, shell};

/// Settings for a server that hangs up on every connection.
pub fn dead_provider() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    format!("model = \"dead/one\"\nproviders.dead = {{ base_url = \"http://{address}\", retries = 0 }}\n")
}

#[test]
fn an_unreachable_model_is_named_and_the_prompt_is_kept() {
    let scratch = Scratch::with(&[]);
    std::fs::write(scratch.settings_file(), dead_provider()).unwrap();
    let run = scratch.run(&["exec", "--output", "json", "remember me"]).exits(75);
    assert_has!(run.stderr, "Cannot reach the model at http://127.0.0.1:");
    assert_eq!(run.json()["status"], "unavailable");

    scratch.configure("");
    scratch.model.script([done()]);
    assert_has!(
        scratch.run(&["exec", "--continue", "again"]).exits(0).stderr,
        "script/one in place of dead/one"
    );
    assert_eq!(scratch.model.last().told(), "remember me\n\nagain");
}

#[test]
fn a_busy_provider_is_retried_in_the_open_and_then_given_up() {
    let scratch = Scratch::with(&[]);
    scratch.configure("providers.script.retries = 2");
    scratch.model.script([Reply::error(429, "slow down"), Reply::error(503, "loading"), done()]);
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, "(HTTP 503). Trying again");
    scratch.model.script((0..3).map(|_| Reply::error(429, "slow down")));
    assert_has!(scratch.run(&["exec", "go"]).exits(75).stderr, "slow down");
}

#[test]
fn lasting_errors_are_not_retried_and_name_their_cure() {
    let scratch = Scratch::with(&[]);
    for (status, said, told) in [
        (429, "insufficient_quota", "no credit or quota"),
        (404, "model not found", "Check the name with `pillion models`"),
        (402, "Insufficient Balance", "Add credit there"),
        (401, "no key", "Run `pillion login script`"),
        (400, "maximum context length is 8", "too long even when compacted. Give its server a context of"),
        (400, "does not support tools", "does not support tools. Use a model whose chat template has tools"),
    ] {
        scratch.model.script([Reply::error(status, said)]);
        assert_has!(scratch.run(&["exec", "go"]).exits(1).stderr, told);
    }
}

#[test]
fn the_key_goes_to_the_provider_and_nowhere_else() {
    let scratch = Scratch::with(&[]);
    scratch.configure("providers.script.api_key_env = \"SCRIPT_KEY\"");
    assert_has!(scratch.run(&["exec", "go"]).exits(2).stderr, "Set SCRIPT_KEY");

    scratch.model.script([
        shell("env"),
        Reply::error(500, "busy sesame-123"),
        Reply::error(401, "bad key sesame-123"),
    ]);
    let mut command = scratch.pillion(&["exec", "--mode", "full-auto", "go"]);
    let run = Run::of(command.env("SCRIPT_KEY", "sesame-123").env("PILLION_LOG", "trace").spawn().unwrap())
        .exits(1);
    assert_has!(run.stderr, "refused the key (HTTP 401): bad key [key]");
    let request = scratch.model.last();
    assert_eq!(request.header("authorization"), Some("Bearer sesame-123"));
    assert_has!(request.result(), "PILLION_OFFLINE=1");
    assert_lacks!(request.body, "sesame");
    assert_lacks!(scratch.run(&["sessions", "show", "--json", &scratch.session_id()]).stdout, "sesame");
    let log = std::fs::read_to_string(scratch.home.join("pillion.log")).unwrap();
    assert_has!(log, "turn ended");
    assert_lacks!(log, "sesame");
}

#[test]
fn a_lasting_rate_limit_stops_the_turn_and_says_how_to_resume() {
    let scratch = Scratch::with(&[("a", "text\n")]);
    scratch.model.script([read("a"), Reply::error(429, "daily limit").retry_after(Some(3600))]);
    let (said, id) = (scratch.run(&["exec", "go"]).exits(75).stderr, scratch.session_id());
    assert_has!(said, "daily limit. Try again in 60 min");
    assert_has!(said, &format!("To resume: pillion exec --resume {id} "));
    scratch.model.script([done()]);
    scratch.run(&["exec", "--resume", &id, "Go on"]).exits(0);
    assert_has!(scratch.model.last().result(), "text");
}

#[test]
fn a_busy_spell_is_outlasted_and_the_wait_that_is_asked_for_can_be_cancelled() {
    let scratch = Scratch::with(&[]);
    scratch.model.script((0..5).map(|_| Reply::error(529, "overloaded")).chain([done()]));
    let said = scratch.run(&["exec", "go"]).exits(0).stderr;
    assert_eq!(said.matches("Trying again").count(), 5, "{said}");
    assert_has!(said, "try 6 of 10");

    scratch.model.script([Reply::error(429, "slow down").retry_after(Some(300))]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    client.until(|client| client.said().contains("Trying again in 300.0 s"));
    client.cancel();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "cancelled");
}

/// Row 43.
#[test]
fn silence_ends_after_the_idle_limit() {
    let scratch = Scratch::with(&[]);
    scratch.configure("providers.script.idle_timeout_ms = 50\nproviders.script.retries = 1");
    scratch.model.improvise(|_| Reply::default().stall());
    let said = scratch.run(&["exec", "go"]).exits(75).stderr;
    assert_has!(said, "try 2 of 2");
    assert_has!(said, "nothing arrived for 0.05 s, the provider's `idle_timeout_ms`");
}

#[test]
fn what_was_shown_of_a_reply_that_never_comes_whole_is_kept() {
    let scratch = Scratch::with(&[]);
    scratch.configure("providers.script.retries = 0");
    scratch
        .model
        .script([Reply::say("So far").call("shell", json!({ "command": "touch mark" })).cut(), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("one");
    assert_has!(client.finish(turn)["error"]["message"], "broke off");
    client.prompt("two");
    assert!(!scratch.path("mark").exists());
    assert_eq!(scratch.model.last().contents("assistant"), ["So far"]);
}

#[test]
fn a_model_that_never_answers_or_never_ends_is_given_up() {
    let scratch = Scratch::with(&[]);
    scratch.model.script((0..3).map(|_| Reply::say(" ")));
    assert_has!(scratch.run(&["exec", "go"]).exits(1).stderr, "an empty reply three times");
    scratch.model.script((0..4).map(|_| Reply::say("more ").finish("length")));
    let receipt = scratch.run(&["exec", "--output", "json", "go"]).exits(1).json();
    assert_eq!((&receipt["status"], &receipt["answer"]), (&json!("output_limit"), &json!("more ".repeat(4))));
    assert_has!(receipt["error"], "raise the model's `max_output`");
    scratch.model.script((0..4).map(|_| Reply::say("more ").finish("length")));
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    assert_eq!(client.finish(turn)["result"]["stopReason"], "max_tokens");
    scratch.model.script(
        ["length", "stop", "length", "stop", "length", "stop"].map(|end| Reply::think("Hm").finish(end)),
    );
    scratch.run(&["exec", "go"]).exits(1);
}

#[test]
fn a_kept_connection_that_the_server_closed_is_replaced_without_a_word() {
    let scratch = Scratch::with(&[("a", "text\n")]);
    scratch.model.script([read("a"), Reply::default().cut(), done()]);
    assert_eq!(scratch.run(&["exec", "go"]).exits(0).progress(), "✓ Read a\n");
}

#[test]
fn a_page_in_place_of_a_stream_is_named() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::page(200, "<html>Sign in to the network</html>".to_owned())]);
    assert_has!(scratch.run(&["exec", "go"]).exits(1).stderr, "not in the format of its API");
}

#[test]
fn reasoning_that_the_provider_refuses_is_left_out() {
    let scratch = Scratch::with(&[("a", "text\n")]);
    scratch.speak(Api::Anthropic, "");
    let refusal = Reply::error(400, "Invalid `signature` in `thinking` block");
    scratch.model.script([Reply::think("hmm").call("read", json!({ "path": "a" })), refusal, done()]);
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, "without the model's earlier reasoning");
    assert!(scratch.model.last().reasoning().is_empty());
    assert_has!(scratch.model.last().result(), "text");
}
