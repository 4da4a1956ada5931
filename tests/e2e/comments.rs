//! Comments on hunks, which wait and go to the model together.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{decide_all, done, edit, hunk_list, read, turn, write};

const TEXT: &str = "one\nb\nc\nd\ntwo\n";

/// With `a` open, and proposals on its first line and its last.
fn reviewing(scratch: &Scratch) -> Editor {
    let mut editor = Editor::start(scratch, "suggest");
    editor.open("a");
    turn(scratch, &mut editor, "go", [read("a"), edit("a", "one", "ONE"), edit("a", "two", "TWO")]);
    editor
}

fn comment(editor: &mut Editor, argument: &str) {
    editor.prompt(&format!("/comment {argument}"));
    editor.hear("Noted at");
}

/// Each comment or finding as its first line from one, and its text.
pub fn listed(editor: &mut Editor) -> Vec<String> {
    let described = |one: &Value| {
        format!("{} {}", one["range"]["start"]["line"].as_u64().unwrap() + 1, one["text"].as_str().unwrap())
    };
    editor.ask("_pillion/annotations/list", json!({}))["annotations"]
        .as_array()
        .unwrap()
        .iter()
        .map(described)
        .collect()
}

#[test]
fn they_follow_the_typing_and_go_once_with_the_next_prompt() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = reviewing(&scratch);
    editor.pick("a", 4, "Comment on hunk…");
    let chat = editor.next_shown();
    editor.until_text_has(&chat, "/comment a:5 ");
    comment(&mut editor, "a:5 Why shout?");
    comment(&mut editor, "a:1 Keep it small.");
    editor.type_over("a", 0..0, "mine\n");
    assert_eq!(listed(&mut editor), ["6 Why shout?", "2 Keep it small."]);
    let hunks = ["Proposed: ONE", "Proposed: TWO"];
    editor.until_hunks_say(
        "a",
        &[hunks[0], hunks[1], "Your comment: Why shout?", "Your comment: Keep it small."],
    );

    turn(&scratch, &mut editor, "See my remarks", []);
    let told = scratch.model.last().told();
    assert_has!(told, "See my remarks\n\nComment 1, on a:6: Why shout?\nComment 2, on a:2: Keep it small.");
    assert_has!(
        told,
        "<comment number=\"1\" path=\"a\" lines=\"6\">\n<hunk state=\"proposed\">\n-two\n+TWO\n</hunk>\n</comment>"
    );
    editor.until_hunks_say("a", &hunks);
    turn(&scratch, &mut editor, "And more", []);
    assert_eq!(scratch.model.last().told().matches("Why shout?").count(), 1);
}

#[test]
fn they_outlast_a_decision_and_can_be_removed_before_they_are_sent() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = reviewing(&scratch);
    ["a:1 First.", "a:2-3 Second.", "a:5 Third.", "a:5 Fourth."]
        .into_iter()
        .for_each(|argument| comment(&mut editor, argument));
    decide_all(&mut editor, "reject");
    editor.pick("a", 0, "Remove comment: First.");
    editor.prompt("/comments remove 3");
    editor.hear("Removed 1 comment.");
    editor.prompt("/comments");
    editor.hear("1. `a:2-3`: `Second.`");

    scratch.model.script([done()]);
    editor.pick("a", 3, "Send comments (2)");
    editor.hear("Done.");
    let told = scratch.model.last().told();
    ["<lines>\nb\nc\n</lines>", "Comment 2, on a:5: Third.", "-two\n+TWO"]
        .into_iter()
        .for_each(|part| assert_has!(told, part));
    ["First.", "Fourth."].into_iter().for_each(|part| assert_lacks!(told, part));
    editor.prompt("/comments send");
    editor.hear("No comment waits.");
}

#[test]
fn they_follow_a_closed_file_and_count_a_new_files_proposed_lines() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = Editor::start(&scratch, "suggest");
    turn(&scratch, &mut editor, "go", [read("a"), edit("a", "one", "1\n1\n1"), write("new", "x\ny\n")]);
    comment(&mut editor, "a:5 Below.");
    comment(&mut editor, "new:2 Rename y.");
    decide_all(&mut editor, "accept");
    turn(&scratch, &mut editor, "/comments send", []);
    let told = scratch.model.last().told();
    ["on a:7: Below.", "on new:2: Rename y.", "+x\n+y\n</hunk>\n<lines>\ny\n"]
        .into_iter()
        .for_each(|part| assert_has!(told, part));
}

#[test]
fn a_prompt_that_is_refused_or_withdrawn_or_fails_loses_none() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    scratch.configure("[[hooks.turn_start]]\ncommand = '! grep -q password'");
    let mut editor = reviewing(&scratch);
    comment(&mut editor, "a:1 Mind this.");
    editor.prompt("my password");
    editor.hear("A hook refused");
    assert_eq!(listed(&mut editor), ["1 Mind this."]);

    scratch.model.script([Reply::error(401, "Bad day.")]);
    editor.prompt("/comments send");
    editor.hear("Bad day.");

    let gate = Gate::default();
    scratch.model.script([done().held_by(&gate)]);
    editor.prompt("try again");
    comment(&mut editor, "a:5 And this.");
    editor.prompt("/queue later");
    editor.hear("Queued");
    editor.prompt("/withdraw");
    assert_eq!(listed(&mut editor), ["5 And this."]);
    editor.hear("later");
    gate.open();
    editor.hear("Done.");
    assert_has!(scratch.model.last().told(), "Mind this.");
    assert_lacks!(scratch.model.last().told(), "And this.");

    turn(&scratch, &mut editor, "again", []);
    let told = scratch.model.last().told();
    assert_eq!(["Mind this.", "And this."].map(|words| told.matches(words).count()), [1, 1]);
}

#[test]
fn they_show_in_a_second_editor_and_come_back_after_a_restart() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = reviewing(&scratch);
    let mut other = Editor::plugin(&scratch, "suggest");
    other.open("a");
    other.hunks_at("a", &[0, 4]);
    let range = json!({ "start": { "line": 4, "character": 0 }, "end": { "line": 5, "character": 0 } });
    other
        .ask("_pillion/comments/add", json!({ "uri": other.uri("a"), "range": range, "text": "From afar." }));
    other.until(|other| !other.wire.params("_pillion/annotations/changed").is_empty());
    editor.until_hunks_say("a", &["Proposed: ONE", "Proposed: TWO", "Your comment: From afar."]);
    other.wire.close();
    editor.wire.close();
    scratch.run(&["host", "stop"]);

    scratch.write("a", format!("new\n{TEXT}"));
    let mut editor = Editor::start(&scratch, "suggest");
    editor.hear("from last time");
    assert_eq!(listed(&mut editor), ["6 From afar."]);
    turn(&scratch, &mut editor, "go on", []);
    assert_has!(scratch.model.last().told(), "on a:6: From afar.");
    assert_eq!(hunk_list(&mut editor, "a").len(), 2);
}

#[test]
fn an_acp_editor_can_leave_them_and_a_script_can_send_them() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut client = AcpClient::start(&scratch, "suggest");
    scratch.model.script([done(), done()]);
    client.prompt("hello");
    client.prompt("/comment a:2 Explain b.");
    client.wire.close();
    scratch.run(&["exec", "--continue", "/comments send"]).exits(0);
    assert_has!(scratch.model.last().told(), "Comment 1, on a:2: Explain b.");
    assert_has!(scratch.run(&["exec", "--continue", "/comments"]).exits(0).stdout, "No comment waits.");
}

#[test]
fn a_bad_place_is_refused_with_its_cause() {
    let scratch = Scratch::with(&[("a", TEXT), (".env", "KEY=1\n")]);
    let mut editor = Editor::start(&scratch, "suggest");
    for (typed, cause) in [
        ("/comment a:1", "Give the lines and the comment"),
        ("/comment no place", "Give the lines and the comment"),
        ("/comment b:1 x", "There is no file b."),
        ("/comment a:6 x", "a has no line 6."),
        ("/comment a:0 x", "a has no line 0."),
        ("/comment .env:1 x", "Your settings hide .env"),
        ("/comment ../outside:1 x", "outside the workspace"),
        ("/comments remove 1", "There is no comment 1."),
        ("/comments all", "/comments takes"),
    ] {
        editor.prompt(typed);
        editor.hear(cause);
    }
    assert!(listed(&mut editor).is_empty());
}
