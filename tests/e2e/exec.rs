//! `pillion exec`.

use std::io::Write;
use std::time::Duration;

use pillion_scripted_model::{Gate, Reply, story};
use pillion_testkit::{Run, Scratch, assert_has, interrupt};
use serde_json::json;

use crate::{done, edit, read, shell, write};

#[test]
fn the_story_headless() {
    let scratch = Scratch::sample();
    scratch.configure("models.\"script/one\".price = { input = 1000.0, output = 5000.0 }");
    scratch.model.script(story::replies(Duration::ZERO));
    let run = scratch.run(&["exec", "--output", "json", "--allow", "shell(sh *)", story::PROMPT]).exits(0);

    let receipt = run.json();
    assert_eq!(receipt["status"], "done");
    assert_eq!(receipt["answer"], "That is all from me.");
    assert_eq!(receipt["files_changed"], json!(["price.sh", "receipt.sh"]));
    assert_eq!(
        (&receipt["usage"]["input_tokens"], &receipt["usage"]["output_tokens"]),
        (&json!(400), &json!(40))
    );
    assert!((receipt["cost_usd"].as_f64().unwrap() - 0.6).abs() < 1e-9);
    assert_has!(run.stderr, "✓ Run `sh test.sh`: exit code 0");
    assert_has!(scratch.read("price.sh"), "$1 * $2");

    let shown = scratch.run(&["sessions", "show", receipt["session_id"].as_str().unwrap()]).exits(0).stdout;
    assert_has!(shown, "## You\n\nFix the total\n\n## Pillion\n\nI will look");
    assert_has!(shown, "- ✓ Edit price.sh\n");
}

#[test]
fn stdout_has_only_the_answer_and_no_escape_codes() {
    let scratch = Scratch::with(&[("a", "text\n")]);
    scratch.model.script([
        Reply::say("Looking.").call("read", json!({ "path": "a" })),
        Reply::say("\x1b[31mRed").text(" it is."),
    ]);
    let run = scratch.run_with_input(&["exec"], b"\xef\xbb\xbffrom stdin\n").exits(0);
    assert_eq!((&*run.stdout, run.progress()), ("Red it is.\n", "Looking.\n✓ Read a\n"));
    assert_eq!(scratch.model.last().told(), "from stdin");
}

#[test]
fn whatever_would_ask_is_denied_and_the_turn_goes_on() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([shell("touch mark"), write("../outside", "x"), done()]);
    let run = scratch.run(&["exec", "--output", "json", "go"]).exits(0);
    assert!(!scratch.path("mark").exists() && !scratch.top.join("outside").exists());
    assert_has!(run.stderr, "--allow 'shell(touch mark)' would allow it");
    assert_eq!(run.json()["denials"][0]["input"]["command"], "touch mark");
    assert_eq!(run.json()["cost_usd"], json!(null));
    assert_has!(
        scratch.model.last().result(),
        "Denied: nobody is there to approve it (outside the workspace)"
    );
}

#[test]
fn each_mode_does_what_it_says() {
    for (mode, text, ran, told) in [
        ("plan", "old\n", false, "Forbidden: plan mode"),
        ("suggest", "old\n", false, "Denied"),
        ("auto-edit", "new\n", false, "Denied"),
        ("full-auto", "new\n", true, "exited"),
    ] {
        let scratch = Scratch::with(&[("a", "old\n")]);
        scratch.model.script([read("a"), edit("a", "old", "new"), shell("touch mark"), done()]);
        scratch.run(&["exec", "--mode", mode, "go"]).exits(0);
        assert_eq!((&*scratch.read("a"), scratch.path("mark").exists()), (text, ran), "{mode}");
        assert_has!(scratch.model.last().result(), told);
        assert_has!(scratch.model.last().contents("system")[0], &format!("Mode: {mode}."));
    }
}

#[test]
fn the_step_limit_stops_a_turn_that_can_be_continued() {
    let scratch = Scratch::with(&[("a", "text\n")]);
    scratch.model.script([read("a"), read("a"), done()]);
    let run = scratch.run(&["exec", "--max-steps", "2", "--output", "json", "go"]).exits(1);
    assert_eq!(run.json()["status"], "step_limit");
    assert_has!(run.stderr.lines().last().unwrap(), "step limit of 2");
    scratch.run(&["exec", "--continue", "more"]).exits(0);
    assert_eq!(scratch.model.last().contents("user"), ["go", "more"]);
}

#[test]
fn ctrl_c_ends_the_command_and_leaves_the_session_resumable() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([
        shell("echo $$ > pid; sleep 300").call("shell", json!({ "command": "touch mark" })),
        done(),
    ]);
    let child = scratch.pillion(&["exec", "--mode", "full-auto", "--output", "json", "go"]).spawn().unwrap();
    let pid = scratch.pid("pid");
    interrupt(&child);
    let receipt = Run::of(child).exits(130).json();
    assert_eq!(receipt["status"], "cancelled");
    assert!(!scratch.is_running(pid) && !scratch.path("mark").exists());

    scratch.run(&["exec", "--resume", receipt["session_id"].as_str().unwrap(), "again"]).exits(0);
    assert_has!(scratch.model.last().result(), "before it ran");
}

#[test]
fn bad_usage_exits_with_2() {
    let scratch = Scratch::with(&[]);
    for (arguments, message) in [
        (&["exec"][..], "There is no prompt"),
        (&["exec", "--mode", "yolo", "go"], "The modes are plan, suggest"),
        (&["exec", "--allow", "cargo test", "go"], "is not a rule"),
        (&["exec", "--resume", "nope", "go"], "There is no session `nope`"),
        (&["exec", "--continue", "go"], "no session to continue"),
    ] {
        assert_has!(scratch.run(arguments).exits(2).stderr, message);
    }
}

#[test]
fn a_closed_pipe_is_no_crash() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([done()]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        Run::of(scratch.pillion(&["exec", "go"]).stdout(writer).spawn().unwrap()).exits(0).progress(),
        ""
    );
}

#[test]
fn stdin_beside_a_prompt_is_sent_on_request_and_never_dropped_in_silence() {
    let (scratch, gate) = (Scratch::with(&[]), Gate::default());
    scratch.model.script([done(), done().hold(&gate)]);
    assert_eq!(scratch.run_with_input(&["exec", "Review", "-"], b"the diff\n").exits(0).progress(), "");
    assert_eq!(scratch.model.last().told(), "Review\n\nthe diff");

    let mut child = scratch.pillion(&["exec", "Review"]).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"the diff\n").unwrap();
    gate.open();
    assert_has!(Run::of(child).exits(0).stderr, "stdin was not read");
}
