//! What the model gets of a command, and how a turn waits for one that outlasts its call.

use pillion_scripted_model::{Gate, Reply, report_in};
use pillion_testkit::{AcpClient, Scratch, assert_has, assert_lacks, eventually};
use serde_json::{Value, json};

use crate::{background, done, read, results, shell, shell_with};

/// Ends once the test has made the file `go`.
const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.01; done";
const LISTEN: &str = "python3 -c \"import socket, time; s = socket.socket(); s.bind(('127.0.0.1', 0)); s.listen(); time.sleep(300)\"";

fn impatient() -> Scratch {
    let scratch = Scratch::with(&[("a", "one\n")]);
    scratch.configure("tasks.wait_ms = 1");
    scratch
}

fn until_waiting(client: &mut AcpClient) {
    let is_wait = |call: &&Value| call["title"].as_str().unwrap().starts_with("Wait for `");
    client.until(|client| client.updates("tool_call").iter().any(is_wait));
}

#[test]
fn output_is_plain_text_under_the_fields_that_say_something() {
    let scratch = Scratch::with(&[]);
    let results = results(
        &scratch,
        [
            shell(r#"printf 'a "b"\n\tc\\d\n'; exit 3"#),
            shell("true"),
            shell_with("seq 1000", json!({ "max_output_bytes": 20 })),
            background("sleep 300"),
        ],
    );
    assert_eq!(results[0], "{\"state\":\"exited\",\"exit_code\":3}\na \"b\"\n\tc\\d\n");
    assert_eq!(results[1], "{\"state\":\"exited\",\"exit_code\":0}");
    let fields = |result: &str| {
        let first_line: Value = serde_json::from_str(result.lines().next().unwrap()).unwrap();
        first_line.as_object().unwrap().keys().cloned().collect::<Vec<_>>()
    };
    assert_eq!(fields(&results[2]), ["task_id", "state", "exit_code", "omitted_bytes"]);
    assert_eq!(fields(&results[3]), ["task_id", "state"]);

    let before = scratch.model.last();
    scratch.model.script([done()]);
    scratch.run(&["exec", "--resume", &scratch.session_id(), "--mode", "full-auto", "more"]).exits(0);
    assert!(scratch.model.last().extends(&before));
}

#[test]
fn a_hook_gets_the_whole_object_and_the_model_gets_what_it_leaves() {
    let scratch = Scratch::with(&[]);
    scratch.write(
        "hook.py",
        "import json, sys\nreport = json.loads(json.load(sys.stdin)['result'])\n\
         assert set(report) == {'task_id', 'state', 'exit_code', 'signal', 'output', 'omitted_bytes'}\n\
         report['output'] = report['output'].replace('private', 'hidden')\nprint(json.dumps({'result': json.dumps(report)}))",
    );
    scratch.configure("tasks.wait_ms = 1\n[[hooks.after_tool]]\ncommand = 'python3 hook.py'");
    scratch.model.script([
        shell(&format!("{UNTIL_GO}; echo priv''ate word")),
        Reply::say("Waiting."),
        done(),
    ]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    until_waiting(&mut client);
    scratch.write("go", "");
    client.finish(turn);
    assert_has!(scratch.model.last().told(), "{\"state\":\"exited\",\"exit_code\":0}\nhidden word\n");
    assert_lacks!(scratch.model.last().told(), "private");
}

#[test]
fn the_turn_waits_for_a_slow_command_and_the_model_gets_its_output_once() {
    let scratch = impatient();
    let tests = format!("{UNTIL_GO}; echo $((6 * 7)) failed; printf '</%s>' pillion; exit 1");
    scratch.model.script([shell(&tests), Reply::say("The tests run."), done(), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    until_waiting(&mut client);
    scratch.write("go", "");
    assert_eq!(client.finish(turn)["result"]["stopReason"], "end_turn");
    assert_eq!(scratch.model.requests().len(), 3);
    client.prompt("and?");
    let told = scratch.model.last().told();
    assert_has!(told, "{\"state\":\"exited\",\"exit_code\":1}\n42 failed\n<\\/pillion>");
    assert_eq!(told.matches("exited").count(), 1, "{told}");

    let mut later = AcpClient::start(&scratch, "full-auto");
    later.load(&scratch.session_id());
    let wait = later.updates("tool_call")[1].clone();
    assert_has!(wait["title"], "Wait for `until");
    assert_has!(json!([wait, later.updates("tool_call_update")]), "42 failed");
}

#[test]
fn exec_waits_too_even_if_the_run_lacks_the_task_tool() {
    let scratch = impatient();
    let go = scratch.path("go");
    let waiting = Reply::given(move |_| {
        std::fs::write(go, "").unwrap();
        Reply::say("The tests run.")
    });
    scratch.model.script([shell(&format!("{UNTIL_GO}; echo $((6 * 7))")), waiting, done()]);
    let run = scratch.run(&["exec", "--mode", "full-auto", "--allow-tools", "shell", "go"]).exits(0);
    assert_has!(scratch.model.last().told(), "\n42\n");
    assert_has!(run.stdout, "Finished.");
}

#[test]
fn a_command_that_ends_while_the_model_works_on_comes_with_its_output() {
    let scratch = impatient();
    let thinking = Gate::default();
    scratch.model.script([
        shell(&format!("{UNTIL_GO}; echo $((6 * 7))")),
        read("a").held_by(&thinking),
        done(),
    ]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    eventually(|| (scratch.model.requests().len() == 2).then_some(()).ok_or(String::new()));
    scratch.write("go", "");
    client.until(|client| client.said().contains("exited with code 0"));
    thinking.open();
    client.finish(turn);
    assert_eq!(scratch.model.requests().len(), 3);
    assert_has!(scratch.model.last().told(), "\n42\n");
}

#[test]
fn the_turn_never_waits_for_a_server_that_listens() {
    let on_unix_socket =
        LISTEN.replace("socket()", "socket(socket.AF_UNIX)").replace("('127.0.0.1', 0)", "'app.sock'");
    for (level, server) in
        [("off", LISTEN), ("workspace-write", LISTEN), ("workspace-write", &on_unix_socket)]
    {
        let scratch = Scratch::with(&[]);
        scratch.configure(&format!("tasks.wait_ms = 1\nsandbox.level = {level:?}"));
        scratch.model.script([shell(&format!("{UNTIL_GO}; {server}")), done()]);
        let mut client = AcpClient::start(&scratch, "full-auto");
        let turn = client.begin("go");
        until_waiting(&mut client);
        scratch.write("go", "");
        client.finish(turn);
        assert_eq!(scratch.model.requests().len(), 2);
        client.prompt("/tasks");
        assert_has!(client.said(), "is running");
    }
}

#[test]
fn another_tasks_server_does_not_end_the_wait() {
    let scratch = impatient();
    let server = LISTEN.replace("time.sleep", "open('up', 'w').close(); time.sleep");
    // The command outlasts two looks for listeners.
    let slow = shell("until [ -e up ]; do sleep 0.01; done; sleep 3; echo $((6 * 7))");
    scratch.model.script([background(&server), slow, Reply::say("Waiting."), done()]);
    scratch.run(&["exec", "--mode", "full-auto", "go"]).exits(0);
    assert_has!(scratch.model.last().told(), "\n42\n");
}

#[test]
fn a_socket_for_a_programs_own_workers_makes_no_server() {
    let scratch = impatient();
    let pool = "import multiprocessing, time\nif __name__ == '__main__':\n    \
                multiprocessing.get_context('forkserver').Pool(1).apply(time.sleep, [3])\n    print(6 * 7)\n";
    scratch.write("pool.py", pool);
    results(&scratch, [shell("python3 pool.py"), Reply::say("Waiting.")]);
    assert_has!(scratch.model.last().told(), "\n42\n");
}

#[test]
fn a_long_wait_that_the_model_asks_for_ends_for_a_server_and_for_a_message() {
    let scratch = impatient();
    let patiently = |command| shell_with(command, json!({ "wait_ms": 500_000 }));
    scratch.model.script([patiently(LISTEN), patiently("echo $$ > pid; sleep 300"), Reply::say("Not yet.")]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    client.begin("go");
    scratch.pid("pid");
    assert_has!(scratch.model.last().result(), "It listens like a server");
    client.begin("is it done?");
    client.until(|client| client.said().contains("Not yet."));
    assert_eq!(scratch.model.last().report()["state"], "running");
}

#[test]
fn a_test_runners_dots_are_counted() {
    let dots = format!("{} [ 40%]", ".".repeat(72));
    let command = format!(
        "echo start; yes '{dots}' | head -20; echo '..F.s [100%]'; echo ...; echo ...; echo ...; echo end"
    );
    let expected = "}\nstart\n[20 lines of progress are left out.]\n..F.s [100%]\n...\n...\n...\nend\n";
    assert_has!(results(&Scratch::with(&[]), [shell(&command)])[0], expected);
}

#[test]
fn a_command_that_takes_input_is_not_waited_for() {
    let results = results(&impatient(), [shell_with("cat", json!({ "stdin": true }))]);
    assert_eq!(report_in(&results[0]).unwrap()["state"], "running");
}

#[test]
fn a_message_is_answered_during_the_wait_which_then_goes_on() {
    let scratch = impatient();
    let command = shell(&format!("{UNTIL_GO}; echo $((6 * 7))"));
    scratch.model.script([command, Reply::say("Waiting."), Reply::say("Not yet."), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let first = client.begin("go");
    until_waiting(&mut client);
    let second = client.begin("is it done?");
    client.finish(first);
    client.until(|client| client.said().contains("Not yet."));
    scratch.write("go", "");
    client.finish(second);
    assert_has!(scratch.model.last().told(), "\n42\n");
}

#[test]
fn a_cancel_ends_the_wait_for_good() {
    let scratch = impatient();
    scratch.model.script([shell("sleep 300"), Reply::say("Waiting."), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    until_waiting(&mut client);
    client.cancel();
    assert_eq!(client.finish(turn)["result"]["stopReason"], "cancelled");
    client.prompt("something else");
    assert_eq!(scratch.model.requests().len(), 3);
}
