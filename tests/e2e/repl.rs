//! The Python process. Like the sandbox's tests these need Python, so only `tests/run sandbox` asks for them.

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Scratch, assert_has};
use serde_json::json;

use crate::{done, results, results_in};

fn repl(code: &str) -> Reply {
    Reply::tool("repl", json!({ "code": code }))
}

#[test]
#[ignore = "needs Python"]
fn variables_last_until_the_process_is_lost() {
    let scratch = Scratch::with(&[("mine.py", "value = 'imported'"), ("json.py", "raise SystemExit")]);
    let briefly = |code: &str| Reply::tool("repl", json!({ "code": code, "timeout_ms": 50 }));
    let cases = [
        (repl("x = 20"), "[It printed nothing.]"),
        (repl("print('é', end='')\nx + 1"), "é21"),
        (repl("import mine; mine.value"), "'imported'"),
        (repl("def f():\n    1 / 0\nf()"), "line 2, in f\n    1 / 0"),
        (repl("if"), "SyntaxError"),
        (repl("input()"), "EOFError"),
        (repl("raise SystemExit(1)"), "SystemExit: 1"),
        (repl("print('a' * 10**7)"), "bytes omitted"),
        (briefly("while True:\n    try: sum(range(1000))\n    except Exception: pass"), "OutOfTime"),
        (repl("x"), "20"),
        (repl("import pickle; pickle.loads(pickle.dumps(f)) is f"), "True"),
        (repl("import os; os._exit(3)"), "Python exited with code 3, and its variables are lost."),
        (repl("y = 1; 'x' in globals()"), "[This is a new process, without the earlier variables.]\nFalse"),
        (Reply::tool("repl", json!({ "code": "'y' in globals()", "reset": true })), "False"),
        (briefly("import signal, time; signal.alarm(0); time.sleep(600)"), "Python timed out"),
    ];
    let (calls, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    results(&scratch, calls).iter().zip(expected).for_each(|(said, expected)| assert_has!(said, expected));
}

#[test]
#[ignore = "needs Python"]
fn it_is_asked_for_confined_and_ended_like_a_command() {
    let scratch = Scratch::within(env!("CARGO_TARGET_TMPDIR").as_ref(), &[]);
    assert_has!(results_in("plan", &scratch, [repl("1")])[0], "Forbidden");
    assert_has!(results_in("auto-edit", &scratch, [repl("1")])[0], "Denied");

    scratch.model.script([repl("open('inside', 'w'); open('../beside', 'w')"), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let (turn, question) = (client.begin("go"), client.question());
    assert_has!(question, "```python\\nopen('inside'");
    client.choose(&question, "allow_once");
    client.finish(turn);
    assert_eq!(["inside", "../beside"].map(|name| scratch.path(name).exists()), [true, false]);
    assert!(scratch.processes().iter().any(|(_, command)| command.contains("python3")));
    client.wire.kill();
    scratch.wait_for_processes(0);
}
