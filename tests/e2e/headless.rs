//! What a script gets of `pillion exec`: its limits, its stream of events, and the news of its turns.

use std::os::unix::fs::PermissionsExt;

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Run, Scratch, assert_has, assert_lacks, eventually};
use serde_json::{Value, json};

use crate::{done, edit, read, shell, shell_with, write};

/// Each line is as the published schema says, with no field besides, and only the last is a receipt.
#[track_caller]
fn events(run: &Run) -> Vec<Value> {
    let mut schema: Value =
        serde_json::from_str(include_str!("../../docs/schemas/exec.schema.json")).unwrap();
    let objects = schema["$defs"]
        .as_object_mut()
        .unwrap()
        .values_mut()
        .filter(|definition| definition["type"] == "object");
    objects.for_each(|definition| definition["additionalProperties"] = false.into());
    let validator = jsonschema::validator_for(&schema).unwrap();
    let lines: Vec<Value> = run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    lines.iter().for_each(|line| assert!(validator.is_valid(line), "{line}"));
    assert_eq!(lines.iter().position(|line| line["type"] == "receipt"), Some(lines.len() - 1), "{run:#?}");
    assert_eq!(
        column(&lines, "tool_use", "id").as_array().unwrap().len(),
        column(&lines, "tool_result", "id").as_array().unwrap().len()
    );
    lines
}

fn column(events: &[Value], kind: &str, field: &str) -> Value {
    events.iter().filter(|event| event["type"] == kind).map(|event| event[field].clone()).collect()
}

#[test]
fn the_stream_tells_of_everything_and_ends_in_the_receipt() {
    let scratch = Scratch::within(env!("CARGO_TARGET_TMPDIR").as_ref(), &[("a", "one\n")]);
    scratch.model.script([
        Reply::error(503, "busy"),
        Reply::think("Hm.").text("Look\u{9b}\u{2028}ing.").call("read", json!({ "path": "a" })),
        edit("a", "one", "two"),
        Reply::tool("read", json!({})),
        shell("seq 100000; exit 3"),
        shell("sh -c 'touch ../beside'"),
        shell_with("true", json!({ "unsandboxed": true })),
        Reply::tool("agent", json!({ "name": "helper", "task": "Look" })),
        read("a"),
        Reply::say("Seen."),
        done(),
    ]);
    let run = scratch.run(&["exec", "--mode", "full-auto", "--output", "jsonl", "go"]).exits(0);
    assert!(!run.stdout.contains(['\u{9b}', '\u{2028}']));
    let events = events(&run);
    assert_eq!(column(&events, "content", "text"), json!(["Look\u{9b}\u{2028}ing.", "Finished."]));
    assert_eq!(
        column(&events, "tool_result", "error_kind"),
        json!([null, null, "bad_arguments", "exit_code", "exit_code", "denied", null, null])
    );
    assert_eq!(
        column(&events, "tool_result", "truncated"),
        json!([false, false, false, true, false, false, false, false])
    );
    assert_eq!(column(&events, "tool_result", "agent")[6], "helper");
    assert_eq!(column(&events, "sandbox_denial", "id"), json!([column(&events, "tool_result", "id")[4]]));
    assert_eq!(column(&events, "subagent", "status"), json!([null, "done"]));
    assert_eq!(column(&events, "retry", "attempt"), json!([2]));

    let receipt = events.last().unwrap();
    let steps = column(&events, "usage", "usage");
    let input: u64 =
        steps.as_array().unwrap().iter().map(|usage| usage["input_tokens"].as_u64().unwrap()).sum();
    assert_eq!((steps.as_array().unwrap().len(), &json!(input)), (10, &receipt["usage"]["input_tokens"]));
    let facts = ["provider", "retries", "tool_calls", "files_changed"].map(|name| receipt[name].clone());
    assert_eq!(json!(facts), json!(["script", 1, 8, ["a"]]));
    assert_eq!(receipt["prompt_sha256"], "4cd0e21a9a0795a14ec9aa5f0e7d1abff0492565770e43eafdf1e3e8afed1f33");

    scratch.model.script([done()]);
    let again = format!("{} --output json --deny-tools grep", receipt["resume_command"].as_str().unwrap());
    let again = Run::of(scratch.command("sh").args(["-c", &again]).spawn().unwrap()).exits(0).json();
    assert_eq!(again["session_id"], receipt["session_id"]);
    assert_ne!(again["tools_sha256"], receipt["tools_sha256"]);
}

#[test]
fn a_run_that_fails_has_its_receipt_and_its_error_last() {
    let (two_reads, stalled) = (
        || read("a").call("read", json!({ "path": "a" })),
        || shell_with("sleep 600", json!({ "wait_ms": 30_000 })),
    );
    for (flags, replies, code, status, error) in [
        (
            &["--max-tool-calls", "3"][..],
            vec![two_reads(), two_reads()],
            1,
            "call_limit",
            "`--max-tool-calls`",
        ),
        (&["--max-steps", "1"], vec![read("a")], 1, "step_limit", "step limit of 1"),
        (&[], vec![Reply::error(401, "No\nsuch key")], 1, "failed", "such key"),
        (&["--model", "nobody/none"], vec![], 2, "misconfigured", "nobody"),
        (&["--resume", "zz"], vec![], 2, "misconfigured", "no session `zz`"),
        (&["--timeout", "0.5", "--mode", "full-auto"], vec![], 1, "timed_out", "the limit of 0.5 s"),
    ] {
        let scratch = Scratch::with(&[("a", "")]);
        scratch.model.script(replies);
        // The time may be up before the first request.
        if status == "timed_out" {
            scratch.model.improvise(move |_| stalled());
        }
        let run = scratch.run(&[&["exec", "--output", "jsonl", "go"], flags].concat()).exits(code);
        let events = events(&run);
        assert_eq!(events.last().unwrap()["status"], status);
        assert_has!(run.stderr.lines().last().unwrap(), error);
        if status == "call_limit" {
            assert_eq!(
                column(&events, "tool_result", "status"),
                json!(["done", "done", "done", "forbidden"])
            );
        }
        scratch.wait_for_processes(0);
    }
}

#[test]
fn tools_are_filtered_and_that_approves_nothing() {
    let scratch = Scratch::with(&[("a", "")]);
    let run = |flags: &[&str], replies: Vec<Reply>| {
        scratch.model.script(replies.into_iter().chain([done()]));
        scratch.run(&[&["exec", "go"], flags].concat()).exits(0);
        scratch.model.last()
    };
    let delegated = Reply::tool("agent", json!({ "task": "Write it" }));
    let last = run(
        &["--allow-tools", "read,shell,agent"],
        vec![write("b", ""), shell("touch b"), delegated, write("b", ""), done()],
    );
    assert_eq!(last.tools(), ["read", "shell", "agent"]);
    assert_has!(last.contents("tool")[0], "Forbidden: this run does not have that tool");
    assert_has!(last.contents("tool")[1], "Denied");
    let last = run(
        &["--deny-tools", "edit", "--append-system-prompt", "Be terse."],
        vec![crate::patch("*** Add File: b\n+new")],
    );
    assert_has!(last.contents("system")[0], "Be terse.");
    assert!(!last.tools().contains(&"edit") && last.tools().contains(&"write"));
    assert!(!scratch.path("b").exists());
    assert_has!(
        scratch.run(&["exec", "go", "--deny-tools", "shel"]).exits(2).stderr,
        "Did you mean `shell`?"
    );

    let mut serial = 0;
    scratch.model.improvise(move |_| read(&format!("file{}", (serial += 1, serial).1)));
    let receipt = scratch.run(&["exec", "go", "--no-tools", "--output", "json"]).exits(1).json();
    assert_eq!((&receipt["steps"], scratch.model.last().tools().len()), (&json!(8), 0));
}

#[test]
fn the_hooks_flag_runs_an_untrusted_projects_hooks_and_takes_nothing_else() {
    let settings = "permissions.allow = ['shell(*)']\n[[hooks.turn_start]]\ncommand = 'touch hooked'";
    let scratch = Scratch::with(&[(".pillion/config.toml", settings)]);
    scratch.model.script([done(), shell("touch ran"), done()]);
    scratch.run(&["exec", "go"]).exits(0);
    assert!(!scratch.path("hooked").exists());
    scratch.run(&["exec", "--hooks", "go"]).exits(0);
    assert_eq!(["hooked", "ran"].map(|name| scratch.path(name).exists()), [true, false]);
}

#[test]
fn turns_are_announced_in_pairs_after_a_crash_too() {
    let scratch = Scratch::with(&[("../bin/notify-send", "#!/bin/sh\necho \"$@\" >> ../notices\n")]);
    std::fs::set_permissions(scratch.top.join("bin/notify-send"), PermissionsExt::from_mode(0o755)).unwrap();
    scratch.model.page("/hook", 204, "");
    let places = format!("notify.file = '../turns'\nnotify.webhook = '{}/hook'", scratch.model.origin());
    scratch.configure(&places);
    scratch.model.script([Reply::say("Half").stall(), done(), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    client.begin("the <secret> prompt");
    client.until(|client| client.said() == "Half");
    eventually(|| {
        scratch
            .model
            .visits()
            .iter()
            .any(|visit| visit.path == "/hook")
            .then_some(())
            .ok_or("the hook".to_owned())
    });
    client.wire.kill();

    scratch.configure(&format!("{places}\nnotify.desktop = true"));
    let path = format!("{}:{}", scratch.top.join("bin").display(), std::env::var("PATH").unwrap());
    Run::of(
        scratch
            .command(env!("CARGO_BIN_EXE_pillion"))
            .args(["exec", "--continue", "go on"])
            .env("PATH", path)
            .spawn()
            .unwrap(),
    )
    .exits(0);
    let lines: Vec<Value> =
        scratch.read("../turns").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let told =
        Value::from_iter(lines.iter().map(|line| json!([line["event"], line["turn"], line["status"]])));
    assert_eq!(
        told,
        json!([
            ["turn_start", 1, null],
            ["turn_end", 1, "interrupted"],
            ["turn_start", 2, null],
            ["turn_end", 2, "done"]
        ])
    );
    assert_eq!(
        Vec::from_iter(
            scratch.model.visits().into_iter().filter(|visit| visit.path == "/hook").map(|visit| visit.body)
        ),
        lines
    );
    assert_lacks!(scratch.read("../turns"), "secret");
    assert_eq!(
        scratch.read("../notices"),
        "--app-name=Pillion -- Pillion is done the &lt;secret&gt; prompt\n"
    );

    scratch.configure(&places.replace("/hook", "/gone"));
    assert_has!(scratch.run(&["exec", "go"]).exits(0).stderr, "`notify.webhook` failed: it answered 404");
}
