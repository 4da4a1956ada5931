//! Commands and tasks.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks, eventually};
use serde_json::{Value, json};

use crate::{background, done, results, shell, shell_with, task};

/// Ends once the test has made the file `go`.
const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.01; done";

fn reports(replies: impl IntoIterator<Item = Reply>) -> Vec<Value> {
    crate::reports(&Scratch::with(&[("sub/a", "")]), replies)
}

#[test]
fn a_command_reports_its_output_and_its_end() {
    let reports = reports([
        shell("printf '\\033[1mout\\033[0m\\n'; echo err >&2; read x || exit 3"),
        Reply::tool("shell", json!({ "command": "ls; kill -9 $$", "cwd": "sub" })),
        Reply::tool("shell", json!({ "command": "sleep 300", "timeout_ms": 1 })),
    ]);
    assert_eq!(reports[0], json!({ "state": "exited", "exit_code": 3, "output": "out\nerr\n" }));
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
    assert!(!scratch.is_running(pid));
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
    assert!(scratch.is_running(server));
    client.prompt("/tasks");
    assert_has!(client.said(), "sleep 300`) is running");
}

#[test]
fn nothing_outlives_pillion() {
    for (killed, level) in
        [(false, "off"), (true, "off"), (false, "workspace-write"), (true, "workspace-write")]
    {
        let scratch = Scratch::with(&[]);
        scratch.configure(&format!("sandbox.level = {level:?}"));
        let escaping = "(setsid sh -c 'trap \"\" TERM HUP; echo $$ > pid; exec sleep 300' &); sleep 300";
        scratch.model.script([
            background(escaping),
            shell_with("sleep 300", json!({ "tty": true, "wait_ms": 0 })),
            done(),
        ]);
        let mut client = AcpClient::start(&scratch, "full-auto");
        client.prompt("go");
        assert!(scratch.is_running(scratch.pid("pid")));
        if killed {
            client.wire.kill();
        } else {
            assert_eq!(client.wire.close(), Some(0));
        }
        scratch.wait_for_processes(0);
    }
}

#[test]
fn closed_sessions_leave_no_process_and_no_open_file() {
    let scratch = Scratch::with(&[]);
    let (mut client, mut most_files) = (AcpClient::start(&scratch, "full-auto"), None);
    let files = format!("/proc/{}/fd", client.wire.child.id());
    let count = || std::fs::read_dir(&files).unwrap().count();
    for _ in 0..20 {
        scratch.model.script([background("sleep 300"), done()]);
        client.prompt("go");
        client.call("session/close", json!({ "sessionId": client.session }));
        scratch.wait_for_processes(1);
        most_files.get_or_insert_with(|| count() + 4);
        client.new_session();
    }
    eventually(|| (Some(count()) <= most_files).then_some(()).ok_or(format!("{} files", count())));
}

#[test]
fn a_signal_to_the_supervisor_ends_its_command() {
    let scratch = Scratch::with(&[]);
    scratch.configure("sandbox.level = \"off\"");
    let results = results(&scratch, [shell("sleep 300 & echo $! > pid; kill $PPID; wait")]);
    assert_has!(results[0], "\"signal\":15");
    scratch.wait_for_exit(scratch.pid("pid"));
}

#[test]
fn no_pager_or_editor_waits() {
    let scratch = Scratch::with(&[("a", "")]).in_git();
    ["core.pager cat>paged", "core.editor cat>edited", "user.name Test", "user.email test@example.invalid"]
        .into_iter()
        .for_each(|setting| drop(scratch.git(&format!("config {setting}"))));
    let in_terminal = |command| shell_with(command, json!({ "tty": true }));
    let reports =
        crate::reports(&scratch, [in_terminal("git log; :"), in_terminal("git commit --allow-empty")]);
    assert_has!(reports[0]["output"], "first");
    assert_eq!((&reports[0]["exit_code"], &reports[1]["exit_code"]), (&json!(0), &json!(1)));
    assert!(!scratch.path("paged").exists() && !scratch.path("edited").exists());
}

#[test]
fn a_full_log_says_so_and_still_has_the_end() {
    let scratch = Scratch::with(&[]);
    scratch.configure("tasks = { output_bytes = 10, log_bytes = 20 }");
    let page = |offset: u64| task(json!({ "action": "read_log", "offset": offset }));
    let reports = crate::reports(
        &scratch,
        [
            shell_with("seq 100 199", json!({ "max_output_bytes": 9999 })),
            page(10),
            page(20),
            shell("printf '\\377\\0a'"),
        ],
    );
    assert_eq!(reports[0]["output"], "100\n1\n[390 bytes omitted]\n\n199\n");
    assert_eq!(
        [&reports[1]["output"], &reports[1]["next_offset"], &reports[1]["omitted_bytes"]],
        [&json!("2\n103\n104\n"), &json!(20), &json!(370)]
    );
    assert_eq!(reports[2]["output"], "[The log is incomplete: 370 bytes were not kept here.]\n7\n198\n199\n");
    assert_eq!(reports[3]["output"], "\u{fffd}a");
}

#[test]
fn the_settings_cap_what_the_model_asks_for() {
    let scratch = Scratch::with(&[]);
    scratch.configure("tasks = { max = 1, max_wait_ms = 1, background_timeout_ms = 1 }");
    let results = results(
        &scratch,
        [
            shell_with("sleep 300", json!({ "background": true, "timeout_ms": 999_999 })),
            task(json!({ "action": "wait" })),
            shell_with("sleep 300", json!({ "wait_ms": 999_999, "stdin": true })),
            task(json!({ "action": "write", "input": "x".repeat(65 * 1024) })),
            shell("sleep 300"),
        ],
    );
    let expected = ["task_id", "timed_out", "\"running\"", "at most 64 KiB", "limit of 1 running"];
    results.iter().zip(expected).for_each(|(result, part)| assert_has!(result, part));
}

#[test]
fn a_task_belongs_to_its_session() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([background("sleep 300"), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    client.prompt("go");
    let id = scratch.model.last().report()["task_id"].clone();
    scratch.model.script([Reply::tool("task", json!({ "action": "stop", "task_id": id })), done()]);
    client.new_session();
    client.prompt("go");
    assert_has!(scratch.model.last().result(), "There is no task");
}

#[test]
fn a_wait_costs_no_request_and_tells_of_the_end_once() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([
        background(&format!("{UNTIL_GO}; exit 3")),
        task(json!({ "action": "wait" })),
        done(),
        done(),
    ]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    client.until(|client| client.updates("tool_call").len() == 2);
    scratch.write("go", "");
    client.finish(turn);
    client.prompt("and?");
    let request = scratch.model.last();
    assert_eq!((&request.report()["exit_code"], scratch.model.requests().len()), (&json!(3), 4));
    assert_lacks!(request.told(), "exited");
}

#[test]
fn a_task_that_ends_tells_a_running_turn_at_its_next_step_and_an_idle_user_at_once() {
    let (scratch, thinking) = (Scratch::with(&[]), Gate::default());
    let second = background("until [ -e again ]; do sleep 0.01; done; exit 4");
    scratch.model.script([
        background(&format!("{UNTIL_GO}; exit 3")),
        second.held_by(&thinking),
        done(),
        done(),
    ]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    eventually(|| (scratch.model.requests().len() == 2).then_some(()).ok_or(String::new()));
    scratch.write("go", "");
    client.until(|client| client.said().contains("exited with code 3"));
    thinking.open();
    client.finish(turn);
    assert_has!(scratch.model.last().told(), "exited with code 3");
    scratch.write("again", "");
    client.until(|client| client.said().contains("exited with code 4"));
    client.prompt("and?");
    assert_eq!(scratch.model.last().told().matches("exited with code").count(), 2);
}

#[test]
fn the_users_next_message_ends_a_wait() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([background("sleep 300"), task(json!({ "action": "wait" })), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let first = client.begin("go");
    client.until(|client| client.updates("tool_call").len() == 2);
    client.prompt("never mind");
    assert_eq!(client.finish(first)["result"]["stopReason"], "end_turn");
    let request = scratch.model.last();
    assert_has!(request.result(), "the user sent a message");
    assert_eq!(
        (&request.report()["state"], request.contents("user").pop()),
        (&json!("running"), Some("never mind"))
    );
}

#[test]
fn an_acp_client_sees_the_output_as_it_comes() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([shell(&format!("echo early; {UNTIL_GO}; echo late")), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    let shown =
        |client: &AcpClient| client.updates("tool_call_update").pop().map(|last| last["content"].to_string());
    client.until(|client| shown(client).is_some_and(|shown| shown.contains("early")));
    scratch.write("go", "");
    client.finish(turn);
    assert_has!(shown(&client).unwrap(), "early\\nlate\\n[exit code 0]");
}

#[test]
fn the_users_own_command_runs_in_any_mode_and_its_output_reaches_the_model() {
    let scratch = Scratch::with(&[]);
    let mut editor = Editor::start(&scratch, "plan");
    editor.prompt("!touch mark; echo $((6 * 7)); exit 2");
    assert_has!(editor.hear("exit code 2"), "42\n");
    scratch.model.script([done()]);
    editor.prompt("![image](a.png) what was that?");
    editor.hear("Done.");
    assert_has!(scratch.model.last().told(), "\"exit_code\":2}\n42\n");
    assert!(scratch.path("mark").exists());
    assert_has!(scratch.wait_for_history("Finished."), "> 42");
    assert_has!(scratch.run(&["sessions", "list"]).stdout, "what was that?");

    // A script's prompt may hold anybody's text.
    scratch.model.script([done()]);
    scratch.run(&["exec", "!touch other"]).exits(0);
    assert!(!scratch.path("other").exists());
}

#[test]
fn the_users_own_command_does_not_wait_for_the_turn() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([shell("make"), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    let question = client.question();
    client.prompt("!echo $((6 * 7))");
    client.choose(&question, "reject_once");
    client.finish(turn);
    assert_has!(scratch.model.last().told(), "42");
}

#[test]
fn an_end_that_a_call_is_about_to_report_is_not_told_again() {
    let (scratch, thinking) = (Scratch::with(&[]), Gate::default());
    let waiting = Reply::given({
        let thinking = thinking.clone();
        move |request| {
            Reply::tool("task", json!({ "action": "wait", "task_id": request.report()["task_id"] }))
                .held_by(&thinking)
        }
    });
    scratch.model.script([background(UNTIL_GO), waiting, done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    eventually(|| (scratch.model.requests().len() == 2).then_some(()).ok_or(String::new()));
    scratch.write("go", "");
    client.until(|client| client.said().contains("exited with code 0"));
    thinking.open();
    client.finish(turn);
    assert_lacks!(scratch.model.last().told(), "exited");
}

#[test]
fn the_end_of_what_a_command_left_running_is_told() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([shell("sleep 300 &"), done(), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    client.prompt("go");
    client.prompt("/stop");
    client.prompt("and?");
    assert_has!(scratch.model.last().told(), "was stopped");
}

#[test]
fn the_user_sees_the_end_of_their_own_slow_command_and_can_cancel_one() {
    let scratch = Scratch::with(&[]);
    let mut editor = Editor::start(&scratch, "suggest");
    let chat = editor.open_chat();
    editor.prompt("!echo $$ > pid; sleep 300");
    let pid = scratch.pid("pid");
    editor.prompt("/cancel");
    scratch.wait_for_exit(pid);
    scratch.configure("tasks.wait_ms = 0");
    editor.prompt(&format!("!{UNTIL_GO}; echo $((6 * 7)) failed"));
    editor.hear(" running");
    scratch.write("go", "");
    editor.until_text_has(&chat, "> 42 failed");
}
