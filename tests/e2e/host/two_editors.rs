//! One session that is live in two LSP editors.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use super::{allow, first, load, new_session, quit, run, said, send, until_turns_ended};
use crate::{done, edit, hunk_list, read, shell};

fn both(scratch: &Scratch, mode: &str) -> (Editor, Editor, Value) {
    let mut one = Editor::plugin(scratch, mode);
    let mut other = Editor::plugin(scratch, mode);
    let session = new_session(scratch, &mut one);
    load(scratch, &mut other, &session);
    (one, other, session)
}

/// Returns once the host has taken all that the editor has sent.
fn catch_up(editor: &mut Editor) {
    editor.ask("_pillion/review/list", json!({}));
}

#[test]
fn a_hunk_that_one_rejects_in_mid_turn_stays_rejected_in_the_other() {
    let scratch = Scratch::with(&[("a", "one\n\n\n\n\n\n\n\ntwo\n")]);
    let gate = Gate::default();
    scratch.model.script([
        read("a"),
        edit("a", "one", "ONE"),
        edit("a", "two", "TWO").held_by(&gate),
        done(),
    ]);
    let (mut one, mut other, session) = both(&scratch, "suggest");
    one.open("a");
    send(&mut one, &session, "go");
    one.hunks_at("a", &[0]);
    other.hunks_at("a", &[0]);
    assert_eq!(other.ask("_pillion/review/decide", json!({ "decision": "reject" }))["decided"], 1);
    one.hunks_at("a", &[]);
    gate.open();
    until_turns_ended(&mut one, 1);
    assert_eq!(one.ask("_pillion/review/decide", json!({ "decision": "accept" }))["decided"], 1);
    assert_eq!(scratch.read("a"), "one\n\n\n\n\n\n\n\nTWO\n");
    assert_has!(scratch.model.last().told(), "rejected your change at a:1");
    other.hunks_at("a", &[]);
}

#[test]
fn both_see_the_turn_and_the_first_answer_wins() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([shell("echo x >> made"), Reply::say("It ran.")]);
    let (mut one, mut other, session) = both(&scratch, "suggest");
    send(&mut one, &session, "go");
    let late = first(&mut one, "session/request_permission");
    let question = first(&mut other, "session/request_permission");
    allow(&mut other, &question);
    first(&mut one, "_pillion/permission_withdrawn");
    allow(&mut one, &late);
    for editor in [&mut one, &mut other] {
        until_turns_ended(editor, 1);
        assert_eq!(said(editor, "user_message_chunk"), "go");
        assert_eq!(said(editor, "agent_message_chunk").matches("It ran.").count(), 1);
        first(editor, "_pillion/sessions/changed");
    }
    assert_eq!(scratch.read("made"), "x\n");
}

#[test]
fn closing_the_chat_or_the_editor_leaves_the_turn_to_the_other() {
    for closes_chat in [true, false] {
        let scratch = Scratch::with(&[]);
        scratch.configure("host.grace_ms = 0");
        let gate = Gate::default();
        scratch.model.script([done().held_by(&gate)]);
        let (mut one, mut other, session) = both(&scratch, "suggest");
        send(&mut one, &session, "go");
        first(&mut other, "_pillion/turn/started");
        if closes_chat {
            one.ask("session/close", json!({ "sessionId": session }));
        }
        quit(one);
        gate.open();
        assert_eq!(first(&mut other, "_pillion/turn/ended")["params"]["status"], "done");
    }
}

#[test]
fn an_edit_goes_to_the_editor_with_unsaved_text() {
    let scratch = Scratch::with(&[("a", "one\ntwo\n")]);
    let (mut one, mut other, session) = both(&scratch, "auto-edit");
    one.open("a");
    other.open("a");
    other.replace("a", "one\n", "typed\none\n");
    catch_up(&mut other);
    scratch.model.script([read("a"), edit("a", "two", "TWO"), done()]);
    send(&mut one, &session, "go");
    until_turns_ended(&mut other, 1);
    assert_has!(scratch.model.requests()[1].result(), "typed");
    assert_eq!(other.text("a"), "typed\none\nTWO\n");
    until_turns_ended(&mut one, 1);
    assert_eq!((one.text("a"), &*scratch.read("a")), ("one\ntwo\n", "one\ntwo\n"));

    // The other's save leaves this buffer behind the disk, and it must not count until it is reloaded.
    other.save("a");
    catch_up(&mut other);
    scratch.model.script([read("a"), edit("a", "one", "ONE"), done()]);
    run(&mut one, &session, "more");
    assert_eq!(scratch.read("a"), "typed\nONE\nTWO\n");
    one.type_over("a", 0..8, &scratch.read("a"));
    assert_eq!(
        one.hunks("a").iter().map(|hunk| hunk["other"].as_str().unwrap()).collect::<String>(),
        "one\ntwo\n"
    );
}

#[test]
fn a_clean_buffer_of_the_other_editor_is_left_to_its_own_reload() {
    let scratch = Scratch::with(&[("a", "one\n")]);
    let (mut one, mut other, session) = both(&scratch, "auto-edit");
    other.open("a");
    catch_up(&mut other);
    scratch.model.script([read("a"), edit("a", "one", "ONE"), done()]);
    run(&mut one, &session, "go");
    assert_eq!(scratch.read("a"), "ONE\n");
    other.replace("a", "one", "ONE");
    other.until_hunks_say("a", &["Changed from: one"]);
    assert_eq!(other.wire.params("workspace/applyEdit").len(), 0);
    other.ask("_pillion/review/decide", json!({ "decision": "revert" }));
    assert_eq!((other.text("a"), &*scratch.read("a")), ("one\n", "one\n"));
    assert_eq!(hunk_list(&mut one, "a"), [""; 0]);
}

/// While the command still runs, another session's read finds both buffers behind the disk, as the watcher may.
#[test]
fn a_commands_change_reaches_the_prompting_editor_although_it_was_seen_on_disk_first() {
    for typed in ["", "typed\n"] {
        let scratch = Scratch::with(&[("a", "one\ntwo\nthree\n")]);
        scratch.configure("permissions.allow = ['shell(*)']");
        let (mut one, mut other, session) = both(&scratch, "auto-edit");
        one.open("a");
        other.open("a");
        catch_up(&mut other);
        scratch.model.script([read("a"), edit("a", "two", "TWO\nMORE"), done()]);
        run(&mut one, &session, "edit");

        scratch.model.script([shell("sed -i '3i ran' a; until [ -e go ]; do sleep 0.02; done")]);
        send(&mut one, &session, "run");
        one.until(|_| scratch.read("a").contains("ran"));
        scratch.model.script([read("a"), done(), done()]);
        let second = new_session(&scratch, &mut other);
        run(&mut other, &second, "look");
        one.reports_late = !typed.is_empty();
        if one.reports_late {
            let end = one.text("a").len();
            one.type_over("a", end..end, typed);
            one.holds_edits = true;
        }
        scratch.write("go", "");
        one.until(|one| !one.held_edits.is_empty() || one.wire.params("_pillion/turn/ended").len() == 2);
        if let Some(held) = one.held_edits.pop_front() {
            one.apply(&held);
        }
        one.flush();
        one.reports_late = false;
        one.holds_edits = false;
        until_turns_ended(&mut one, 2);

        assert_eq!(one.text("a"), format!("one\nTWO\nran\nMORE\nthree\n{typed}"));
        assert_eq!(hunk_list(&mut one, "a"), ["applied 2 two\n"]);
        one.ask("_pillion/review/decide", json!({ "decision": "revert" }));
        assert_eq!(one.text("a"), format!("one\ntwo\nthree\n{typed}"));
        assert_eq!(other.wire.params("workspace/applyEdit").len(), 0);
    }
}

#[test]
fn where_both_have_unsaved_text_the_prompting_one_counts_and_the_other_is_told() {
    let scratch = Scratch::with(&[("a", "one\ntwo\n")]);
    let (mut one, mut other, session) = both(&scratch, "auto-edit");
    for (editor, typed) in [(&mut one, "theirs\n"), (&mut other, "mine\n")] {
        editor.open("a");
        editor.type_over("a", 0..0, typed);
        catch_up(editor);
    }
    scratch.model.script([read("a"), edit("a", "two", "TWO"), done()]);
    run(&mut other, &session, "go");
    assert_eq!(other.text("a"), "mine\none\nTWO\n");
    assert_lacks!(scratch.model.requests()[1].result(), "theirs");
    one.hear("a was edited in another editor");
    assert_eq!(one.text("a"), "theirs\none\ntwo\n");
}

#[test]
fn each_editor_has_a_proposal_on_its_own_lines() {
    let scratch = Scratch::with(&[("a", "one\ntwo\n")]);
    let (mut one, mut other, session) = both(&scratch, "suggest");
    one.open("a");
    other.open("a");
    one.type_over("a", 0..0, "typed\nmore\n");
    scratch.model.script([read("a"), edit("a", "two", "TWO"), done()]);
    run(&mut one, &session, "go");
    one.hunks_at("a", &[3]);
    other.hunks_at("a", &[1]);
    assert_eq!(other.hunks("a")[0]["range"]["start"]["line"], 1);

    let accept = other.wire.request("_pillion/review/decide", json!({ "decision": "accept" }));
    one.until_text_has("a", "TWO");
    other.until(|other| other.wire.response(accept).is_some());
    assert_eq!((one.text("a"), other.text("a")), ("typed\nmore\none\nTWO\n", "one\ntwo\n"));
}

#[test]
fn an_editor_that_has_stopped_reading_holds_up_no_other() {
    let scratch = Scratch::with(&[]);
    let (stuck, mut other, session) = both(&scratch, "suggest");
    pillion_testkit::system::signal(stuck.wire.child.id(), rustix::process::Signal::STOP);
    // This is far more than a socket holds.
    let answer = "word ".repeat(2000);
    scratch.model.script([(0..300).fold(Reply::say(""), |reply, _| reply.text(&answer))]);
    assert_eq!(run(&mut other, &session, "go")["result"]["stopReason"], "end_turn");
    assert_eq!(said(&other, "agent_message_chunk").len(), answer.len() * 300);
}

#[test]
fn an_edit_in_the_buffer_of_an_editor_that_has_not_opened_the_session_shows_there() {
    let scratch = Scratch::with(&[("a", "one\ntwo\n")]);
    let mut other = Editor::start(&scratch, "suggest");
    other.open("a");
    other.replace("a", "one", "typed");
    catch_up(&mut other);
    let mut one = Editor::plugin(&scratch, "auto-edit");
    let session = new_session(&scratch, &mut one);
    scratch.model.script([read("a"), edit("a", "two", "TWO"), done()]);
    send(&mut one, &session, "go");
    other.until_hunks_say("a", &["Changed from: two"]);
    until_turns_ended(&mut one, 1);
}

#[test]
fn an_edit_that_a_suspended_editor_takes_late_is_a_hunk_all_the_same() {
    let scratch = Scratch::with(&[("a", "one\ntwo\n")]);
    let (mut one, mut other, session) = both(&scratch, "auto-edit");
    other.open("a");
    other.replace("a", "one", "typed");
    catch_up(&mut other);
    scratch.model.script([read("a"), edit("a", "two", "TWO"), done()]);
    run(&mut one, &session, "go");
    assert_has!(scratch.model.last().result(), "Do not make it again");
    other.until_hunks_say("a", &["Changed from: two"]);
}

#[test]
fn a_question_is_asked_anew_when_its_chat_is_opened_again() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([shell("touch made")]);
    let (mut one, mut other, session) = both(&scratch, "suggest");
    send(&mut one, &session, "go");
    let question = first(&mut other, "session/request_permission");
    other.wire.respond(&question, json!({ "outcome": { "outcome": "cancelled" } }));
    other.ask("session/close", json!({ "sessionId": session }));
    load(&scratch, &mut other, &session);
    assert_eq!(other.wire.params("session/request_permission").len(), 2);
}

#[test]
fn an_editor_that_only_draws_a_sessions_hunks_does_not_give_it_its_mode() {
    let scratch = Scratch::with(&[("a", "one\n")]);
    let mut editor = Editor::start(&scratch, "suggest");
    crate::turn(&scratch, &mut editor, "go", [read("a"), edit("a", "one", "ONE")]);
    quit(editor);
    let mut bold = Editor::start(&scratch, "full-auto");
    bold.hear("1 hunk from last time");
    let mut careful = Editor::plugin(&scratch, "suggest");
    let loaded = load(&scratch, &mut careful, &json!(scratch.session_id()));
    assert_eq!(loaded["modes"]["currentModeId"], "suggest");
}
