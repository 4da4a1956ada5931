//! An editor goes away in mid-turn, and comes back.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use super::{
    allow, first, load, new_session, quit, run, said, send, statuses, until_state, until_turns_ended,
};
use crate::{background, done, edit, read, shell, turn};

#[test]
fn a_plugin_gets_the_stream_and_the_queue_back_with_nothing_twice() {
    let scratch = Scratch::with(&[("a", "one\n")]);
    let gate = Gate::default();
    let answer = Reply::say("Before ").hold(&gate).text("and after.");
    scratch.model.script([Reply::say("Earlier. "), read("a"), answer, Reply::say(" Then that.")]);
    let mut editor = Editor::plugin(&scratch, "suggest");
    let session = new_session(&scratch, &mut editor);
    run(&mut editor, &session, "zero;");
    send(&mut editor, &session, "first;");
    editor.until(|editor| said(editor, "agent_message_chunk").contains("Before"));
    send(&mut editor, &session, "second;");
    first(&mut editor, "_pillion/queue/changed");
    editor.wire.kill();

    let mut editor = Editor::plugin(&scratch, "suggest");
    let listed = editor.ask("session/list", json!({}));
    assert_eq!(listed["sessions"][0]["_meta"]["pillion"]["state"], "running");
    assert_eq!(editor.wire.params("session/update").len(), 0, "nothing comes before the session is opened");
    load(&scratch, &mut editor, &session);
    assert_eq!(said(&editor, "agent_message_chunk"), "Earlier. Before ");
    assert_eq!(editor.wire.params("_pillion/turn/started")[0]["id"], "first;");
    assert_eq!(editor.wire.params("_pillion/queue/changed")[0]["messages"][0]["id"], "second;");
    gate.open();
    until_turns_ended(&mut editor, 3);
    assert_eq!(said(&editor, "agent_message_chunk"), "Earlier. Before and after. Then that.");
    assert_eq!(said(&editor, "user_message_chunk"), "zero;first;second;");
    let updates = editor.wire.params("session/update");
    assert_eq!(updates.iter().filter(|params| params["update"]["sessionUpdate"] == "tool_call").count(), 1);
    assert_eq!(scratch.model.requests().len(), 4);
    assert_eq!(statuses(&scratch), ["done"; 3]);
}

#[test]
fn a_load_at_any_point_of_a_stream_has_each_word_once() {
    let scratch = Scratch::with(&[]);
    let words = Vec::from_iter((0..400).map(|number| format!("{number} ")));
    let pause = std::time::Duration::from_millis(1);
    scratch.model.script([words.iter().fold(Reply::say(""), |reply, word| reply.text(word).pause(pause))]);
    let mut sender = Editor::plugin(&scratch, "suggest");
    let mut joiner = Editor::plugin(&scratch, "suggest");
    let session = new_session(&scratch, &mut sender);
    send(&mut sender, &session, "go");
    first(&mut sender, "_pillion/turn/started");
    while joiner.wire.params("_pillion/turn/ended").is_empty() {
        let id = joiner.wire.request(
            "session/load",
            json!({ "sessionId": session, "cwd": scratch.project, "mcpServers": [] }),
        );
        joiner.until(|joiner| joiner.wire.response(id).is_some());
        let is_prompt = |message: &serde_json::Value| {
            message["params"]["update"]["sessionUpdate"] == "user_message_chunk"
        };
        let replay_start = joiner.wire.received.iter().rposition(is_prompt).unwrap();
        joiner.wire.received.drain(..replay_start);
        joiner.ask("_pillion/task/list", json!({}));
        assert!(words.concat().starts_with(&said(&joiner, "agent_message_chunk")), "{}", joiner.wire.tail());
    }
    assert_eq!(said(&joiner, "agent_message_chunk"), words.concat());
}

#[test]
fn a_question_and_a_task_wait_for_the_plugins_return() {
    let scratch = Scratch::with(&[]);
    scratch.configure("permissions.allow = ['shell(sleep *)']");
    scratch.model.script([background("sleep 600"), shell("touch made"), done()]);
    let mut editor = Editor::plugin(&scratch, "suggest");
    let session = new_session(&scratch, &mut editor);
    send(&mut editor, &session, "go");
    first(&mut editor, "session/request_permission");
    quit(editor);
    until_state(&scratch, "waiting");

    let mut editor = Editor::plugin(&scratch, "suggest");
    load(&scratch, &mut editor, &session);
    let task = first(&mut editor, "_pillion/task/changed");
    assert_eq!(json!([task["params"]["command"], task["params"]["state"]]), json!(["sleep 600", "running"]));
    let question = first(&mut editor, "session/request_permission");
    assert!(!scratch.path("made").exists());
    allow(&mut editor, &question);
    until_turns_ended(&mut editor, 1);
    assert!(scratch.path("made").exists());
    assert_eq!(editor.wire.params("session/request_permission").len(), 1);
}

#[test]
fn a_stock_editor_finds_its_turn_its_hunks_and_its_question_again() {
    let scratch = Scratch::with(&[("a", "one\n")]);
    scratch.model.script([read("a"), edit("a", "one", "ONE"), shell("cp a b"), done()]);
    let mut editor = Editor::start(&scratch, "suggest");
    let chat = editor.open_chat();
    editor.prompt("change it");
    until_state(&scratch, "waiting");
    quit(editor);

    let mut editor = Editor::start(&scratch, "suggest");
    editor.hear("Still running: change it");
    assert_eq!(editor.open_chat(), chat);
    editor.until_text_has(&chat, "cp a b");
    assert_eq!(editor.text(&chat).matches("change it").count(), 1);
    editor.open("a");
    editor.hunks_at("a", &[0]);
    editor.pick("a", 0, "Accept hunk");
    editor.until_text_has("a", "ONE");
    editor.save("a");
    editor.hear("Allow");
    editor.pick("a", 0, "Allow");
    editor.hear("Done.");
    assert_eq!(scratch.read("b"), "ONE\n");
}

#[test]
fn with_no_editor_an_edit_goes_to_the_disk() {
    let scratch = Scratch::with(&[("a", "one\n")]);
    let gate = Gate::default();
    scratch.model.script([read("a"), edit("a", "one", "ONE").held_by(&gate), done()]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    editor.prompt("go");
    editor.until(|_| scratch.model.requests().len() == 2);
    quit(editor);
    gate.open();
    scratch.wait_for_processes(0);
    assert_eq!(scratch.read("a"), "ONE\n");
    assert_eq!(statuses(&scratch), ["done"]);
    Editor::start(&scratch, "auto-edit").until_hunks_say("a", &["Changed from: one"]);
}

#[test]
fn an_edit_that_the_editor_never_answered_is_made_once_after_it_has_gone() {
    let scratch = Scratch::with(&[("a", "one\n")]);
    scratch.model.script([read("a"), edit("a", "one", "one two"), done()]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    editor.holds_edits = true;
    editor.prompt("go");
    editor.until(|editor| !editor.held_edits.is_empty());
    editor.wire.kill();
    scratch.wait_for_processes(0);
    assert_eq!(scratch.read("a"), "one two\n");
}

#[test]
fn an_edit_that_was_only_in_a_lost_buffer_is_a_proposal_unless_the_buffer_comes_back() {
    for (keeps_host, comes_back) in [(true, false), (true, true), (false, false), (false, true)] {
        let scratch = Scratch::with(&[("a", "one\ntwo\nthree\n")]);
        let mut editor = Editor::start(&scratch, "auto-edit");
        editor.open("a");
        editor.replace("a", "three", "typed");
        turn(&scratch, &mut editor, "go", [read("a"), edit("a", "one", "ONE")]);
        if keeps_host {
            editor.prompt("!sleep 600");
            editor.until(|_| scratch.processes().iter().any(|(_, command)| command.starts_with("sleep")));
        }
        let unsaved = editor.text("a").to_owned();
        quit(editor);
        assert_eq!(scratch.read("a"), "one\ntwo\nthree\n");

        let mut editor = Editor::start(&scratch, "auto-edit");
        editor.until_hunks_say("a", &["Proposed: ONE"]);
        if comes_back {
            editor.open_with("a", unsaved);
            editor.until_hunks_say("a", &["Changed from: one"]);
        } else {
            editor.open("a");
            editor.pick("a", 0, "Accept hunk");
            editor.until(|editor| editor.text("a") == "ONE\ntwo\nthree\n");
        }
    }
}

#[test]
fn a_chat_comes_back_as_it_was_left_but_a_restart_never_raises_its_mode() {
    let scratch = Scratch::with(&[]);
    scratch.configure("models.'script/one'.context_window = 50000");
    let options = |result: &serde_json::Value| {
        let value = |id| {
            result["configOptions"].as_array().unwrap().iter().find(|option| option["id"] == id).unwrap()["currentValue"].clone()
        };
        json!([value("mode"), value("effort")])
    };
    for (mode, after_restart) in [("plan", "plan"), ("full-auto", "suggest")] {
        scratch.model.script([done()]);
        let mut editor = Editor::plugin(&scratch, "suggest");
        let session = new_session(&scratch, &mut editor);
        run(&mut editor, &session, &format!("/mode {mode}"));
        run(&mut editor, &session, "go");
        run(&mut editor, &session, "/effort high");
        let fork = editor.ask("_pillion/session/fork", json!({ "sessionId": session }))["sessionId"].clone();
        editor.ask("session/close", json!({ "sessionId": session }));
        for reopened in [&session, &fork] {
            assert_eq!(options(&load(&scratch, &mut editor, reopened)), json!([mode, "high"]));
        }
        quit(editor);
        scratch.wait_for_processes(0);

        let mut editor = Editor::plugin(&scratch, "suggest");
        assert_eq!(options(&load(&scratch, &mut editor, &session)), json!([after_restart, "high"]));
        let updates = editor.wire.params("session/update");
        let meter =
            updates.iter().find(|params| params["update"]["sessionUpdate"] == "usage_update").unwrap();
        assert_eq!(meter["update"]["size"], 50000);
    }
}

#[test]
fn a_message_about_a_session_that_is_not_the_current_one_names_it() {
    let scratch = Scratch::with(&[]);
    let gate = Gate::default();
    scratch.model.script([shell("touch made").held_by(&gate), done()]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.prompt("the first chat");
    editor.until(|_| scratch.model.requests().len() == 1);
    editor.prompt("/new");
    editor.hear("New session.");
    gate.open();
    assert_has!(editor.hear("touch made"), "[the first chat]");
    editor.prompt("/sessions");
    assert_has!(editor.hear("the first chat"), "[waiting]");
    editor.prompt("/mode");
    editor.open("a");
    editor.hear("suggest");
    editor.pick("a", 0, "Allow once: Run `touch made` [the first chat]");
    assert_has!(editor.hear("Done."), "[the first chat] Done.");
    scratch.model.script([done()]);
    editor.prompt("the second chat");
    assert_lacks!(editor.hear("Done."), "[");
}
