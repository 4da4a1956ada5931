//! The check, a goal, Python and subagents on the proposals, and the doors that have no review.

use pillion_scripted_model::Reply;
use pillion_testkit::{assert_has, assert_lacks};
use serde_json::json;

use super::{propose_something, reviewed_files, trying, with_settings};
use crate::{decide_all, done, edit, hunk_list, read, shell, turn, write};

#[test]
#[ignore = "needs the sandbox"]
fn the_check_runs_on_each_proposal() {
    let (scratch, mut editor) = with_settings("check.command = '! grep -H wrong {files}'", &[("a", "old\n")]);
    turn(
        &scratch,
        &mut editor,
        "go",
        [read("a"), edit("a", "old", "wrong"), edit("a", "wrong", "right"), write("b", "wrong\n")],
    );
    let requests = scratch.model.requests();
    assert_has!(
        requests[2].told(),
        "on the proposals, exited with code 1. Some of this may be older than your edits:\n./a:wrong"
    );
    assert_has!(requests[3].told(), "on the proposals, passed.");
    assert_has!(requests[4].told(), "./b:wrong");
    turn(&scratch, &mut editor, "go", [Reply::tool("diagnostics", json!({}))]);
    assert_has!(scratch.model.last().result(), "./b:wrong");
    assert_eq!(scratch.read("a"), "old\n");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_goal_is_met_on_the_proposals() {
    let (scratch, mut editor) = with_settings("", &[("a", "old\n")]);
    scratch.model.script([read("a"), edit("a", "old", "wrong"), done(), edit("a", "wrong", "right"), done()]);
    editor.prompt("/goal Mend it until `sort a | grep -q right`");
    editor.hear("The goal is met: `sort a | grep -q right` passes on the proposals.");
    assert_eq!(scratch.read("a"), "old\n");
}

#[test]
#[ignore = "needs the sandbox"]
fn python_keeps_its_variables_while_the_proposals_change() {
    let (scratch, mut editor) = with_settings("permissions.allow = ['shell(*)']", &[("a", "old\n")]);
    let python = |code: &str| Reply::tool("repl", json!({ "code": code }));
    let replies = [
        python("real = 1"),
        read("a"),
        edit("a", "old", "new"),
        python("seen = open('a').read(); 'real' in dir()"),
        edit("a", "new", "newer"),
        python("open('b', 'w').write(seen + open('a').read())"),
    ];
    turn(&scratch, &mut editor, "go", replies);
    assert_eq!(
        scratch.model.last().contents("tool")[3],
        "[This is a new process, without the earlier variables.]\nFalse"
    );
    assert_eq!(hunk_list(&mut editor, "b"), ["proposed 1 new\nnewer\n"]);

    decide_all(&mut editor, "reject");
    turn(&scratch, &mut editor, "go", [python("open('c', 'w').write(open('a').read())")]);
    assert_eq!(scratch.read("c"), "old\n");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_subagent_tries_its_commands_within_its_scope() {
    let (scratch, mut editor) = trying(&[("mine/a", "old\n"), ("other", "old\n")]);
    let agent = Reply::tool("agent", json!({ "task": "Change it.", "scope": ["mine"] }));
    let replies = [
        agent,
        read("mine/a"),
        edit("mine/a", "old", "new"),
        shell("cp mine/a mine/b; cp mine/a other"),
        done(),
    ];
    turn(&scratch, &mut editor, "go", replies);
    assert_has!(scratch.model.requests()[4].result(), "Read-only file system");
    assert_eq!(reviewed_files(&scratch, &mut editor), ["mine/a", "mine/b"]);
    assert_eq!(hunk_list(&mut editor, "mine/b"), ["proposed 1 new\n"]);
}

#[test]
#[ignore = "needs the sandbox"]
fn exec_tries_a_command_in_a_session_that_an_editor_has_open() {
    let (scratch, mut editor) = with_settings("", &[]);
    propose_something(&scratch, &mut editor);
    let session = scratch.session_id();
    scratch.model.script([shell("sort proposed"), done(), shell("sort proposed"), done()]);
    scratch.run(&["exec", "--resume", &session, "go"]);
    assert_has!(scratch.model.last().result(), "Denied");
    assert_lacks!(scratch.model.last().result(), "something");
    scratch.run(&["exec", "--resume", &session, "--allow", "trial(sort *)", "go"]).exits(0);
    assert_eq!(scratch.model.last().report()["output"], "something\n");
}
