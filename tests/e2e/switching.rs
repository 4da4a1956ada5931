//! Which model a session uses: changed in mid-session, restored, or given up.

use pillion_scripted_model::{Api, Reply};
use pillion_testkit::{AcpClient, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, edit, patch, read};

/// With a provider for each API, named `by-API`.
fn with_every_provider() -> Scratch {
    let scratch = Scratch::with(&[("a", "alpha\n")]);
    let url = scratch.model.base_url();
    let provider = |api: &str| format!("providers.by-{api} = {{ api = \"{api}\", base_url = \"{url}\" }}\n");
    scratch.configure(&Api::ALL.map(|api| provider(api.name())).concat());
    scratch
}

/// Row 39, from each provider to each other.
#[test]
fn a_switch_keeps_the_calls_and_drops_the_reasoning() {
    let scratch = with_every_provider();
    let mut client = AcpClient::start(&scratch, "suggest");
    // Steps of 1, 2, 3 and 4 round five providers make every pair.
    let path = (1..5).flat_map(|step| (0..5).map(move |at| at * step % 5)).chain([0]);
    for (turn, api) in path.map(|at| Api::ALL[at]).enumerate() {
        let thought = format!("private thought {turn}.");
        scratch.model.script([Reply::think(&thought).call("read", json!({ "path": "a" })), done()]);
        client.prompt(&format!("/model by-{}/one", api.name()));
        client.prompt("go");
        let last = scratch.model.last();
        assert_eq!((last.api, last.reasoning()), (Some(api), vec![&*thought]));
        assert_eq!(last.body.to_string().matches("private thought").count(), 1);
        assert_eq!(last.contents("tool").len(), turn + 1);
    }
}

#[test]
fn call_ids_and_names_are_made_fit_for_the_next_provider() {
    let scratch = with_every_provider();
    let function = json!({ "name": "files.peek", "arguments": "{not json" });
    let odd = json!({ "tool_calls": [{ "index": 0, "id": "functions.read:0", "function": function }] });
    scratch.model.script([Reply::default().delta(odd), done(), done()]);
    scratch.run(&["exec", "go"]).exits(0);
    scratch.run(&["exec", "--continue", "--model", "by-anthropic/one", "again"]).exits(0);
    assert_lacks!(scratch.model.requests()[1].messages()[2]["tool_calls"][0]["function"], "files.peek");
    let call = &scratch.model.last().body["messages"][1]["content"][0];
    assert_eq!((&call["name"], &call["input"]), (&json!("files_peek"), &json!({})));
}

#[test]
fn the_pickers_set_the_model_and_its_effort() {
    let scratch = with_every_provider();
    scratch.model.script([done(), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let mut set = |id: &str, value: &str| {
        let params = json!({ "sessionId": client.session, "configId": id, "value": value });
        client.call("session/set_config_option", params)
    };
    assert_has!(set("model", "nobody/one")["error"]["message"], "has no address");
    assert_has!(set("effort", "lots")["error"]["message"], "lots");
    set("model", "by-responses/two");
    assert_eq!(set("effort", "low")["result"]["configOptions"][2]["currentValue"], "low");
    client.prompt("go");
    assert_eq!(
        (scratch.model.last().model(), &scratch.model.last().body["reasoning"]["effort"]),
        ("two", &json!("low"))
    );
    client.prompt("/effort default");
    client.prompt("again");
    assert_lacks!(scratch.model.last().body, "effort");
}

#[test]
fn a_resumed_session_whose_model_is_gone_falls_back_with_a_notice() {
    let scratch = with_every_provider();
    scratch.model.script([done(), Reply::error(404, "model retired"), done()]);
    scratch.run(&["exec", "--model", "by-gemini/old", "--mode", "full-auto", "one"]).exits(0);
    let run = scratch.run(&["exec", "--continue", "--output", "json", "two"]).exits(0);
    assert_has!(run.stderr, "Going on with script/one in place of by-gemini/old.");
    assert_has!(run.stderr, "model retired");
    assert_eq!((&run.json()["model"], &run.json()["mode"]), (&json!("script/one"), &json!("auto-edit")));

    scratch.model.script([done(), done()]);
    scratch.run(&["exec", "--continue", "--model", "by-ollama/old", "three"]).exits(0);
    scratch.configure("");
    assert_has!(scratch.run(&["exec", "--continue", "four"]).exits(0).stderr, "`by-ollama` has no address");
    assert_eq!(scratch.model.last().contents("assistant").len(), 3);
}

#[test]
fn each_model_is_offered_its_own_edit_tool_and_may_use_the_other() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.configure("models.\"script/gpt-own\".edit_tool = \"edit\"");
    for (model, offered, hidden, change, after) in [
        ("script/gpt-6", "apply_patch", "edit", edit("a", "1", "2"), "2\n"),
        ("script/claude", "edit", "apply_patch", patch("*** Update File: a\n@@\n-2\n+3"), "3\n"),
        ("script/gpt-own", "edit", "apply_patch", edit("a", "3", "4"), "4\n"),
    ] {
        scratch.model.script([read("a"), change, done()]);
        scratch.run(&["exec", "--model", model, "go"]).exits(0);
        let last = scratch.model.last();
        assert!(last.tools().contains(&offered) && !last.tools().contains(&hidden), "{:?}", last.tools());
        assert_eq!(scratch.read("a"), after);
    }
}
