//! A session and its review go from one editor to another.

use pillion_testkit::{AcpClient, Editor, Scratch, assert_has};
use serde_json::json;

use crate::{done, edit, read, turn};

/// An editor in which `a` and `b` have a proposal each.
fn proposed(scratch: &Scratch) -> Editor {
    let mut editor = Editor::start(scratch, "suggest");
    turn(
        scratch,
        &mut editor,
        "go",
        [read("a"), edit("a", "one", "ONE"), read("b"), edit("b", "two", "TWO")],
    );
    editor
}

#[test]
fn what_one_editor_decides_or_proposes_holds_in_the_other() {
    let scratch = Scratch::with(&[("a", "one\n"), ("b", "two\n"), ("c", "three\n")]);
    let mut first = proposed(&scratch);
    let mut second = Editor::start(&scratch, "suggest");
    second.hear("2 hunks from last time");
    second.open("a");
    second.pick("a", 0, "Reject hunk");
    second.hunks_at("a", &[]);
    second.prompt(&format!("/resume {}", scratch.session_id()));
    second.hear("Resumed");
    turn(&scratch, &mut second, "more", [read("c"), edit("c", "three", "THREE")]);
    first.hear("Done.");

    turn(&scratch, &mut first, "look", [read("a"), read("c")]);
    assert_eq!(scratch.model.last().contents("tool").iter().rev().nth(1), Some(&"1\tone\n"));
    assert_has!(scratch.model.last().result(), "THREE");
    first.hunks_at("a", &[]);
    first.hunks_at("c", &[0]);

    // The one that ends last must not bring a rejected hunk back.
    second.open("b");
    second.pick("b", 0, "Reject hunk");
    second.hunks_at("b", &[]);
    second.wire.close();
    first.wire.close();
    Editor::start(&scratch, "suggest").hear("1 hunk from last time");
}

#[test]
fn an_acp_editor_is_asked_about_the_proposals_and_exec_leaves_them() {
    for (kind, text, told) in [("allow_once", "ONE\n", "accepted"), ("reject_once", "one\n", "rejected")] {
        let scratch = Scratch::with(&[("a", "one\n"), ("b", "two\n")]);
        proposed(&scratch).wire.close();
        scratch.model.script([done(), done(), done()]);
        assert_has!(
            scratch.run(&["exec", "--continue", "go"]).exits(0).stderr,
            "proposals for a, b are not in"
        );
        assert_has!(scratch.model.last().told(), "you see the files without them");

        let mut client = AcpClient::connect(&scratch, &[], json!({}));
        client.load(&scratch.session_id());
        let prompt = client.begin("go on");
        let question = client.question();
        assert_eq!(question["params"]["toolCall"]["content"][1]["newText"], "TWO\n");
        client.choose(&question, kind);
        client.finish(prompt);
        assert_eq!(scratch.read("a"), text);
        assert_has!(scratch.model.last().told(), &format!("{told} your change at b:1"));
        client.prompt("there is nothing more to ask");

        let mut editor = Editor::start(&scratch, "suggest");
        editor.prompt("/resume");
        turn(&scratch, &mut editor, "back here", []);
        assert_eq!(editor.hunks("a").len(), 0);
    }
}

#[test]
fn an_acp_editor_settles_the_proposals_that_another_editor_still_shows() {
    let scratch = Scratch::with(&[("a", "one\n"), ("b", "two\n")]);
    let mut editor = proposed(&scratch);
    editor.hunks_at("a", &[0]);
    scratch.model.script([done()]);
    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    client.load(&scratch.session_id());
    let prompt = client.begin("go on");
    let question = client.question();
    client.choose(&question, "allow_once");
    client.finish(prompt);
    assert_eq!(scratch.read("a"), "ONE\n");
    editor.hunks_at("a", &[]);
}
