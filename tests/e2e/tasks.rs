//! Commands and tasks.

use pillion_scripted_model::{Reply, Request};
use pillion_testkit::{AcpClient, Scratch, assert_has, is_running};
use serde_json::{Value, json};

use crate::{background, done, results, shell};

/// A `task` call on the task that the last result names.
fn task(mut arguments: Value) -> Reply {
    Reply::given(move |request: &Request| {
        arguments["task_id"] = request.report()["task_id"].clone();
        Reply::tool("task", arguments)
    })
}

fn reports(replies: impl IntoIterator<Item = Reply>) -> Vec<Value> {
    results(&Scratch::with(&[("sub/a", "")]), replies)
        .iter()
        .map(|result| serde_json::from_str(result).unwrap())
        .collect()
}

#[test]
fn a_command_reports_its_output_and_its_end() {
    let reports = reports([
        shell("printf '\\033[1mout\\033[0m\\n'; echo err >&2; read x || exit 3"),
        Reply::tool("shell", json!({ "command": "ls; kill -9 $$", "cwd": "sub" })),
        Reply::tool("shell", json!({ "command": "sleep 300", "timeout_ms": 1 })),
    ]);
    let id = &reports[0]["task_id"];
    let expected = json!({ "task_id": id, "state": "exited", "exit_code": 3, "signal": null, "output": "out\nerr\n", "omitted_bytes": 0 });
    assert_eq!(reports[0], expected);
    assert_eq!((&reports[1]["output"], &reports[1]["signal"]), (&json!("a\n"), &json!(9)));
    assert_eq!(reports[2]["state"], "timed_out");
}

#[test]
fn a_slow_command_becomes_a_task_that_takes_input() {
    let reports = reports([
        Reply::tool("shell", json!({ "command": "tr a-z A-Z", "stdin": true, "wait_ms": 1 })),
        task(json!({ "action": "write", "input": "hello\n", "wait_ms": 0 })),
        task(json!({ "action": "close_stdin", "wait_ms": 0 })),
        task(json!({ "action": "wait" })),
        task(json!({ "action": "read_log", "offset": 1 })),
        Reply::tool("task", json!({ "action": "list" })),
    ]);
    assert_eq!((&reports[0]["state"], &reports[3]["exit_code"]), (&json!("running"), &json!(0)));
    assert_eq!(
        reports[..4].iter().map(|report| report["output"].as_str().unwrap()).collect::<String>(),
        "HELLO\n"
    );
    assert_eq!(reports[4]["output"], "ELLO\n");
    assert_eq!(reports[5]["tasks"][0]["command"], "tr a-z A-Z");
}

#[test]
fn a_flood_is_cut_to_its_two_ends() {
    let report = &reports([shell("echo first; head -c 50000000 /dev/zero | tr '\\0' x; echo last")])[0];
    let output = report["output"].as_str().unwrap();
    assert!(output.starts_with("first\nxx") && output.ends_with("xxlast\n") && output.len() < 33_000);
    assert_eq!(report["omitted_bytes"], 50_000_011 - 32_768);
}

#[test]
fn a_child_that_holds_the_pipe_does_not_hold_the_turn_and_can_be_stopped() {
    let reports = reports([
        shell("(trap '' TERM; sleep 300) & echo $! > pid; echo ok"),
        task(json!({ "action": "stop" })),
        shell("kill -0 $(cat pid)"),
    ]);
    assert_eq!(
        (&reports[0]["output"], &reports[0]["left_processes_running"]),
        (&json!("ok\n"), &json!(true))
    );
    assert_eq!(reports[2]["exit_code"], 1);
}

#[test]
fn the_model_hears_once_of_a_task_that_the_user_stopped() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([background("echo serving; echo $$ > pid; sleep 300"), done(), done(), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    client.prompt("start");
    let pid = scratch.pid("pid");
    client.prompt("/stop");
    assert!(!is_running(pid));
    client.prompt("two");
    client.prompt("three");
    assert_eq!(scratch.model.last().told().matches("was stopped").count(), 1);
}

#[test]
fn a_cancel_ends_the_foreground_command_and_spares_the_background() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([background("echo $$ > server; sleep 300"), shell("echo $$ > test; sleep 300")]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    let (server, test) = (scratch.pid("server"), scratch.pid("test"));
    client.cancel();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "cancelled");
    scratch.wait_for_exit(test);
    assert!(is_running(server));
    client.prompt("/tasks");
    assert_has!(client.said(), "sleep 300`) is running");
}

#[test]
fn nothing_outlives_pillion() {
    for killed in [false, true] {
        let scratch = Scratch::with(&[]);
        let escape = if cfg!(target_os = "linux") { "setsid" } else { "" };
        scratch.model.script([
            background(&format!("({escape} sh -c 'echo $$ > pid; exec sleep 300' &); sleep 300")),
            done(),
        ]);
        let mut client = AcpClient::start(&scratch, "full-auto");
        client.prompt("go");
        let pid = scratch.pid("pid");
        if killed {
            client.wire.kill();
        } else {
            assert_eq!(client.wire.close(), Some(0));
        }
        scratch.wait_for_exit(pid);
    }
}

#[test]
fn a_signal_to_the_supervisor_ends_its_command() {
    let scratch = Scratch::with(&[]);
    let results = results(&scratch, [shell("sleep 300 & echo $! > pid; kill $PPID; wait")]);
    assert_has!(results[0], "\"signal\":15");
    scratch.wait_for_exit(scratch.pid("pid"));
}
