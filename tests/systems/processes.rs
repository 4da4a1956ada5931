//! Commands, their input and output, and the processes that they start.

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, assert_has, assert_lacks};
use serde_json::json;

use crate::{ANY_COMMAND, done, probe, project, reports, shell, shell_with, task};

#[test]
fn what_a_command_leaves_running_lives_until_its_task_is_stopped() {
    let scratch = project(&[]);
    scratch.model.script([shell(&probe::line("leave server")), done()]);
    let mut client = AcpClient::start(&scratch, "auto-edit");
    client.prompt("go");
    let report = scratch.model.last().report();
    assert_eq!(
        (&report["exit_code"], &report["left_processes_running"]),
        (&json!(0), &json!(true)),
        "{report}"
    );
    assert!(probe::is_running(&scratch, "server"));
    client.prompt("/stop");
    probe::until_gone(&scratch, "server");
}

#[test]
fn a_command_that_leaves_nothing_is_no_task() {
    let report = &reports(&project(&[]), [shell(&probe::line("count 1"))])[0];
    assert_eq!((report.get("task_id"), report.get("left_processes_running")), (None, None), "{report}");
}

#[test]
fn no_process_outlives_a_pillion_that_is_killed() {
    let scratch = project(&[]);
    let in_terminal =
        shell_with(&probe::line("stay-with typist helper"), json!({ "tty": true, "background": true }));
    scratch.model.script([
        shell(&probe::line("leave orphan")),
        in_terminal,
        shell(&probe::line("stay-with parent child")),
    ]);
    let mut client = AcpClient::start(&scratch, "auto-edit");
    client.begin("go");
    let names = ["orphan", "typist", "helper", "parent", "child"];
    names.iter().for_each(|name| probe::until_running(&scratch, name));
    assert!(names.iter().all(|name| probe::is_running(&scratch, name)));
    client.wire.kill();
    names.iter().for_each(|name| probe::until_gone(&scratch, name));
}

#[test]
fn a_command_past_its_timeout_is_ended() {
    let command = shell_with(&probe::line("stay slow"), json!({ "timeout_ms": 300 }));
    assert_eq!(reports(&project(&[]), [command])[0]["state"], "timed_out");
}

#[test]
fn a_turn_does_not_wait_for_a_server() {
    let scratch = project(&[]);
    scratch.model.script([shell_with(&probe::line("serve server"), json!({ "wait_ms": 500_000 })), done()]);
    let mut client = AcpClient::start(&scratch, "auto-edit");
    client.prompt("go");
    assert_has!(scratch.model.last().result(), "It listens like a server");
    assert!(probe::is_running(&scratch, "server"));
}

#[test]
fn the_end_of_a_long_output_is_not_lost() {
    let report =
        &reports(&project(&[]), [shell_with(&probe::line("count 50000"), json!({ "wait_ms": 50_000 }))])[0];
    assert!(report["output"].as_str().unwrap().trim_end().ends_with("line 49999\nline 50000"), "{report}");
}

/// Runs replies that write to a task, and returns the tools' results. That asks wherever a sandbox is wanted and missing.
fn results_with_input(replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
    let scratch = project(&[]);
    scratch.configure(if cfg!(windows) { "sandbox.level = 'off'" } else { "" });
    scratch.model.script(replies.into_iter().chain([done()]));
    scratch.run(&["exec", "--mode", "full-auto", "go"]).exits(0);
    scratch.model.last().contents("tool").into_iter().map(str::to_owned).collect()
}

#[test]
fn a_command_reads_what_is_written_to_its_pipe_and_nothing_without_one() {
    let told = results_with_input([
        shell(&probe::line("measure")),
        shell_with(&probe::line("measure"), json!({ "stdin": true, "background": true })),
        task(json!({ "action": "write", "input": "x".repeat(60_000) })),
        task(json!({ "action": "close_stdin" })),
        task(json!({ "action": "wait" })),
    ]);
    assert_has!(told[0], "\n0 bytes");
    assert_has!(told[1..].concat(), "\n60000 bytes");
}

#[test]
fn a_command_in_a_terminal_can_be_typed_into() {
    let told = results_with_input([
        shell_with(&probe::line("greet"), json!({ "tty": true, "background": true })),
        task(json!({ "action": "write", "input": "Zoé\n" })),
        task(json!({ "action": "wait" })),
        task(json!({ "action": "read_log" })),
    ]);
    assert_has!(told[2], r#""exit_code":0"#);
    assert_has!(told[3], "terminal=true");
    assert_has!(told[3], "hello,Zoé!");
}

#[test]
fn a_command_does_not_get_the_providers_key() {
    let scratch = project(&[]);
    scratch.configure(&format!("providers.script.api_key_env = 'SCRIPT_PASS'\n{ANY_COMMAND}"));
    scratch.model.script([
        shell(&probe::line("variable SCRIPT_PASS")),
        shell(&probe::line("variable COLOUR")),
        done(),
    ]);
    // Windows takes a variable's name in any case.
    let name = if cfg!(windows) { "Script_Pass" } else { "SCRIPT_PASS" };
    let mut exec = scratch.pillion(&["exec", "--mode", "auto-edit", "go"]);
    exec.env(name, "1234").env("COLOUR", "blue").output().unwrap();
    let request = scratch.model.last();
    assert_eq!(request.header("authorization"), Some("Bearer 1234"));
    assert_has!(request.contents("tool")[0], "[]");
    assert_has!(request.contents("tool")[1], "[blue]");
}

#[test]
fn an_mcp_server_that_is_a_script_on_path_answers_and_ends_with_pillion() {
    let scratch = project(&[]);
    // This is how npm installs `npx` on Windows.
    let command = if cfg!(windows) {
        std::fs::write(scratch.top.join("launcher.cmd"), format!("@{} %*\r\n", probe::name())).unwrap();
        scratch.top.join("launcher").to_str().unwrap().to_owned()
    } else {
        probe::name()
    };
    let arguments = json!([&probe::ARGUMENTS[..], &["mcp", "worker"]].concat());
    let server = format!("mcp.probe = {{ command = {}, args = {arguments}, listed = true }}", json!(command));
    scratch.configure(&format!("{server}\nmcp.absent.command = 'no-such-server'"));
    scratch.model.script([Reply::tool("mcp__probe__ping", json!({})), done()]);
    let run = scratch.run(&["exec", "--mode", "full-auto", "go"]).exits(0);
    assert_eq!(scratch.model.last().result(), "pong");
    assert_has!(run.stderr, "the command was not found");
    probe::until_gone(&scratch, "worker");
}

#[test]
#[cfg_attr(not(windows), ignore = "only Windows has no sandbox")]
fn with_no_sandbox_a_command_asks_even_in_full_auto_and_both_sides_are_told() {
    let scratch = project(&[]);
    scratch.configure("");
    scratch.model.script([shell(&probe::line("write made.txt text")), done()]);
    let run = scratch.run(&["exec", "--mode", "full-auto", "--output", "json", "go"]);
    assert!(!scratch.path("made.txt").exists());
    assert_has!(run.stderr, "No sandbox");
    let request = scratch.model.last();
    assert_has!(request.result(), "no sandbox is available");
    assert_lacks!(request.contents("system")[0], "commands run in a sandbox");
}
