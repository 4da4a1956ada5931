//! What an `@` brings into a prompt, and its completion.

use std::os::unix::fs::symlink;

use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{done, edit, numbered_lines, turn};

/// What the model is told for this prompt, and what the user is.
fn sent(scratch: &Scratch, prompt: &str) -> (String, String) {
    scratch.model.script([done()]);
    let run = scratch.run(&["exec", prompt]).exits(0);
    (scratch.model.last().told(), run.progress().to_owned())
}

#[test]
fn files_lines_and_folders_come_with_the_prompt() {
    let files = [
        ("a.rs", &*numbered_lines(30)),
        ("b c.rs", "spaced\n"),
        ("src/deep/x.rs", ""),
        ("src/out.o", ""),
        (".gitignore", "*.o\n"),
    ];
    let scratch = Scratch::with(&files);
    let (told, notices) =
        sent(&scratch, "See @a.rs:10-11, (@\"b c.rs\") and @src. Ask @someone about `@a.rs`.");
    let expected = "<file path=\"a.rs\" lines=\"10-11\">\nline 10\nline 11\n</file>\n<file path=\"b c.rs\">\nspaced\n</file>\n\
                    <folder path=\"src\">\nsrc/deep/x.rs\n</folder>\n</pillion>";
    assert!(told.ends_with(expected) && notices.is_empty(), "{told}{notices}");

    // A mention counts as reading.
    scratch.model.script([edit("a.rs", "line 30", "last"), done()]);
    scratch.run(&["exec", "Fix @a.rs's last line"]).exits(0);
    assert!(scratch.read("a.rs").ends_with("last\n"));
}

#[test]
fn what_cannot_be_attached_is_said_and_the_prompt_goes_on() {
    let scratch = Scratch::with(&[
        (".env", "KEY=marker"),
        ("a", "1\n"),
        ("binary", "marker\0"),
        ("big", &"marker\n".repeat(20_000)),
    ]);
    std::fs::write(scratch.top.join("outside"), "marker").unwrap();
    symlink("../outside", scratch.path("link")).unwrap();
    scratch.write("live", "marker");
    symlink("live", scratch.path("id_rsa")).unwrap();
    let (told, notices) = sent(
        &scratch,
        "@id_rsa @.env @link @../outside @missing.rs @a:5 @binary @big @selection @diagnostics @diff",
    );
    let reasons = [
        "hide it",
        "hide it",
        "outside the",
        "outside the",
        "no such file",
        "no such lines",
        "a binary file",
        "told of none",
        "forwards none",
        "no git",
    ];
    assert_eq!(notices.lines().count(), reasons.len(), "{notices}");
    notices.lines().zip(reasons).for_each(|(notice, reason)| assert_has!(notice, reason));
    assert_has!(told, "pointed at big. Look at it with your tools");
    assert_lacks!(told, "marker");
}

#[test]
fn the_selection_and_the_diff_are_the_editors() {
    let scratch =
        Scratch::with(&[("a", "1\n2\n"), ("gone", "old\n"), (".env", "KEY=1\n"), ("same", "1\n")]).in_git();
    scratch.write(".env", "KEY=marker\n");
    scratch.write("untracked", "new\n");
    scratch.write("same", "1\n");
    std::fs::remove_file(scratch.path("gone")).unwrap();
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    editor.append("a", " unsaved");
    editor.actions_in("a", [1, 2, 1, 9], json!({ "diagnostics": [] }));
    turn(&scratch, &mut editor, "Review @diff and @selection", []);
    let told = scratch.model.last().told();
    for part in [
        "-2\n+2 unsaved\n",
        "--- a/gone\n+++ /dev/null",
        "+++ b/untracked",
        "<file path=\"a\" lines=\"2-2\">\nunsaved\n</file>",
    ] {
        assert_has!(told, part);
    }
    ["marker", "same"].into_iter().for_each(|part| assert_lacks!(told, part));
}

fn labels(editor: &mut Editor, name: &std::path::Path, line: usize, column: usize) -> Vec<Value> {
    let at = json!({ "textDocument": { "uri": editor.uri(name) }, "position": { "line": line, "character": column } });
    let items = editor.ask("textDocument/completion", at)["items"].as_array().cloned().unwrap_or_default();
    items.iter().map(|item| item["textEdit"]["newText"].clone()).collect()
}

#[test]
fn completion_is_fuzzy_honours_ignore_files_and_keeps_out_of_code() {
    let names = ["src/main_loop.rs", "docs/my plan.md", "target/main_loop.rs", "main_loop.pem"];
    let scratch = Scratch::with(&[(".gitignore", "target/\n"), ("code", "@mnlo\n# ai: like @mnlo\n")]);
    names.iter().for_each(|name| scratch.write(name, ""));
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("code");
    assert_eq!(labels(&mut editor, "code".as_ref(), 0, 5), [""; 0]);
    assert_eq!(labels(&mut editor, "code".as_ref(), 1, 16), ["@src/main_loop.rs"]);

    let chat = editor.open_chat();
    let line = editor.text(&chat).lines().count() - 1;
    editor.append(&chat, "/rew @plan @di");
    assert_eq!(labels(&mut editor, &chat, line, 4), ["/rewind"]);
    assert_eq!(labels(&mut editor, &chat, line, 10), ["@\"docs/my plan.md\""]);
    assert_eq!(labels(&mut editor, &chat, line, 14)[..2], ["@diagnostics", "@diff"]);
}

#[test]
fn a_large_folder_gives_a_bounded_answer() {
    let scratch = Scratch::with(&[("many/a/b/c/needle.rs", "")]);
    (0..3000).for_each(|number| scratch.write(&format!("many/{number}.rs"), ""));
    let mut client = AcpClient::start(&scratch, "suggest");
    let mut items =
        |query| client.call("_pillion/mentions", json!({ "query": query }))["result"]["items"].clone();
    assert_eq!(
        (items("rs").as_array().unwrap().len(), &items("needle")[0]["text"]),
        (50, &json!("many/a/b/c/needle.rs"))
    );
    assert_has!(sent(&scratch, "@many").0, "[Stopped at 300 entries.]");
}
