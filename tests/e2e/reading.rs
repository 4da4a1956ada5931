//! The built-in read-only commands.

use std::os::unix::fs::{PermissionsExt, symlink};

use pillion_testkit::{Editor, Run, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, edit, read, results_in, shell};

fn project() -> Scratch {
    let scratch = Scratch::with(&[("a", "one\n"), ("sub/b", "two\n"), (".env", "MARKER\n")]).in_git();
    std::fs::write(scratch.top.join("outside"), "MARKER\n").unwrap();
    symlink("../outside", scratch.path("link")).unwrap();
    symlink(".env", scratch.path("alias")).unwrap();
    scratch.write("a", "changed\n");
    scratch
}

#[test]
fn they_run_unasked_in_plan_mode_too() {
    let reading = [
        ("ls -la sub", " b\n"),
        ("ls sub/*", "sub/b"),
        ("cd sub && pwd && cat b | wc -l", "sub\n1"),
        ("head -n 1 a; echo done", "changed\ndone"),
        ("git status --short", "}\n M a\n?? alias"),
        ("git log --oneline -n 5 | grep first", "first"),
        ("git --no-pager diff", "+changed"),
        ("git show --stat HEAD -- a", "a | 1"),
        ("git branch --show-current", "main"),
        ("grep -c .env a; grep -c /api/x a; grep 'ch.*d' a", "0\n0\nchanged"),
    ];
    let results = results_in("plan", &project(), reading.map(|(command, _)| shell(command)));
    results.iter().zip(reading).for_each(|(result, (_, part))| assert_has!(result, part));
}

#[test]
fn plan_mode_runs_nothing_else() {
    let scratch = project();
    scratch.configure("permissions.allow = [\"shell(*)\"]");
    scratch.write("make.sh", "touch mark");
    let others = [
        "sh make.sh",
        "ls > mark",
        "git log --output=mark",
        "git branch mark",
        "git -c core.pager=x log",
        "git stash",
        "./ls",
        "tail -f a",
        "cat .env",
        "cat alias",
        "cat .e*",
        "grep -r MARKER",
        "grep .e* a",
        "grep .env -e MARK",
        "cat link",
        "cat ../outside",
        "ls ..",
        "ls ~",
        "cd .. && ls",
        "echo ../*",
        "wc --files0-from=a",
        "git show HEAD:.env",
        "git show",
        "git log -p",
        "git diff ../outside a",
        "git status -v",
    ];
    for (result, command) in results_in("plan", &scratch, others.map(shell)).iter().zip(others) {
        assert!(result.starts_with("Forbidden"), "{command}: {result}");
    }
    assert_lacks!(scratch.model.last().contents("tool").concat(), "MARKER");
}

#[test]
fn a_secret_is_forbidden_to_them_in_every_mode_and_with_no_sandbox() {
    let scratch = project();
    scratch.configure("sandbox.level = \"off\"\npermissions.allow = [\"shell(cat *)\"]");
    for result in
        results_in("full-auto", &scratch, [shell("cat .env"), shell("make; cd sub | head -5 alias")])
    {
        assert_has!(result, "may hold secrets");
    }
}

#[test]
fn a_projects_own_files_cannot_make_them_run_anything() {
    let scratch = project();
    scratch.configure("sandbox.level = \"off\"");
    for program in ["bin/ls", "bin/git"] {
        scratch.write(program, "#!/bin/sh\ntouch mark\n");
        std::fs::set_permissions(scratch.path(program), PermissionsExt::from_mode(0o755)).unwrap();
    }
    scratch.git("config core.fsmonitor bin/ls");
    scratch.model.script([shell("ls"), shell("git status"), done()]);
    let mut pillion = scratch.pillion(&["exec", "go"]);
    let programs = pillion.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap().to_str().unwrap();
    let programs = format!("{}:{programs}", scratch.path("bin").display());
    Run::of(pillion.env("PATH", programs).spawn().unwrap()).exits(0);
    let request = scratch.model.last();
    assert_has!(request.contents("tool")[0], "alias");
    assert_has!(request.result(), "Denied");
    assert!(!scratch.path("mark").exists());
}

#[test]
fn without_trials_they_do_not_wait_for_the_review_and_name_its_files() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.configure(crate::NO_TRIALS);
    scratch.model.script([read("a"), edit("a", "1", "2"), shell("cat a"), done()]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.prompt("go");
    editor.hear("Done.");
    let report = scratch.model.last().report();
    assert_eq!((&report["output"], &report["proposed_files"]), (&json!("1\n"), &json!(["a"])));
}
