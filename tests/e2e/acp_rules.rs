//! The rules of ACP that are easy to break, one test each.

use std::collections::BTreeSet;

use pillion_mcp_server::STDIO_SCRIPT;
use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Scratch, assert_has};
use serde_json::{Value, json};

use crate::{done, edit, patch, read, shell};

/// An MCP server on stdio.
fn program(name: &str, script: &str) -> Value {
    json!({ "name": name, "command": "/bin/sh", "args": ["-c", script], "env": [] })
}

fn fields<'a>(list: &'a Value, name: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[name]).collect()
}

/// The client fails on any line that is not JSON in UTF-8.
#[test]
fn stdout_carries_only_messages_of_one_line() {
    let scratch = Scratch::with(&[]);
    let noise = r"printf 'Content-Length: 2\r\n\r\n\377\n'; echo noise >&2";
    scratch.model.script([shell(noise), Reply::say("one\ntwo\r\n")]);
    let mut client = AcpClient::connect(&scratch, &["--mode", "full-auto"], json!({}));
    client.open(
        json!({ "mcpServers": [program("loud", &format!("echo noise; echo noise >&2; {STDIO_SCRIPT}"))] }),
    );
    client.prompt(&format!("!{noise}"));
    client.prompt("go");
    assert_has!(scratch.model.last().result(), "Content-Length");
    assert_has!(client.said(), "one\ntwo\r\n");
    assert!(client.wire.received.iter().all(|message| message["jsonrpc"] == "2.0"));
}

#[test]
fn any_version_is_answered_with_1() {
    let scratch = Scratch::with(&[]);
    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    for params in
        [json!({ "protocolVersion": 65535 }), json!({ "protocolVersion": 2, "info": {}, "capabilities": {} })]
    {
        let result = &client.call("initialize", params)["result"];
        assert_eq!(
            (&result["protocolVersion"], &result["agentCapabilities"]["loadSession"]),
            (&json!(1), &json!(true))
        );
    }
}

#[test]
fn a_cancel_ends_the_prompt_as_cancelled_after_its_last_update() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::say("So far").stall(), shell("touch mark"), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("one");
    client.until(|client| client.said() == "So far");
    client.cancel();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "cancelled");

    let turn = client.begin("two");
    let question = client.question();
    client.cancel();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "cancelled");
    assert_eq!(client.updates("tool_call_update").pop().unwrap()["status"], "failed");
    assert_eq!(client.wire.params("$/cancel_request")[0]["requestId"], question["id"]);
    client.choose(&question, "allow_once");
    client.prompt("three");
    assert!(!scratch.path("mark").exists());
    assert_eq!(scratch.model.last().contents("assistant")[0], "So far");

    // This one is no turn yet: it waits for a server that never answers.
    client.open(json!({ "mcpServers": [program("mute", "cat >/dev/null")] }));
    let turn = client.begin("/mute:greet");
    client.cancel();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "cancelled");
}

#[test]
fn a_stdio_mcp_server_of_the_clients_is_used() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::tool("mcp__own__variable", json!({ "text": "COLOUR" })), done()]);
    let mut server = program("own", STDIO_SCRIPT);
    server["env"] = json!([{ "name": "COLOUR", "value": "teal" }]);
    let mut client = AcpClient::connect(&scratch, &["--mode", "full-auto"], json!({}));
    client.open(json!({ "mcpServers": [server] }));
    client.prompt("go");
    assert_eq!(scratch.model.last().result(), "teal");
}

#[test]
fn links_are_taken_and_places_are_absolute_from_the_sessions_folder_with_lines_from_1() {
    let scratch = Scratch::with(&[("a", "outer\n"), ("inner/a", "first\nsecond\n")]);
    let (file, from_second) =
        (scratch.path("inner/a"), Reply::tool("read", json!({ "path": "a", "offset": 2 })));
    scratch.model.script([from_second, edit("a", "first", "1st"), done()]);
    let mut client = AcpClient::connect(&scratch, &["--mode", "auto-edit"], json!({}));
    client.open(json!({ "cwd": scratch.path("inner") }));
    let link = json!({ "type": "resource_link", "name": "a", "uri": format!("file://{}", file.display()) });
    client.call("session/prompt", json!({ "sessionId": client.session, "prompt": [link] }));
    assert_has!(scratch.model.last().told(), "first");
    assert_eq!(client.updates("tool_call")[0]["locations"], json!([{ "path": file, "line": 2 }]));
    let edited = client.updates("tool_call_update").pop().unwrap();
    assert_eq!(edited["locations"], json!([{ "path": file, "line": 1 }]));
    assert_eq!(edited["content"][0]["path"], json!(file));
}

#[test]
fn a_load_replays_everything_before_it_responds_and_a_resume_nothing() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.model.script([read("a"), edit("a", "1", "2"), done(), done()]);
    AcpClient::start(&scratch, "auto-edit").prompt("Make it two");

    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    let listed =
        client.call("session/list", json!({ "cwd": scratch.project }))["result"]["sessions"][0].clone();
    assert_eq!(listed["title"], "Make it two");
    assert_eq!(
        client.load(listed["sessionId"].as_str().unwrap())["result"]["modes"]["currentModeId"],
        "suggest"
    );
    assert_eq!(
        (client.text("user_message_chunk"), client.said()),
        ("Make it two".into(), "Finished.\n\n> Changed: `a` (+1 -1).\n\n".into())
    );
    assert_eq!(client.updates("tool_call_update")[1]["content"][0]["newText"], "2\n");

    let session = json!({ "sessionId": client.session, "cwd": scratch.project });
    assert_eq!(client.call("session/close", session.clone())["result"], json!({}));
    let turn = client.begin("closed");
    assert_eq!(client.finish(turn)["error"]["code"], -32002);
    assert!(client.call("session/resume", session)["result"].is_object());
    client.prompt("again");
    assert_eq!((client.updates("user_message_chunk").len(), client.updates("tool_call").len()), (1, 2));
    assert_eq!(scratch.model.last().contents("user")[0], "Make it two");
}

#[test]
fn a_close_stops_the_work_and_having_no_session_is_no_error() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([shell("echo $$ > pid; sleep 600")]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    assert_eq!(client.call("session/list", json!({}))["result"]["sessions"], json!([]));
    assert_eq!(client.call("session/delete", json!({ "sessionId": "unknown" }))["result"], json!({}));
    let (turn, pid) = (client.begin("go"), scratch.pid("pid"));
    assert_eq!(client.call("session/close", json!({ "sessionId": client.session }))["result"], json!({}));
    assert_eq!(client.wire.response(turn).unwrap()["result"]["stopReason"], "cancelled");
    scratch.wait_for_exit(pid);
}

#[test]
fn options_and_plans_are_always_sent_whole() {
    let scratch = Scratch::with(&[]);
    let mut client = AcpClient::start(&scratch, "suggest");
    client.call("session/set_mode", json!({ "sessionId": client.session, "modeId": "plan" }));
    assert_eq!(client.updates("config_option_update")[0]["configOptions"][0]["currentValue"], "plan");
    let mut set = |id, value| {
        client.call(
            "session/set_config_option",
            json!({ "sessionId": client.session, "configId": id, "value": value }),
        )
    };
    assert_has!(set("mode", "wild")["error"]["message"], "is not a mode");
    let options = set("mode", "full-auto")["result"]["configOptions"].clone();
    assert_eq!(fields(&options, "id"), ["mode", "model", "effort"]);
    assert_eq!(fields(&options, "type"), ["select"; 3]);
    assert_eq!(set("model", "script/two")["result"]["configOptions"][1]["currentValue"], "script/two");
    assert_eq!(client.updates("current_mode_update").pop().unwrap()["currentModeId"], "full-auto");
    let todo = |first| {
        let steps =
            json!([{ "content": "Read", "status": first }, { "content": "Mend", "status": "pending" }]);
        Reply::tool("todo", json!({ "todos": steps }))
    };
    scratch.model.script([todo("in_progress"), shell("true"), todo("completed"), done()]);
    client.prompt("go");
    assert_eq!(scratch.model.last().body["model"], "two");
    assert_eq!(fields(&client.updates("plan")[1]["entries"], "status"), ["completed", "pending"]);
}

#[test]
fn a_calls_update_has_all_of_its_content_and_locations() {
    let scratch = Scratch::with(&[]);
    let command = "echo one; until [ -e go ]; do sleep 0.02; done; echo two";
    scratch.model.script([shell(command), patch("*** Add File: a\n+1\n*** Add File: b\n+2"), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let shown = |client: &AcpClient| -> Vec<String> {
        let updates = client.updates("tool_call_update").into_iter();
        updates
            .filter_map(|update| Some(update["content"][0]["content"]["text"].as_str()?.to_owned()))
            .collect()
    };
    let turn = client.begin("go");
    client.until(|client| shown(client).iter().any(|text| text.contains("one")));
    scratch.write("go", "");
    client.finish(turn);
    assert_has!(shown(&client).pop().unwrap(), "one\ntwo");
    let (patched, paths) =
        (client.updates("tool_call_update").pop().unwrap(), ["a", "b"].map(|name| json!(scratch.path(name))));
    for list in ["content", "locations"] {
        assert_eq!(fields(&patched[list], "path"), paths.each_ref());
    }
}

#[test]
fn a_client_is_sent_nothing_that_it_did_not_offer_to_take() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    let ask = Reply::tool("ask", json!({ "question": "Which?", "options": ["This", "That"] }));
    scratch.model.script([
        read("a"),
        edit("a", "1", "2"),
        shell("true"),
        ask,
        done(),
        Reply::say("A summary."),
    ]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let (turn, question) = (client.begin("go"), client.question());
    client.choose(&question, "allow_once");
    client.finish(turn);
    client.prompt("/compact");
    let methods = client.wire.received.iter().filter_map(|message| message["method"].as_str());
    let methods: BTreeSet<_> = methods.filter(|method| !method.starts_with('_')).collect();
    assert_eq!(methods, ["session/request_permission", "session/update"].into());
    assert!(client.updates("notice").is_empty() && client.updates("compaction_update").is_empty());
    let usage = client.updates("usage_update")[0].as_object().unwrap();
    assert_eq!(Vec::from_iter(usage.keys()), ["sessionUpdate", "used", "size", "_meta"]);
}

#[test]
fn each_request_gets_its_own_id_back_and_a_notification_gets_nothing() {
    let scratch = Scratch::with(&[]);
    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    client.wire.received.clear();
    for method in ["no/such/notification", "session/cancel", "$/cancel_request"] {
        client.wire.notify(method, json!({}));
    }
    let ids = [
        json!("7"),
        json!(7),
        json!(""),
        json!("é\n"),
        json!(0),
        json!(-3),
        json!(9_007_199_254_740_993_u64),
    ];
    for id in &ids {
        client.wire.send_body(&json!({ "jsonrpc": "2.0", "id": id, "method": "no/such/method" }).to_string());
    }
    client.until(|client| client.wire.received.len() == ids.len());
    assert_eq!(fields(&json!(client.wire.received), "id"), ids.each_ref());
    assert!(client.wire.received.iter().all(|response| response["error"]["code"] == -32601));
}

#[test]
fn no_update_comes_before_the_sessions_id_and_the_first_prompt_repeats_the_commands() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([done()]);
    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    let unspoken = json!({ "type": "sse", "name": "old", "url": scratch.model.origin(), "headers": [] });
    client.open(json!({ "mcpServers": [unspoken] }));
    assert!(client.wire.params("session/update").is_empty());
    client.until(|client| client.said().contains("`old` is not used"));
    assert_eq!(client.updates("available_commands_update").len(), 1);
    client.prompt("go");
    assert_eq!(client.updates("available_commands_update").len(), 2);
}
