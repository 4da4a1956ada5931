//! The lines, context and symbols that `grep` shows.

use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use super::grep;
use crate::{edit, numbered_lines, results, turn};

const PARSER: &str = "\
import tokens

class Parser:
\tdef next(self):
\t\tfirst = 1
\t\ttoken = tokens.take()
\t\tlast = tokens.peek()
\t\treturn token

\tdef rest(self):
\t\treturn tokens.all()

print(tokens)
";

#[test]
fn a_match_comes_under_its_symbol_which_is_named_once() {
    let scratch = Scratch::with(&[("a.py", PARSER), ("b.txt", "tokens\n")]);
    let expected = "\
a.py:1:import tokens
[Parser.next 4-8]
a.py:6:\t\ttoken = tokens.take()
a.py:7:\t\tlast = tokens.peek()
[Parser.rest 10-11]
a.py:11:\t\treturn tokens.all()
[top level]
a.py:13:print(tokens)
b.txt:1:tokens
";
    assert_eq!(results(&scratch, [grep(json!({ "pattern": "tokens" }))]), [expected]);
}

#[test]
fn few_matches_get_lines_of_their_symbol_unasked_however_the_file_is_saved() {
    let expected = "\
[Parser.next 4-8]
5-\t\tfirst = 1
6-\t\ttoken = tokens.take()
a.py:7:\t\tlast = tokens.peek()
8-\t\treturn token
";
    let in_utf16 = format!("\u{feff}{PARSER}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let with_crlf = format!("\u{feff}{}", PARSER.trim_end().replace('\n', "\r\n")).into_bytes();
    for bytes in [PARSER.into(), in_utf16, with_crlf] {
        let scratch = Scratch::with(&[]);
        scratch.write("a.py", bytes);
        let calls = [grep(json!({ "pattern": "peek" })), grep(json!({ "pattern": "peek", "context": 0 }))];
        assert_eq!(
            results(&scratch, calls),
            [expected, "[Parser.next 4-8]\na.py:7:\t\tlast = tokens.peek()\n"]
        );
    }
}

#[test]
fn a_wide_context_stays_near_the_symbol_and_a_definition_is_not_named_twice() {
    let function = |number| format!("def step_{number}():\n{}", "    work()\n".repeat(9));
    let scratch = Scratch::with(&[("a.py", &(0..9).map(function).collect::<String>())]);
    let found = results(&scratch, [grep(json!({ "pattern": "def step_4", "context": 40 }))]).remove(0);
    assert!(found.starts_with("[41-50]\n36-    work()\n") && found.ends_with("\n55-    work()\n"), "{found}");
}

#[test]
fn context_that_overlaps_is_shown_once_and_a_gap_is_marked() {
    let scratch = Scratch::with(&[("a", &numbered_lines(9)), ("b", "line 1\n")]);
    let found = results(&scratch, [grep(json!({ "pattern": "line [1349]", "context": 1 }))]);
    let expected =
        "a:1:line 1\n2-line 2\na:3:line 3\na:4:line 4\n5-line 5\n--\n8-line 8\na:9:line 9\n--\nb:1:line 1\n";
    assert_eq!(found, [expected]);
}

#[test]
fn a_result_that_is_cut_counts_the_rest_for_each_file() {
    let wide = format!("hit {}\n", "é".repeat(400)).repeat(300);
    let scratch = Scratch::with(&[
        ("a", &wide),
        ("b", "hit\n"),
        ("c", "hit\nhit\n"),
        ("d", &wide.replacen("hit", "one", 1)),
    ]);
    let calls = [
        grep(json!({ "pattern": "hit" })),
        grep(json!({ "pattern": "one", "context": 1_000_000 })),
        grep(json!({ "pattern": "hit", "files_only": true })),
    ];
    let found = results(&scratch, calls);
    let shown = found[0].lines().count() - 1;
    assert_has!(
        found[0],
        &format!(
            "[Stopped at {shown} matches. {} more are in d (299), a ({}), c (2), b (1).",
            602 - shown,
            300 - shown
        )
    );
    assert!(found[1].starts_with("d:1:one") && found[1].contains("\n2-hit"), "{}", found[1]);
    assert!(found.iter().all(|result| result.len() < 16_000));
    assert_eq!(found[2], "a\nb\nc\nd\n");
}

#[test]
fn a_file_that_is_too_large_or_too_binary_to_read_still_gives_its_matches() {
    let scratch = Scratch::with(&[(".env", "API_TOKEN=tok_S3CRET_0123456789\n")]);
    let filler = "a line of the log\n";
    scratch.write("large.log", format!("{filler}hit tok_S3CRET_0123456789\n{}", filler.repeat(2_000_000)));
    scratch.write("nul.log", format!("hit\n{}\0", filler.repeat(20_000)));
    let found = results(&scratch, [grep(json!({ "pattern": "hit" }))]);
    assert_eq!(found, ["large.log:2:hit [API_TOKEN][masked]\nnul.log:1:hit\n"]);
}

#[test]
fn a_match_far_into_a_long_line_is_still_shown() {
    let scratch = Scratch::with(&[("a", &format!("{}hit\n", "é".repeat(500)))]);
    let expected = format!("a:1:[800 bytes are left out here.] {}hit\n", "é".repeat(100));
    assert_eq!(results(&scratch, [grep(json!({ "pattern": "hit" }))]), [expected]);
}

#[test]
fn context_and_symbols_are_masked_and_ignored_brings_no_secret_file() {
    let scratch = Scratch::with(&[
        (".gitignore", "out/\n.env\n"),
        (".env", "API_TOKEN=tok_S3CRET_0123456789\n# hit\n"),
        ("notes.md", "# About tok_S3CRET_0123456789\nhit\ntok_S3CRET_0123456789\n"),
        ("node_modules/a/.npmrc", "# hit\n//r.example/:_authToken=npm_S3CRET_9876543210\n"),
        ("out/.env", "hit\n"),
        ("out/a.js", "hit\n"),
    ])
    .in_git();
    scratch.write(".git/note", "hit\n");
    let calls = [
        grep(json!({ "pattern": "hit", "ignored": true, "context": 3 })),
        grep(json!({ "pattern": "hit", "ignored": true, "files_only": true })),
        grep(json!({ "pattern": "hit", "ignored": true, "glob": ".git/*" })),
    ];
    let found = results(&scratch, calls);
    for masked in ["[About [API_TOKEN][masked] 1-3]", "3-[API_TOKEN][masked]", "2-//r.example/:_authToken=["]
    {
        assert_has!(found[0], masked);
    }
    assert_eq!(found[1], "node_modules/a/.npmrc\nnotes.md\nout/a.js\n");
    assert!(found[2].starts_with("No matches."), "{}", found[2]);
    assert_lacks!(scratch.model.last().body, "S3CRET");
}

#[test]
fn context_and_symbols_come_from_unsaved_text_with_the_proposals_in_place() {
    let scratch = Scratch::with(&[("a.py", PARSER)]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a.py");
    editor.replace("a.py", "class Parser", "class Typed");
    let look = || grep(json!({ "pattern": "take" }));
    turn(&scratch, &mut editor, "go", [crate::read("a.py"), edit("a.py", "first = 1", "first = 2"), look()]);
    assert_has!(
        scratch.model.last().contents("tool")[2],
        "[Typed.next 4-8]\n4-\tdef next(self):\n5-\t\tfirst = 2\n"
    );
    assert_eq!(scratch.read("a.py"), PARSER);
}

#[test]
fn a_notebook_and_a_legacy_encoding_are_searched_as_they_are_read() {
    let cell = json!({ "cell_type": "code", "metadata": {}, "outputs": [], "source": ["x = \"café\"\n"] });
    let notebook = json!({ "cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4 });
    let scratch =
        Scratch::with(&[("a.ipynb", &notebook.to_string()), (".editorconfig", "[b]\ncharset = latin1\n")]);
    scratch.write("b", b"x = \"caf\xe9\"\n");
    let found = results(&scratch, [grep(json!({ "pattern": "^x = \"café\"" }))]);
    assert_eq!(found, ["a.ipynb:2:x = \"café\"\nb:1:x = \"café\"\n"]);
}
