//! What a trial sees, and what it cannot reach.

use std::os::unix::fs::{PermissionsExt, symlink};

use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use super::{ALWAYS_TRY, decide_file, propose_something, report_after, tried, trying, with_settings};
use crate::sandbox::serve;
use crate::{edit, patch, read, shell, shell_with, turn, write};

#[test]
#[ignore = "needs the sandbox"]
fn it_sees_the_proposals_and_the_unsaved_buffers_at_their_real_paths() {
    let files =
        [("edited", "old\n"), ("typed", "saved\n"), ("gone", "x\n"), ("moved", "y\n"), (".env", "A=1\n")];
    let (scratch, mut editor) = trying(&files);
    scratch.configure("permissions.allow = ['trial(*)', 'secrets(.env)']");
    std::fs::set_permissions(scratch.path("edited"), PermissionsExt::from_mode(0o750)).unwrap();
    let before = scratch.snapshot();
    for (name, old, new) in [("typed", "saved", "unsaved"), (".env", "1", "2")] {
        editor.open(name);
        editor.replace(name, old, new);
    }
    let moves = patch("*** Delete File: gone\n*** Update File: moved\n*** Move to: there\n-y\n+z");
    let replies = [
        read("edited"),
        read("gone"),
        read("moved"),
        edit("edited", "old", "new"),
        write("new/file", "made\n"),
        moves,
    ];
    turn(&scratch, &mut editor, "go", replies);
    let line = format!(
        "cd '{}'; ls; . ./.env; echo $A; sort -m edited; cat typed new/file there; stat -c %a edited",
        scratch.project.display()
    );
    assert_eq!(
        tried(&scratch, &mut editor, &line),
        "edited\nnew\nthere\ntyped\n1\nnew\nunsaved\nmade\nz\n750\n"
    );
    let report = report_after(&scratch, &mut editor, [shell_with("sort file", json!({ "cwd": "new" }))]);
    assert_eq!((&report["output"], &report["unsaved_files"]), (&json!("made\n"), &json!(null)));
    assert_eq!(scratch.snapshot(), before);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_file_has_its_own_encoding_and_line_endings() {
    let (scratch, mut editor) = trying(&[("dos", "old\r\nend\r\n"), ("marked", "\u{feff}old\n")]);
    scratch.write(".editorconfig", "[latin]\ncharset = latin1\n");
    scratch.write("latin", b"caf\xe9\nold\n");
    let names = ["dos", "marked", "latin"];
    turn(
        &scratch,
        &mut editor,
        "go",
        names.map(read).into_iter().chain(names.map(|name| edit(name, "old", "new"))),
    );
    let hexadecimal = tried(&scratch, &mut editor, "cat dos marked latin | od -An -tx1 | tr -d ' \\n'");
    assert_eq!(hexadecimal, "6e65770d0a656e640d0aefbbbf6e65770a636166e90a6e65770a");
}

#[test]
#[ignore = "needs the sandbox"]
fn it_follows_each_decision_and_each_change_of_the_users() {
    let (scratch, mut editor) = trying(&[("a", "old\n"), ("gone", "here\n")]);
    let replies = [
        read("a"),
        read("gone"),
        edit("a", "old", "new"),
        write("new/file", "made\n"),
        write("kept/file", "made\n"),
    ];
    turn(&scratch, &mut editor, "go", replies.into_iter().chain([patch("*** Delete File: gone")]));
    propose_something(&scratch, &mut editor);
    let all = "grep -r . --exclude proposed | sort; ls -d */";
    assert_eq!(tried(&scratch, &mut editor, all), "a:new\nkept/file:made\nnew/file:made\nkept/\nnew/\n");

    ["a", "gone", "new/file"].into_iter().for_each(|name| decide_file(&mut editor, name, "reject"));
    decide_file(&mut editor, "kept/file", "accept");
    scratch.write("kept/mine", "mine\n");
    assert_eq!(
        tried(&scratch, &mut editor, all),
        "a:old\ngone:here\nkept/file:made\nkept/mine:mine\nkept/\n"
    );

    scratch.write("a", "mine\n");
    std::fs::remove_dir_all(scratch.path("kept")).unwrap();
    std::fs::remove_file(scratch.path("gone")).unwrap();
    symlink("a", scratch.path("gone")).unwrap();
    assert_eq!(
        tried(&scratch, &mut editor, "grep -R . --exclude proposed | sort; ls"),
        "a:mine\ngone:mine\na\ngone\nproposed\n"
    );
}

#[test]
#[ignore = "needs the sandbox"]
fn git_shows_the_proposals_unasked_and_cannot_be_written_to() {
    let (scratch, mut editor) = trying(&[("a", "old\n")]);
    let scratch = scratch.in_git();
    let report = report_after(&scratch, &mut editor, [read("a"), edit("a", "old", "new"), shell("git diff")]);
    assert_has!(report["output"].as_str().unwrap(), "-old\n+new\n");
    assert_eq!(scratch.entries("decision")[0]["by"], "built_in");

    scratch.write("script", "git commit -qam hidden");
    let report = report_after(&scratch, &mut editor, [shell("git status --short; sh script")]);
    assert_has!(report["output"].as_str().unwrap(), "Read-only file system");
    assert_lacks!(scratch.git("log --oneline"), "hidden");
}

#[test]
#[ignore = "needs the sandbox"]
fn the_writable_folders_get_a_layer_too() {
    let (scratch, mut editor) = with_settings("", &[]);
    let cache = scratch.top.join("cache");
    scratch.configure(&format!("{ALWAYS_TRY}\nsandbox.writable = ['{}']", cache.display()));
    std::fs::create_dir(&cache).unwrap();
    std::fs::write(cache.join("old"), "real\n").unwrap();
    propose_something(&scratch, &mut editor);
    tried(&scratch, &mut editor, "echo tried >> ../cache/old; echo new > ../cache/new");
    assert_eq!(tried(&scratch, &mut editor, "sort ../cache/*"), "new\nreal\ntried\n");
    assert_eq!(std::fs::read_to_string(cache.join("old")).unwrap(), "real\n");
    assert!(!cache.join("new").exists());
}

#[test]
#[ignore = "needs the sandbox"]
fn only_a_rule_for_the_real_command_opens_the_users_ports() {
    let port = serve(b"real".to_vec());
    let fetch = format!("python3 fetch.py {port}");
    let script =
        "import sys, urllib.request as r; print(r.urlopen('http://127.0.0.1:' + sys.argv[1]).read())";
    let cases = [
        ("trial(*)", "host_ports = [PORT]", 1),
        ("trial(*)", "network = true", 1),
        ("shell(python3 *)", "host_ports = [PORT]", 0),
    ];
    for (rule, opening, exit_code) in cases {
        let settings =
            format!("permissions.allow = ['{rule}']\nsandbox.{}", opening.replace("PORT", &port.to_string()));
        let (scratch, mut editor) = with_settings(&settings, &[]);
        let report = report_after(&scratch, &mut editor, [write("fetch.py", script), shell(&fetch)]);
        assert_eq!(report["exit_code"], exit_code, "{report}");
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn a_link_that_a_trial_has_made_leads_pillion_nowhere() {
    let (scratch, mut editor) = trying(&[("folder/a", "old\n")]);
    let outside = scratch.top.join("outside");
    std::fs::create_dir(&outside).unwrap();
    std::fs::write(outside.join("a"), "private\n").unwrap();
    propose_something(&scratch, &mut editor);
    tried(
        &scratch,
        &mut editor,
        &format!("rm -r folder; ln -s '{0}' folder; ln -sf '{0}/a' proposed", outside.display()),
    );
    decide_file(&mut editor, "folder/a", "reject");
    let report = report_after(
        &scratch,
        &mut editor,
        [read("folder/a"), edit("folder/a", "old", "new"), shell("sort folder/a proposed")],
    );
    assert_eq!(report["output"], "new\nsomething\n");
    assert_eq!(std::fs::read_to_string(outside.join("a")).unwrap(), "private\n");
    assert_lacks!(editor.ask("_pillion/review/list", json!({})).to_string(), "private");
}

#[test]
#[ignore = "needs the sandbox"]
fn it_works_in_a_workspace_among_the_temporary_files_with_an_odd_name() {
    let mut scratch = Scratch::with(&[]);
    scratch.project = scratch.project.join("a, b: c");
    scratch.write("a", "old\n");
    scratch.configure(ALWAYS_TRY);
    let mut editor = Editor::start(&scratch, "suggest");
    let report = report_after(&scratch, &mut editor, [read("a"), edit("a", "old", "new"), shell("sort a")]);
    assert_eq!(report["output"], "new\n");
}
