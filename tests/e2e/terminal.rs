//! Tasks in a terminal, and the ways that a user follows one and types into it.

use pillion_testkit::{AcpClient, Editor, Scratch, assert_has};
use serde_json::{Value, json};

use crate::{done, reports, results, shell_with, task};

/// All that a plugin has been streamed.
fn streamed(editor: &Editor) -> String {
    editor.wire.params("_pillion/task/output").iter().map(|chunk| chunk["data"].as_str().unwrap()).collect()
}

fn start_task(scratch: &Scratch, command: &str, more: Value) -> (Editor, Value) {
    scratch.model.script([shell_with(command, more), done()]);
    let mut editor = Editor::plugin(scratch, "full-auto");
    let session =
        editor.ask("session/new", json!({ "cwd": scratch.project, "mcpServers": [] }))["sessionId"].clone();
    editor
        .ask("session/prompt", json!({ "sessionId": session, "prompt": [{ "type": "text", "text": "go" }] }));
    let id = editor.ask("_pillion/task/list", json!({}))["tasks"][0]["taskId"].clone();
    (editor, id)
}

#[test]
fn the_model_gets_text_from_a_real_terminal() {
    for level in ["off", "workspace-write"] {
        let scratch = Scratch::with(&[]);
        scratch.configure(&format!("sandbox.level = {level:?}"));
        let asks =
            r"printf '1%%\r\033[1m99%%\033[0m\n'; stty size; read -r name </dev/tty; echo hello $name; cat";
        let reports = reports(
            &scratch,
            [
                shell_with(asks, json!({ "tty": true, "wait_ms": 0 })),
                task(json!({ "action": "write", "input": "you\n", "wait_ms": 0 })),
                task(json!({ "action": "close_stdin", "wait_ms": 0 })),
                task(json!({ "action": "wait" })),
                task(json!({ "action": "read_log" })),
            ],
        );
        // Where the echo of the input stands is up to the scheduler.
        let output = reports[4]["output"].as_str().unwrap().replacen("you\n", "", 1);
        assert_eq!((&*output, &reports[3]["exit_code"]), ("99%\n40 120\nhello you\n", &json!(0)), "{level}");
    }
}

#[test]
fn a_plugin_follows_types_resizes_and_stops() {
    for level in ["off", "workspace-write"] {
        let scratch = Scratch::with(&[]);
        scratch.configure(&format!("sandbox.level = {level:?}"));
        let command = r"trap 'stty size' WINCH; trap 'echo caught' INT; printf '\033[1mready\n'; while :; do sleep 0.01; done";
        let (mut editor, id) = start_task(&scratch, command, json!({ "tty": true, "background": true }));
        editor.ask("_pillion/task/follow", json!({ "taskId": id }));
        editor.until(|editor| streamed(editor) == "\x1b[1mready\r\n");
        editor.ask("_pillion/task/resize", json!({ "taskId": id, "columns": 33, "rows": 7 }));
        editor.until(|editor| streamed(editor).contains("7 33"));
        editor.ask("_pillion/task/write", json!({ "taskId": id, "data": "\u{3}" }));
        editor.until(|editor| streamed(editor).contains("caught"));
        assert_eq!(editor.ask("_pillion/task/stop", json!({ "taskId": id }))["state"], "running");
        let last = |editor: &Editor, method| editor.wire.params(method).pop().cloned().unwrap();
        editor.until(|editor| last(editor, "_pillion/task/output")["done"] == true);
        editor.until(|editor| last(editor, "_pillion/task/changed")["state"] == "cancelled");
        assert_has!(
            editor.call("_pillion/task/write", json!({ "taskId": id, "data": "x" }))["error"],
            "it has ended"
        );
    }
}

#[test]
fn a_plugin_that_comes_late_is_told_what_it_missed() {
    let scratch = Scratch::with(&[]);
    scratch.configure("tasks = { output_bytes = 8, log_bytes = 12 }");
    let (mut editor, id) = start_task(&scratch, "seq 100 199", json!({}));
    editor.ask("_pillion/task/follow", json!({ "taskId": id, "offset": 4 }));
    editor.until(|editor| editor.wire.params("_pillion/task/output").len() == 2);
    let last =
        json!({ "taskId": id, "data": "198\n199\n", "offset": 400, "skippedBytes": 380, "done": true });
    assert_eq!(
        (&*streamed(&editor), editor.wire.params("_pillion/task/output")[1]),
        ("101\n102\n198\n199\n", &last)
    );
}

#[test]
fn a_stock_editor_types_into_a_task_and_the_model_is_not_told_what() {
    let scratch = Scratch::with(&[("a", "")]);
    scratch.model.script([
        shell_with("cat > typed", json!({ "stdin": true, "background": true })),
        done(),
        done(),
    ]);
    let mut editor = Editor::start(&scratch, "full-auto");
    editor.open("a");
    editor.prompt("go");
    editor.hear("Done.");
    editor.pick("a", 0, "Type into task");
    let chat = editor.next_shown();
    editor.until_text_has(&chat, "/type ");
    editor.prompt("/type open sesame");
    editor.prompt("/type ^D");
    editor.hear("exited with code 0");
    editor.prompt("and?");
    editor.hear("Done.");
    assert_eq!(scratch.read("typed"), "open sesame\n");
    assert!(!scratch.model.last().body.to_string().contains("sesame"));
}

#[test]
fn input_for_a_task_outside_the_sandbox_asks_in_every_mode() {
    let scratch = Scratch::with(&[]);
    scratch.configure("permissions.allow = [\"unsandboxed(sh)\"]");
    let start = shell_with("sh", json!({ "unsandboxed": true, "stdin": true, "background": true }));
    let results = results(&scratch, [start, task(json!({ "action": "write", "input": "touch mark\n" }))]);
    assert_has!(results[1], "reaches beyond the sandbox");
}

#[test]
fn what_a_command_leaves_in_its_terminal_goes_on() {
    for level in ["off", "workspace-write"] {
        let scratch = Scratch::with(&[]);
        scratch.configure(&format!("sandbox.level = {level:?}"));
        let leaving =
            shell_with("(until [ -e go ]; do sleep 0.01; done; echo late) &", json!({ "tty": true }));
        let results = results(&scratch, [leaving, crate::write("go", ""), task(json!({ "action": "wait" }))]);
        assert_has!(results[2], "late");
    }
}

#[test]
fn a_terminal_loses_no_input_in_silence() {
    let write = |input: &str| task(json!({ "action": "write", "input": input, "wait_ms": 0 }));
    let start = shell_with("wc -c > count", json!({ "tty": true, "wait_ms": 0 }));
    let (scratch, close) = (Scratch::with(&[]), task(json!({ "action": "close_stdin", "wait_ms": 30_000 })));
    assert_has!(
        results(&scratch, [start, write(&"x".repeat(5000)), write("abc"), close])[1],
        "after 4095 bytes"
    );
    assert_eq!(scratch.read("count"), "3\n");
}

#[test]
fn typed_text_keeps_its_indentation_and_reaches_only_the_task_that_was_meant() {
    let scratch = Scratch::with(&[]);
    let typing = json!({ "tty": true, "background": true });
    scratch.model.script([
        shell_with("read -r line", typing.clone()),
        shell_with("head -n 1 > typed", typing),
        done(),
    ]);
    let mut editor = Editor::start(&scratch, "full-auto");
    editor.prompt("go");
    editor.hear("Done.");
    let first = pillion_scripted_model::report_in(scratch.model.last().contents("tool")[0]).unwrap();
    let id = first["task_id"].as_str().unwrap();
    editor.prompt(&format!("/stop {id}"));
    editor.hear("Stopped");
    editor.prompt(&format!("/type {id} password"));
    editor.hear("it has ended");
    editor.prompt("/type   indented");
    editor.hear("exited with code 0");
    assert_eq!(scratch.read("typed"), "  indented\n");
}

#[test]
fn a_client_that_draws_terminals_gets_the_raw_stream_and_the_same_on_a_load() {
    let scratch = Scratch::with(&[]);
    let connect = || {
        let mut client = AcpClient::connect(&scratch, &["--mode", "full-auto"], json!({}));
        let offer = json!({ "_meta": { "terminal_output": true } });
        client.call("initialize", json!({ "protocolVersion": 1, "clientCapabilities": offer }));
        client
    };
    let metas = |client: &AcpClient, name: &str| -> Vec<Value> {
        client
            .updates("tool_call_update")
            .iter()
            .filter_map(|update| update["_meta"].get(name).cloned())
            .collect()
    };
    let drawn = |client: &AcpClient| -> String {
        metas(client, "terminal_output").iter().map(|output| output["data"].as_str().unwrap()).collect()
    };
    let command = r"printf '\033[1mone\n'; until [ -e go ]; do sleep 0.01; done; echo two; exit 3";
    scratch.model.script([crate::shell(command), done()]);
    let mut client = connect();
    client.new_session();
    let turn = client.begin("go");
    client.until(|client| drawn(client).contains("one"));
    scratch.write("go", "");
    client.finish(turn);
    let id = &client.updates("tool_call")[0]["_meta"]["terminal_info"]["terminal_id"];
    assert_eq!(drawn(&client), "\x1b[1mone\r\ntwo\r\n");
    assert_eq!(metas(&client, "terminal_exit"), [json!({ "terminal_id": id, "exit_code": 3 })]);

    let mut client = connect();
    client.load(&scratch.session_id());
    assert_eq!(drawn(&client), "one\r\ntwo\r\n[exit code 3]");
}
