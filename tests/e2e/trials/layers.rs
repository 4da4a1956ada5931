//! The layers are bounded in size, and cleaned up.

use std::path::PathBuf;

use pillion_testkit::{Editor, Scratch, assert_has, eventually};
use serde_json::json;

use super::{ALWAYS_TRY, propose_something, report_after, reviewed_files, tried, trying, with_settings};
use crate::{background, shell};

const FILES: &[(&str, &str)] = &[(".gitignore", "out\n")];

fn layers(scratch: &Scratch) -> Vec<PathBuf> {
    std::fs::read_dir(scratch.home.join("layers")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[track_caller]
fn wait_until_removed(scratch: &Scratch) {
    eventually(|| layers(scratch).is_empty().then_some(()).ok_or("a layer is left".to_owned()));
}

fn build(scratch: &Scratch, editor: &mut Editor) {
    propose_something(scratch, editor);
    tried(scratch, editor, "mkdir -p out/locked; echo built > out/locked/a; chmod 500 out/locked");
    assert_eq!(layers(scratch).len(), 1);
}

#[test]
#[ignore = "needs the sandbox"]
fn they_go_with_their_session() {
    let (scratch, mut editor) = trying(FILES);
    build(&scratch, &mut editor);
    editor.ask("session/close", json!({ "sessionId": scratch.session_id() }));
    wait_until_removed(&scratch);
}

#[test]
#[ignore = "needs the sandbox"]
fn they_go_when_pillion_is_killed() {
    let (scratch, mut editor) = trying(FILES);
    build(&scratch, &mut editor);
    report_after(&scratch, &mut editor, [background("while :; do echo > out/$RANDOM; sleep 0.01; done")]);
    editor.kill_pillion();
    wait_until_removed(&scratch);
    scratch.wait_for_processes(0);
}

#[test]
#[ignore = "needs the sandbox"]
fn one_that_a_power_cut_has_left_goes_at_the_next_trial() {
    let (scratch, mut editor) = trying(FILES);
    let left = scratch.home.join("layers/pillion-left");
    std::fs::create_dir_all(&left).unwrap();
    std::fs::write(left.join("lock"), "").unwrap();
    build(&scratch, &mut editor);
    assert!(!left.exists());
}

#[test]
#[ignore = "needs the sandbox"]
fn an_idle_session_gives_up_its_processes_and_keeps_its_build() {
    let (scratch, mut editor) = with_settings(&format!("{ALWAYS_TRY}\ntasks.keep_ms = 1"), FILES);
    build(&scratch, &mut editor);
    eventually(|| {
        scratch
            .processes()
            .iter()
            .all(|(_, line)| !line.contains("__hold"))
            .then_some(())
            .ok_or("a sandbox runs".to_owned())
    });
    assert_eq!(tried(&scratch, &mut editor, "sort out/locked/a proposed"), "built\nsomething\n");
}

#[test]
#[ignore = "needs the sandbox"]
fn output_past_the_limit_is_removed_and_the_proposals_stay() {
    let (scratch, mut editor) = with_settings(&format!("{ALWAYS_TRY}\ntrials.max_mb = 2"), FILES);
    propose_something(&scratch, &mut editor);
    tried(&scratch, &mut editor, "head -c 3000000 /dev/urandom > out; echo made > made");
    wait_until_removed(&scratch);
    editor.until(|editor| editor.wire.tail().contains("Raise `trials.max_mb`"));
    assert_eq!(tried(&scratch, &mut editor, "ls | sort"), "made\nproposed\n");
    assert_eq!(reviewed_files(&scratch, &mut editor), ["made", "proposed"]);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_task_that_passes_twice_the_limit_is_stopped() {
    let (scratch, mut editor) = with_settings(&format!("{ALWAYS_TRY}\ntrials.max_mb = 1"), FILES);
    propose_something(&scratch, &mut editor);
    report_after(&scratch, &mut editor, [background("head -c 3000000 /dev/urandom > out; sleep 600")]);
    wait_until_removed(&scratch);
    report_after(&scratch, &mut editor, [shell("sort proposed")]);
    assert_has!(
        scratch.model.last().told(),
        "was stopped since the trials' output has passed twice its limit"
    );
}
