//! What the review says of the trials that have run on its text.

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch, assert_has, eventually};
use serde_json::json;

use super::{ALWAYS_TRY, decide_file, reviewed_files, trying, with_settings};
use crate::{background, decide_all, edit, read, shell, shell_with, turn, write};

const FILES: &[(&str, &str)] =
    &[("a", "old\n"), ("b", "other\n"), ("check.sh", "grep -q new a\n"), (".gitignore", "out\n")];
const PASSED: &str = "passed: On this text, `sh check.sh` passed.";
const OUTDATED: &str = "outdated: The text has changed since `sh check.sh` passed.";

fn last_run(editor: &mut Editor) -> String {
    let run = &editor.ask("_pillion/review/list", json!({}))["lastRuns"][0];
    run["line"]
        .as_str()
        .map(|line| format!("{}: {line}", run["standing"].as_str().unwrap()))
        .unwrap_or_default()
}

#[track_caller]
fn comes_to_say(editor: &mut Editor, wanted: &str) {
    eventually(|| Some(last_run(editor)).filter(|said| said == wanted).ok_or_else(|| last_run(editor)));
}

fn after_a_passing_trial() -> (Scratch, Editor) {
    let (scratch, mut editor) = trying(FILES);
    turn(&scratch, &mut editor, "go", [read("a"), edit("a", "old", "new"), shell("sh check.sh")]);
    assert_eq!(last_run(&mut editor), PASSED);
    (scratch, editor)
}

#[test]
#[ignore = "needs the sandbox"]
fn a_later_proposal_outdates_it_until_that_is_rejected() {
    let (scratch, mut editor) = after_a_passing_trial();
    turn(&scratch, &mut editor, "go", [write("c", "more\n")]);
    assert_eq!(last_run(&mut editor), OUTDATED);
    decide_file(&mut editor, "c", "reject");
    comes_to_say(&mut editor, PASSED);
    decide_all(&mut editor, "accept");
    comes_to_say(&mut editor, "");
}

#[test]
#[ignore = "needs the sandbox"]
fn accepting_a_part_leaves_it_current_and_rejecting_one_brings_back_the_run_on_that_text() {
    let (scratch, mut editor) = trying(FILES);
    let check = || shell("sh check.sh");
    let replies =
        [write("c", "1\n"), write("d", "2\n"), check(), read("a"), edit("a", "old", "new"), check()];
    turn(&scratch, &mut editor, "go", replies);
    decide_file(&mut editor, "c", "accept");
    turn(&scratch, &mut editor, "go", []);
    assert_eq!(last_run(&mut editor), PASSED);
    decide_file(&mut editor, "a", "reject");
    comes_to_say(&mut editor, "failed: On this text, `sh check.sh` exited with code 1.");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_change_on_disk_outdates_it_but_ignored_output_does_not() {
    let (scratch, mut editor) = after_a_passing_trial();
    scratch.write("out", "built\n");
    turn(&scratch, &mut editor, "go", []);
    assert_eq!(last_run(&mut editor), PASSED);
    scratch.write("b", "changed\n");
    comes_to_say(&mut editor, OUTDATED);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_look_at_the_files_does_not_hide_it_and_a_trial_that_rewrites_says_so() {
    let (scratch, mut editor) = after_a_passing_trial();
    turn(&scratch, &mut editor, "go", [shell("cat a"), shell("sort a")]);
    assert_eq!(last_run(&mut editor), PASSED);
    scratch.write("format.sh", "sed -i s/new/NEW/ a\n");
    turn(&scratch, &mut editor, "go", [shell("sh format.sh")]);
    assert_eq!(last_run(&mut editor), "passed: `sh format.sh` passed, and left this text.");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_failure_that_a_pipe_hides_is_not_called_a_pass() {
    let (scratch, mut editor) = trying(FILES);
    turn(&scratch, &mut editor, "go", [write("c", "more\n"), shell("sh check.sh | tail -3")]);
    let unclear =
        "unclear: On this text, `sh check.sh | tail -3` ran, but its exit code does not tell how it went.";
    assert_eq!(last_run(&mut editor), unclear);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_deleted_file_outdates_it() {
    let (scratch, mut editor) = after_a_passing_trial();
    std::fs::remove_file(scratch.path("b")).unwrap();
    turn(&scratch, &mut editor, "go", []);
    assert_eq!(last_run(&mut editor), OUTDATED);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_trial_whose_text_changed_under_it_says_nothing_of_either_text() {
    let (scratch, mut editor) = trying(FILES);
    scratch.write("slow.sh", "until grep -q newer a; do sleep 0.02; done\n");
    let replies = [read("a"), edit("a", "old", "new"), background("sh slow.sh")];
    turn(&scratch, &mut editor, "go", replies);
    turn(&scratch, &mut editor, "go", [edit("a", "new", "newer"), shell("cat a")]);
    let outdated = "outdated: The text has changed since `sh slow.sh` passed.";
    comes_to_say(&mut editor, outdated);
    turn(&scratch, &mut editor, "go", [edit("a", "newer", "new")]);
    assert_eq!(last_run(&mut editor), outdated);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_pass_that_rests_on_more_than_the_proposals_says_so() {
    let (scratch, mut editor) = after_a_passing_trial();
    turn(&scratch, &mut editor, "go", [shell("chmod +x check.sh"), shell("./check.sh")]);
    let qualified = "On this text, `./check.sh` passed. It also had changes that no proposal holds.";
    assert_eq!(last_run(&mut editor), format!("passed: {qualified}"));
}

#[test]
#[ignore = "needs the sandbox"]
fn a_file_that_is_deleted_while_the_trial_runs_outdates_it() {
    let (scratch, mut editor) = trying(&[("sub/b", "other\n"), ("wait.sh", "read line\n")]);
    let waiting = shell_with("sh wait.sh", json!({ "background": true, "stdin": true }));
    turn(&scratch, &mut editor, "go", [write("c", "more\n"), waiting]);
    std::fs::remove_file(scratch.path("sub/b")).unwrap();
    editor.prompt("/type go on");
    comes_to_say(&mut editor, "outdated: The text has changed since `sh wait.sh` passed.");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_tab_whose_file_has_gone_or_changed_does_not_outdate_it() {
    for on_disk in [None, Some("newer\n")] {
        let (scratch, mut editor) = trying(FILES);
        editor.open("b");
        turn(&scratch, &mut editor, "go", [read("b")]);
        match on_disk {
            Some(text) => scratch.write("b", text),
            None => std::fs::remove_file(scratch.path("b")).unwrap(),
        }
        turn(&scratch, &mut editor, "go", [read("a"), edit("a", "old", "new"), shell("sh check.sh")]);
        assert_eq!(last_run(&mut editor), PASSED);
        scratch.write("b", "other\n");
        turn(&scratch, &mut editor, "go", []);
        assert_eq!(last_run(&mut editor), OUTDATED);
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn the_latest_is_named_after_an_accepted_move_has_left_its_tab_behind() {
    let (scratch, mut editor) = trying(FILES);
    editor.open("b");
    let moving = Reply::tool("edit", json!({ "path": "b", "move_to": "moved" }));
    let replies = [read("a"), edit("a", "old", "new"), read("b"), moving, shell("sh check.sh")];
    turn(&scratch, &mut editor, "go", replies);
    decide_file(&mut editor, "moved", "accept");
    assert!(!scratch.path("b").exists());
    turn(&scratch, &mut editor, "go", [shell("sh check.sh again")]);
    assert_eq!(last_run(&mut editor), "passed: On this text, `sh check.sh again` passed.");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_turn_waits_for_a_slow_trial_and_proposes_what_it_changed() {
    let (scratch, mut editor) = with_settings(&format!("{ALWAYS_TRY}\ntasks.wait_ms = 1"), FILES);
    // A trial sees no file that the test writes later, so only time can hold it back.
    scratch.write("slow.sh", "sleep 2; sed -i s/other/formatted/ b; cat a\n");
    let replies = [read("a"), edit("a", "old", "new"), shell("sh slow.sh"), Reply::say("It runs.")];
    turn(&scratch, &mut editor, "go", replies);
    let told = scratch.model.last().told();
    let result = r#"`sh slow.sh` has ended: {"state":"exited","exit_code":0,"on_proposals":true}"#;
    assert_has!(told, &format!("{result}\nnew\n"));
    assert_has!(told, "Your commands changed b, which is proposed too.");
    assert_eq!(reviewed_files(&scratch, &mut editor), ["a", "b"]);
    assert_eq!(scratch.read("b"), "other\n");
    assert_eq!(last_run(&mut editor), "passed: `sh slow.sh` passed, and left this text.");
}
