//! Hunks, the user's typing, and what commands wait for.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks, eventually};
use serde_json::json;

use crate::{done, edit, read, shell, turn, write};

const TEXT: &str = "one\ntwo\nthree\nfour\nfive\n";

/// An editor with `a` open, after a turn that changed its first and last lines.
fn after_two_edits(scratch: &Scratch, mode: &str, client: &str) -> Editor {
    scratch.model.script([read("a"), edit("a", "one", "1\n1"), edit("a", "five", "5"), done()]);
    let mut editor = Editor::start_with(scratch, mode, json!({ "clientInfo": { "name": client } }));
    editor.open("a");
    editor.prompt("go");
    editor.hear("Done.");
    editor
}

#[test]
fn one_review_spans_open_closed_and_new_files() {
    let scratch = Scratch::with(&[("open", "1\n"), ("closed", "1\n")]);
    let look = Reply::tool("grep", json!({ "pattern": "2" })).call("list", json!({}));
    let edits =
        [edit("open", "1", "2"), edit("closed", "1", "2"), write("deep/new", "2\n"), write("empty", "")];
    scratch.model.script([read("open"), read("closed")].into_iter().chain(edits).chain([look, done()]));
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("open");
    editor.prompt("go");
    editor.hear("Done. 4 hunks to review.");
    assert_eq!(
        scratch.model.last().contents("tool")[6..],
        ["closed:1:2\ndeep/new:1:2\nopen:1:2\n", "closed\ndeep/\nempty\nopen\n"]
    );
    assert_eq!(editor.hunks_at("closed", &[0]), ["Proposed: 2"]);
    assert_eq!(
        (editor.text("open"), &*scratch.read("closed"), scratch.path("deep").exists()),
        ("1\n", "1\n", false)
    );

    editor.pick("open", 0, "Show pending");
    let page = editor.next_shown();
    assert_has!(editor.text(&page), "--- a/closed\n+++ b/closed\n@@ -1 +1 @@\n-1\n+2\n");
    editor.pick(&page, 0, "Accept all (4 hunks in 4 files)");
    editor.until_text_has(&page, "Nothing waits");
    let on_disk = ["open", "closed", "deep/new", "empty"].map(|name| scratch.read(name));
    assert_eq!((editor.text("open"), on_disk), ("2\n", ["1\n", "2\n", "2\n", ""].map(String::from)));
}

#[test]
fn the_model_hears_each_decision() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = after_two_edits(&scratch, "suggest", "any");
    assert_eq!(editor.titles("a", 0)[..3], ["Accept hunk", "Reject hunk", "Show pending"]);
    assert_eq!(editor.titles("a", 1)[0], "Show pending");
    let accept = editor.action("a", 0, "Accept hunk");
    editor.run(&accept);
    editor.hunks_at("a", &[5]);
    editor.run(&accept);
    editor.hear("out of date");
    editor.prompt("/reject words are fine");
    editor.hunks_at("a", &[]);
    assert_eq!(editor.text("a"), "1\n1\ntwo\nthree\nfour\nfive\n");

    scratch.model.script([done()]);
    editor.prompt("and now?");
    editor.hear("Done.");
    assert_has!(scratch.model.last().told(), "accepted your change at a:1 (`1 1`)");
    assert_has!(
        scratch.model.last().told(),
        "rejected your change at a:6 (`5`). Their reason: words are fine"
    );
    assert_lacks!(scratch.model.last().told(), "changed a:");
}

#[test]
fn typing_moves_a_hunk_or_puts_it_in_conflict() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = after_two_edits(&scratch, "suggest", "any");
    editor.replace("a", "one", "😀 above\none");
    editor.replace("a", "five", "five, mine");
    editor.until(|editor| editor.wire.tail().contains("Conflicts with your typing"));
    editor.hunks_at("a", &[1, 5]);
    assert_eq!(editor.titles("a", 5)[..2], ["Reject hunk", "Replace my text with the proposal"]);
    editor.pick("a", 3, "Accept all (1 hunk");
    editor.hunks_at("a", &[6]);
    assert_eq!(editor.text("a"), "😀 above\n1\n1\ntwo\nthree\nfour\nfive, mine\n");
    editor.pick("a", 6, "Replace my text");
    editor.until_text_has("a", "four\n5\n");
}

#[test]
fn an_edit_that_typing_overtakes_is_merged_and_sent_again() {
    for client in ["honest", "Neovim"] {
        let scratch = Scratch::with(&[("a", TEXT)]);
        let mut editor = after_two_edits(&scratch, "suggest", client);
        editor.holds_edits = true;
        editor.pick("a", 2, "Accept all");
        editor.race_next_edit(|editor| editor.replace("a", "three", "three\ntyped"));
        editor.race_next_edit(|editor| editor.replace("a", "five", "five!"));
        editor.race_next_edit(|_| {});
        editor.hear("Left 1 hunk");
        assert_eq!(editor.text("a"), "1\n1\ntwo\nthree\ntyped\nfour\nfive!\n", "{client}");
        editor.hunks_at("a", &[6]);
    }
}

#[test]
fn an_editor_that_says_applied_and_does_nothing_is_found_out() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = after_two_edits(&scratch, "suggest", "any");
    editor.holds_edits = true;
    editor.pick("a", 0, "Accept hunk");
    editor.until(|editor| !editor.held_edits.is_empty());
    editor.wire.respond(&editor.held_edits[0], json!({ "applied": true }));
    editor.hear("Cannot change a: the editor has not reported it in time");
    assert_eq!(editor.titles("a", 0)[0], "Accept hunk");
}

#[test]
fn typing_while_the_model_thinks_survives_a_whole_file_write() {
    let (scratch, gate) = (Scratch::with(&[("a", TEXT)]), Gate::default());
    let rewrite = Reply::default()
        .hold(&gate)
        .call("write", json!({ "path": "a", "content": TEXT.replace("two", "2") }));
    scratch.model.script([read("a"), rewrite, done()]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    editor.prompt("go");
    editor.until(|_| scratch.model.requests().len() == 2);
    editor.replace("a", "three", "three, mine");
    editor.titles("a", 0);
    gate.open();
    editor.hear("Done.");
    assert_eq!((editor.text("a"), &*scratch.read("a")), ("one\n2\nthree, mine\nfour\nfive\n", TEXT));
}

#[test]
fn applied_hunks_are_kept_reverted_or_undone() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = after_two_edits(&scratch, "auto-edit", "any");
    assert_eq!(editor.hunks_at("a", &[0, 5]), ["Changed from: one", "Changed from: five"]);
    editor.pick("a", 1, "Keep hunk");
    editor.hunks_at("a", &[5]);
    editor.replace("a", "5", "five");
    editor.hunks_at("a", &[]);

    scratch.model.script([edit("a", "two", "2"), write("new", "x\n"), done()]);
    editor.prompt("more");
    editor.hear("Done.");
    editor.pick("a", 0, "Revert all (2 hunks");
    editor.hunks_at("a", &[]);
    editor.hunks_at("new", &[]);
    assert_eq!((editor.text("a"), scratch.path("new").exists()), ("1\n1\ntwo\nthree\nfour\nfive\n", false));
}

#[test]
fn a_proposed_file_can_be_opened_and_accepted_there() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([write("deep/new", "1\n\n2\n"), done()]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.prompt("go");
    editor.hear("Done.");
    editor.open("deep/new");
    assert_eq!(editor.titles("deep/new", 0)[0], "Accept hunk");
    editor.pick("deep/new", 0, "Accept hunk");
    editor.until(|editor| editor.text("deep/new") == "1\n\n2\n");
    editor.save("deep/new");
}

#[test]
fn a_command_waits_for_decisions_then_for_the_save() {
    for (choice, seen) in [("Save and run", "2\nmine\n"), ("Run as is", "1\n"), ("Allow once", "2\nmine\n")] {
        let scratch = Scratch::with(&[("a", "1\n")]);
        scratch.model.script([read("a"), edit("a", "1", "2"), shell("sed -n p a"), done()]);
        let mut editor = Editor::start(&scratch, "suggest");
        editor.open("a");
        editor.append("a", "\nmine");
        editor.prompt("go");
        editor.hear("first review a");
        assert!(editor.titles("a", 0).iter().all(|title| !title.starts_with("Allow")));
        editor.pick("a", 0, "Accept hunk");
        editor.hear("first save a");
        if choice == "Allow once" {
            editor.save("a");
            editor.hear("Allow?");
        }
        editor.pick("a", 0, choice);
        editor.hear("Done.");
        let report = scratch.model.last().report();
        assert_eq!((&report["output"], &*scratch.read("a")), (&json!(seen), seen));
        assert_eq!(report["unsaved_files"], if choice == "Run as is" { json!(["a"]) } else { json!(null) });
    }
}

#[test]
fn full_auto_saves_only_files_without_the_users_typing() {
    let scratch = Scratch::with(&[("clean", "1\n"), ("typed", "1\n")]);
    scratch.model.script([
        read("clean"),
        read("typed"),
        edit("clean", "1", "2"),
        edit("typed", "1", "2"),
        shell("cat clean typed"),
        done(),
    ]);
    let mut editor = Editor::start(&scratch, "full-auto");
    editor.open("clean");
    editor.open("typed");
    editor.append("typed", "\nmine");
    editor.prompt("go");
    editor.hear(":w!");
    editor.hear("Done.");
    let report = scratch.model.last().report();
    assert_eq!((&report["output"], &report["unsaved_files"]), (&json!("2\n1\n"), &json!(["typed"])));
}

#[test]
fn a_clean_buffer_loses_to_a_newer_disk() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.model.script([shell("echo 2 >> a"), read("a"), edit("a", "2", "two"), done()]);
    let mut editor = Editor::start(&scratch, "full-auto");
    editor.open("a");
    editor.prompt("go");
    editor.hear("Done.");
    assert_eq!((scratch.model.last().contents("tool")[1], editor.text("a")), ("1\t1\n2\t2\n", "1\ntwo\n"));
}

#[test]
fn proposals_come_back_after_a_crash_at_their_new_place() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = after_two_edits(&scratch, "suggest", "any");
    editor.kill_pillion();
    scratch.write("a", format!("zero\n{TEXT}"));
    let mut editor = Editor::start(&scratch, "suggest");
    editor.hear("2 hunks from last time");
    editor.hunks_at("a", &[1, 5]);
    editor.pick("a", 5, "Accept hunk");
    editor.hunks_at("a", &[1]);
    assert_eq!(scratch.read("a"), "zero\none\ntwo\nthree\nfour\n5\n");
}

#[test]
fn a_save_that_is_reported_late_or_falsely_loses_no_typing() {
    // Helix's text can be older than its last change, and Neovim reports `:w other` as a save.
    for (on_disk, reported) in
        [("one\ntwo\nsaved\n", "one\ntwo\nsaved\n"), ("one\ntwo\n", "one\nmine\ntwo\nsaved\n")]
    {
        let scratch = Scratch::with(&[("a", "one\ntwo\n")]);
        scratch.model.script([read("a"), edit("a", "two", "2"), done()]);
        let mut editor = Editor::start(&scratch, "auto-edit");
        editor.open("a");
        editor.append("a", "\nsaved");
        editor.replace("a", "one", "one\nmine");
        editor.titles("a", 0);
        scratch.write("a", on_disk);
        editor.wire.notify(
            "textDocument/didSave",
            json!({ "textDocument": { "uri": editor.uri("a") }, "text": reported }),
        );
        editor.prompt("go");
        editor.hear("Done.");
        assert_eq!(editor.text("a"), "one\nmine\n2\nsaved\n");
    }
}

#[test]
fn an_edit_never_goes_to_a_place_that_the_model_did_not_mean() {
    for (old, new, typed, told) in [
        ("two", "2", "one\nmine\nthree\ntwo\n", "was changed meanwhile"),
        ("one\n", "one\nadded\n", "one\nadded\ntwo\nthree\nmine\n", "no difference"),
    ] {
        let scratch = Scratch::with(&[("a", "one\ntwo\nthree\n")]);
        scratch.model.script([read("a"), done(), edit("a", old, new), done()]);
        let mut editor = Editor::start(&scratch, "auto-edit");
        editor.open("a");
        editor.prompt("look");
        editor.hear("Done.");
        editor.replace("a", "one\ntwo\nthree\n", typed);
        editor.prompt("edit");
        editor.hear("Done.");
        assert_eq!(editor.text("a"), typed);
        assert_has!(scratch.model.last().result(), told);
    }
}

#[test]
fn an_insertion_whose_surroundings_are_gone_is_not_accepted_with_the_rest() {
    let scratch = Scratch::with(&[("a", TEXT), ("moved", "1\n")]);
    scratch.model.script([
        read("a"),
        read("moved"),
        edit("a", "two\n", "two\nnew\n"),
        edit("moved", "1\n", "1\n2\n"),
        done(),
    ]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    editor.prompt("go");
    editor.hear("Done.");
    editor.replace("a", "two\nthree\n", "");
    std::fs::remove_file(scratch.path("moved")).unwrap();
    editor.pick("a", 0, "Accept all (1 hunk");
    editor.hear("no longer exists");
    assert_eq!((editor.text("a"), scratch.path("moved").exists()), ("one\nfour\nfive\n", false));
}

#[test]
fn a_revert_while_a_command_asks_holds_the_command_again() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.model.script([read("a"), edit("a", "1", "2"), shell("sed -n p a"), done()]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    editor.prompt("go");
    editor.hear("first save a");
    editor.save("a");
    editor.hear("Allow?");
    editor.pick("a", 0, "Revert hunk");
    editor.hunks_at("a", &[]);
    editor.pick("a", 0, "Allow once");
    editor.hear("first save a");
    editor.save("a");
    editor.hear("Done.");
    assert_eq!(scratch.model.last().report()["output"], "1\n");
}

#[test]
fn closing_a_second_name_of_a_file_keeps_the_first() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    std::os::unix::fs::symlink("a", scratch.path("link")).unwrap();
    scratch.model.script([read("a"), done()]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    editor.append("a", " mine");
    editor.open("link");
    editor.close("link");
    editor.prompt("go");
    editor.hear("Done.");
    assert_eq!(scratch.model.last().result(), "1\t1 mine\n");
}

#[test]
fn an_edit_is_sent_again_after_a_change_that_changed_nothing() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = after_two_edits(&scratch, "suggest", "any");
    editor.holds_edits = true;
    editor.pick("a", 4, "Accept hunk");
    editor.race_next_edit(|editor| editor.replace("a", "two", "two"));
    editor.race_next_edit(|_| {});
    assert_eq!(editor.text("a"), TEXT.replace("five", "5"));
}

#[test]
fn three_decisions_give_one_result_in_every_order() {
    let decisions = [("one", "Accept hunk"), ("three", "Reject hunk"), ("five", "Accept hunk")];
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let scratch = Scratch::with(&[("a", TEXT)]);
        let mut editor = Editor::start(&scratch, "suggest");
        editor.open("a");
        turn(&scratch, &mut editor, "go", [read("a"), write("a", "1\n1\n1\n1\n1\n1\ntwo\n3\nfour\n5\n")]);
        for (done, (word, title)) in order.map(|at| decisions[at]).into_iter().enumerate() {
            let line = editor.text("a").lines().position(|line| line == word).unwrap();
            editor.pick("a", line as u32, title);
            eventually(|| (editor.hunks("a").len() == 2 - done).then_some(()).ok_or(format!("{order:?}")));
        }
        assert_eq!(editor.text("a"), "1\n1\n1\n1\n1\n1\ntwo\nthree\nfour\n5\n", "{order:?}");
    }
}

#[test]
fn one_file_is_decided_apart_from_the_others() {
    let scratch = Scratch::with(&[("a", TEXT), ("b", "1\n")]);
    let mut editor = after_two_edits(&scratch, "suggest", "any");
    assert!(editor.titles("a", 2).iter().all(|title| !title.contains(" file (")));
    turn(&scratch, &mut editor, "more", [read("b"), edit("b", "1", "2")]);
    editor.pick("a", 2, "Accept file (2 hunks)");
    editor.hunks_at("a", &[]);
    editor.prompt("/reject a no");
    editor.hear("a has no proposal");
    editor.prompt("/reject b not this one");
    editor.hunks_at("b", &[]);
    turn(&scratch, &mut editor, "and now", []);
    assert_has!(scratch.model.last().told(), "rejected your change at b:1 (`2`). Their reason: not this one");
    assert_eq!([editor.text("a"), &scratch.read("b")], ["1\n1\ntwo\nthree\nfour\n5\n", "1\n"]);
}

#[test]
fn applied_hunks_in_unsaved_text_come_back_when_that_does() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = after_two_edits(&scratch, "auto-edit", "any");
    let unsaved = format!("mine\n{}", editor.text("a"));
    editor.kill_pillion();
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.prompt("/resume");
    editor.hear("Resumed");
    assert_eq!(Vec::from_iter(editor.hunks("a").iter().map(|hunk| hunk["kind"].clone())), ["proposed"; 2]);
    editor.open_with("a", unsaved);
    editor.hunks_at("a", &[1, 6]);
    editor.pick("a", 0, "Revert all");
    editor.until(|editor| editor.text("a") == format!("mine\n{TEXT}"));
}

#[test]
fn undoing_a_reversion_brings_the_hunk_back_and_a_rewind_still_takes_it() {
    let scratch = Scratch::with(&[("a", TEXT)]);
    let mut editor = after_two_edits(&scratch, "auto-edit", "any");
    editor.pick("a", 0, "Revert hunk");
    editor.hunks_at("a", &[4]);
    editor.undo();
    editor.hunks_at("a", &[0, 5]);
    crate::rewind_in(&mut editor);
    assert_eq!(editor.text("a"), TEXT);
}
