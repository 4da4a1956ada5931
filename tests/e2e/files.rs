//! The file tools, on disk.

use std::fs;
use std::os::unix::fs::symlink;

use pillion_scripted_model::Reply;
use pillion_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{edit, read, results, shell, write};

#[test]
fn an_existing_file_must_be_read_first() {
    let scratch = Scratch::with(&[("a", "old\n")]);
    let results = results(
        &scratch,
        [edit("a", "old", "new"), write("a", "new"), write("deep/new", "1"), edit("deep/new", "1", "2")],
    );
    assert_has!(results[0], "Read a before editing");
    assert_has!(results[1], "Read it before replacing");
    assert_eq!((scratch.read("a"), scratch.read("deep/new")), ("old\n".into(), "2".into()));
}

#[test]
fn a_write_merges_over_what_changed_since_the_read() {
    let scratch = Scratch::with(&[("a", "1\n2\n")]);
    let results = results(
        &scratch,
        [read("a"), shell("echo 3 >> a"), write("a", "one\n2\n"), shell("echo x > a"), write("a", "y\n2\n")],
    );
    assert_has!(results[4], "was changed meanwhile");
    assert_eq!(scratch.read("a"), "x\n");
    let scratch = Scratch::with(&[("a", "1\n2\n")]);
    crate::results(&scratch, [read("a"), shell("echo 3 >> a"), write("a", "one\n2\n")]);
    assert_eq!(scratch.read("a"), "one\n2\n3\n");
}

#[test]
fn a_change_of_line_endings_is_not_in_the_way_of_the_next_edit() {
    for (before, converted, after) in [
        ("1\n2\n", r"1\r\n2\r\nmine\r\n", "one\r\n2\r\nmine\r\n"),
        ("1\r\n2\r\n", r"1\n2\nmine\n", "one\n2\nmine\n"),
    ] {
        for change in [edit("a", "1", "one"), write("a", "one\n2\n")] {
            let scratch = Scratch::with(&[("a", before)]);
            results(&scratch, [read("a"), shell(&format!("printf '{converted}' > a")), change]);
            assert_eq!(scratch.read("a"), after);
        }
    }
}

#[test]
fn after_a_restart_a_write_needs_the_text_that_was_read() {
    let scratch = Scratch::with(&[("same", "1\n"), ("changed", "1\n")]);
    results(&scratch, [read("same"), read("changed")]);
    scratch.write("changed", "1\nmine\n");
    scratch.model.script([
        write("same", "2\n"),
        write("changed", "2\n"),
        edit("changed", "1", "3"),
        crate::done(),
    ]);
    scratch.run(&["exec", "--continue", "go"]).exits(0);
    assert_eq!((scratch.read("same"), scratch.read("changed")), ("2\n".into(), "3\nmine\n".into()));
}

#[test]
fn a_link_does_not_lead_out_of_the_workspace() {
    let scratch = Scratch::with(&[]);
    fs::write(scratch.top.join("private"), "marker").unwrap();
    symlink("../private", scratch.path("link")).unwrap();
    symlink("../planted", scratch.path("dangling")).unwrap();
    symlink("..", scratch.path("up")).unwrap();
    let grep = Reply::tool("grep", json!({ "pattern": "marke." }));
    let results =
        results(&scratch, [read("link"), read("missing/../up/private"), write("dangling", "x"), grep]);
    results[..3].iter().for_each(|result| assert_has!(result, "outside the workspace"));
    assert_eq!(results[3], "No matches.");
    assert!(!scratch.top.join("planted").exists());
}

#[test]
fn secrets_and_denied_files_stay_out_of_reads_and_searches() {
    let scratch =
        Scratch::with(&[("app/.env", "KEY=marker"), ("private/a", "KEY=marker"), ("a", "KEY=public")]);
    scratch.configure("permissions.deny = [\"read(private/**)\"]");
    let results = results(
        &scratch,
        [read("app/.env"), read("private/a"), Reply::tool("grep", json!({ "pattern": "KEY" }))],
    );
    assert_eq!(results[2], "a:1:KEY=public\n");
    assert_lacks!(scratch.model.last().body, "marker");
}

#[test]
fn list_and_grep_honour_globs_and_ignore_files() {
    let files = [
        (".gitignore", "out/\n"),
        ("out/a.rs", "hit"),
        (".git/x", "hit"),
        ("src/a.rs", "no\r\nhit\r\n"),
        ("b.py", "hit\n"),
    ];
    let calls = Reply::tool("list", json!({}))
        .call("list", json!({ "pattern": "*.rs" }))
        .call("list", json!({ "path": "src", "pattern": "src/*" }))
        .call("grep", json!({ "pattern": "^hit$" }))
        .call("grep", json!({ "pattern": "(?i)HIT", "glob": "*.{py,js}" }))
        .call("list", json!({ "path": "nowhere" }));
    let results = results(&Scratch::with(&files), [calls]);
    let expected = [
        ".gitignore\nb.py\nsrc/\n",
        "src/a.rs\n",
        "src/a.rs\n",
        "b.py:1:hit\nsrc/a.rs:2:hit\n",
        "b.py:1:hit\n",
    ];
    assert_eq!(results[..5], expected);
    assert_has!(results[5], "There is no file nowhere.");
}

#[test]
fn every_truncation_is_stated_and_nothing_hangs() {
    let scratch = Scratch::with(&[("long", &"line\n".repeat(3000)), ("wide", &"é".repeat(5000))]);
    let calls = Reply::tool("read", json!({ "path": "long", "limit": 3000 }))
        .call("read", json!({ "path": "long", "offset": 3000, "limit": 5 }))
        .call("read", json!({ "path": "wide" }))
        .call("grep", json!({ "pattern": "line" }))
        .call("read", json!({ "path": "pipe" }))
        .call("read", json!({ "path": "." }));
    let results = results(&scratch, [shell("mkfifo pipe"), calls]);
    let expected = [
        "Go on with offset 2001",
        "3000\tline\n",
        "[6000 more bytes on this line]",
        "Stopped at 200",
        "not a file",
        "a folder",
    ];
    results[1..].iter().zip(expected).for_each(|(result, expected)| assert_has!(result, expected));
}

#[test]
fn a_link_does_not_uncover_a_secret() {
    let scratch = Scratch::with(&[("settings/live", "marker"), ("sub/.env", "marker")]);
    symlink("settings/live", scratch.path(".env")).unwrap();
    symlink("sub/.env", scratch.path("AGENTS.md")).unwrap();
    assert_has!(results(&scratch, [read(".env")])[0], "may hold secrets");
    assert_lacks!(scratch.model.last().body, "marker");
}

#[test]
fn a_miss_in_a_minified_file_stays_short() {
    let scratch = Scratch::with(&[("a.js", &"var a=1;".repeat(50_000))]);
    let result = &results(&scratch, [read("a.js"), edit("a.js", "var a = 1", "x")])[1];
    assert!(result.contains("more bytes on this line") && result.len() < 1000, "{}", result.len());
}
