//! Typed text before it is a turn: a cancel ends it in every door, and a command means the same in each.

use std::process::Stdio;
use std::time::{Duration, Instant};

use pillion_testkit::{AcpClient, Editor, Run, Scratch, assert_has, assert_lacks, eventually, interrupt};
use serde_json::json;

use crate::{done, turn};

/// A command of a server that never answers. Pillion waits 20 s for the server to list its prompts.
const STUCK_COMMAND: &str = "/stuck:review";
const WELL_WITHIN_THAT_WAIT: Duration = Duration::from_secs(10);

/// The server writes its process id to the file `started`.
fn with_stuck_server() -> Scratch {
    let scratch = Scratch::with(&[]);
    scratch.configure("mcp.stuck = { command = 'sh', args = ['-c', 'echo $$ > started; cat > /dev/null'] }");
    scratch
}

#[test]
fn a_cancel_in_a_stock_editor_ends_a_waiting_command_and_those_behind_it() {
    let scratch = with_stuck_server();
    let mut editor = Editor::start(&scratch, "suggest");
    for typed in [STUCK_COMMAND, "behind", "!touch ran", "/mode plan"] {
        editor.prompt(typed);
    }
    let began = Instant::now();
    editor.command("pillion.cancel", json!([]));
    editor.prompt("/mode");
    editor.until(|editor| editor.has_heard("Mode:"));
    assert!(began.elapsed() < WELL_WITHIN_THAT_WAIT);
    editor.hear("Cancelled before it was sent.");
    editor.hear("Mode: suggest");

    turn(&scratch, &mut editor, "afterwards", []);
    assert_eq!(scratch.entries("prompt").len(), 1);
    assert!(!scratch.path("ran").exists());
}

#[test]
fn a_draft_that_waits_can_be_cancelled_from_the_chat() {
    let scratch = with_stuck_server();
    let mut editor = Editor::start(&scratch, "suggest");
    let chat = editor.open_chat();
    editor.append(&chat, STUCK_COMMAND);
    editor.pick(&chat, 0, "Send");
    scratch.pid("started");
    editor.pick(&chat, 0, "Cancel the turn");
    editor.hear("Cancelled before it was sent.");
    assert_has!(editor.text(&chat), STUCK_COMMAND);

    editor.pick(&chat, 0, "Send");
    eventually(|| {
        let titles = editor.titles(&chat, 0);
        titles.iter().any(|title| title == "Cancel the turn").then_some(()).ok_or(titles.join(", "))
    });
    let began = Instant::now();
    editor.replace(&chat, STUCK_COMMAND, "/cancel");
    editor.pick(&chat, 0, "Send");
    editor.hear("Cancelled before it was sent.");
    assert!(began.elapsed() < WELL_WITHIN_THAT_WAIT);
    assert!(scratch.model.requests().is_empty());
}

#[test]
fn a_typed_cancel_ends_a_waiting_command_over_acp() {
    let scratch = with_stuck_server();
    let mut client = AcpClient::start(&scratch, "suggest");
    let waiting = client.begin(STUCK_COMMAND);
    client.prompt("/cancel");
    assert_has!(client.said(), "Stopping.");
    assert_eq!(client.finish(waiting)["result"]["stopReason"], "cancelled");

    let waiting = client.begin(STUCK_COMMAND);
    client.cancel();
    assert_eq!(client.finish(waiting)["result"]["stopReason"], "cancelled");
    assert!(scratch.model.requests().is_empty());
}

#[test]
fn a_signal_or_the_time_limit_ends_a_waiting_command_in_exec() {
    let scratch = with_stuck_server();
    let mut command = scratch.pillion(&["exec", "--output", "json", STUCK_COMMAND]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    scratch.pid("started");
    interrupt(&child);
    assert_eq!(Run::of(child).exits(130).json()["status"], "cancelled");

    let began = Instant::now();
    let run = scratch.run(&["exec", "--timeout", "0.2", STUCK_COMMAND]).exits(1);
    assert_has!(run.stderr, "Stopped at the limit of 0.2 s.");
    assert!(began.elapsed() < WELL_WITHIN_THAT_WAIT);
    assert!(scratch.model.requests().is_empty());
}

#[test]
fn a_stock_editor_reads_the_arguments_of_fork_and_new_as_the_plugins_do() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([done(), done()]);
    scratch.run(&["exec", "first"]).exits(0);
    scratch.run(&["exec", "--continue", "second"]).exits(0);
    let mut editor = Editor::start(&scratch, "suggest");
    for (typed, said) in [
        ("/resume", "Resumed"),
        ("/fork 3", "no turn 3 that has ended"),
        ("/fork soon", "the number of a turn"),
        ("/fork 0", "the number of a turn"),
        ("/new and a prompt", "/new takes no text."),
        ("/fork 1", "This is a copy"),
    ] {
        editor.prompt(typed);
        editor.hear(said);
    }
    turn(&scratch, &mut editor, "third", []);
    let told = scratch.model.last().told();
    assert_has!(told, "first");
    assert_lacks!(told, "second");
}
