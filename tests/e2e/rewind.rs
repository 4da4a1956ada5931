//! Going back to before a turn.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, edit, numbered_lines, patch, read, results, rewind, turn, write};

/// Returns the preview.
fn preview(editor: &mut Editor, command: &str) -> String {
    editor.prompt(command);
    let page = editor.next_shown();
    editor.text(page).to_owned()
}

#[test]
fn only_the_agents_work_goes_after_a_preview_and_that_can_be_undone() {
    let scratch = Scratch::with(&[("f", &numbered_lines(9)), ("g", "1\n")]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("f");
    turn(&scratch, &mut editor, "first", [read("f"), edit("f", "line 1", "one")]);
    turn(
        &scratch,
        &mut editor,
        "second",
        [edit("f", "line 3", "three"), edit("f", "line 8", "eight"), write("new", "x\n")],
    );
    editor.ask("_pillion/review/decide", json!({ "decision": "keep" }));
    editor.replace("f", "line 4", "line 4, mine");
    editor.replace("f", "eight", "eight, mine");
    editor.save("f");
    scratch.write("g", "mine\n");
    let before = editor.text("f").to_owned();

    let shown = preview(&mut editor, "/rewind");
    for part in [
        "- 1: second",
        "-three\n+line 3\n",
        "--- a/new\n+++ /dev/null",
        "Not taken back in `f`: the same lines have changed since (at 8)",
        "is not covered",
        "- 2: first",
    ] {
        assert_has!(shown, part);
    }
    assert_eq!(editor.titles("f", 0)[..2], ["Show pending", "Confirm rewind"]);
    assert_eq!(editor.text("f"), before);
    editor.replace("f", "line 9", "line 9, typed since");
    editor.pick("f", 0, "Confirm rewind");
    assert_has!(editor.hear("Rewound files and conversation."), "Save 1 open file to have that on disk.");
    let before = before.replace("line 9", "line 9, typed since");
    assert_eq!(
        (editor.text("f"), scratch.path("new").exists(), &*scratch.read("g")),
        (&*before.replace("three", "line 3"), false, "mine\n")
    );

    preview(&mut editor, "/rewind undo");
    editor.pick("f", 0, "Confirm rewind");
    editor.hear("undone");
    assert_eq!([editor.text("f"), &scratch.read("new")], [&*before, "x\n"]);
    turn(&scratch, &mut editor, "third", []);
    assert_has!(scratch.model.last().told(), "second");
}

#[test]
fn files_and_conversation_go_back_together_or_apart() {
    for (flags, text, remembers) in
        [(&[][..], "2\n", false), (&["--files"], "2\n", true), (&["--conversation"], "3\n", false)]
    {
        let scratch = Scratch::with(&[("a", "1\n")]);
        scratch.model.script([read("a"), edit("a", "1", "2"), done(), edit("a", "2", "3"), done(), done()]);
        scratch.run(&["exec", "first"]).exits(0);
        scratch.run(&["exec", "--continue", "second"]).exits(0);
        assert_has!(rewind(&scratch, flags), "second");
        assert_eq!(scratch.read("a"), "3\n");
        rewind(&scratch, &[flags, &["--yes"]].concat());
        scratch.run(&["exec", "--continue", "third"]).exits(0);

        let (request, id) = (scratch.model.last(), scratch.session_id());
        assert_eq!(
            (&*scratch.read("a"), request.contents("user").contains(&"second")),
            (text, remembers),
            "{flags:?}"
        );
        assert_eq!(request.told().contains("took back your edits"), remembers);
        assert_eq!(scratch.run(&["sessions", "show", &id]).stdout.contains("second"), remembers);
        assert_has!(scratch.run(&["sessions", "show", "--json", &id]).stdout, "second");

        // Further back, across the rewind.
        rewind(&scratch, &[if remembers { "3" } else { "2" }, "--yes"]);
        assert_eq!(scratch.read("a"), "1\n");
    }
}

#[test]
fn proposals_are_withdrawn_revised_or_taken_out_by_what_became_of_them() {
    let scratch = Scratch::with(&[("a", &numbered_lines(9))]);
    let mut editor = Editor::start(&scratch, "suggest");
    editor.open("a");
    turn(&scratch, &mut editor, "first", [read("a"), edit("a", "line 1", "one")]);
    let edits = [
        edit("a", "one", "ONE"),
        edit("a", "line 3", "three"),
        edit("a", "line 5\n", ""),
        edit("a", "line 7", "seven"),
    ];
    turn(&scratch, &mut editor, "second", edits);
    editor.pick("a", 2, "Accept hunk");
    editor.prompt("/reject a:5 keep it");
    editor.hunks_at("a", &[0, 6]);
    // The user does for themselves what they had rejected.
    editor.replace("a", "line 5\n", "");

    assert_has!(preview(&mut editor, "/rewind"), "drops 1 proposed hunk");
    editor.prompt("/rewind confirm");
    editor.hear("Rewound");
    editor.until_hunks_say("a", &["Proposed: one"]);
    editor.hunks_at("a", &[0]);
    assert_eq!(editor.text("a"), numbered_lines(9).replace("line 5\n", ""));

    preview(&mut editor, "/rewind undo");
    editor.prompt("/rewind confirm");
    editor.hear("undone");
    editor.until_hunks_say("a", &["Proposed: ONE", "Proposed: seven"]);
    editor.hunks_at("a", &[0, 5]);
    assert_eq!(editor.text("a"), numbered_lines(9).replace("line 5\n", "").replace("line 3", "three"));
}

#[test]
fn a_moved_file_goes_back_with_the_users_later_work() {
    let scratch = Scratch::with(&[("old", &numbered_lines(5))]);
    fs::set_permissions(scratch.path("old"), fs::Permissions::from_mode(0o751)).unwrap();
    results(
        &scratch,
        [
            read("old"),
            patch("*** Update File: old\n*** Move to: new\n-line 1\n+one"),
            write("old", "another\n"),
        ],
    );
    scratch.write("new", scratch.read("new").replace("line 3", "mine"));
    rewind(&scratch, &["--yes"]);
    assert_eq!(
        (scratch.read("old"), scratch.path("new").exists()),
        (numbered_lines(5).replace("line 3", "mine"), false)
    );
    assert_eq!(scratch.path("old").metadata().unwrap().permissions().mode() & 0o777, 0o751);
}

/// Rewinds the last turn.
fn go_back(editor: &mut Editor) {
    let preview = editor.ask("_pillion/rewind/preview", json!({}));
    editor.ask("_pillion/rewind/confirm", json!({ "id": preview["id"] }));
}

/// After a first turn that changed the second line, these each take that further.
fn further_changes() -> [Reply; 4] {
    [
        patch("*** Delete File: a"),
        patch("*** Update File: a\n*** Move to: b"),
        edit("a", "two\nline 3\n", ""),
        edit("a", "two", "line 2"),
    ]
}

#[test]
fn what_was_only_proposed_goes_back_to_a_proposal_and_never_into_the_file() {
    for further in further_changes() {
        let scratch = Scratch::with(&[("a", &numbered_lines(5))]);
        let mut editor = Editor::start(&scratch, "suggest");
        turn(&scratch, &mut editor, "first", [read("a"), edit("a", "line 2", "two"), write("new", "x\n")]);
        turn(&scratch, &mut editor, "second", [further, patch("*** Delete File: new")]);
        go_back(&mut editor);
        assert_eq!(
            [editor.hunks("a")[0]["other"].clone(), editor.hunks("new")[0]["other"].clone()],
            ["two\n", "x\n"]
        );
        assert_eq!((scratch.read("a"), scratch.project.read_dir().unwrap().count()), (numbered_lines(5), 1));
    }
}

#[test]
fn what_the_user_refused_stays_refused_and_is_not_doubled() {
    for (mode, decision) in [("suggest", "reject"), ("auto-edit", "revert")] {
        for further in further_changes().into_iter().take(3) {
            let scratch = Scratch::with(&[("a", &numbered_lines(5))]);
            let mut editor = Editor::start(&scratch, mode);
            turn(&scratch, &mut editor, "first", [read("a"), edit("a", "line 2", "two")]);
            turn(&scratch, &mut editor, "second", [further]);
            editor.ask("_pillion/review/decide", json!({ "decision": decision }));
            go_back(&mut editor);
            assert_eq!(
                (scratch.read("a"), editor.hunks("a").len(), scratch.path("b").exists()),
                (numbered_lines(5), 0, false)
            );
        }
    }
    // The user put the deleted lines back, and changed one.
    let (scratch, mine) =
        (Scratch::with(&[("a", &numbered_lines(5))]), numbered_lines(5).replace("line 3", "mine"));
    results(&scratch, [read("a"), edit("a", "line 2\nline 3\nline 4\n", "")]);
    scratch.write("a", &mine);
    assert_has!(rewind(&scratch, &["--yes"]), "the same lines have changed since");
    assert_eq!(scratch.read("a"), mine);
}

#[test]
fn a_file_whose_old_name_is_taken_stays_and_takes_no_other_files_place() {
    let scratch = Scratch::with(&[("a", "a\n"), ("b", "b\n")]);
    results(
        &scratch,
        [patch("*** Update File: b\n*** Move to: c"), patch("*** Update File: a\n*** Move to: b")],
    );
    scratch.write("a", "mine\n");
    scratch.write("c", "b\nmine\n");
    assert_has!(rewind(&scratch, &["--yes"]), "another file has that name now");
    assert_eq!(["a", "b", "c"].map(|name| scratch.read(name)), ["mine\n", "a\n", "b\nmine\n"]);
}

#[test]
fn a_preview_that_no_longer_holds_does_nothing() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    turn(&scratch, &mut editor, "first", [read("a"), edit("a", "1", "2")]);
    preview(&mut editor, "/rewind");
    editor.append("a", " mine");
    editor.pick("a", 0, "Confirm rewind");
    editor.hear("changed since the preview");

    let confirm = editor.action("a", 0, "Confirm rewind");
    scratch.model.script([Reply::say("Thinking").stall()]);
    editor.prompt("second");
    editor.prompt("/rewind");
    editor.hear("A turn is running");
    editor.until(|_| scratch.model.requests().len() == 4);
    editor.prompt("/cancel");
    editor.hear("Cancelled");
    editor.run(&confirm);
    editor.hear("out of date");
    editor.prompt("/rewind 3");
    editor.hear("can go back by at most 2");
    assert_eq!(editor.text("a"), "2 mine\n");
}

#[test]
fn an_acp_client_previews_and_confirms_in_the_chat() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.model.script([read("a"), edit("a", "1", "2"), done(), done()]);
    let mut client = AcpClient::connect(
        &scratch,
        &["--mode", "auto-edit"],
        json!({ "readTextFile": true, "writeTextFile": true }),
    );
    client.new_session();
    client.prompt("first");
    client.buffers.insert(scratch.path("a"), "2\nmine\n".to_owned());
    client.prompt("/rewind");
    assert_has!(client.said(), "-2\n+1\n mine\n");
    client.prompt("/rewind confirm");
    client.prompt("again");
    assert_eq!(
        (&*client.buffers[&scratch.path("a")], scratch.model.last().contents("user")),
        ("1\nmine\n", vec!["again"])
    );
}

/// Every name under the folder, with its inode and the time of its last change.
fn fingerprint(scratch: &Scratch, folder: &str) -> String {
    String::from_utf8(
        scratch.command("find").args([folder, "-printf", "%p %i %C@\n"]).output().unwrap().stdout,
    )
    .unwrap()
}

#[test]
fn no_git_folder_is_touched_even_by_a_kill() {
    let scratch = Scratch::with(&[("a", "1\n"), ("staged", "1\n"), ("sub/b", "1\n")]);
    ["-C sub init -q", "-C sub add .", "-C sub commit -qm sub"]
        .iter()
        .for_each(|command| drop(scratch.git(command)));
    ["init -q", "submodule -q add ./sub sub", "add .", "commit -qm first"]
        .iter()
        .for_each(|command| drop(scratch.git(command)));
    for (text, command) in [("stashed\n", "stash -q"), ("staged\n", "add staged")] {
        scratch.write("staged", text);
        scratch.git(command);
    }
    let git_folders = || [".git", "sub/.git"].map(|folder| fingerprint(&scratch, folder));
    let before = git_folders();

    scratch.model.script([
        read("a"),
        read("sub/b"),
        edit("a", "1", "2"),
        edit("sub/b", "1", "2"),
        Reply::say("Half").stall(),
    ]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.prompt("go @diff");
    editor.until(|_| scratch.model.requests().len() == 5);
    editor.kill_pillion();
    rewind(&scratch, &["--yes"]);
    assert_eq!(
        ([scratch.read("a"), scratch.read("sub/b")], git_folders()),
        (["1\n"; 2].map(String::from), before)
    );
}

fn history_bytes(home: &Path) -> u64 {
    ["history.db", "history.db-wal"]
        .iter()
        .flat_map(|name| home.join(name).metadata())
        .map(|file| file.len())
        .sum()
}

#[test]
fn the_cost_follows_the_touched_files_and_is_capped() {
    let text = numbered_lines(60_000);
    let scratch = Scratch::with(&[("a", &text), ("b", &text), ("c", &text)]);
    fs::File::create(scratch.path("huge")).unwrap().set_len(2 << 30).unwrap();
    let look = |name| Reply::tool("read", json!({ "path": name, "limit": 1 }));
    let edits = (1..=5).map(|line| edit("a", &format!("line {line}\n"), "changed\n"));
    results(&scratch, [look("a")].into_iter().chain(edits));
    let stored = rusqlite::Connection::open(scratch.home.join("history.db")).unwrap();
    let size = || {
        stored.query_row("SELECT sum(length(body)) FROM steps", [], |row| row.get::<_, i64>(0)).unwrap()
            as usize
    };
    assert!(
        (text.len()..text.len() * 5 / 4).contains(&size()) && history_bytes(&scratch.home) < 4 << 20,
        "{}",
        size()
    );

    scratch.configure("rewind.max_mb = 1");
    scratch.model.script([
        look("b"),
        look("c"),
        edit("b", "line 1\n", "x\n"),
        edit("c", "line 1\n", "x\n"),
        done(),
    ]);
    scratch.run(&["exec", "--continue", "more"]).exits(0);
    let shown = rewind(&scratch, &["2", "--yes"]);
    assert_has!(shown, "Not taken back in `a`: its record has made room");
    assert_lacks!(shown, "huge");
    assert!(size() < 2 << 20 && scratch.read("a").starts_with("changed\n") && scratch.read("c") == text);
}
