//! A provider that fails.

use std::net::TcpListener;

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Run, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, shell};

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
        (404, "model not found", "Check the model's name"),
        (400, "maximum context length is 8", "no longer fits the model's window"),
        (400, "does not support tools", "does not support tools"),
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
fn a_cut_stream_keeps_its_text_and_never_runs_its_call() {
    let scratch = Scratch::with(&[]);
    let call = json!({ "command": "touch mark" });
    scratch.model.script([
        Reply::say("So far").call("shell", call.clone()).cut(),
        Reply::tool("shell", call).finish("length"),
        done(),
    ]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("one");
    assert_has!(client.finish(turn)["error"]["message"], "broke off");
    let turn = client.begin("two");
    assert_eq!(client.finish(turn)["result"]["stopReason"], "max_tokens");
    client.prompt("three");
    assert!(!scratch.path("mark").exists());
    assert_eq!(scratch.model.last().contents("assistant"), ["So far"]);
}
