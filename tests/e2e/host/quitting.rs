//! An editor quits for good: the grace period, `/detach` and `/continue`.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use super::{first, load, new_session, quit, run, send, statuses, until_state};
use crate::{background, done, shell};

#[test]
fn after_the_grace_period_nothing_runs_and_the_next_start_offers_to_continue() {
    for grace in [0, 200] {
        let scratch = Scratch::with(&[]);
        scratch.configure(&format!("host.grace_ms = {grace}"));
        scratch.model.script([background("sleep 601"), shell("echo $$ > pid; sleep 600"), done()]);
        let mut editor = Editor::start(&scratch, "full-auto");
        editor.prompt("the long job");
        editor.until(|_| scratch.path("pid").exists());
        editor.prompt("/queue and then this");
        editor.hear("Queued");
        quit(editor);
        scratch.wait_for_processes(0);
        assert_eq!(statuses(&scratch), ["interrupted"]);
        until_state(&scratch, "interrupted");

        let mut editor = Editor::start(&scratch, "full-auto");
        editor.hear("Interrupted: the long job. /continue goes on with it.");
        editor.prompt("/continue");
        editor.hear("Done.");
        let request = scratch.model.last();
        assert_has!(request.told(), "was interrupted");
        assert_has!(request.result(), "Interrupted. It may have run in part.");
        assert_lacks!(request.told(), "and then this");
        let chat = editor.open_chat();
        assert!(editor.text(&chat).trim_end().ends_with("and then this"), "{}", editor.text(&chat));
        assert_eq!(editor.text(&chat).matches("and then this").count(), 1);
        editor.prompt("/continue");
        editor.hear("nothing to continue");
        until_state(&scratch, "idle");
    }
}

#[test]
fn a_plugin_gets_the_unsent_messages_in_order_until_it_has_withdrawn_them() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::say("Thinking").stall()]);
    let mut editor = Editor::plugin(&scratch, "suggest");
    let session = new_session(&scratch, &mut editor);
    send(&mut editor, &session, "go");
    editor.until(|_| scratch.model.requests().len() == 1);
    ["1", "2", "3"].into_iter().for_each(|text| _ = send(&mut editor, &session, text));
    editor.ask("_pillion/queue/withdraw", json!({ "id": "2" }));
    // This answer comes from the history, after the writes before it.
    editor.ask("session/list", json!({}));
    editor.kill_pillion();
    until_state(&scratch, "interrupted");

    let mut editor = Editor::plugin(&scratch, "suggest");
    load(&scratch, &mut editor, &session);
    let held = |text| json!({ "id": text, "text": text, "steers": false, "held": true });
    assert_eq!(
        first(&mut editor, "_pillion/queue/changed")["params"]["messages"],
        json!([held("1"), held("3")])
    );
    assert_eq!(editor.ask("_pillion/queue/withdraw", json!({}))["withdrawn"], 2);
    quit(editor);
    let mut editor = Editor::plugin(&scratch, "suggest");
    load(&scratch, &mut editor, &session);
    assert_eq!(editor.wire.params("_pillion/queue/changed").len(), 0);
    assert_eq!(scratch.model.requests().len(), 1);
}

#[test]
fn a_host_that_is_stopping_leaves_all_the_held_messages_to_the_next() {
    let scratch = Scratch::with(&[]);
    let slow_to_end = background("trap '' TERM HUP; echo $$ > pid; sleep 600");
    scratch.model.script([slow_to_end, Reply::say("Thinking").stall()]);
    let mut editor = Editor::plugin(&scratch, "full-auto");
    let session = new_session(&scratch, &mut editor);
    send(&mut editor, &session, "go");
    editor.until(|_| scratch.model.requests().len() == 2 && scratch.path("pid").exists());
    ["1", "2"].into_iter().for_each(|text| _ = send(&mut editor, &session, text));
    editor.ask("session/list", json!({}));

    let held = ["1", "2"].map(|text| json!({ "id": text, "text": text, "steers": false, "held": true }));
    let mut stop = scratch.pillion(&["host", "stop"]).spawn().unwrap();
    editor.until(|editor| {
        editor.wire.params("_pillion/queue/changed").iter().any(|queue| queue["messages"] == json!(held))
    });
    // The host may be gone before it answers. A plugin would then have its messages from two hosts, out of order.
    editor.wire.request("_pillion/queue/withdraw", json!({ "id": "1" }));
    assert!(stop.wait().unwrap().success());

    let mut editor = Editor::plugin(&scratch, "suggest");
    load(&scratch, &mut editor, &session);
    assert_eq!(first(&mut editor, "_pillion/queue/changed")["params"]["messages"], json!(held));
}

#[test]
fn detached_work_runs_to_its_end_and_never_approves_anything() {
    let scratch = Scratch::with(&[]);
    scratch.configure("host.grace_ms = 0");
    let [asks, ends] = [(); 2].map(|()| Gate::default());
    scratch.model.script([shell("touch made").held_by(&asks), done().held_by(&ends)]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.prompt("go");
    editor.prompt("/detach");
    editor.hear("Detached.");
    quit(editor);
    asks.open();
    until_state(&scratch, "waiting");
    assert!(!scratch.path("made").exists());

    let mut editor = Editor::start(&scratch, "suggest");
    editor.hear("touch made");
    editor.open("a");
    editor.pick("a", 0, "Allow");
    editor.until(|_| scratch.path("made").exists());
    quit(editor);
    ends.open();
    scratch.wait_for_processes(0);
    assert_eq!(statuses(&scratch), ["done"]);
}

#[test]
fn detaching_holds_for_one_stretch_of_work() {
    let scratch = Scratch::with(&[]);
    scratch.configure("host.grace_ms = 0");
    scratch.model.script([done(), Reply::say("Thinking").stall()]);
    let mut editor = Editor::plugin(&scratch, "suggest");
    let session = new_session(&scratch, &mut editor);
    run(&mut editor, &session, "/detach");
    run(&mut editor, &session, "first");
    send(&mut editor, &session, "second");
    editor.until(|_| scratch.model.requests().len() == 2);
    quit(editor);
    scratch.wait_for_processes(0);
    assert_eq!(statuses(&scratch), ["done", "interrupted"]);
}

#[test]
fn a_task_does_not_keep_later_turns_detached() {
    let scratch = Scratch::with(&[]);
    scratch.configure("host.grace_ms = 0");
    scratch.model.script([background("sleep 600"), done(), Reply::say("Thinking").stall()]);
    let mut editor = Editor::plugin(&scratch, "full-auto");
    let session = new_session(&scratch, &mut editor);
    run(&mut editor, &session, "/detach");
    run(&mut editor, &session, "first");
    send(&mut editor, &session, "second");
    editor.until(|_| scratch.model.requests().len() == 3);
    quit(editor);
    scratch.wait_for_processes(0);
}

#[test]
fn an_editor_that_was_there_before_the_last_one_left_takes_over_its_turn() {
    let scratch = Scratch::with(&[]);
    let gate = Gate::default();
    scratch.model.script([done().held_by(&gate)]);
    let mut other = Editor::start(&scratch, "suggest");
    let mut editor = Editor::start(&scratch, "suggest");
    editor.prompt("go");
    until_state(&scratch, "running");
    other.command("pillion.cancel", json!([]));
    other.prompt("/sessions");
    other.hear("[running] go");
    quit(editor);
    other.hear("Still running: go");
    gate.open();
    other.hear("Done.");
}

#[test]
fn a_script_that_waits_keeps_no_editors_turn_alive() {
    let scratch = Scratch::with(&[]);
    scratch.configure("host.grace_ms = 0");
    scratch.model.script([shell("touch made")]);
    let mut editor = Editor::plugin(&scratch, "suggest");
    let session = new_session(&scratch, &mut editor);
    send(&mut editor, &session, "go");
    until_state(&scratch, "waiting");
    let mut script = scratch.pillion(&["exec", "--continue", "me too"]).spawn().unwrap();
    first(&mut editor, "_pillion/queue/changed");
    quit(editor);
    scratch.wait_for_processes(0);
    assert_eq!(script.wait().unwrap().code(), Some(130));
    assert_eq!(statuses(&scratch), ["interrupted"]);
}

#[test]
fn a_prompt_whose_turn_had_not_stored_it_comes_back() {
    for is_killed in [true, false] {
        let scratch = Scratch::with(&[]);
        if is_killed {
            scratch.write(".pillion/config.toml", "permissions.allow = ['shell(*)']");
        } else {
            scratch.configure("host.grace_ms = 0\n[[hooks.turn_start]]\ncommand = 'test -e pid && echo $$ > pid && sleep 600; true'");
            scratch.model.script([done()]);
        }
        let mut editor = Editor::plugin(&scratch, "suggest");
        let session = new_session(&scratch, &mut editor);
        if !is_killed {
            run(&mut editor, &session, "earlier");
            scratch.write("pid", "");
        }
        send(&mut editor, &session, "precious");
        if is_killed {
            until_state(&scratch, "waiting");
            editor.kill_pillion();
        } else {
            scratch.pid("pid");
            quit(editor);
        }
        let mut editor = Editor::plugin(&scratch, "suggest");
        load(&scratch, &mut editor, &session);
        assert_eq!(first(&mut editor, "_pillion/queue/changed")["params"]["messages"][0]["text"], "precious");
    }
}

#[test]
fn an_acp_editor_cannot_detach_and_its_end_is_an_interruption() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::say("Thinking").stall(), done()]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let refused = client.begin("/detach");
    assert_has!(client.finish(refused)["error"]["message"], "ends with it");
    client.begin("go");
    until_state(&scratch, "running");
    client.wire.close();
    assert_eq!(statuses(&scratch), ["interrupted"]);

    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    client.load(&scratch.session_id());
    client.until(|client| client.said().contains("/continue goes on with it"));
    client.wire.close();
    scratch.run(&["exec", "--continue", "/continue"]).exits(0);
    assert_eq!(statuses(&scratch), ["interrupted", "done"]);
}
