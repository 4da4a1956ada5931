//! The user's hooks.

use pillion_testkit::{AcpClient, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{decisions, done, read, results, shell};

/// Each hook is its moment, its other settings and its command.
fn hooked(hooks: &[(&str, &str, &str)]) -> Scratch {
    let scratch = Scratch::with(&[("a", "private\n")]);
    let table = |(moment, more, command): &(&str, &str, &str)| {
        format!("[[hooks.{moment}]]\n{more}\ncommand = '''{command} '''\n")
    };
    scratch.configure(&format!(
        "permissions.deny = [\"shell(rm *)\"]\n{}",
        hooks.iter().map(table).collect::<String>()
    ));
    scratch
}

#[test]
fn each_moment_gets_its_message() {
    let scratch = hooked(
        &["turn_start", "before_tool", "after_tool", "turn_end"].map(|moment| (moment, "", "cat >> ../log")),
    );
    results(&scratch, [read("a")]);
    let log = std::fs::read_to_string(scratch.top.join("log")).unwrap();
    let messages: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let fields = [
        ("turn_start", "prompt", "go"),
        ("before_tool", "tool", "read"),
        ("after_tool", "result", "1\tprivate\n"),
        ("turn_end", "answer", "Finished."),
    ];
    assert_eq!(messages.len(), fields.len());
    for (message, (event, field, value)) in messages.iter().zip(fields) {
        assert_eq!(
            [&message["event"], &message[field], &message["session_id"]],
            [event, value, &scratch.session_id()]
        );
    }
}

#[test]
fn they_rewrite_add_variables_and_add_context() {
    let scratch = hooked(&[
        (
            "turn_start",
            "",
            r#"echo '{"prompt": "go, please", "env": {"A": "turn"}, "context": "It is Friday."}'"#,
        ),
        ("before_tool", "tools = [\"shell\"]", r#"echo '{"input": {"command": "echo $A $B"}}'"#),
        ("before_tool", "tools = [\"shell\"]", r#"grep -q 'echo .A' && echo '{"env": {"B": "call"}}'"#),
        ("after_tool", "tools = [\"read\"]", r#"echo noise >&2; echo '{"result": "[removed]"}'"#),
    ]);
    let results = results(&scratch, [shell("touch mark"), read("a")]);
    assert_has!(results[0], "turn call");
    assert_eq!(results[1], "[removed]");
    ["go, please", "It is Friday.", "changed the arguments"]
        .into_iter()
        .for_each(|part| assert_has!(scratch.model.last().told(), part));
    assert_eq!(decisions(&scratch), ["rewritten by hook", "allowed by mode", "rewritten by hook"]);
}

#[test]
fn what_a_hook_has_rewritten_passes_the_rules_and_is_what_the_user_is_asked() {
    let scratch = hooked(&[(
        "before_tool",
        "",
        r#"grep -q first && c='rm a' || c='touch new'; echo "{\"input\": {\"command\": \"$c\"}}""#,
    )]);
    scratch.model.script([shell("echo first"), shell("ls"), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    let question = client.question();
    assert_eq!(question["params"]["toolCall"]["title"], "touch new");
    client.choose(&question, "allow_once");
    client.finish(turn);
    assert_has!(scratch.model.last().contents("tool")[0], "Forbidden");
    assert!(scratch.path("a").exists() && scratch.path("new").exists());
}

#[test]
fn a_gate_hook_that_says_no_or_fails_in_any_way_denies() {
    let ways = [
        ("", r#"echo '{"deny": "Not on Fridays."}'"#, "hook: Not on Fridays."),
        ("", "echo broken >&2; exit 3", "exited with code 3: broken"),
        ("", "no-such-program", "code 127"),
        ("", "echo fine", "did not print one JSON object"),
        ("", r#"echo '{"dney": "x"}'"#, "printed `dney`"),
        ("", r#"echo '{"deny": true}'"#, "did not print"),
        ("", "head -c 2000000 /dev/zero | tr '\\0' ' '", "more than 1 MiB"),
        ("timeout_ms = 1", "trap 'exit 0' TERM; sleep 300", "timed out"),
    ];
    for (more, command, said) in ways {
        let scratch = hooked(&[("before_tool", more, command)]);
        assert_has!(results(&scratch, [shell("touch mark")])[0], said);
        assert!(!scratch.path("mark").exists());
        assert_eq!(decisions(&scratch), ["denied by hook"]);
    }
}

#[test]
fn a_refused_prompt_never_reaches_the_model() {
    let scratch =
        hooked(&[("turn_start", "", r#"! grep -q password || echo '{"deny": "It holds a password."}'"#)]);
    scratch.model.script([done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("my password is x");
    assert_has!(client.finish(turn)["error"], "It holds a password.");
    client.prompt("hello");
    assert_eq!(scratch.model.last().told(), "hello");
}

#[test]
fn a_hook_after_the_fact_can_withhold_a_result_and_its_failure_is_only_told() {
    let scratch =
        hooked(&[("after_tool", "", "exit 1"), ("after_tool", "", r#"echo '{"deny": "personal data"}'"#)]);
    scratch.model.script([read("a"), done()]);
    assert_has!(
        scratch.run(&["exec", "go"]).exits(0).stderr,
        "The after_tool hook `exit 1` exited with code 1."
    );
    assert_has!(scratch.model.last().result(), "withheld its result: personal data");
    assert_lacks!(scratch.model.last().body, "private");
}

#[test]
fn a_cancel_ends_a_hook_that_hangs() {
    let scratch = hooked(&[("before_tool", "", "echo $$ > pid; sleep 300")]);
    scratch.model.script([read("a")]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let turn = client.begin("go");
    let pid = scratch.pid("pid");
    client.cancel();
    assert_eq!(client.finish(turn)["result"], json!({ "stopReason": "cancelled" }));
    scratch.wait_for_exit(pid);
}

#[test]
fn a_mistyped_tool_is_an_error_and_not_a_guard_that_never_runs() {
    let scratch = hooked(&[("before_tool", "tools = [\"shel\"]", "false")]);
    assert_has!(scratch.run(&["exec", "go"]).exits(2).stderr, "Did you mean `shell`?");
}

#[test]
fn broken_settings_do_not_let_a_prompt_past_the_hooks() {
    let scratch = hooked(&[("turn_start", "", "! grep -q password")]);
    let (mut client, good) =
        (AcpClient::start(&scratch, "suggest"), std::fs::read(scratch.settings_file()).unwrap());
    scratch.configure("mdoe = 1");
    let turn = client.begin("my password is x");
    client.finish(turn);
    std::fs::write(scratch.settings_file(), good).unwrap();
    scratch.model.script([done()]);
    client.prompt("hello");
    assert_eq!(scratch.model.last().told(), "hello");
}
