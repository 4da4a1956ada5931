//! `pillion sessions` and `pillion host`, while sessions are live.

use std::io::Read;

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{AcpClient, Editor, Run, Scratch, assert_has};
use serde_json::json;

use super::{first, new_session, run, send, statuses, until_state};
use crate::{background, done, edit, read, rewind};

#[test]
fn follow_prints_a_turn_as_it_goes_wherever_it_runs() {
    for door in ["lsp", "acp", "exec"] {
        let scratch = Scratch::with(&[]);
        let gate = Gate::default();
        scratch.model.script([Reply::say("Before ").hold(&gate).text("and after.")]);
        let _editor = (door == "lsp").then(|| {
            let mut editor = Editor::start(&scratch, "suggest");
            editor.prompt("go");
            editor
        });
        let _client = (door == "acp").then(|| {
            let mut client = AcpClient::start(&scratch, "suggest");
            client.begin("go");
            client
        });
        let script = (door == "exec").then(|| scratch.pillion(&["exec", "go"]).spawn().unwrap());
        until_state(&scratch, "running");
        let mut follower = scratch.pillion(&["sessions", "follow", &scratch.session_id()]).spawn().unwrap();
        let mut printed = Vec::new();
        while !String::from_utf8_lossy(&printed).contains("Before") {
            let mut byte = [0];
            follower.stdout.as_mut().unwrap().read_exact(&mut byte).unwrap();
            printed.extend(byte);
        }
        gate.open();
        assert_eq!(Run::of(follower).exits(0).stdout.trim().lines().next(), Some("and after."), "{door}");
        script.map(|script| Run::of(script).exits(0));
        let afterwards = scratch.run(&["sessions", "follow", &scratch.session_id()]).exits(0);
        assert_has!(afterwards.stdout, "Before and after.");
        assert_has!(afterwards.stderr, "No turn is running");
    }
}

#[test]
fn stop_cancels_the_turn_and_ends_the_tasks() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([background("sleep 600"), Reply::say("Thinking").stall()]);
    let mut editor = Editor::start(&scratch, "full-auto");
    editor.prompt("go");
    editor.until(|_| scratch.model.requests().len() == 2);
    assert_has!(scratch.run(&["sessions", "list"]).stdout, "[running] go");
    assert_has!(scratch.run(&["sessions", "stop", &scratch.session_id()]).exits(0).stdout, "Stopped");
    assert!(!scratch.processes().iter().any(|(_, command)| command.starts_with("sleep")));
    editor.hear("Cancelled.");
    assert_has!(
        scratch.run(&["sessions", "stop", &scratch.session_id()]).exits(0).stderr,
        "Nothing is running"
    );
}

#[test]
fn a_rewind_a_new_title_and_a_deletion_reach_the_editor() {
    let scratch = Scratch::with(&[("a", "one\n")]);
    scratch.model.script([read("a"), edit("a", "one", "ONE"), done()]);
    let mut editor = Editor::plugin(&scratch, "auto-edit");
    let session = new_session(&scratch, &mut editor);
    run(&mut editor, &session, "go");
    editor.hunks_at("a", &[0]);
    let id = scratch.session_id();
    assert_has!(scratch.run(&["sessions", "diff", &id]).exits(0).stdout, "+ONE");
    rewind(&scratch, &["--yes"]);
    assert_eq!(scratch.read("a"), "one\n");
    editor.hunks_at("a", &[]);
    first(&mut editor, "_pillion/rewind/done");

    scratch.run(&["sessions", "rename", &id, "Another title"]).exits(0);
    editor.until(|editor| {
        editor.wire.params("session/update").iter().any(|params| params["update"]["title"] == "Another title")
    });
    scratch.run(&["sessions", "delete", &id]).exits(0);
    assert_eq!(first(&mut editor, "_pillion/session/closed")["params"]["sessionId"], session);
    assert_eq!(scratch.run(&["sessions", "list", "--json"]).json(), json!([]));
}

#[test]
fn host_lists_and_stops_the_hosts() {
    let scratch = Scratch::with(&[("sub/a", "")]);
    assert_eq!(scratch.run(&["host", "list", "--json"]).exits(0).json(), json!([]));
    scratch.model.script([Reply::say("Thinking").stall()]);
    let mut editor = Editor::plugin(&scratch, "suggest");
    let host = scratch.host();
    let session = new_session(&scratch, &mut editor);
    send(&mut editor, &session, "go");
    until_state(&scratch, "running");
    let below =
        json!({ "rootUri": editor.uri("sub"), "capabilities": { "experimental": { "pillion": {} } } });
    let _other = Editor::start_with(&scratch, "suggest", below);
    let listed = scratch.run(&["host", "list", "--json"]).exits(0).json();
    assert_eq!(
        listed[0],
        json!({ "pid": host, "version": env!("CARGO_PKG_VERSION"), "workspace": scratch.project })
    );
    assert_eq!(listed[1]["workspace"], json!(scratch.path("sub")));

    scratch.run(&["host", "stop", "sub"]).exits(0);
    assert_eq!(scratch.host(), host);
    assert_has!(scratch.run(&["host", "stop"]).exits(0).stdout, "Stopped the host of");
    assert_eq!(first(&mut editor, "_pillion/turn/ended")["params"]["status"], "interrupted");
    assert_eq!(statuses(&scratch), ["interrupted"]);
    scratch.wait_for_processes(0);
    assert_has!(scratch.run(&["host", "list"]).exits(0).stderr, "No host is running");
}
