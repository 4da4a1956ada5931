//! What the edit tools keep out of a file: blind overwrites, Pillion's own markers and line numbers, and
//! elisions. Also what they say of a file that no longer parses.

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, edit, numbered_lines, patch, read, results, turn, write};

const UNSEEN: &str = "that you have not seen";

fn read_lines(path: &str, offset: usize, limit: usize) -> Reply {
    Reply::tool("read", json!({ "path": path, "offset": offset, "limit": limit }))
}

/// The lines of a patch that add this text.
fn added(text: &str) -> String {
    text.lines().map(|line| format!("+{line}\n")).collect()
}

/// Runs one more turn of the latest session in a new process, and returns its last result.
fn last_result_after_restart(scratch: &Scratch, replies: impl IntoIterator<Item = Reply>) -> String {
    scratch.model.script(replies.into_iter().chain([done()]));
    scratch.run(&["exec", "--continue", "--mode", "full-auto", "go on"]).exits(0);
    scratch.model.last().result().to_owned()
}

#[test]
fn lines_past_the_cap_of_read_are_not_overwritten_until_they_are_read() {
    let (whole, start) = (numbered_lines(3000), numbered_lines(2000));
    let scratch = Scratch::with(&[("a", &whole)]);
    let blind_writes = [
        read("a"),
        write("a", &start),
        patch(&format!("*** Add File: a\n{}", added(&start))),
        patch(&format!("*** Delete File: a\n*** Add File: a\n{}", added(&start))),
    ];
    for refusal in &results(&scratch, blind_writes)[1..] {
        assert_has!(refusal, "lines 2001 to 3000");
        assert_has!(refusal, "offset 2001");
    }
    assert_eq!(scratch.read("a"), whole);

    assert_has!(last_result_after_restart(&scratch, [write("a", &start)]), UNSEEN);
    let result = last_result_after_restart(&scratch, [read_lines("a", 2001, 1000), write("a", &start)]);
    assert_eq!(result, "Changed a.");
    assert_eq!(scratch.read("a"), start);
}

#[test]
fn a_write_that_keeps_the_unseen_lines_goes_through_and_so_does_any_edit() {
    let scratch = Scratch::with(&[("a", "one\ntwo\nthree\nfour\n")]);
    let replies = [
        read_lines("a", 1, 1),
        write("a", "ONE\nmore\ntwo\nthree\nfour\n"),
        edit("a", "thr", "THR"),
        write("a", "1\n2\ntwo\nTHRee\nfour\n"),
        write("a", "1\n2\ntwo\nfour\n"),
    ];
    let results = results(&scratch, replies);
    assert_eq!(results[1..4], ["Changed a.", "Changed a.\n3\ttwo\n4\tTHRee\n5\tfour", "Changed a."]);
    assert_has!(results[4], "line 4");
    assert_eq!(scratch.read("a"), "1\n2\ntwo\nTHRee\nfour\n");
}

#[test]
fn a_line_that_read_has_cut_is_kept_whole() {
    let long = "0123456789".repeat(640);
    let shown = format!("{} [4400 more bytes on this line]", &long[..2000]);
    let scratch = Scratch::with(&[("a", &format!("one\n{long}\n"))]);
    let replies = [
        read("a"),
        write("a", &format!("one\n{}\n", &long[..2000])),
        write("a", &format!("one\nchanged {shown}\n")),
        write("a", &format!("two\n{shown}\n")),
        write("a", "three\n"),
    ];
    let results = results(&scratch, replies);
    for refused in [1, 2, 4] {
        assert_has!(results[refused], "too long for `read`");
    }
    assert_has!(results[3], "kept whole");
    assert_eq!(scratch.read("a"), format!("two\n{long}\n"));
}

#[test]
fn only_what_reached_the_model_counts_as_read() {
    let text = numbered_lines(1500);
    let hook =
        |command: &str| format!("[[hooks.after_tool]]\ntools = [\"read\"]\ncommand = '''{command} '''");
    let settings = [
        "models.\"script/one\".context_window = 16000".to_owned(),
        hook(r#"echo '{"deny": "private"}'"#),
        hook(r#"printf %s '{"result": "1\tline 1\n1500\tline ****\n"}'"#),
    ];
    for setting in settings {
        let scratch = Scratch::with(&[("a", &text)]);
        scratch.configure(&setting);
        let results = results(&scratch, [read("a"), write("a", &numbered_lines(1499))]);
        assert_has!(results.last().unwrap(), UNSEEN);
        assert_eq!(scratch.read("a"), text);
    }
}

#[test]
fn a_mention_or_an_inline_edit_shows_only_its_own_lines() {
    let scratch = Scratch::with(&[("a", "one\ntwo\nthree\n"), ("b", "one\ntwo\nthree\n")]);
    let mut editor = Editor::start(&scratch, "full-auto");
    turn(&scratch, &mut editor, "See @a:2", [write("a", "TWO\n"), write("a", "one\nTWO\nthree\n")]);
    assert_has!(scratch.model.last().contents("tool")[0], "lines 1, 3");
    assert_eq!(scratch.read("a"), "one\nTWO\nthree\n");

    scratch.model.script([Reply::say("<replacement>\nTWO\n</replacement>")]);
    editor.prompt("/edit b:2 shout");
    editor.hear("Done.");
    editor.ask("_pillion/review/decide", json!({ "decision": "accept" }));
    turn(&scratch, &mut editor, "go", [write("b", "TWO\n")]);
    assert_has!(scratch.model.last().result(), "lines 1, 3");
    assert_eq!(scratch.read("b"), "one\nTWO\nthree\n");
}

#[test]
fn reading_a_part_again_does_not_cover_what_the_user_added_or_a_compaction_dropped() {
    let scratch = Scratch::with(&[("a", "one\ntwo\n")]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let mut last_result = |prompt: &str, replies: Vec<Reply>| {
        scratch.model.script(replies.into_iter().chain([done()]));
        client.prompt(prompt);
        scratch.model.last().contents("tool").last().map_or(String::new(), ToString::to_string)
    };
    last_result("look", vec![read("a")]);
    scratch.write("a", "one\ntwo\nmine\n");
    assert_has!(last_result("go", vec![read_lines("a", 1, 1), write("a", "1\n2\n")]), "line 3");
    assert_eq!(last_result("go", vec![write("a", "1\n2\nmine\n"), read("a")]), "1\t1\n2\t2\n3\tmine\n");

    last_result("/compact", vec![]);
    assert_has!(last_result("go", vec![read_lines("a", 1, 1), write("a", "0\n")]), "lines 2 to 3");
    assert_eq!(scratch.read("a"), "1\n2\nmine\n");
}

#[test]
fn a_note_that_cut_the_users_line_does_not_entitle_the_model_to_delete_it() {
    let scratch = Scratch::with(&[("a", "one\n")]);
    let mut editor = Editor::start(&scratch, "full-auto");
    turn(&scratch, &mut editor, "look", [read("a")]);
    let typed = format!("one\n{}\n", "x".repeat(500));
    scratch.write("a", &typed);
    turn(&scratch, &mut editor, "go", [patch("*** Delete File: a")]);
    assert_has!(scratch.model.last().body, "201 more bytes on this line");
    assert_eq!(scratch.read("a"), typed);
}

#[test]
fn pillions_markers_get_into_no_file_that_lacked_them() {
    let scratch = Scratch::with(&[("a", "one\n"), ("empty", ""), ("log", "[The file is empty.]\none\n")]);
    let replies = [
        read("a").call("read", json!({ "path": "empty" })).call("read", json!({ "path": "log" })),
        write("empty", "[The file is empty.]\nnew\n"),
        write("new", "one\n[Lines 1 to 1 of 9. Go on with offset 2.]\n"),
        edit("a", "one", "two [12 more bytes on this line]"),
        patch("*** Update File: a\n one\n+[No more fits at once. Go on with offset 2.]"),
        write("log", "[The file is empty.]\ntwo\n"),
        write("a.py", "print(\"[The file is empty.]\")\n"),
    ];
    let results = results(&scratch, replies);
    results[3..7].iter().for_each(|result| assert_has!(result, "is Pillion's own marker"));
    assert_eq!(results[7..], ["Changed log.", "Created a.py."]);
    assert_eq!([scratch.read("a"), scratch.read("empty")], ["one\n", ""]);
    assert!(!scratch.path("new").exists());
}

#[test]
fn an_inline_edit_does_not_save_the_gap_in_what_it_was_shown() {
    let scratch = Scratch::with(&[("a", &numbered_lines(3000))]);
    scratch.model.script([Reply::say("<replacement>\nLINE 1\n[…]\n</replacement>")]);
    let run = scratch.run(&["exec", "--mode", "full-auto", "/edit a:1 shout"]);
    assert_has!(run.stdout, "The model made no edit. Its reply left lines out");
    assert_eq!(scratch.read("a"), numbered_lines(3000));
}

#[test]
fn line_numbers_from_read_are_stripped_or_refused() {
    let text = "a = 0\n\nif a:\n    b = 2\n";
    let scratch = Scratch::with(&[("a.py", text), ("plain", "a = 0\n")]);
    let replies = [
        read("a.py").call("read", json!({ "path": "plain" })),
        edit("a.py", "b = 2", "4\t    b = 3"),
        edit("a.py", "a = 0", "7\ta = 5"),
        patch("*** Update File: a.py\n a = 0\n+2\tc = 1"),
        write("a.py", "import os\n1\ta = 0\n2\t\n3\tif a:\n4\t    b = 2\n"),
        write("plain", "1\ta = 1\n"),
        write("copy", "3\tif a:\n4\t    b = 2\n"),
        write("a.py", "1\ta = 1\n2\n3\tif a:\n4\t    b = 2\n"),
        patch("*** Add File: b.py\n+1\tc = 1\n+2\td = 2"),
    ];
    let results = results(&scratch, replies);
    results[2..8].iter().for_each(|result| assert_has!(result, "without the line numbers"));
    results[8..].iter().for_each(|result| assert_has!(result, "were taken off"));
    assert_eq!(scratch.read("a.py"), text.replace("a = 0", "a = 1"));
    assert_eq!([scratch.read("b.py"), scratch.read("plain")], ["c = 1\nd = 2\n", "a = 0\n"]);
}

#[test]
fn a_table_whose_first_column_counts_up_is_written_as_it_is() {
    let table = "1\tapple\n2\tpear\n";
    let fixture = "ROWS = \"\"\"\n1\tapple\n2\tpear\n\"\"\"\n";
    let scratch = Scratch::with(&[("names", "apple\npear\n"), ("old.txt", table)]);
    let replies = [
        write("new.txt", table),
        write("rows.py", fixture),
        read("names").call("read", json!({ "path": "old.txt" })),
        write("new.tsv", table),
        edit("old.txt", "2\tpear", "2\tplum\n3\tfig"),
        write("new.tsv", "1\t1\tapple\n2\t2\tquince\n"),
    ];
    assert_has!(results(&scratch, replies)[6], "were taken off");
    assert_eq!([scratch.read("new.txt"), scratch.read("rows.py")], [table, fixture]);
    assert_eq!(scratch.read("old.txt"), "1\tapple\n2\tplum\n3\tfig\n");
    assert_eq!(scratch.read("new.tsv"), "1\tapple\n2\tquince\n");
}

#[test]
fn an_elision_asks_whatever_its_words_and_a_refactoring_does_not() {
    let items = |numbers: std::ops::Range<usize>| -> String {
        numbers.map(|number| format!("<li>item {number}</li>\n")).collect()
    };
    let with = |middle: &str| format!("{}{middle}{}", items(0..20), items(35..60));
    let scratch = Scratch::with(&[("a.html", &items(0..60))]);
    let remarks = ["<!-- other items stay as they were -->\n", "{# 其余不变 #}\n", "(wie bisher)\n"];
    let elisions = remarks.map(|remark| write("a.html", &with(remark)));
    let refactored = with("<!-- These come from the database. -->\n{% include \"items.html\" %}\n");
    let replies = [read("a.html")].into_iter().chain(elisions).chain([write("a.html", &refactored)]);
    let results = results(&scratch, replies);
    results[1..4].iter().for_each(|result| assert_has!(result, "it puts a remark in place of code"));
    assert_eq!(scratch.read("a.html"), refactored);
}

#[test]
fn the_model_is_told_where_a_file_no_longer_parses() {
    let notebook = "{\n \"cells\": [\n  {\"source\": [\"x = 1\"]}\n ]\n}\n";
    let broken = [
        ("a.ipynb", notebook, "x = \"one\"", "JSON", "line 3"),
        ("a.jsonl", "{}\n[\"x = 1\"]\n", "x = \"one\"", "JSON", "line 2"),
        ("a.toml", "y = 2\nx = 1\n", "x = one", "TOML", "line 2"),
        ("a.yml", "y: 2\nz: x = 1\n", "x: one", "YAML", "line 2"),
    ];
    for (name, text, new, format, place) in broken {
        let result =
            results(&Scratch::with(&[(name, text)]), [read(name), edit(name, "x = 1", new)]).remove(1);
        assert_has!(result, &format!("Changed {name}.\n{name} is no longer valid {format}"));
        assert_has!(result, place);
    }
    let unremarkable = [
        ("a.json", "// Mine.\n[1]\n", "[1"),
        ("tsconfig.json", "[1]\n", "[1] // Allowed here."),
        ("a.json", "[1]\n", "[2]"),
    ];
    for (name, text, new) in unremarkable {
        let result = results(&Scratch::with(&[(name, text)]), [read(name), edit(name, "[1]", new)]).remove(1);
        assert_has!(result, "Changed");
        assert_lacks!(result, "no longer");
    }
}
