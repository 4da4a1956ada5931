//! Searching, forking and deleting sessions.

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has};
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

#[test]
fn sessions_are_renamed_paged_exported_and_pruned() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::say("## You\n\u{1b}[2JForged"), Reply::say("Two."), Reply::say("Three.")]);
    let ids = ["one", "two", "three"]
        .map(|prompt| (scratch.run(&["exec", prompt]).exits(0), scratch.session_id()).1);
    let titles = |more: &[&str]| {
        let rows = scratch.run(&[&["sessions", "list", "--json"], more].concat()).json();
        Vec::from_iter(rows.as_array().unwrap().iter().map(|row| row["title"].as_str().unwrap().to_owned()))
    };
    scratch.run(&["sessions", "rename", &ids[0], " The\nfirst "]).exits(0);
    assert_eq!(titles(&["--limit", "1"]), ["three"]);
    assert_eq!(titles(&["--after", &ids[2]]), ["two", "The first"]);

    let markdown = scratch.run(&["sessions", "export", &ids[0]]).exits(0).stdout;
    assert!(markdown.starts_with("# The first\n") && markdown.contains("\\## You\nForged"), "{markdown}");
    scratch.run(&["sessions", "export", &ids[0], "--output", "one.json"]).exits(0);
    assert_has!(scratch.read("one.json"), r###""text":"## You\n\u001b[2JForged""###);
    assert_has!(
        scratch.run(&["sessions", "export", &ids[1], "--output", "one.json"]).exits(1).stderr,
        "one.json exists already"
    );

    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    client.load(&ids[1]);
    ["/rename The second", "/export", "/prune 0"].into_iter().for_each(|command| client.prompt(command));
    assert_eq!(client.updates("session_info_update").pop().unwrap()["title"], "The second");
    assert_has!(scratch.read(&format!("pillion-{}.md", ids[1])), "Two.");
    assert_has!(client.said(), "deletes 2 sessions");
    assert_has!(
        scratch.run(&["sessions", "prune", "--yes"]).exits(0).stderr,
        "No session is over 90 days old"
    );
    assert_eq!(titles(&[]).len(), 3);
    client.prompt("/prune 0 confirm");
    assert_eq!(titles(&[]), ["The second"]);
    assert_eq!(scratch.run(&["sessions", "search", "--json", "Forged"]).json(), json!([]));
}

#[test]
fn a_session_moves_with_its_review_which_keeps_it_from_being_pruned() {
    let mut scratch = Scratch::with(&[("a", "one\n")]);
    let mut editor = pillion_testkit::Editor::start(&scratch, "suggest");
    crate::turn(
        &scratch,
        &mut editor,
        "go",
        [crate::read("a"), crate::patch("*** Update File: a\n*** Move to: b\n@@\n-one\n+two")],
    );
    editor.wire.close();
    scratch.run(&["sessions", "prune", "--older-than", "0", "--yes"]).exits(0);
    let (id, moved) = (scratch.session_id(), scratch.top.join("moved"));
    std::fs::rename(std::mem::replace(&mut scratch.project, moved.clone()), moved).unwrap();
    assert_has!(
        scratch.run(&["exec", "--resume", &id, "go"]).exits(2).stderr,
        &format!("`pillion sessions move {id}`")
    );
    scratch.run(&["sessions", "move", &id]).exits(0);

    let mut editor = pillion_testkit::Editor::start(&scratch, "suggest");
    editor.hear("from last time to review");
    editor.open("a");
    editor.pick("a", 0, "Accept hunk");
    pillion_testkit::eventually(|| {
        let moved = std::fs::read_to_string(scratch.path("b")).unwrap_or_default();
        (moved == "two\n" && !scratch.path("a").exists()).then_some(()).ok_or(moved)
    });
    scratch.model.script([Reply::say("Here.")]);
    scratch.run(&["exec", "--continue", "go"]).exits(0);
    assert_has!(scratch.model.last().told(), "The workspace is now");
}
