//! What the user is asked when a command comes while proposals wait.

use pillion_scripted_model::{Model, Reply};
use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use super::{decide_file, report_after, trying, with_settings};
use crate::{decide_all, decisions, done, edit, read, shell, shell_with, write};

const FILES: &[(&str, &str)] = &[("a", "old\n")];

/// Starts a turn that proposes an edit and then makes these calls.
fn propose_and(scratch: &Scratch, editor: &mut Editor, calls: impl IntoIterator<Item = Reply>) {
    scratch.model.script([read("a"), edit("a", "old", "new")].into_iter().chain(calls).chain([done()]));
    editor.open("a");
    editor.prompt("go");
}

/// The answers that are offered, without the command that each names.
fn answers(editor: &mut Editor) -> Vec<String> {
    let titles = editor.titles("a", 1);
    titles.iter().filter_map(|title| Some(title.split_once(": Run `")?.0.to_owned())).collect()
}

#[test]
#[ignore = "needs the sandbox"]
fn a_trial_is_asked_about_each_time_until_the_user_says_always() {
    let (scratch, mut editor) = with_settings("", FILES);
    propose_and(
        &scratch,
        &mut editor,
        ["sort a", "sort -r a", "sort -u a | (read word; echo $word)"].map(shell),
    );
    editor.hear("Waiting, try it or first review a: Run `sort a`");
    assert_eq!(answers(&mut editor), ["Try on the proposals", "Always try", "Accept all and run", "Deny"]);
    editor.pick("a", 1, "Try on the proposals");
    editor.hear("Run `sort -r a`");
    editor.pick("a", 1, "Always try");
    editor.hear("Done.");
    let request = scratch.model.last();
    for result in &request.contents("tool")[2..] {
        assert_has!(*result, "}\nnew\n");
    }
    assert_eq!(decisions(&scratch), ["allowed by user", "allowed by user", "allowed by rule"]);
    assert_eq!((scratch.read("a").as_str(), editor.text("a")), ("old\n", "old\n"));

    // The rule is saved, and allows nothing real.
    decide_all(&mut editor, "reject");
    scratch.model.script([shell("sort a"), done()]);
    editor.prompt("go");
    editor.hear("Allow? Run `sort a`");
    editor.pick("a", 1, "Deny");
    editor.hear("Done.");
    assert_has!(std::fs::read_to_string(scratch.home.join("rules.json")).unwrap(), "trial(*)");
}

#[test]
#[ignore = "needs the sandbox"]
fn what_a_rule_allows_is_tried_unasked() {
    for rule in ["shell(sort *)", "trial(sort a)"] {
        let (scratch, mut editor) = with_settings(&format!("permissions.allow = ['{rule}']"), FILES);
        let report =
            report_after(&scratch, &mut editor, [read("a"), edit("a", "old", "new"), shell("sort a")]);
        assert_eq!(report["output"], "new\n");
        assert_eq!(scratch.entries("decision")[0]["detail"], rule);
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn accept_all_and_run_runs_the_real_command_with_no_further_question() {
    let (scratch, mut editor) = with_settings("", FILES);
    propose_and(&scratch, &mut editor, [shell("cp a copy")]);
    editor.hear("first review a");
    editor.pick("a", 1, "Accept all and run");
    editor.hear("Done.");
    assert_eq!([scratch.read("a"), scratch.read("copy")], ["new\n", "new\n"]);
    assert_lacks!(scratch.model.last().result(), "on_proposals");
}

#[test]
#[ignore = "needs the sandbox"]
fn accept_all_and_run_does_not_save_the_users_typing_unasked() {
    let (scratch, mut editor) = with_settings("", &[("a", "old\n\nend\n")]);
    propose_and(&scratch, &mut editor, [shell("cp a copy")]);
    editor.hear("first review a");
    editor.replace("a", "end", "mine");
    editor.pick("a", 1, "Accept all and run");
    editor.hear("first save a");
    assert_eq!(scratch.read("a"), "old\n\nend\n");
    editor.pick("a", 1, "Save and run");
    editor.hear("Done.");
    assert_eq!(scratch.read("copy"), "new\n\nmine\n");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_command_that_needs_the_real_thing_waits() {
    let calls = [
        shell("git commit -qam change"),
        shell("sort a && git -C . stash"),
        shell_with("sort a", json!({ "network": true })),
        shell_with("sort a", json!({ "unsandboxed": true })),
        shell("echo x > .envrc"),
    ];
    for call in calls {
        let (scratch, mut editor) = trying(FILES);
        let scratch = scratch.in_git();
        propose_and(&scratch, &mut editor, [call]);
        editor.hear("Waiting, first review a");
        assert_eq!(answers(&mut editor), ["Accept all and run", "Deny"]);
        editor.pick("a", 1, "Deny");
        editor.hear("Done.");
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn rules_against_a_command_hold_for_its_trial() {
    let rules = "permissions = { allow = ['trial(*)'], deny = ['shell(rm *)', 'trial(tac *)'], ask = ['shell(sort *)'] }";
    let (scratch, mut editor) = with_settings(rules, FILES);
    propose_and(&scratch, &mut editor, ["rm a", "sort a", "tac a"].map(shell));
    editor.hear("Run `sort a`");
    assert_has!(scratch.model.last().result(), "Forbidden");
    assert_eq!(answers(&mut editor), ["Try on the proposals", "Accept all and run", "Deny"]);
    editor.pick("a", 1, "Deny");
    // A rule against trials only makes the command wait.
    editor.hear("Waiting, first review a: Run `tac a`");
    decide_all(&mut editor, "reject");
    editor.hear("Allow? Run `tac a`");
    editor.pick("a", 1, "Allow once");
    editor.hear("Done.");
    assert_eq!(scratch.model.last().report()["output"], "old\n");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_rejection_with_a_reason_withdraws_the_commands_that_wait() {
    let (scratch, mut editor) = with_settings("", FILES);
    let commands = shell("sort a").call("shell", json!({ "command": "tac a" }));
    propose_and(&scratch, &mut editor, [commands, edit("a", "old", "better"), shell("sort a")]);
    editor.hear("first review a");
    editor.prompt("/reject a Call it better");
    editor.until(|_| scratch.model.requests().len() == 5);
    let request = &scratch.model.requests()[3];
    for result in &request.contents("tool")[2..] {
        assert_has!(*result, "Not run, since the user rejected an edit with a reason");
    }
    assert_has!(request.told(), "Their reason: Call it better");
    assert_has!(request.contents("system")[0], "rejected with a reason, make it anew");

    editor.hear("first review a: Run `sort a`");
    editor.pick("a", 1, "Try on the proposals");
    editor.hear("Done.");
    assert_eq!(scratch.model.last().report()["output"], "better\n");
}

#[test]
#[ignore = "needs the sandbox"]
fn with_no_layer_a_command_waits_and_the_user_is_told_why() {
    let scratch = crate::sandbox::under("landlock", super::ALWAYS_TRY, FILES);
    let mut editor = Editor::start(&scratch, "suggest");
    propose_and(&scratch, &mut editor, [shell("sort a")]);
    editor.hear("Commands cannot be tried on the proposals here, since that needs the full sandbox.");
    editor.hear("Waiting, first review a");
    editor.pick("a", 1, "Accept all and run");
    editor.hear("Done.");
    assert_eq!(scratch.model.last().report()["output"], "new\n");
}

#[test]
#[ignore = "needs the sandbox"]
fn the_reviewer_is_asked_once_however_the_proposals_change() {
    let reviewer = Model::start();
    reviewer.improvise(|_| Reply::say(r#"{"decision":"ask","reason":"I cannot tell."}"#));
    let settings =
        format!("providers.second.base_url = {:?}\nreviewer.model = 'second/small'", reviewer.base_url());
    let (scratch, mut editor) = with_settings(&settings, FILES);
    propose_and(&scratch, &mut editor, [write("b", "more\n"), shell("sort a")]);
    editor.hear("try it or first review a, b");
    decide_file(&mut editor, "b", "accept");
    editor.hear("try it or first review a: ");
    editor.pick("a", 1, "Deny");
    editor.hear("Done.");
    assert_eq!(reviewer.requests().len(), 1);
}
