//! Several edits in one call, what an edit answers with, moving and deleting, and patches in other guises.

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{
    decide_all, edit, hunk_list, numbered_lines, patch, plugin_turn, read, results, results_in, rewind,
    shell, shell_with, turn,
};

fn edits(path: &str, pairs: &[(&str, &str)]) -> Reply {
    let edits =
        Vec::from_iter(pairs.iter().map(|(old, new)| json!({ "old_string": old, "new_string": new })));
    edit_with(json!({ "path": path, "edits": edits }))
}

fn edit_with(arguments: Value) -> Reply {
    Reply::tool("edit", arguments)
}

#[test]
fn several_edits_are_made_in_order_and_answered_with_the_changed_lines() {
    let scratch = Scratch::with(&[("a", &numbered_lines(30))]);
    let pairs = [("line 3\n", "three\nand a half\n"), ("line 20\n", ""), ("and a half", "and more")];
    let results = results(&scratch, [read("a"), edits("a", &pairs)]);
    assert_eq!(
        results[1],
        "Changed a.\n2\tline 2\n3\tthree\n4\tand more\n5\tline 4\n…\n20\tline 19\n21\tline 21"
    );
    let expected = numbered_lines(30).replace("line 3\n", "three\nand more\n").replace("line 20\n", "");
    assert_eq!(scratch.read("a"), expected);
}

#[test]
fn one_miss_leaves_all_edits_unmade_and_is_named() {
    let scratch = Scratch::with(&[("a", "one\ntwo apples\ntwo pears\n")]);
    let results = results(
        &scratch,
        [
            read("a"),
            edits("a", &[("one", "1"), ("two aples", "2")]),
            edits("a", &[("one", "1"), ("two", "2")]),
        ],
    );
    assert_has!(results[1], "No edit was made: `old_string` of edit 2 of 2 is not in a. The nearest text");
    assert_has!(results[2], "edit 2 of 2 stands more than once in a. It starts on lines [2, 3]");
    assert_eq!(scratch.read("a"), "one\ntwo apples\ntwo pears\n");
}

#[test]
fn edits_may_come_as_other_agents_spell_them() {
    let scratch = Scratch::with(&[("a", "one\ntwo\ntwo\nthree\n")]);
    let foreign = json!({ "file_path": "a", "edits": [{ "oldText": "1\tone", "newText": "1\t1" }] });
    let filled = json!({ "path": "a", "old_string": "", "new_string": "", "move_to": "", "delete_file": false,
        "edits": [{ "old_string": "two", "new_string": "2", "replace_all": true }] });
    let empty_list = json!({ "path": "a", "old_string": "three", "new_string": "3", "edits": [] });
    results(
        &scratch,
        [read("a"), Reply::tool("MultiEdit", foreign), edit_with(filled), edit_with(empty_list)],
    );
    assert_eq!(scratch.read("a"), "1\n2\n2\n3\n");
}

#[test]
fn the_changed_lines_are_few_and_numbered_as_the_users_typing_has_left_them() {
    let scratch = Scratch::with(&[("a", "one\ntwo\n"), ("b", &numbered_lines(3000).replace("0\n", "0 x\n"))]);
    let path = scratch.path("a");
    let after_typing = Reply::given(move |_| {
        std::fs::write(path, "typed\none\ntwo\n").unwrap();
        edit("a", "two\n", &numbered_lines(50))
    });
    let everywhere =
        edit_with(json!({ "path": "b", "old_string": " x", "new_string": " y", "replace_all": true }));
    let results = results(&scratch, [read("a"), after_typing, read("b"), everywhere]);
    assert_eq!(results[1], "Changed a.\n2\tone\n3\tline 1\n4\tline 2\n…\n51\tline 49\n52\tline 50");
    assert_has!(results[3], "\n10\tline 10 y\n20\tline 20 y\n");
    assert!(
        results[3].len() < 2200 && results[3].ends_with(" more changes are left out.]"),
        "{}",
        results[3]
    );
}

#[test]
fn a_file_can_be_edited_after_any_look_at_it() {
    let scratch =
        Scratch::with(&[("src/a.txt", "one\nsought\nthree\n"), ("b.txt", "two\n"), ("c.txt", "three\n")]);
    let results = results(
        &scratch,
        [
            Reply::tool("grep", json!({ "pattern": "sought" })),
            edits("src/a.txt", &[("sought", "found"), ("three", "3")]),
            shell("head b.txt"),
            patch("*** Update File: b.txt\n-two\n+2"),
            edit("c.txt", "three", "3"),
        ],
    );
    assert_eq!([scratch.read("src/a.txt"), scratch.read("b.txt")], ["one\nfound\n3\n", "2\n"], "{results:?}");
    assert_eq!(results[4], "Read c.txt before editing it.");
}

#[test]
fn naming_a_file_does_not_let_a_miss_quote_what_may_not_be_read() {
    let scratch = Scratch::with(&[("closed.txt", "the launch is on MONDAY\n")]);
    scratch.configure("permissions.ask = ['read(closed.txt)']");
    std::fs::write(scratch.top.join("outside.txt"), "the launch is on MONDAY\n").unwrap();
    let guess = |path| edit(path, "the launch is on FRIDAY", "x");
    let results = results(
        &scratch,
        [shell("echo closed.txt outside.txt"), guess("closed.txt"), guess("../outside.txt")],
    );
    assert_lacks!(results.join("\n"), "MONDAY");
}

#[test]
fn what_was_typed_since_a_search_is_not_taken_for_what_it_showed() {
    let scratch = Scratch::with(&[("a.py", "def f(): return 1\ndef g(): return 5\ndef h(): return 7\n")]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a.py");
    turn(&scratch, &mut editor, "look", [Reply::tool("grep", json!({ "pattern": "def" }))]);
    editor.replace("a.py", "return 1\n", "return 2\ndef mine(): return 1\n");
    for is_saved in [false, true] {
        if is_saved {
            editor.save("a.py");
        }
        turn(&scratch, &mut editor, "go", [edit("a.py", "return 1", "return 9")]);
        assert_has!(scratch.model.last().result(), "Read a.py");
    }
    turn(&scratch, &mut editor, "go", [edit("a.py", "return 7", "return 8")]);
    assert!(editor.text("a.py").ends_with("def mine(): return 1\ndef g(): return 5\ndef h(): return 8\n"));
}

#[test]
fn nor_is_a_new_line_that_reads_like_one_that_it_showed() {
    let scratch = Scratch::with(&[("a.py", "def theirs():\n    return 1\n")]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a.py");
    turn(&scratch, &mut editor, "look", [Reply::tool("grep", json!({ "pattern": "return" }))]);
    editor.replace(
        "a.py",
        "def theirs():\n    return 1",
        "def mine():\n    return 1\ndef theirs():\n    return 2",
    );
    turn(&scratch, &mut editor, "go", [edit("a.py", "return 1", "return 9")]);
    assert_has!(scratch.model.last().result(), "Read a.py");
}

#[test]
fn a_look_at_a_file_of_a_like_name_is_no_look() {
    let files = [("data.py", "id = 1\n"), ("a.py", "valid\n"), ("sub/mod.rs", "id\n"), ("mod.rs", "valid\n")];
    let scratch = Scratch::with(&files);
    let search = Reply::tool("grep", json!({ "pattern": "^id" }));
    results(&scratch, [search, edit("a.py", "id", "key"), edit("mod.rs", "id", "key")]);
    assert_eq!([scratch.read("a.py"), scratch.read("mod.rs")], ["valid\n"; 2]);
}

#[test]
fn a_move_does_not_uncover_a_file_that_may_not_be_read() {
    for list in ["deny", "ask"] {
        let scratch = Scratch::with(&[("closed/a", "MARKER\n")]);
        scratch.configure(&format!("permissions.{list} = ['read(closed/**)']"));
        let moves = [
            edit_with(json!({ "path": "closed/a", "move_to": "b" })),
            patch("*** Update File: closed/a\n*** Move to: b"),
        ];
        results(&scratch, moves.into_iter().chain([read("b")]));
        assert_lacks!(scratch.model.last().body, "MARKER");
        assert_eq!(scratch.read("closed/a"), "MARKER\n");
    }
}

#[test]
fn a_hook_on_edits_sees_each_file_that_a_call_changes_without_naming_it_as_its_path() {
    let scratch = Scratch::with(&[("a", "one\n"), ("kept", "one\n")]);
    scratch.configure(
        r#"[[hooks.before_tool]]
tools = ["edit", "write"]
command = """if grep -q '"path":"kept'; then echo '{"deny": "Hands off."}'; fi"""
[[hooks.after_tool]]
tools = ["edit"]
command = "cat >> ../seen"
"#,
    );
    let in_shell =
        |body: &str| shell(&format!("apply_patch <<EOF\n*** Begin Patch\n{body}\n*** End Patch\nEOF"));
    let calls = [
        in_shell("*** Delete File: kept"),
        in_shell("*** Add File: kept2\n+x"),
        edit_with(json!({ "path": "a", "move_to": "kept3" })),
        read("a"),
        in_shell("*** Update File: a\n-one\n+1"),
    ];
    let results = results(&scratch, calls);
    assert_eq!(results[..3], ["Denied by the user's hook: Hands off."; 3]);
    assert_eq!([scratch.read("a"), scratch.read("kept")], ["1\n", "one\n"]);
    assert_has!(scratch.read("../seen"), r#""input":{"path":"a","old_string":"one\n","new_string":"1\n"}"#);
}

#[test]
fn every_file_tool_gives_the_nearest_name_of_a_missing_file() {
    let scratch = Scratch::with(&[("src/parser.rs", "one\n"), ("Shot 9.41\u{202f}AM.txt", "")]);
    let calls = [
        read("src/parsre.rs"),
        edit("parser.rs", "one", "1"),
        patch("*** Delete File: src/Parser.rs"),
        read("Shot 9.41 AM.txt"),
    ];
    let results = results(&scratch, calls);
    results[..3].iter().for_each(|result| assert_has!(result, "src/parser.rs"));
    assert_has!(results[3], "202");
}

#[test]
fn moving_and_deleting_are_proposals() {
    let scratch = Scratch::with(&[("a", "one\ntwo\n"), ("b", "gone\n")]);
    let mut editor = Editor::plugin(&scratch, "suggest");
    let moved = json!({ "path": "a", "move_to": "sub/c", "old_string": "two", "new_string": "2" });
    let deleted = json!({ "path": "b", "delete_file": true });
    plugin_turn(&scratch, &mut editor, [read("a"), edit_with(moved), edit_with(deleted)]);
    let request = scratch.model.last();
    assert_eq!(
        request.contents("tool")[1],
        "Moving a to sub/c is proposed for the user's review.\n1\tone\n2\t2"
    );
    assert_eq!(request.result(), "Deleting b is proposed for the user's review.");
    assert_eq!((scratch.read("b"), scratch.path("sub").exists()), ("gone\n".to_owned(), false));
    assert_eq!(hunk_list(&mut editor, "b").len(), 1);
    decide_all(&mut editor, "accept");
    assert_eq!(scratch.read("sub/c"), "one\n2\n");
    assert!(!scratch.path("a").exists() && !scratch.path("b").exists());
}

#[test]
fn a_move_and_a_deletion_are_shown_again_and_rewound() {
    let scratch = Scratch::with(&[("a", "one\n"), ("b", "two\n")]);
    let before = scratch.snapshot();
    let calls = [json!({ "path": "a", "move_to": "c" }), json!({ "path": "b", "delete_file": true })];
    assert_eq!(results(&scratch, calls.map(edit_with)), ["Moved a to c.", "Deleted b."]);
    let mut client = AcpClient::start(&scratch, "suggest");
    client.load(&scratch.session_id());
    let titles = Vec::from_iter(client.updates("tool_call").into_iter().map(|call| call["title"].clone()));
    assert_eq!(titles, ["Move a to c", "Delete b"]);
    drop(client);
    rewind(&scratch, &["--yes"]);
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_move_or_a_deletion_that_would_lose_something_is_refused() {
    let scratch = Scratch::with(&[("a", "one\n"), ("b", "two\n"), ("folder/c", "")]);
    scratch.configure("permissions.deny = ['edit(closed/**)']");
    std::os::unix::fs::symlink("a", scratch.path("link")).unwrap();
    let before = scratch.snapshot();
    let refused = [
        (json!({ "path": "a", "move_to": "b" }), "exists"),
        (json!({ "path": "a", "move_to": "closed/a" }), "Forbidden"),
        (
            json!({ "path": "a", "old_string": "one", "new_string": "", "delete_file": true }),
            "deletes the whole file",
        ),
        (json!({ "path": "link", "delete_file": true }), "symbolic link"),
        (json!({ "path": "folder", "delete_file": true }), "folder"),
        (json!({ "path": "a" }), "`old_string` is missing"),
        (json!({ "path": "a", "old_string": "one" }), "`new_string` is missing"),
    ];
    let results = results(&scratch, refused.iter().map(|(call, _)| edit_with(call.clone())));
    results.iter().zip(refused).for_each(|(result, (_, part))| assert_has!(result, part));
    assert_eq!(scratch.snapshot(), before);
}

const PATCH: &str = "*** Begin Patch\n*** Update File: a\n@@\n-one\n+$HOME\n*** End Patch";

#[test]
fn a_patch_in_a_command_passes_the_gate_as_a_patch() {
    let calls = [
        shell(&format!("cd sub && apply_patch <<'EOF'\n{PATCH}\nEOF\n")),
        shell(&format!("cd \"sub/\" && cat <<EOF | apply_patch\n{PATCH}\nEOF")),
        shell_with(&format!("applypatch <<- \"END\"\n{PATCH}\nEND"), json!({ "cwd": "sub" })),
        shell_with(&format!("apply_patch '{PATCH}'"), json!({ "workdir": "sub" })),
        Reply::tool("shell", json!({ "command": ["apply_patch", PATCH.replace(": a", ": sub/a")] })),
        Reply::tool(
            "shell",
            json!({ "command": ["bash", "-lc", format!("cd sub && apply_patch <<EOF\n{PATCH}\nEOF")] }),
        ),
    ];
    for call in calls {
        let scratch = Scratch::with(&[("sub/a", "one\n")]);
        // A command would have needed an approval here.
        let results = results_in("auto-edit", &scratch, [read("sub/a"), call]);
        assert_eq!(scratch.read("sub/a"), "$HOME\n", "{results:?}");
    }
}

#[test]
fn a_patch_among_other_commands_runs_nothing_and_one_that_is_only_data_stays_so() {
    let scratch = Scratch::with(&[("a", "one\n")]);
    let mixed = shell(&format!("touch mark; apply_patch <<EOF\n{PATCH}\nEOF\necho after"));
    let results = results(&scratch, [read("a"), mixed, shell(&format!("cat > saved <<'EOF'\n{PATCH}\nEOF"))]);
    assert_has!(results[1], "Nothing ran: `apply_patch` is no program here.");
    assert_eq!((scratch.read("a"), scratch.path("mark").exists()), ("one\n".to_owned(), false));
    assert_eq!(scratch.read("saved"), format!("{PATCH}\n"));
}

#[test]
fn an_indented_patch_or_header_is_read() {
    let bodies = [
        "  *** Update File: a\n@@\n-one\n+1\n  *** Update File: b\n-  two\n+  2",
        "*** Update File: a\n@@\n-one\n+1\n *** Update File: b\n@@\n-  two\n+  2",
        "    *** Update File: a\n    @@\n    -one\n    +1\n\n    *** Update File: b\n    -  two\n    +  2",
    ];
    for body in bodies {
        let scratch = Scratch::with(&[("a", "one\n"), ("b", "  two\n")]);
        let results = results(&scratch, [read("a"), read("b"), patch(body)]);
        assert_eq!([scratch.read("a"), scratch.read("b")], ["1\n", "  2\n"], "{results:?}");
    }
}

#[test]
fn a_header_in_a_file_that_holds_a_patch_stays_context() {
    let scratch = Scratch::with(&[("a", "*** Update File: b\nold\n"), ("b", "old\n")]);
    results(
        &scratch,
        [read("a"), read("b"), patch("*** Update File: a\n@@\n *** Update File: b\n-old\n+new")],
    );
    assert_eq!([scratch.read("a"), scratch.read("b")], ["*** Update File: b\nnew\n", "old\n"]);
}
