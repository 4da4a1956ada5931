//! What commands, Python and MCP servers change is in the review, and a rewind takes it back.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use pillion_mcp_server::STDIO_SCRIPT;
use pillion_scripted_model::Reply;
use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks, eventually};
use serde_json::{Value, json};

use crate::{
    background, decide_all, done, edit, hunk_list, numbered_lines, read, results, rewind, rewind_in, shell,
    turn,
};

/// Changes files in every way that a command can.
const HAVOC: &str = "sed -i s/one/1/ text; printf '\\0\\3' > image; rm -r folder; mv moving moved; chmod +x tool; \
                     mkdir -p new/deep; echo made > new/deep/file; ln -s text link; : > emptied; \
                     printf 'k=2\\r\\n# gr\\374n\\r\\n' > latin";

fn project() -> Scratch {
    let scratch = Scratch::with(&[
        ("text", "one\ntwo\n"),
        ("folder/below/file", "kept\n"),
        ("moving", "moves\n"),
        ("tool", "echo\n"),
        ("emptied", "full\n"),
    ]);
    scratch.write("image", b"\0\x01\x02");
    scratch.write("latin", b"k=1\r\n# gr\xfcn\r\n");
    std::fs::set_permissions(scratch.path("folder/below/file"), PermissionsExt::from_mode(0o600)).unwrap();
    scratch
}

/// The ignored files `started` and `go` hold the command between its two parts.
fn pausing(before: &str, after: &str) -> String {
    format!("{before}; touch started; until [ -e go ]; do sleep 0.02; done; {after}")
}

const PAUSE_FILES: (&str, &str) = (".gitignore", "started\ngo\n");

fn reviewed_names(editor: &mut Editor) -> Vec<String> {
    let (files, root) = (editor.ask("_pillion/review/list", json!({}))["files"].take(), editor.uri("") + "/");
    let name = |file: &Value| file["uri"].as_str().unwrap().strip_prefix(&root).unwrap().to_owned();
    files.as_array().unwrap().iter().map(name).collect()
}

#[test]
fn every_kind_of_change_is_a_hunk_and_goes_back_byte_for_byte() {
    let take_back: [fn(&mut Editor); 2] =
        [|editor| drop(rewind_in(editor)), |editor| decide_all(editor, "revert")];
    for (scratch, take_back) in
        [project(), project().in_git(), project().in_git(), project()].iter().zip(take_back.repeat(2))
    {
        let before = scratch.snapshot();
        let mut editor = Editor::start(scratch, "full-auto");
        turn(scratch, &mut editor, "go", [shell(HAVOC)]);
        let names = [
            "emptied",
            "folder/below/file",
            "image",
            "latin",
            "link",
            "moved",
            "moving",
            "new/deep/file",
            "text",
            "tool",
        ];
        assert_eq!(reviewed_names(&mut editor), names);
        names.iter().for_each(|name| assert_has!(scratch.model.last().contents("user").concat(), name));
        assert_eq!(hunk_list(&mut editor, "text"), ["applied 1 one\n"]);
        assert_eq!(["image", "tool"].map(|name| editor.hunks(name)[0]["opaque"].clone()), ["binary", "form"]);
        take_back(&mut editor);
        assert_eq!((scratch.snapshot(), reviewed_names(&mut editor)), (before, Vec::new()));
    }
}

#[test]
fn undoing_a_rewind_brings_the_changes_and_their_hunks_back() {
    let scratch = project();
    let (before, mut editor) = (scratch.snapshot(), Editor::start(&scratch, "full-auto"));
    turn(&scratch, &mut editor, "go", [shell(HAVOC)]);
    let after = (scratch.snapshot(), reviewed_names(&mut editor));
    rewind_in(&mut editor);
    let undo = editor.ask("_pillion/rewind/preview", json!({ "undo": true }));
    editor.ask("_pillion/rewind/confirm", json!({ "id": undo["id"] }));
    assert_eq!((scratch.snapshot(), reviewed_names(&mut editor)), after);
    decide_all(&mut editor, "revert");
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_keystroke_that_crosses_a_commands_change_on_its_way_to_the_buffer_is_merged() {
    let scratch = Scratch::with(&[("a", "top\n\none\n")]);
    let mut editor = Editor::start(&scratch, "full-auto");
    editor.open("a");
    editor.holds_edits = true;
    scratch.model.script([shell("sed -i s/one/eleven/ a"), done()]);
    editor.prompt("go");
    editor.race_next_edit(|editor| editor.replace("a", "top", "my top"));
    editor.holds_edits = false;
    editor.hear("Done.");
    assert_eq!(editor.text("a"), "my top\n\neleven\n");
    assert_eq!(hunk_list(&mut editor, "a"), ["applied 3 one\n"]);
}

#[test]
fn uncommitted_work_that_git_destroyed_comes_back_after_a_restart() {
    let scratch = project().in_git();
    scratch.write("text", "one\ntwo\nuncommitted\n");
    scratch.write("notes/untracked", "mine\n");
    scratch.write("image", b"\0\x09");
    scratch.configure("sandbox.level = 'off'\npermissions.allow = ['shell(git *)']");
    let before = scratch.snapshot();
    let mut editor = Editor::start(&scratch, "full-auto");
    turn(&scratch, &mut editor, "go", [shell("git checkout ."), shell("git clean -fd")]);
    assert_eq!(scratch.git("status --short"), "");
    editor.wire.close();
    assert_has!(rewind(&scratch, &["--yes"]), "+uncommitted");
    assert_eq!(scratch.snapshot(), before);
}

#[test]
#[ignore = "needs a sandbox"]
fn a_headless_run_is_taken_back_and_so_is_taking_it_back() {
    for scratch in [project(), project().in_git()] {
        let before = scratch.snapshot();
        results(&scratch, [shell(HAVOC)]);
        let after = scratch.snapshot();
        rewind(&scratch, &["--yes"]);
        assert_eq!(scratch.snapshot(), before);
        rewind(&scratch, &["--undo", "--yes"]);
        assert_eq!(scratch.snapshot(), after);
    }
}

#[test]
fn a_formatter_that_is_run_after_an_edit_leaves_one_ordinary_hunk() {
    for is_open in [false, true] {
        let scratch = Scratch::with(&[("a", "start\nreturn 1;\nend\n")]);
        let mut editor = Editor::plugin(&scratch, "full-auto");
        is_open.then(|| editor.open("a"));
        let replies = [read("a"), edit("a", "return 1;", "return b*2;"), shell("sed -i 's/b[*]2/b * 2/' a")];
        crate::plugin_turn(&scratch, &mut editor, replies);
        assert_eq!(hunk_list(&mut editor, "a"), ["applied 2 return 1;\n"]);
        assert!(!is_open || editor.text("a") == "start\nreturn b * 2;\nend\n");
        decide_all(&mut editor, "revert");
        assert_eq!(scratch.read("a"), "start\nreturn 1;\nend\n");
    }
}

#[test]
fn what_the_user_types_and_saves_while_a_command_runs_stays_theirs() {
    for level in ["workspace-write", "off"] {
        let scratch = Scratch::with(&[("a", &numbered_lines(9)), ("b", "b\n"), PAUSE_FILES]);
        scratch.configure(&format!("sandbox.level = '{level}'\npermissions.allow = ['shell(*)']"));
        let mut editor = Editor::start(&scratch, "full-auto");
        ["a", "b"].iter().for_each(|name| editor.open(name));
        scratch.write("script", pausing("true", "sed -i 's/line 2/two/' a"));
        scratch.model.script([shell("sh script"), done()]);
        editor.prompt("go");
        editor.until(|_| scratch.path("started").exists());
        editor.append("b", ", mine");
        editor.save("b");
        editor.replace("a", "line 5", "saved");
        editor.save("a");
        editor.replace("a", "line 8", "unsaved");
        editor.titles("a", 0);
        scratch.write("go", "");
        editor.hear("Done. 1 file changed.");
        let mine = numbered_lines(9).replace("line 5", "saved").replace("line 8", "unsaved");
        assert_eq!(editor.text("a"), mine.replace("line 2", "two"), "{level}");
        assert_eq!(hunk_list(&mut editor, "a"), ["applied 2 line 2\n"], "{level}");
        assert_eq!(reviewed_names(&mut editor), ["a"]);
        rewind_in(&mut editor);
        assert_eq!([editor.text("a"), &scratch.read("b")], [&*mine, "b, mine\n"], "{level}");
    }
}

/// An ACP turn in which another program saves `mine` and `shared` while a command changes `its` and `shared`.
fn turn_beside_another_program(settings: &str) -> (Scratch, AcpClient) {
    let scratch =
        Scratch::with(&[("mine", "1\n"), ("its", "1\n"), ("shared", &numbered_lines(9)), PAUSE_FILES]);
    scratch.configure(settings);
    scratch.write(
        "script",
        pausing("sed -i 's/line 1/one/' shared", "echo 2 > its; sed -i 's/line 9/nine/' shared"),
    );
    scratch.model.script([shell("sh script"), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    client.until(|_| scratch.path("started").exists());
    scratch.write("mine", "saved meanwhile\n");
    scratch.write("shared", scratch.read("shared").replace("line 5", "mine"));
    scratch.write("go", "");
    client.finish(turn);
    (scratch, client)
}

#[test]
#[ignore = "needs a sandbox"]
fn the_sandbox_tells_a_commands_writes_from_another_programs() {
    let (scratch, mut client) = turn_beside_another_program("");
    assert_has!(client.said(), "> Changed: `its` (+1 -1), `shared` (+2 -2).\n");
    client.prompt("/rewind");
    client.prompt("/rewind confirm");
    let texts = ["mine", "its", "shared"].map(|name| scratch.read(name));
    assert_eq!(texts, ["saved meanwhile\n", "1\n", &numbered_lines(9).replace("line 5", "mine")]);
}

#[test]
fn with_no_sandbox_and_no_editor_to_tell_a_change_is_taken_back_only_when_asked() {
    let (scratch, mut client) =
        turn_beside_another_program("sandbox.level = 'off'\npermissions.allow = ['shell(*)']");
    assert_has!(client.said(), "Changed while a command ran, by it or by someone else: `its`");
    assert_has!(scratch.model.last().told(), "by it or by the user: its, mine");
    client.wire.close();
    let after = scratch.snapshot();
    assert_has!(rewind(&scratch, &["--files", "--yes"]), "may be yours or another program's. They stay");
    assert_eq!(scratch.snapshot(), after);
    rewind(&scratch, &["--commands", "--yes"]);
    assert_eq!(["mine", "its"].map(|name| scratch.read(name)), ["1\n"; 2]);
}

#[test]
fn ignored_files_and_secrets_are_neither_shown_nor_stored() {
    let scratch =
        Scratch::with(&[(".gitignore", "build/\n"), ("build/old", "OUTPUT\n"), (".env", "KEY=SWORDFISH\n")]);
    let mut editor = Editor::start(&scratch, "full-auto");
    turn(
        &scratch,
        &mut editor,
        "go",
        [shell("rm -rf build; mkdir build node_modules; touch build/a node_modules/b c")],
    );
    assert_eq!(reviewed_names(&mut editor), ["c"]);
    editor.wire.close();
    let history = rusqlite::Connection::open(scratch.home.join("history.db")).unwrap();
    let mut watched = history.prepare("SELECT CAST(bytes AS TEXT) FROM contents").unwrap();
    let stored: String = watched.query_map([], |row| row.get::<_, String>(0)).unwrap().flatten().collect();
    assert_has!(stored, "build/");
    ["OUTPUT", "SWORDFISH"].iter().for_each(|text| assert_lacks!(stored, text));
}

#[test]
fn a_lock_file_and_a_rewritten_file_are_one_hunk_each() {
    let text = numbered_lines(60);
    let scratch = Scratch::with(&[("Cargo.lock", &text), ("rewritten", &text), ("touched", &text)]);
    let mut editor = Editor::start(&scratch, "full-auto");
    turn(
        &scratch,
        &mut editor,
        "go",
        [shell("sed -i '/0$/s/line/LINE/' Cargo.lock touched; sed -i '/0$/!s/line/LINE/' rewritten")],
    );
    assert_eq!(["Cargo.lock", "rewritten", "touched"].map(|name| editor.hunks(name).len()), [1, 1, 6]);
}

#[test]
fn a_switch_of_branch_is_no_hunk_but_a_commit_of_the_commands_own_work_is_rewound() {
    let scratch = Scratch::with(&[("a", "main\n"), ("b", "main\n")]).in_git();
    scratch.git("switch -qc other");
    scratch.write("a", "other\n");
    ["commit -qam other", "switch -q main"].iter().for_each(|command| drop(scratch.git(command)));
    scratch.configure("sandbox.level = 'off'\npermissions.allow = ['shell(*)']");
    let mut editor = Editor::start(&scratch, "full-auto");
    turn(&scratch, &mut editor, "switch", [shell("git switch -q other")]);
    assert_has!(scratch.model.last().told(), "Your commands changed a.");
    assert_eq!((reviewed_names(&mut editor), &rewind_in(&mut editor)["files"]), (Vec::new(), &json!([])));

    scratch
        .write("script", "echo new > b; git -c user.name=A -c user.email=a@example.invalid commit -qam new");
    turn(&scratch, &mut editor, "commit", [shell("sh script")]);
    rewind_in(&mut editor);
    assert_eq!([scratch.read("a"), scratch.read("b")], ["other\n", "main\n"]);
}

#[test]
fn a_switch_of_branch_is_no_hunk_in_a_checkout_of_git_for_windows() {
    let scratch = Scratch::with(&[("a", "main\n")]).in_git();
    ["config core.autocrlf true", "switch -qc other"].iter().for_each(|command| drop(scratch.git(command)));
    scratch.write("a", "other\r\n");
    ["commit -qam other", "switch -q main"].iter().for_each(|command| drop(scratch.git(command)));
    assert_eq!(scratch.read("a"), "main\r\n");
    // Its index has no inode for a file, and the time of its creation in place of its last change.
    let mut index = std::fs::read(scratch.path(".git/index")).unwrap();
    index[12..20].fill(1);
    index[32..36].fill(0);
    scratch.write(".git/index", index);

    scratch.configure("sandbox.level = 'off'\npermissions.allow = ['shell(*)']");
    let mut editor = Editor::start(&scratch, "full-auto");
    turn(&scratch, &mut editor, "switch", [shell("git switch -q other")]);
    assert_eq!(scratch.read("a"), "other\r\n");
    assert_eq!((reviewed_names(&mut editor), &rewind_in(&mut editor)["files"]), (Vec::new(), &json!([])));
}

/// Runs a script with every right, and rewinds it. Returns what the user was told of files that stay changed.
fn run_and_rewind(scratch: &Scratch, script: &str) -> String {
    let author = "export GIT_{AUTHOR,COMMITTER}_NAME=A GIT_{AUTHOR,COMMITTER}_EMAIL=a@example.invalid";
    std::fs::write(scratch.top.join("script"), format!("set -e; {author}; {script}")).unwrap();
    scratch
        .configure("sandbox.level = 'off'\npermissions = { allow = ['shell(*)'], secrets = ['src/secret'] }");
    let mut editor = Editor::start(scratch, "full-auto");
    turn(scratch, &mut editor, "go", [shell("bash ../script")]);
    assert_eq!(scratch.model.last().report()["exit_code"], 0, "{}", scratch.model.last().result());
    editor.wire.close();
    rewind(scratch, &["--yes"]);
    json!(editor.wire.params("window/showMessage")).to_string()
}

#[test]
fn the_only_copy_of_a_file_that_was_moved_in_is_not_deleted() {
    let scratch = Scratch::with(&[
        (".gitignore", "/src/local\n*.db\n"),
        ("dev.db", "data\n"),
        ("src/code", "code\n"),
        ("src/local", "local\n"),
        ("src/secret", "secret\n"),
        ("src/test.db", "test\n"),
    ])
    .in_git();
    scratch.write("vendor/file", "nested\n");
    ["init -q", "add .", "commit -qm first"]
        .iter()
        .for_each(|command| drop(scratch.git(&format!("-C vendor {command}"))));
    let told = run_and_rewind(&scratch, "mv dev.db dev.bak; mv src lib; mv vendor third; cp -p dev.bak copy");
    let staying = ["dev.bak", "lib/local", "lib/secret", "lib/test.db", "third/file"];
    assert_eq!(
        staying.map(|name| scratch.read(name)),
        ["data\n", "local\n", "secret\n", "test\n", "nested\n"]
    );
    staying.iter().for_each(|name| assert_has!(told, name));
    assert_eq!(
        ["src/code", "lib/code", "copy"].map(|name| scratch.path(name).exists()),
        [true, false, false]
    );
}

#[test]
fn files_that_are_read_only_newly_ignored_or_oddly_named_come_back() {
    let scratch = Scratch::with(&[("locked", "1\n"), ("notes", "mine\n"), (".gitignore", "")]);
    std::fs::set_permissions(scratch.path("locked"), PermissionsExt::from_mode(0o444)).unwrap();
    for name in [&b"\xff"[..], b"bad\xfe\xff.txt", b"line\nbreak"] {
        std::fs::write(scratch.project.join(OsStr::from_bytes(name)), "1\n").unwrap();
    }
    let before = scratch.snapshot();
    run_and_rewind(&scratch, "sed -i s/1/2/ *; echo notes >> .gitignore; echo gone > notes");
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_switch_of_branch_is_told_apart_from_other_changes_to_the_same_file() {
    let (main, other) = (numbered_lines(9), numbered_lines(9).replace("line 1", "other"));
    let mine = |text: &str| text.replace("line 9", "mine");
    let cases = [
        ("git stash -q; git switch -q other; git stash pop -q", mine(&other)),
        ("git stash -q; git switch -q other; git stash pop -q; sed -i 's/line 5/five/' a", mine(&other)),
        ("git switch -qf other", mine(&other)),
        ("sed -i 's/line 5/five/' a; git commit -qam five; git switch -qc feature", mine(&main)),
    ];
    for (script, expected) in cases {
        let scratch = Scratch::with(&[("a", &main)]).in_git();
        scratch.git("switch -qc other");
        scratch.write("a", &other);
        scratch.write("b", "other\n");
        ["add .", "commit -qm other", "switch -q main"].iter().for_each(|command| drop(scratch.git(command)));
        scratch.write("a", mine(&main));
        let told = run_and_rewind(&scratch, script);
        assert_eq!(scratch.read("a"), expected, "{script}");
        assert_eq!(told.contains("A command checked out another commit"), script.contains("other"), "{told}");
    }
}

#[test]
fn the_users_work_is_still_theirs_when_a_command_takes_it_out_of_the_stash() {
    for (pop, hunks) in
        [("git stash pop", &[][..]), ("git stash pop; sed -i s/line.7/seven/ a", &["applied 7 line 7\n"])]
    {
        let scratch = Scratch::with(&[("a", &numbered_lines(9))]).in_git();
        scratch.git("switch -qc other");
        scratch.write("a", numbered_lines(9).replace("line 1", "other"));
        ["commit -qam other", "switch -q main"].iter().for_each(|command| drop(scratch.git(command)));
        scratch.write("a", numbered_lines(9).replace("line 9", "mine"));
        scratch.configure("sandbox.level = 'off'\npermissions.allow = ['shell(*)']");
        let mut editor = Editor::start(&scratch, "full-auto");
        let stash = "git -c user.name=A -c user.email=a@example.invalid stash";
        turn(&scratch, &mut editor, "go", [shell(stash), shell("git merge other"), shell(pop)]);
        assert_eq!(hunk_list(&mut editor, "a"), hunks);
        rewind_in(&mut editor);
        assert_eq!(scratch.read("a"), numbered_lines(9).replace("line 1", "other").replace("line 9", "mine"));
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn a_file_that_the_user_makes_while_a_command_runs_comes_back_if_that_deletes_it() {
    let scratch = Scratch::with(&[PAUSE_FILES]);
    scratch.write("script", pausing("true", "rm mine"));
    scratch.model.script([shell("sh script"), done()]);
    let mut editor = Editor::start(&scratch, "full-auto");
    editor.prompt("go");
    editor.until(|_| scratch.path("started").exists());
    scratch.write("mine", "just made\n");
    scratch.write("go", "");
    editor.hear("Done.");
    rewind_in(&mut editor);
    assert_eq!(scratch.read("mine"), "just made\n");
}

#[test]
#[ignore = "needs a sandbox"]
fn a_save_of_a_file_that_a_command_only_holds_open_is_the_users() {
    let scratch = Scratch::with(&[("a", "1\n"), PAUSE_FILES]);
    scratch.write("script", pausing("exec 3>>a; sleep 0.05", "true"));
    scratch.model.script([shell("sh script"), done()]);
    let mut client = AcpClient::start(&scratch, "full-auto");
    let turn = client.begin("go");
    client.until(|_| scratch.path("started").exists());
    scratch.write("saving", "mine\n");
    std::fs::rename(scratch.path("saving"), scratch.path("a")).unwrap();
    scratch.write("go", "");
    client.finish(turn);
    assert_eq!(client.said(), "Finished.");
}

#[test]
fn a_folder_that_a_command_builds_aside_and_swaps_in_is_its_change() {
    let scratch = Scratch::with(&[("generated/a", "1\n")]);
    let before = scratch.snapshot();
    scratch.write(
        "script",
        "rm -r generated; sleep 0.05; mkdir next; echo 2 > next/a; mv next generated; rm script",
    );
    let mut editor = Editor::start(&scratch, "full-auto");
    turn(&scratch, &mut editor, "go", [shell("sh script")]);
    assert_eq!(hunk_list(&mut editor, "generated/a"), ["applied 1 1\n"]);
    rewind_in(&mut editor);
    std::fs::remove_file(scratch.path("script")).unwrap();
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_file_whose_blob_is_not_its_bytes_comes_back_and_no_filter_runs() {
    let attributes = "crlf text eol=crlf\nsecret filter=turn\n";
    let scratch =
        Scratch::with(&[(".gitattributes", attributes), ("crlf", "1\r\n2\r\n"), ("secret", "plain\n")]);
    let log = scratch.top.join("filter.log");
    std::fs::write(scratch.top.join("filter"), format!("echo ran >> {}; tr a-mn-z n-za-m", log.display()))
        .unwrap();
    scratch.git("init -q");
    for side in ["clean", "smudge"] {
        scratch.git(&format!("config filter.turn.{side} sh\t{}", scratch.top.join("filter").display()));
    }
    let scratch = scratch.in_git();
    assert_eq!(scratch.git("cat-file -p HEAD:secret"), "cynva\n");
    std::fs::remove_file(&log).unwrap();
    // Git distrusts an index that is no younger than a file, and then compares that through its filter.
    let index = std::fs::File::options().write(true).open(scratch.path(".git/index")).unwrap();
    index.set_modified(scratch.path("secret").metadata().unwrap().modified().unwrap()).unwrap();
    let (before, index) = (scratch.snapshot(), std::fs::read(scratch.path(".git/index")).unwrap());
    let mut editor = Editor::start(&scratch, "full-auto");
    turn(&scratch, &mut editor, "go", [shell("rm crlf secret")]);
    rewind_in(&mut editor);
    assert_eq!((scratch.snapshot(), std::fs::read(scratch.path(".git/index")).unwrap()), (before, index));
    assert!(!log.exists());
}

#[test]
fn a_change_that_the_user_commits_leaves_the_review() {
    let scratch = Scratch::with(&[("a", "1\n"), ("b b", "1\n"), ("c", "1\n")]).in_git();
    let mut editor = Editor::start(&scratch, "full-auto");
    turn(&scratch, &mut editor, "go", [shell("sed -i s/1/2/ a 'b b' c")]);
    ["add a b?b", "commit -qm two"].iter().for_each(|command| drop(scratch.git(command)));
    eventually(|| Some(reviewed_names(&mut editor)).filter(|names| names == &["c"]).ok_or(String::new()));
}

#[test]
#[ignore = "needs a sandbox"]
fn a_background_task_that_writes_after_the_turn_is_in_the_review() {
    let scratch = Scratch::with(&[("a", "1\n"), ("mine", "1\n"), PAUSE_FILES]);
    let mut editor = Editor::start(&scratch, "full-auto");
    scratch.write("script", pausing("true", "echo 2 > a; sleep 300"));
    turn(&scratch, &mut editor, "go", [background("sh script")]);
    scratch.write("mine", "2\n");
    scratch.write("go", "");
    assert_eq!(editor.hunks_at("a", &[0]), ["Changed from: 1"]);
    assert_eq!(reviewed_names(&mut editor), ["a"]);
}

#[test]
#[ignore = "needs Python"]
fn what_python_writes_is_in_the_review() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    let mut editor = Editor::start(&scratch, "full-auto");
    let python = |code: &str| Reply::tool("repl", json!({ "code": code }));
    turn(&scratch, &mut editor, "go", [python("x = 1"), python("with open('a', 'w') as a: a.write('2\\n')")]);
    assert_eq!(hunk_list(&mut editor, "a"), ["applied 1 1\n"]);
    rewind_in(&mut editor);
    assert_eq!(scratch.read("a"), "1\n");
}

#[test]
fn what_an_mcp_server_writes_in_a_call_is_in_the_review() {
    let writing = STDIO_SCRIPT.replace(r#""name":"echo"'*) say"#, r#""name":"echo"'*) echo 2 > a; say"#);
    let scratch = Scratch::with(&[("serve.sh", &writing), ("a", "1\n")]);
    scratch.configure("mcp.sh = { command = 'sh', args = ['serve.sh'] }");
    let mut editor = Editor::start(&scratch, "full-auto");
    turn(&scratch, &mut editor, "go", [Reply::tool("mcp__sh__echo", json!({ "text": "hi" }))]);
    assert_eq!(hunk_list(&mut editor, "a"), ["applied 1 1\n"]);
    rewind_in(&mut editor);
    assert_eq!(scratch.read("a"), "1\n");
}

#[test]
fn after_a_kill_in_mid_command_the_old_texts_can_be_had_again() {
    let scratch = Scratch::with(&[("a", "uncommitted\n"), PAUSE_FILES]);
    scratch.write("script", pausing("rm a", "true"));
    scratch.model.script([shell("sh script")]);
    let mut editor = Editor::start(&scratch, "full-auto");
    editor.prompt("go");
    editor.until(|_| scratch.path("started").exists());
    editor.kill_pillion();
    Editor::start(&scratch, "full-auto").hear("Pillion was stopped while a command ran");
    rewind(&scratch, &["--files", "--commands", "--yes"]);
    assert_eq!(scratch.read("a"), "uncommitted\n");
}
