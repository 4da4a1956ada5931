//! `apply_patch`, and the review of files that are made, moved and deleted.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has};
use serde_json::json;

use crate::{check_bytes, done, patch, read, results, turn};

const ALL_KINDS: &str = "*** Update File: a\n-1\n+2\n*** Add File: deep/new\n+new\n*** Delete File: gone\n\
                         *** Update File: old\n*** Move to: moved/to\n-k=1\n+k=2";
const LEGACY: &[u8] = b"k=1\r\n# gr\xfcn\r\n";

fn project() -> Scratch {
    let scratch = Scratch::with(&[("a", "1\n")]);
    for name in ["gone", "old"] {
        scratch.write(name, LEGACY);
        fs::set_permissions(scratch.path(name), Permissions::from_mode(0o751)).unwrap();
    }
    scratch
}

/// Every file with its mode if that is executable, and its bytes; and every empty folder.
fn files(scratch: &Scratch) -> Vec<String> {
    let listing = scratch.command("find").args([".", "-type", "f", "-o", "-empty"]).output().unwrap().stdout;
    let describe = |name: &str| {
        let (path, name) = (scratch.path(name), &name[2..]);
        let mode = Some(path.metadata().unwrap().mode() & 0o777).filter(|mode| mode & 0o100 != 0);
        format!(
            "{name}{}: {}",
            mode.map(|mode| format!(" {mode:o}")).unwrap_or_default(),
            fs::read(path).unwrap_or_default().escape_ascii()
        )
    };
    let mut files: Vec<_> = String::from_utf8(listing).unwrap().lines().map(describe).collect();
    files.sort();
    files
}

const BEFORE: [&str; 3] = [r"a: 1\n", r"gone 751: k=1\r\n# gr\xfcn\r\n", r"old 751: k=1\r\n# gr\xfcn\r\n"];
const AFTER: [&str; 3] = [r"a: 2\n", r"deep/new: new\n", r"moved/to 751: k=2\r\n# gr\xfcn\r\n"];

fn reads() -> Reply {
    read("a").call("read", json!({ "path": "old" }))
}

#[test]
fn one_patch_changes_adds_deletes_and_moves() {
    let scratch = project();
    fs::hard_link(scratch.path("old"), scratch.top.join("twin")).unwrap();
    scratch.model.script([reads(), patch(ALL_KINDS), done()]);
    let receipt = scratch.run(&["exec", "--output", "json", "go"]).exits(0).json();
    assert_eq!(files(&scratch), AFTER);
    assert_eq!(fs::read(scratch.top.join("twin")).unwrap(), fs::read(scratch.path("moved/to")).unwrap());
    assert_eq!(receipt["files_changed"], json!(["a", "deep/new", "gone", "moved/to", "old"]));
    assert_eq!(
        scratch.model.last().result(),
        "Changed a.\nCreated deep/new.\nDeleted gone.\nMoved old to moved/to.\nIn a:\n1\t2\nIn moved/to:\n1\tk=2\n2\t# grün"
    );

    scratch.run(&["sessions", "rewind", &scratch.session_id(), "--yes"]).exits(0);
    assert_eq!(files(&scratch).into_iter().filter(|file| !file.ends_with(": ")).collect::<Vec<_>>(), BEFORE);
}

#[test]
fn a_part_that_fails_is_named_and_nothing_is_changed() {
    let three_parts = patch("*** Update File: a\n@@\n-one\n+1\n@@\n-two\n+2\n@@\n-three  = 3\n+3");
    let text = b"one\ntwo\nthree = 3\n";
    assert_has!(
        check_bytes(text, three_parts, text),
        "Part 3 of 3 is not in a. No file was changed. The nearest text now"
    );

    let scratch = project();
    scratch.configure("permissions.deny = [\"write(denied)\"]");
    symlink("a", scratch.path("link")).unwrap();
    let (endings, expected): (Vec<_>, Vec<_>) = [
        ("*** Update File: missing\n-1\n+2", "There is no file missing"),
        ("*** Update File: moved/to\n+😀", "cannot hold"),
        ("*** Add File: denied\n+x", "Forbidden"),
        ("*** Delete File: a", "names a, or where it moves to, in two ways"),
        ("*** Delete File: link", "a symbolic link"),
        ("*** Add File: a/below\n+x", "one of the folders in its path is a file"),
        ("nonsense", "line 12 of the patch"),
    ]
    .into_iter()
    .unzip();
    let onto = patch("*** Update File: old\n*** Move to: gone");
    let patches = endings.iter().map(|ending| patch(&format!("{ALL_KINDS}\n{ending}"))).chain([onto]);
    let results = results(&scratch, [reads()].into_iter().chain(patches));
    results[2..]
        .iter()
        .zip(expected.into_iter().chain(["gone: it exists already"]))
        .for_each(|(result, told)| assert_has!(result, told));
    assert_eq!(files(&scratch), BEFORE);
}

#[test]
fn a_patch_that_typing_stops_half_way_is_taken_back() {
    let scratch = Scratch::with(&[("a", "1\n"), ("b", "1\n"), ("closed", "1\n")]);
    let all = patch(&["closed", "a", "b"].map(|name| format!("*** Update File: {name}\n-1\n+2")).join("\n"));
    scratch.model.script([read("a"), read("b"), read("closed"), all, done()]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    ["a", "b"].into_iter().for_each(|name| editor.open(name));
    editor.holds_edits = true;
    editor.prompt("go");
    editor.race_next_edit(|editor| editor.append("b", " mine"));
    editor.holds_edits = false;
    editor.hear("Done.");
    assert_has!(scratch.model.last().result(), "Cannot change b: line 1 was changed meanwhile");
    assert_eq!([editor.text("a"), editor.text("b"), &scratch.read("closed")], ["1\n", "1 mine\n", "1\n"]);
    assert!(editor.hunks("a").is_empty());
}

#[test]
fn proposed_files_are_decided_one_by_one_also_after_a_crash() {
    let scratch = project();
    let mut editor = Editor::start(&scratch, "suggest");
    let look = Reply::tool("list", json!({ "pattern": "*" }))
        .call("grep", json!({ "pattern": "k=" }))
        .call("read", json!({ "path": "gone" }));
    turn(&scratch, &mut editor, "go", [reads(), patch(ALL_KINDS), look]);
    let seen = ["a\ndeep/new\nmoved/to\n", "moved/to:1:k=2\n", "There is no file gone. Find it with `list`."];
    assert_eq!(
        (scratch.model.last().contents("tool")[3..].to_vec(), files(&scratch)),
        (seen.to_vec(), BEFORE.map(String::from).to_vec())
    );
    editor.kill_pillion();

    let mut editor = Editor::start(&scratch, "suggest");
    assert_eq!(editor.hunks_at("gone", &[0]), ["Proposed to delete this file"]);
    let edits = "with edits (+1 -1) that `Show pending` shows";
    assert_eq!(editor.hunks_at("old", &[0]), [format!("Proposed to move this file to moved/to, {edits}")]);
    editor.pick("a", 0, "Show pending");
    let page = editor.next_shown();
    assert_has!(editor.text(&page), "--- a/old\n+++ b/moved/to\n@@ -1,2 +1,2 @@\n-k=1\n+k=2\n");
    // Either end of a move decides both.
    editor.pick("old", 0, "Accept hunk");
    editor.hunks_at("moved/to", &[]);
    let line = editor.text(&page).lines().position(|line| line == "--- a/gone").unwrap();
    editor.pick(&page, line as u32, "Accept file (1 hunk)");
    editor.hunks_at("gone", &[]);
    editor.pick("a", 0, "Accept all (2 hunks in 2 files)");
    editor.until_text_has(&page, "Nothing waits");
    assert_eq!(files(&scratch), AFTER);
}

#[test]
fn reverting_brings_files_back_as_they_were_also_after_a_restart() {
    for restarts in [false, true] {
        let scratch = project();
        let mut editor = Editor::start(&scratch, "auto-edit");
        turn(&scratch, &mut editor, "go", [reads(), patch(ALL_KINDS)]);
        assert_eq!(files(&scratch), AFTER);
        if restarts {
            editor.kill_pillion();
            editor = Editor::start(&scratch, "auto-edit");
        }
        assert_eq!(editor.hunks_at("gone", &[0]), ["Deleted by the agent"]);
        assert_eq!(
            editor.hunks_at("moved/to", &[0]),
            ["Moved from old by the agent, with edits (+1 -1) that `Show pending` shows"]
        );
        editor.ask("_pillion/review/decide", json!({ "decision": "revert" }));
        // Which folders the agent made is not stored.
        assert_eq!(
            files(&scratch).into_iter().filter(|file| !restarts || !file.ends_with(": ")).collect::<Vec<_>>(),
            BEFORE
        );
    }
}

#[test]
fn typing_keeps_a_file_from_being_deleted_or_moved() {
    for body in ["*** Delete File: a", "*** Update File: a\n*** Move to: b"] {
        let scratch = Scratch::with(&[("a", "1\n")]);
        let mut editor = Editor::start(&scratch, "suggest");
        editor.open("a");
        turn(&scratch, &mut editor, "go", [read("a"), patch(body)]);
        editor.append("a", "\nmine");
        assert_eq!(editor.ask("_pillion/review/decide", json!({ "decision": "accept" }))["decided"], 0);
        editor.prompt("/reject");
        editor.prompt("/mode auto-edit");
        turn(&scratch, &mut editor, "again", [read("a"), patch(body)]);
        assert_has!(scratch.model.last().result(), "unsaved changes of the user's");
        assert_eq!((editor.text("a"), files(&scratch)), ("1\nmine\n", vec![r"a: 1\n".to_owned()]));
    }
}

#[test]
fn both_ends_of_a_move_show_its_edits_and_count_once() {
    for (mode, here, all) in [("suggest", "a", "Accept all"), ("auto-edit", "b", "Keep all")] {
        let scratch = Scratch::with(&[("a", "1\r\n2\r\n3"), ("c", "1\n")]);
        let mut editor = Editor::start(&scratch, mode);
        let moves = patch("*** Update File: a\n*** Move to: b\n-2\n+two\n+more\n*** Update File: c\n-1\n+2");
        turn(&scratch, &mut editor, "go", [read("a"), read("c"), moves]);
        for end in ["a", "b"] {
            let file = json!({ "uri": editor.uri(end) });
            let sides = json!({ "before": "1\r\n2\r\n3", "after": "1\r\ntwo\r\nmore\r\n3" });
            assert_eq!(editor.ask("_pillion/review/text", file.clone()), sides);
            let moved = &editor.ask("_pillion/review/list", file)["files"][0]["hunks"][0]["move"];
            assert_eq!(
                json!([moved["added"], moved["removed"], moved["isHere"]]),
                json!([2, 1, end == here])
            );
            assert_eq!(moved["edits"].as_array().unwrap().len(), usize::from(end == here));
        }
        editor.pick("c", 0, &format!("{all} (2 hunks in 2 files)"));
        editor.hunks_at("b", &[]);
    }
}

#[test]
fn the_old_end_of_a_move_tells_of_a_later_edit() {
    let scratch = Scratch::with(&[("a", "1\n2\n")]);
    let mut editor = Editor::start(&scratch, "suggest");
    turn(&scratch, &mut editor, "go", [read("a"), patch("*** Update File: a\n*** Move to: b")]);
    assert_eq!(editor.hunks_at("a", &[0]), ["Proposed to move this file to b"]);
    turn(&scratch, &mut editor, "more", [crate::edit("b", "1", "one")]);
    editor.until_hunks_say(
        "a",
        &["Proposed to move this file to b, with edits (+1 -1) that `Show pending` shows"],
    );
}

#[test]
fn a_file_that_moves_twice_is_still_one_move() {
    for (mode, decision) in [("suggest", "reject"), ("auto-edit", "revert")] {
        let scratch = Scratch::with(&[("a", "1\n")]);
        let mut editor = Editor::start(&scratch, mode);
        turn(
            &scratch,
            &mut editor,
            "go",
            ["a\n*** Move to: b", "b\n*** Move to: c"].map(|body| patch(&format!("*** Update File: {body}"))),
        );
        editor.ask("_pillion/review/decide", json!({ "decision": decision, "uri": editor.uri("c") }));
        assert_eq!((editor.hunks("a").len(), files(&scratch)), (0, vec![r"a: 1\n".to_owned()]));
    }
}

#[test]
fn reverting_never_parts_a_moved_file_from_the_users_typing() {
    let scratch = Scratch::with(&[("a", "1\n2\n")]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    turn(
        &scratch,
        &mut editor,
        "go",
        [read("a"), patch("*** Update File: a\n*** Move to: b"), crate::edit("b", "1", "one")],
    );
    scratch.write("b", "one\n2\nmine\n");
    assert_eq!(editor.ask("_pillion/review/decide", json!({ "decision": "revert" }))["decided"], 0);
    assert_eq!(files(&scratch), [r"b: one\n2\nmine\n"]);
}

#[test]
fn a_file_that_has_more_on_disk_than_in_its_buffer_is_not_removed() {
    for (on_disk, told) in [("1\npulled\n", "also changed on disk"), ("1\0", "a binary file")] {
        let scratch = Scratch::with(&[("a", "1\n")]);
        let mut editor = Editor::start(&scratch, "auto-edit");
        editor.open("a");
        turn(&scratch, &mut editor, "go", [read("a"), crate::edit("a", "1", "2")]);
        scratch.write("a", on_disk);
        turn(
            &scratch,
            &mut editor,
            "go",
            [patch("*** Delete File: a"), patch("*** Update File: a\n*** Move to: b")],
        );
        scratch.model.last().contents("tool")[2..].iter().for_each(|result| assert_has!(result, told));
        assert_eq!([editor.text("a"), &scratch.read("a")], ["2\n", on_disk]);
    }
}

#[test]
fn the_buffer_of_a_deleted_file_is_left_alone_and_not_taken_for_the_file() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    turn(&scratch, &mut editor, "go", [patch("*** Delete File: a"), read("a")]);
    assert_has!(scratch.model.last().result(), "There is no file a");
    editor.pick("a", 0, "Revert hunk");
    editor.hunks_at("a", &[]);
    assert_eq!([editor.text("a"), &scratch.read("a")], ["1\n"; 2]);
    assert!(editor.wire.params("workspace/applyEdit").is_empty());
}

#[test]
fn an_acp_client_is_asked_once_with_every_diff_and_each_file_goes_one_way() {
    let scratch = project();
    scratch.model.script([reads(), patch(ALL_KINDS), done()]);
    let mut client =
        AcpClient::connect(&scratch, &[], json!({ "readTextFile": true, "writeTextFile": true }));
    client.new_session();
    let turn = client.begin("go");
    let question = client.question();
    let content = question["params"]["toolCall"]["content"].as_array().unwrap();
    assert_eq!(content.iter().filter(|part| part["type"] == "diff").count(), 4);
    assert_has!(json!(content), "Deletes ");
    client.choose(&question, "allow_once");
    client.finish(turn);
    let written: Vec<_> =
        client.wire.params("fs/write_text_file").iter().map(|write| write["content"].clone()).collect();
    assert_eq!(
        (written, files(&scratch)),
        (vec![json!("2\n"), json!("new\n")], [BEFORE[0], AFTER[1], AFTER[2]].map(String::from).to_vec())
    );

    client.load(&scratch.session_id());
    assert_has!(client.updates("tool_call_update").last().unwrap(), "k=2");
}
