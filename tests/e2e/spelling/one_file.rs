//! Two spellings of a name give one buffer, one review and one workspace.

use std::fs;

use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Run, assert_has, assert_lacks, eventually};
use serde_json::json;

use super::exfat::Exfat;
use crate::{decide_all, done, edit, hunk_list, patch, read, results, rewind, rewind_in, turn, write};

fn moving(from: &str, to: &str) -> Reply {
    Reply::tool("edit", json!({ "path": from, "move_to": to }))
}

fn last_result(disk: &Exfat) -> String {
    (*disk.model.last().contents("tool").last().unwrap()).to_owned()
}

#[test]
#[ignore = "needs exFAT"]
fn the_model_and_the_editor_share_a_file_whatever_each_calls_it() {
    let disk = Exfat::with(&[("Docs/Readme.md", "one\ntwo\nthree\n")]);
    let mut editor = Editor::start(&disk, "suggest");
    editor.open("docs/README.md");
    editor.replace("docs/README.md", "two", "typed");
    let calls =
        [read("DOCS/readme.md"), edit("docs/readme.MD", "one", "1"), edit("Docs/Readme.md", "three", "3")];
    turn(&disk, &mut editor, "go", calls);
    assert_has!(disk.model.last().contents("tool")[0], "typed");
    editor.hunks_at("docs/README.md", &[0, 2]);
    decide_all(&mut editor, "accept");
    assert_eq!(editor.text("docs/README.md"), "1\ntyped\n3\n");
    rewind_in(&mut editor);
    assert_eq!(editor.text("docs/README.md"), "one\ntyped\nthree\n");
}

#[test]
#[ignore = "needs exFAT"]
fn a_file_is_replaced_only_once_it_was_read_and_keeps_its_name() {
    let disk = Exfat::with(&[("foo.rs", "old\n")]);
    let said = results(&disk, [write("Foo.rs", "blind\n"), read("FOO.rs"), write("Foo.rs", "new\n")]);
    assert_has!(said[0], "foo.rs exists. Read it");
    assert_eq!(disk.files(), ["foo.rs: new"]);
    rewind(&disk, &["--yes"]);
    assert_eq!(disk.files(), ["foo.rs: old"]);
}

#[test]
#[ignore = "needs exFAT"]
fn proposed_files_and_their_folders_have_one_spelling() {
    let disk = Exfat::with(&[("a", "a\n")]);
    let mut editor = Editor::start(&disk, "suggest");
    let both = patch("*** Add File: b\n+small\n*** Add File: B\n+large");
    let calls = [write("New/File", "one\n"), edit("new/file", "one", "two"), write("NEW/other", "x\n"), both];
    turn(&disk, &mut editor, "go", calls);
    assert_has!(last_result(&disk), "this disk takes b and B for one name");
    decide_all(&mut editor, "accept");
    assert_eq!(disk.files(), ["New/File: two", "New/other: x", "a: a"]);
    rewind_in(&mut editor);
    assert_eq!(Vec::from_iter(disk.snapshot().into_keys()), ["a"]);
}

#[test]
#[ignore = "needs exFAT"]
fn nothing_is_accepted_or_brought_back_over_a_file_that_the_user_has_spelled_otherwise() {
    let disk = Exfat::with(&[("old", "old\n"), ("other", "one\n")]);
    let mut editor = Editor::start(&disk, "suggest");
    turn(&disk, &mut editor, "go", [write("new", "agent\n")]);
    disk.write("NEW", "user\n");
    let reply = editor.call("_pillion/review/decide", json!({ "decision": "accept" }));
    assert_has!(reply.to_string(), "this disk takes the two names for one");
    assert_eq!(hunk_list(&mut editor, "new"), Vec::<String>::new());
    decide_all(&mut editor, "reject");

    results(&disk, [patch("*** Delete File: old"), read("other"), edit("other", "one", "two")]);
    disk.write("OLD", "user\n");
    assert_has!(rewind(&disk, &["--yes"]), "this disk takes the two names for one");
    assert_eq!(disk.files(), ["NEW: user", "OLD: user", "other: one"]);
}

#[test]
#[ignore = "needs exFAT"]
fn a_move_that_changes_only_case_is_proposed_accepted_and_rewound() {
    let disk = Exfat::with(&[("Readme.md", "one\n")]);
    let mut editor = Editor::start(&disk, "suggest");
    turn(
        &disk,
        &mut editor,
        "go",
        [moving("Readme.md", "README.md"), read("README.md"), edit("README.md", "one", "two")],
    );
    assert_eq!(disk.files(), ["Readme.md: one"]);
    decide_all(&mut editor, "accept");
    assert_eq!(disk.files(), ["README.md: two"]);
    rewind_in(&mut editor);
    assert_eq!(disk.files(), ["Readme.md: one"]);
}

#[test]
#[ignore = "needs exFAT"]
fn such_a_move_is_reverted_and_rewound_and_that_of_a_folder_is_refused() {
    let disk = Exfat::with(&[("src/main.rs", "one\n")]);
    let mut editor = Editor::start(&disk, "auto-edit");
    turn(
        &disk,
        &mut editor,
        "go",
        [moving("src/main.rs", "Src/main.rs"), moving("src/main.rs", "src/Main.rs")],
    );
    assert_has!(disk.model.last().contents("tool")[0], "Rename the folder itself");
    assert_eq!(disk.files(), ["src/Main.rs: one"]);
    decide_all(&mut editor, "revert");
    assert_eq!(disk.files(), ["src/main.rs: one"]);

    results(
        &disk,
        [
            read("src/main.rs"),
            patch("*** Update File: src/main.rs\n*** Move to: src/MAIN.rs\n@@\n-one\n+two"),
        ],
    );
    assert_eq!(disk.files(), ["src/MAIN.rs: two"]);
    rewind(&disk, &["--yes"]);
    assert_eq!(disk.files(), ["src/main.rs: one"]);
}

#[test]
#[ignore = "needs exFAT"]
fn a_buffer_stays_with_its_file_through_such_a_move_whether_or_not_the_editor_follows() {
    for follows in [false, true] {
        let disk = Exfat::with(&[("Readme.md", "one\ntwo\n")]);
        let mut editor = Editor::start(&disk, "auto-edit");
        editor.open("Readme.md");
        turn(&disk, &mut editor, "go", [moving("Readme.md", "README.md")]);
        let name = if follows { "README.md" } else { "Readme.md" };
        if follows {
            editor.open("README.md");
            editor.close("Readme.md");
        }
        editor.replace(name, "two", "typed");
        turn(&disk, &mut editor, "again", [read("README.md"), edit("README.md", "one", "1")]);
        assert_eq!(editor.text(name), "1\ntyped\n");
    }
}

#[test]
#[ignore = "needs exFAT"]
fn hunks_follow_the_users_change_of_case() {
    for is_told in [false, true] {
        let disk = Exfat::with(&[("notes", "one\ntwo\n")]);
        let mut editor = Editor::start(&disk, "suggest");
        turn(&disk, &mut editor, "go", [read("notes"), edit("notes", "two", "2")]);
        editor.hunks_at("notes", &[1]);
        fs::rename(disk.path("notes"), disk.path("NOTES")).unwrap();
        if is_told {
            let files =
                json!({ "files": [{ "oldUri": editor.uri("notes"), "newUri": editor.uri("NOTES") }] });
            editor.wire.notify("workspace/didRenameFiles", files);
        }
        editor.hunks_at("NOTES", &[1]);
        decide_all(&mut editor, "accept");
        assert_eq!(disk.files(), ["NOTES: one\n2"]);
    }
}

#[test]
#[ignore = "needs exFAT"]
fn a_workspace_has_one_host_one_history_and_one_record_of_trust() {
    let disk = Exfat::with(&[(".pillion/config.toml", "permissions.allow = ['write(a)']\n")]);
    let other = disk.top.join("disk/MY PROJÉT");
    let run_there =
        |arguments: &[&str]| Run::of(disk.pillion(arguments).current_dir(&other).spawn().unwrap()).exits(0);
    disk.run(&["trust"]).exits(0);
    disk.model.script([write("a", "x\n"), done()]);
    run_there(&["exec", "--mode", "suggest", "go"]);
    assert_eq!(disk.read("a"), "x\n");
    assert_has!(run_there(&["sessions", "list", "--json"]).stdout, &disk.session_id());

    let first = Editor::start(&disk, "suggest");
    let mut command = disk.pillion(&["lsp"]);
    command.current_dir(&other);
    let root = first.uri("").replace("My%20proj", "MY%20PROJ");
    let _second = Editor::spawn_command(&disk, command).initialized(json!({ "rootUri": root }));
    disk.host();
}

#[test]
#[ignore = "needs exFAT"]
fn a_name_that_git_spells_otherwise_is_compared_and_settles_when_committed() {
    let disk = Exfat::with(&[("Readme.md", "one\ntwo\n")]).in_git();
    fs::rename(disk.path("Readme.md"), disk.path("README.md")).unwrap();
    let mut editor = Editor::start(&disk, "auto-edit");
    turn(&disk, &mut editor, "go", [read("README.md"), edit("README.md", "two", "2")]);
    turn(&disk, &mut editor, "see @diff", []);
    let told = disk.model.last().contents("user").join("\n");
    assert_has!(told, "-two\n+2");
    assert_lacks!(told, "+one");
    disk.git("commit -qam second");
    eventually(|| {
        Some(hunk_list(&mut editor, "README.md")).filter(Vec::is_empty).ok_or("a hunk stays".to_owned())
    });
}

#[test]
#[ignore = "needs exFAT"]
fn an_acp_client_is_asked_for_the_listed_name_and_a_change_of_case_goes_past_it() {
    let disk = Exfat::with(&[("Readme.md", "one\n"), ("notes", "saved\n")]);
    let fs = json!({ "readTextFile": true, "writeTextFile": true });
    let mut client = AcpClient::connect(&disk, &["--mode", "auto-edit"], fs);
    client.new_session();
    client.buffers.insert(disk.path("notes"), "typed\n".to_owned());
    disk.model.script([read("NOTES"), moving("Readme.md", "README.md"), done()]);
    client.prompt("go");
    assert_has!(disk.model.last().contents("tool")[0], "typed");
    assert_eq!(disk.files(), ["README.md: one", "notes: saved"]);
}
