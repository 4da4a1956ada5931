//! The turn loop, and the requests that it makes.

use pillion_scripted_model::{Gate, Reply, check_pairing};
use pillion_testkit::{AcpClient, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, read, results, shell};

#[test]
fn mistakes_go_back_to_the_model() {
    let calls = Reply::tool("reed", json!({ "path": "a" }))
        .raw_call("read", "{\"path\": ")
        .raw_call("read", "[1]")
        .call("read", json!({}))
        .call("read", json!({ "path": "a", "limit": "ten" }))
        .call("task", json!({ "action": "kill" }))
        .call("grep", json!({ "pattern": "(" }))
        .call("read", json!({ "path": "missing" }))
        .raw_call("list", "");
    let expected = [
        "no tool `reed`. The tools are read, list, grep, edit, write, apply_patch, shell, task, todo, repl, diagnostics, symbols, fetch, web_search, skill, memory, agent, mcp, ask, plan. Did you mean `read`?",
        "not valid JSON",
        "must be a JSON object",
        "`path` is missing",
        "`limit` must be an integer, not \"ten\"",
        "`action` must be one of `poll`",
        "unclosed group",
        "There is no file missing",
        "a\n",
    ];
    let results = results(&Scratch::with(&[("a", "")]), [calls]);
    assert_eq!(results.len(), expected.len());
    results.iter().zip(expected).for_each(|(result, expected)| assert_has!(result, expected));
}

#[test]
fn missing_and_repeated_call_ids_are_replaced() {
    let call = |index, id| json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": "list", "arguments": "{}" } }] });
    let reply = || Reply::default().delta(call(0, "same")).delta(call(1, "same")).delta(call(2, ""));
    assert_eq!(results(&Scratch::with(&[]), [reply(), reply()]).len(), 6);
}

#[test]
fn reads_run_together_and_answer_in_order() {
    let scratch = Scratch::with(&[("a", ""), ("b", "")]);
    scratch.model.script([read("a").call("read", json!({ "path": "b" })), done()]);
    let mut client = AcpClient::connect(&scratch, &[], json!({ "readTextFile": true }));
    client.new_session();
    let turn = client.begin("go");
    // Neither read is answered until both have been asked for.
    let mut reads = Vec::new();
    pillion_testkit::eventually(|| {
        reads.extend(client.wire.receive().filter(|message| message["method"] == "fs/read_text_file"));
        if reads.len() == 2 { Ok(()) } else { Err(format!("{reads:?}")) }
    });
    reads.sort_by_key(|read| read["params"]["path"].to_string());
    client.wire.respond(&reads[1], json!({ "content": "second" }));
    client.wire.respond(&reads[0], json!({ "content": "first" }));
    client.finish(turn);
    assert_eq!(scratch.model.last().contents("tool"), ["1\tfirst\n", "1\tsecond\n"]);
}

#[test]
fn a_resumed_session_keeps_its_instructions_and_its_model() {
    let scratch = Scratch::with(&[("a", "text\n"), ("AGENTS.md", "Use tabs.")]);
    let thinking = Reply::think("hmm").call("read", json!({ "path": "a" }));
    scratch.model.script([thinking, done(), done(), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    client.prompt("one");
    client.prompt("/mode plan");
    client.prompt("two");
    assert_eq!(client.text("agent_thought_chunk"), "hmm");
    scratch.write("AGENTS.md", "Use spaces.");
    scratch.run(&["exec", "--continue", "three"]).exits(0);

    let requests = scratch.model.requests();
    for pair in requests.windows(2) {
        assert!(pair[1].extends(&pair[0]), "{pair:#?}");
    }
    assert_has!(requests[3].contents("system")[0], "Use tabs.");
    assert_has!(requests[2].told(), "Mode: plan.");
    assert_has!(requests[3].told(), "Mode: auto-edit.");
    assert_eq!(requests[3].reasoning(), ["hmm"]);

    scratch.model.script([done()]);
    scratch.run(&["exec", "--continue", "--model", "script/vendor/two", "four"]).exits(0);
    assert_eq!(scratch.model.last().body["model"], "vendor/two");
    assert_lacks!(scratch.model.last().body, "hmm");
    scratch.model.script([done()]);
    scratch.run(&["exec", "--continue", "five"]).exits(0);
    assert_eq!(scratch.model.last().body["model"], "vendor/two");
}

#[test]
fn a_prompt_sent_during_a_turn_waits_for_it() {
    let (scratch, gate) = (Scratch::with(&[]), Gate::default());
    scratch.model.script([Reply::say("first").hold(&gate), Reply::say("second")]);
    let mut client = AcpClient::start(&scratch, "suggest");
    client.begin("one");
    let second = client.begin("two");
    client.until(|client| client.said() == "first");
    gate.open();
    client.finish(second);
    assert_eq!(scratch.model.last().contents("assistant"), ["first"]);
}

#[test]
fn changing_to_plan_mode_stops_a_call_that_was_waiting() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([shell("touch mark"), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    let question = client.question();
    client.call("session/set_mode", json!({ "sessionId": client.session, "modeId": "plan" }));
    client.choose(&question, "allow_once");
    client.finish(turn);
    assert!(!scratch.path("mark").exists());
    assert_has!(scratch.model.last().result(), "Forbidden");
}

#[test]
fn the_scripted_model_refuses_a_history_that_does_not_pair_up() {
    let call =
        json!({ "role": "assistant", "tool_calls": [{ "id": "a", "function": { "arguments": "{}" } }] });
    let (result, user) = (json!({ "role": "tool", "tool_call_id": "a" }), json!({ "role": "user" }));
    assert_eq!(check_pairing(&[call.clone(), result.clone(), user.clone()]), Ok(()));
    for broken in
        [vec![&call], vec![&result], vec![&call, &user, &result], vec![&call, &result, &call, &result]]
    {
        assert!(check_pairing(&broken.into_iter().cloned().collect::<Vec<_>>()).is_err());
    }
}

#[test]
fn the_log_tells_the_story_of_a_turn() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.model.script([crate::shell("true"), crate::done()]);
    scratch
        .run_with_variables(&["exec", "--mode", "full-auto", "go"], &[("PILLION_LOG", "pillion=debug")])
        .exits(0);
    let log = std::fs::read_to_string(scratch.home.join("pillion.log")).unwrap();
    let mut of_turn =
        log.lines().filter(|line| line.contains(&format!("turn{{session=\"{}\"", scratch.session_id())));
    let story = [
        ("turn{", "turn started"),
        ("step{number=1}", "request sent"),
        ("step{number=1}", "reply received"),
        ("call{tool=\"shell\"", "call decided"),
        ("call{tool=\"shell\"", "task started"),
        ("call{tool=\"shell\"", "call ended"),
        ("step{number=2}", "reply received"),
        ("turn{", "turn ended"),
    ];
    for (span, event) in story {
        assert!(
            of_turn.any(|line| line.contains(span) && line.contains(event)),
            "no {event} in its place:\n{log}"
        );
    }
}
