//! An ACP editor and `exec` in a session that is live elsewhere.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{AcpClient, Editor, Run, Scratch, assert_has, assert_lacks, interrupt};
use serde_json::{Value, json};

use super::{first, load, new_session, quit, run, said, send, statuses, until_state, until_turns_ended};
use crate::{background, done, edit, read, shell};

/// A plugin whose session has had one turn.
fn hosted(scratch: &Scratch, mode: &str) -> (Editor, Value) {
    scratch.model.script([Reply::say("Ready.")]);
    let mut editor = Editor::plugin(scratch, mode);
    let session = new_session(scratch, &mut editor);
    run(&mut editor, &session, "hello");
    (editor, session)
}

#[test]
fn an_acp_editor_joins_a_running_turn_and_answers_its_question() {
    let scratch = Scratch::with(&[]);
    let (mut editor, session) = hosted(&scratch, "suggest");
    scratch.model.script([shell("touch made"), Reply::say("It ran."), shell("touch other")]);
    send(&mut editor, &session, "go");
    first(&mut editor, "session/request_permission");

    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    client.load(session.as_str().unwrap());
    let question = client.question();
    client.choose(&question, "allow_once");
    client.until(|client| client.said().contains("It ran."));
    first(&mut editor, "_pillion/permission_withdrawn");
    assert!(scratch.path("made").exists());

    send(&mut editor, &session, "again");
    let question = client.question();
    assert_eq!(client.text("user_message_chunk"), "hellogoagain");
    editor.wire.notify("session/cancel", json!({ "sessionId": session }));
    client.until(|client| {
        client.wire.params("$/cancel_request").iter().any(|params| params["requestId"] == question["id"])
    });
}

#[test]
fn an_acp_editors_own_edit_is_a_question_and_goes_through_its_own_files() {
    let scratch = Scratch::with(&[("a", "one\n")]);
    let (mut editor, session) = hosted(&scratch, "suggest");
    let mut client =
        AcpClient::connect(&scratch, &[], json!({ "readTextFile": true, "writeTextFile": true }));
    client.buffers.insert(scratch.path("a"), "one\ntyped\n".to_owned());
    client.load(session.as_str().unwrap());
    scratch.model.script([read("a"), edit("a", "one", "ONE"), done()]);
    let prompt = client.begin("from there");
    let question = client.question();
    client.choose(&question, "allow_once");
    assert_eq!(client.finish(prompt)["result"]["stopReason"], "end_turn");
    assert_eq!(client.buffers[&scratch.path("a")], "ONE\ntyped\n");
    until_turns_ended(&mut editor, 2);
    assert_has!(said(&editor, "user_message_chunk"), "from there");
}

#[test]
fn an_acp_editor_follows_its_session_into_a_host_and_out_again() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([done(), Reply::say("In the host."), Reply::say("Alone again.")]);
    let mut client = AcpClient::start(&scratch, "plan");
    client.prompt("first");
    let mut editor = Editor::plugin(&scratch, "full-auto");
    load(&scratch, &mut editor, &client.session);
    client.prompt("second");
    editor.until(|editor| said(editor, "agent_message_chunk").contains("In the host."));
    assert_lacks!(scratch.model.last().told(), "full-auto");

    scratch.run(&["host", "stop"]).exits(0);
    client.prompt("third");
    assert_has!(client.said(), "In the host.Alone again.");
    assert_eq!(statuses(&scratch), ["done"; 3]);
}

#[test]
fn exec_keeps_its_own_mode_and_rules_and_its_tasks_end_with_it() {
    let scratch = Scratch::with(&[("a", "one\n")]);
    let (mut editor, session) = hosted(&scratch, "full-auto");
    scratch.model.script([
        background("sleep 600"),
        shell("touch denied"),
        read("a"),
        edit("a", "one", "ONE"),
        done(),
    ]);
    let arguments = ["exec", "--continue", "--output", "json", "--allow", "shell(sleep *)", "-"];
    let receipt = scratch.run_with_input(&arguments, b"from a script").exits(0).json();
    assert_eq!(
        json!([receipt["mode"], receipt["denials"][0]["input"]["command"]]),
        json!(["auto-edit", "touch denied"])
    );
    assert!(!scratch.path("denied").exists());
    assert!(!scratch.processes().iter().any(|(_, command)| command.starts_with("sleep")));
    until_turns_ended(&mut editor, 2);
    assert_has!(said(&editor, "user_message_chunk"), "from a script");
    editor.until_hunks_say("a", &["Changed from: one"]);

    scratch.model.script([shell("touch allowed"), done()]);
    run(&mut editor, &session, "back here");
    assert!(scratch.path("allowed").exists());
}

#[test]
fn exec_waits_for_the_editors_turn_and_its_end_cancels_only_its_own() {
    let scratch = Scratch::with(&[]);
    let (mut editor, session) = hosted(&scratch, "suggest");
    let gate = Gate::default();
    scratch
        .model
        .script([Reply::say("For the editor.").held_by(&gate), Reply::say("For the script.").stall()]);
    send(&mut editor, &session, "go");
    until_state(&scratch, "running");
    let waiting = scratch.pillion(&["exec", "--continue", "given up"]).spawn().unwrap();
    assert_eq!(first(&mut editor, "_pillion/queue/changed")["params"]["messages"][0]["steers"], false);
    interrupt(&waiting);
    assert_lacks!(Run::of(waiting).exits(130).stdout, "For the editor.");

    let mut killed = scratch.pillion(&["exec", "--continue", "killed"]).spawn().unwrap();
    gate.open();
    editor.until(|editor| said(editor, "agent_message_chunk").contains("For the script."));
    killed.kill().and_then(|()| killed.wait()).unwrap();
    until_turns_ended(&mut editor, 3);
    assert_eq!(statuses(&scratch), ["done", "done", "cancelled"]);
    quit(editor);
    scratch.wait_for_processes(0);
}

#[test]
fn an_acp_editors_prompt_does_not_raise_the_mode_that_another_editor_has_chosen() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([done(), shell("touch made"), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    client.prompt("first");
    let mut editor = Editor::plugin(&scratch, "plan");
    load(&scratch, &mut editor, &client.session);
    client.prompt("second");
    assert!(!scratch.path("made").exists());
    assert_eq!(client.updates("current_mode_update").last().unwrap()["currentModeId"], "plan");
}

#[test]
fn an_acp_editor_that_dismisses_a_question_or_quits_has_not_answered_it() {
    let scratch = Scratch::with(&[]);
    let (mut editor, session) = hosted(&scratch, "suggest");
    scratch.model.script([shell("touch made"), done()]);
    send(&mut editor, &session, "go");
    for dismisses in [true, false] {
        let mut client = AcpClient::connect(&scratch, &[], json!({}));
        client.load(session.as_str().unwrap());
        let question = client.question();
        if dismisses {
            client.wire.respond(&question, json!({ "outcome": { "outcome": "cancelled" } }));
            client.call("_pillion/rewind/turns", json!({ "sessionId": session }));
        }
        client.wire.close();
    }
    let question = first(&mut editor, "session/request_permission");
    super::allow(&mut editor, &question);
    until_turns_ended(&mut editor, 2);
    assert!(scratch.path("made").exists());
}

#[test]
fn an_acp_editors_mcp_server_has_its_environment_and_ends_with_it() {
    let scratch = Scratch::with(&[]);
    let (mut editor, session) = hosted(&scratch, "suggest");
    let gate = Gate::default();
    scratch.model.script([done().held_by(&gate), done()]);
    send(&mut editor, &session, "go");
    until_state(&scratch, "running");
    let mut command = scratch.pillion(&["acp"]);
    command.env("WHO", "the ACP editor");
    let mut client = AcpClient::over(command, &scratch, json!({}));
    let script = format!("echo \"$WHO\" > who; echo $$ > pid\n{}", pillion_mcp_server::STDIO_SCRIPT);
    let server = json!({ "name": "own", "command": "/bin/sh", "args": ["-c", script], "env": [] });
    client.session = session.clone();
    client.call(
        "session/resume",
        json!({ "sessionId": session, "cwd": scratch.project, "mcpServers": [server] }),
    );
    gate.open();
    until_turns_ended(&mut editor, 2);
    client.prompt("mine");
    let pid = scratch.pid("pid");
    assert_eq!(scratch.read("who"), "the ACP editor\n");
    client.wire.close();
    scratch.wait_for_exit(pid);
}

#[test]
fn exec_does_not_refuse_the_projects_settings_for_an_editor() {
    let scratch = Scratch::with(&[]);
    let (mut editor, session) = hosted(&scratch, "suggest");
    scratch.write(".pillion/config.toml", "permissions.allow = ['shell(*)']");
    scratch.model.script([done()]);
    scratch.run(&["exec", "--continue", "go"]).exits(0);
    until_turns_ended(&mut editor, 2);
    let asked = editor.wire.params("session/request_permission").len();
    send(&mut editor, &session, "mine");
    editor.until(|editor| editor.wire.params("session/request_permission").len() > asked);
}

#[test]
#[ignore = "needs a sandbox"]
fn python_is_never_taken_over_from_another_client() {
    let scratch = Scratch::with(&[]);
    let (mut editor, session) = hosted(&scratch, "full-auto");
    let who = || {
        [Reply::tool("repl", json!({ "code": "import os; print('<%s>' % os.environ.get('WHO'))" })), done()]
    };
    scratch.model.script(who());
    run(&mut editor, &session, "first");
    scratch.model.script(who());
    scratch
        .run_with_variables(&["exec", "--continue", "--mode", "full-auto", "go"], &[("WHO", "script")])
        .exits(0);
    assert_has!(scratch.model.last().result(), "<script>");
    pillion_testkit::eventually(|| match scratch.processes() {
        all if all.iter().any(|(_, command)| command.contains("python3")) => Err(format!("{all:?}")),
        _ => Ok(()),
    });
}
