//! Searching, forking and deleting sessions.

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch, assert_has};
use serde_json::json;

use crate::{done, read, turn};

/// One session of two turns.
fn talked() -> (Scratch, String) {
    let scratch = Scratch::with(&[("a", "only in a result\n")]);
    scratch.model.script([read("a"), Reply::say("Die STRASSE heißt 東京, 100% \"so\"."), done()]);
    scratch.run(&["exec", "Ärger im Parser"]).exits(0);
    scratch.run(&["exec", "--continue", "second"]).exits(0);
    let id = scratch.session_id();
    (scratch, id)
}

#[test]
fn search_takes_any_text_and_ignores_case() {
    let (scratch, id) = talked();
    for text in ["äRGER", "strasse", "東", "100% \"s", " second "] {
        assert_eq!(
            scratch.run(&["sessions", "search", text, "--json"]).exits(0).json()[0]["id"],
            id,
            "{text}"
        );
    }
    for text in ["only in a result", "P_rser", "type", "a OR b"] {
        assert_eq!(scratch.run(&["sessions", "search", text, "--json"]).exits(0).json(), json!([]), "{text}");
    }
    let mut editor = Editor::plugin(&scratch, "suggest");
    let found = editor.ask("_pillion/session/search", json!({ "query": "parser", "cwd": scratch.project }));
    assert_eq!(
        json!([found["sessions"][0]["sessionId"], found["sessions"][0]["excerpt"]]),
        json!([id, "Ärger im Parser"])
    );
    let elsewhere = editor.ask("_pillion/session/search", json!({ "query": "parser", "cwd": scratch.home }));
    assert_eq!(elsewhere["sessions"], json!([]));
}

#[test]
fn a_fork_goes_on_from_its_turn_and_leaves_the_original() {
    let (scratch, id) = talked();
    let before = scratch.run(&["sessions", "show", &id, "--json"]).json();
    let fork = scratch.run(&["sessions", "fork", &id, "--turn", "1"]).exits(0).stdout;
    scratch.model.script([done()]);
    scratch.run(&["exec", "--resume", fork.trim(), "other"]).exits(0);
    let requests = scratch.model.requests();
    assert_eq!(requests[3].told(), "Ärger im Parser\nother");
    assert!(requests[3].extends(&requests[1]));
    assert_eq!(scratch.run(&["sessions", "show", &id, "--json"]).json(), before);
    assert_has!(
        scratch.run(&["sessions", "fork", &id, "--turn", "3"]).exits(1).stderr,
        "no turn 3 that has ended"
    );

    let mut editor = Editor::start(&scratch, "suggest");
    for (typed, said) in
        [("/fork", "no conversation"), (&format!("/resume {id}"), "Resumed"), ("/fork", "This is a copy")]
    {
        editor.prompt(typed);
        editor.hear(said);
    }
    turn(&scratch, &mut editor, "third", []);
    assert_has!(scratch.model.last().told(), "second");
    editor.prompt("/sessions THIRD");
    editor.hear("Ärger im Parser (fork): third");
}

#[test]
fn a_deleted_session_is_gone_and_a_running_one_is_kept() {
    let (scratch, id) = talked();
    let fork = scratch.run(&["sessions", "fork", &id]).exits(0).stdout;
    let mut editor = Editor::plugin(&scratch, "suggest");
    scratch.model.script([Reply::say("Working").stall()]);
    editor.ask("session/resume", json!({ "sessionId": id, "cwd": scratch.project }));
    editor
        .wire
        .request("session/prompt", json!({ "sessionId": id, "prompt": [{ "type": "text", "text": "go" }] }));
    editor.until(|editor| json!(editor.wire.received).to_string().contains("Working"));
    assert_has!(scratch.run(&["sessions", "delete", &id]).exits(1).stderr, "is running");

    for deleted in [&fork[..4], &id, &id] {
        editor.ask("session/delete", json!({ "sessionId": deleted }));
    }
    assert_eq!(scratch.session_id(), fork.trim());
    scratch.run(&["sessions", "delete", fork.trim()]).exits(0);
    assert_eq!(scratch.run(&["sessions", "list", "--json"]).json(), json!([]));
}
