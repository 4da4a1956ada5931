//! The parts of one edit that make no sense alone are one decision.

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch, assert_has};
use serde_json::json;

use crate::{decide_all, edit, numbered_lines, patch, read, turn, write};

const BARE: &str = "start();\nload();\nsave();\nend();\n";
const GUARDED: &str = "start();\ntry {\nload();\nsave();\n} catch (e) {}\nend();\n";

fn reviewing(scratch: &Scratch, mode: &str, change: Reply) -> Editor {
    let mut editor = Editor::start(scratch, mode);
    editor.open("a");
    turn(scratch, &mut editor, "go", [read("a"), change]);
    editor
}

fn decide(editor: &mut Editor, decision: &str, index: usize) {
    let id = editor.hunks("a")[index]["id"].clone();
    editor.ask("_pillion/review/decide", json!({ "decision": decision, "hunks": [id] }));
}

/// Any decision on either of the change's two hunks must leave the old text or the new, and no hunk.
#[track_caller]
fn check_is_one_decision(old: &str, new: &str, change: impl Fn() -> Reply) {
    let decisions = [
        ("suggest", "accept", new),
        ("suggest", "reject", old),
        ("auto-edit", "revert", old),
        ("auto-edit", "keep", new),
    ];
    for (index, (mode, decision, expected)) in [0, 1, 1, 0].into_iter().zip(decisions) {
        let scratch = Scratch::with(&[("a", old)]);
        let mut editor = reviewing(&scratch, mode, change());
        assert_eq!(editor.hunks("a").len(), 2);
        decide(&mut editor, decision, index);
        assert_eq!((editor.hunks("a").len(), editor.text("a")), (0, expected), "{decision}");
    }
}

#[test]
fn a_short_edit_is_one_decision() {
    let old = "total = 0\nfor item in items:\n    check(item)\n    total += item\n";
    let new = "total = []\nfor item in items:\n    check(item)\n    total.append(item)\n";
    check_is_one_decision(old, new, || edit("a", old, new));
}

#[test]
fn both_ends_of_a_block_are_one_decision_however_far_apart() {
    let body = numbered_lines(20);
    let new = format!("try {{\n{body}}} catch (e) {{}}\n");
    check_is_one_decision(&body, &new, || write("a", &new));
    check_is_one_decision(&body, &new, || {
        patch("*** Update File: a\n@@\n+try {\n line 1\n line 2\n@@\n line 20\n+} catch (e) {}")
    });
}

#[test]
fn independent_changes_are_decided_apart() {
    let old = format!("first();\n{}first();\n", numbered_lines(8));
    let new = old.replace("first", "second");
    let every_match =
        json!({ "path": "a", "old_string": "first", "new_string": "second", "replace_all": true });
    for change in [write("a", &new), edit("a", &old, &new), Reply::tool("edit", every_match)] {
        let scratch = Scratch::with(&[("a", &old)]);
        let mut editor = reviewing(&scratch, "suggest", change);
        decide(&mut editor, "accept", 0);
        assert_eq!((editor.hunks("a").len(), editor.text("a")), (1, &*old.replacen("first", "second", 1)));
    }
}

#[test]
fn each_match_of_several_lines_is_one_decision() {
    let scratch = Scratch::with(&[("a", "lock\nwork\nunlock\n\nlock\nwork\nunlock\n")]);
    let every_match = json!({ "path": "a", "old_string": "lock\nwork\nunlock", "new_string": "enter\nwork\nleave", "replace_all": true });
    let mut editor = reviewing(&scratch, "suggest", Reply::tool("edit", every_match));
    decide(&mut editor, "accept", 3);
    assert_eq!(editor.text("a"), "lock\nwork\nunlock\n\nenter\nwork\nleave\n");
    assert_eq!(editor.hunks("a").len(), 2);
}

#[test]
fn typing_between_the_parts_and_a_restart_leave_them_linked() {
    let scratch = Scratch::with(&[("a", BARE)]);
    let mut editor = reviewing(&scratch, "suggest", write("a", GUARDED));
    editor.replace("a", "load();", "load(1);\nmine();");
    editor.save("a");
    assert_has!(editor.hunks_at("a", &[1, 4])[1], "Part 2 of 2.");
    editor.wire.close();

    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    editor.hunks_at("a", &[1, 4]);
    editor.pick("a", 4, "Accept hunk (2 parts)");
    editor.hunks_at("a", &[]);
    assert_eq!(editor.text("a"), GUARDED.replace("load();", "load(1);\nmine();"));
}

#[test]
fn typing_in_one_part_holds_back_the_others_until_it_is_decided() {
    let old = "a = 1\nkept\nb = 1\n";
    for (way_out, expected) in
        [("Replace my text", "a = 2\nkept\nb = 2\n"), ("Reject hunk", "a = 7\nkept\nb = 1\n")]
    {
        let scratch = Scratch::with(&[("a", old)]);
        let mut editor = reviewing(&scratch, "suggest", edit("a", old, "a = 2\nkept\nb = 2\n"));
        editor.replace("a", "1", "7");
        decide_all(&mut editor, "accept");
        assert_eq!(editor.text("a"), "a = 7\nkept\nb = 1\n");
        assert!(editor.titles("a", 2).iter().all(|title| !title.starts_with("Accept")));

        editor.pick("a", 0, way_out);
        let is_left = way_out == "Reject hunk";
        editor.until_hunks_say("a", if is_left { &["Proposed: b = 2"] } else { &[] });
        assert_eq!(editor.text("a"), expected);
    }
}

#[test]
fn a_revised_part_stays_linked_and_makes_decisions_on_the_others_stale() {
    let scratch = Scratch::with(&[("a", BARE)]);
    let mut editor = reviewing(&scratch, "suggest", write("a", GUARDED));
    let stale = editor.action("a", 1, "Accept hunk");
    turn(&scratch, &mut editor, "log it", [edit("a", "(e) {}", "(e) { log(e); }")]);
    editor.run(&stale);
    editor.hear("out of date");
    decide(&mut editor, "accept", 0);
    assert_eq!(editor.text("a"), GUARDED.replace("(e) {}", "(e) { log(e); }"));
}
