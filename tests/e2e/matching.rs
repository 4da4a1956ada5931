//! Finding the model's text in a file, and stopping a model that cannot.

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has};
use serde_json::json;

use crate::{check_bytes, done, edit, numbered_lines, patch, read, results, shell, write};

#[test]
fn a_makefile_keeps_its_tabs_when_the_model_sends_spaces() {
    let changes = [
        edit("a", "all:\n    cc a\n", "all:\n    cc a\n    cc b\n"),
        edit("a", "cc a", "cc a\n    cc b"),
        write("a", "all:\n    cc a\n    cc b\nclean:\n    rm a\n"),
        patch("*** Update File: a\n all:\n     cc a\n+    cc b"),
    ];
    for change in changes {
        check_bytes(b"all:\n\tcc a\nclean:\n\trm a\n", change, b"all:\n\tcc a\n\tcc b\nclean:\n\trm a\n");
    }
    // Unless that is the change.
    check_bytes(b"f\n\tx\n", write("a", "f\n  x\n"), b"f\n  x\n");
    check_bytes(b"f\n\tx\n", edit("a", "\tx", "  x"), b"f\n  x\n");
}

#[test]
fn a_tolerant_match_changes_only_what_was_meant_and_says_so() {
    let (before, after) = ("say(“hi”)  \r\nx = 1\r\n", "say(“hi”)  \r\nx = 2\r\n");
    let result = check_bytes(
        before.as_bytes(),
        edit("a", "say(\"hi\")\nx = 1", "say(\"hi\")\nx = 2"),
        after.as_bytes(),
    );
    assert_has!(result, "but for trailing space or typography");
}

#[test]
fn a_miss_shows_the_nearest_text_and_two_matches_are_refused() {
    let refused = |bytes: &[u8], change| check_bytes(bytes, change, bytes);
    assert_has!(refused(b"let a = b;\n", edit("a", "let a=b;", "z")), "from line 1, is:\nlet a = b;");
    assert_has!(refused(b"one\n\ntwo\n", edit("a", "one\ntwo", "z")), "is:\none\n\ntwo");
    assert_has!(refused(b"x\ny\nx\n", edit("a", "x", "z")), "lines [1, 3]");
    assert_has!(refused(b"\tx\ny\n\t\tx\n", edit("a", "  x", "  z")), "lines [1, 3]");
}

#[test]
fn the_same_failing_call_three_times_pauses_the_turn() {
    let (scratch, miss) = (Scratch::with(&[("a", "one\n\ntwo\n")]), || edit("a", "one\ntwo", "z"));
    scratch.model.script([read("a"), miss(), read("a"), miss(), miss()]);
    let run = scratch.run(&["exec", "--output", "json", "go"]).exits(1);
    assert_eq!(run.json()["status"], "paused");
    assert_has!(run.stderr.lines().last().unwrap(), "failed three times. Edit a: `old_string` is not in a");

    scratch.model.script([miss(), miss(), miss()]);
    let mut client = AcpClient::connect(&scratch, &[], json!({}));
    client.load(&scratch.session_id());
    client.prompt("go on");
    assert_eq!(client.said().matches("Paused").count(), 2);
}

#[test]
fn a_test_that_keeps_failing_between_edits_is_no_loop() {
    let scratch = Scratch::with(&[("a", "0\n")]);
    let rounds =
        (0..3).flat_map(|round| [edit("a", &round.to_string(), &(round + 1).to_string()), shell("false")]);
    assert_eq!(results(&scratch, [read("a")].into_iter().chain(rounds)).len(), 7);
}

#[test]
fn a_write_that_drops_most_of_a_file_asks_in_every_mode() {
    let text = numbered_lines(300);
    let elided = format!("{}// ... rest unchanged\n", numbered_lines(200));
    let scratch = Scratch::with(&[("a", &text), ("short", &numbered_lines(19))]);
    scratch.configure("permissions.allow = [\"write(*)\"]");
    let changes = [
        write("a", "one\n"),
        edit("a", &text[7..], ""),
        patch("*** Delete File: a\n*** Add File: a\n+one"),
        write("a", &elided),
    ];
    let results =
        results(&scratch, [read("a"), read("short"), write("short", "one\n")].into_iter().chain(changes));
    results[3..6].iter().for_each(|result| assert_has!(result, "it drops most of the file"));
    assert_has!(results[6], "it puts a remark in place of code");
    assert_eq!([scratch.read("a"), scratch.read("short")], [&*text, "one\n"]);

    scratch.configure("");
    for (mode, after) in [("suggest", &*text), ("full-auto", "one\n")] {
        scratch.model.script([read("a"), write("a", "one\n"), done()]);
        let mut editor = Editor::start(&scratch, mode);
        editor.prompt("go");
        editor.hear("Allow (it drops most of the file)? Write a");
        assert_eq!(scratch.read("a"), text);
        editor.pick("a", 0, "Allow once");
        editor.hear("Done.");
        assert_eq!(scratch.read("a"), after);
    }
}

#[test]
fn what_was_approved_lands_and_a_formatters_changes_are_told_apart() {
    let scratch = Scratch::with(&[("a", "all:\n\tcc a\nx=1\n")]);
    let mut client = AcpClient::start(&scratch, "suggest");
    let format = Reply::given({
        let path = scratch.path("a");
        move |_| {
            assert_eq!(std::fs::read_to_string(&path).unwrap(), "all:\n\tcc b\nx=1\n");
            std::fs::write(path, "all:\n\tcc b\nx = 1\n").unwrap();
            Reply::tool("list", json!({}))
        }
    });
    scratch.model.script([read("a"), edit("a", "    cc a", "    cc b"), format, done()]);
    let turn = client.begin("go");
    let question = client.question();
    assert_eq!(question["params"]["toolCall"]["content"][0]["newText"], "all:\n\tcc b\nx=1\n");
    client.choose(&question, "allow_once");
    client.finish(turn);
    assert_has!(
        scratch.model.last().told(),
        "such as a formatter, changed a:\n@@ -2,2 +2,2 @@\n \tcc b\n-x=1\n+x = 1\n"
    );
}
