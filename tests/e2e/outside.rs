//! What the user and their tools do to files that the agent has read, or that have hunks.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pillion_testkit::{AcpClient, Editor, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{done, edit, numbered_lines, read, results, shell, turn, write};

/// After a turn that changed lines 2 and 8 of `a`.
fn after_two_edits(scratch: &Scratch, mode: &str, open: bool) -> Editor {
    let mut editor = Editor::start(scratch, mode);
    if open {
        editor.open("a");
    }
    turn(scratch, &mut editor, "go", [read("a"), edit("a", "line 2", "two"), edit("a", "line 8", "eight")]);
    editor.hunks_at("a", &[1, 7]);
    editor
}

fn nine_lines() -> Scratch {
    Scratch::with(&[("a", &numbered_lines(9))])
}

fn last_note(scratch: &Scratch) -> String {
    scratch.model.last().contents("user").pop().unwrap().to_owned()
}

#[test]
fn the_model_is_told_once_what_the_user_changed_and_may_not_drop_it() {
    let scratch = Scratch::with(&[
        ("a", &numbered_lines(30)),
        ("big", &numbered_lines(100)),
        ("gone", "1\n"),
        ("unread", "1\n"),
    ]);
    let mut editor = Editor::start(&scratch, "auto-edit");
    ["a", "unread"].into_iter().for_each(|name| editor.open(name));
    turn(&scratch, &mut editor, "look", [read("a"), read("big"), read("gone")]);
    editor.replace("a", "line 1\n", "line 1, mine\n");
    editor.append("unread", " private");
    scratch.write("big", numbered_lines(100).to_uppercase());
    fs::remove_file(scratch.path("gone")).unwrap();

    turn(&scratch, &mut editor, "edit", [write("a", &numbered_lines(30).replace("line 20", "twenty"))]);
    let told = scratch.model.last().told();
    for part in [
        "changed a:\n@@ -1,2 +1,2 @@\n-line 1\n+line 1, mine\n line 2",
        "big has changed since you saw it",
        "gone no longer exists",
    ] {
        assert_eq!(told.matches(part).count(), 1, "{part:?} in {told}");
    }
    assert_lacks!(told, "private");
    let expected = numbered_lines(30).replace("line 20", "twenty").replace("line 1\n", "line 1, mine\n");
    assert_eq!((editor.text("a"), scratch.read("a")), (&*expected, numbered_lines(30)));

    // Having been told, it can edit the very line.
    editor.replace("a", "line 5", "line 5 # mine");
    turn(&scratch, &mut editor, "more", [edit("a", "line 5", "five")]);
    assert_has!(editor.text("a"), "\nfive # mine\n");
}

#[test]
fn an_acp_clients_unsaved_typing_is_told_at_the_next_prompt() {
    let scratch = Scratch::with(&[("a", "1\n")]);
    scratch.model.script([read("a"), done(), done()]);
    let mut client = AcpClient::connect(&scratch, &[], json!({ "readTextFile": true }));
    client.new_session();
    client.prompt("look");
    client.buffers.insert(scratch.path("a"), "1\nmine\n".to_owned());
    client.prompt("and now");
    assert_has!(last_note(&scratch), "+mine");
}

#[test]
fn a_command_and_typing_in_the_same_line_are_a_reported_conflict() {
    let scratch = Scratch::with(&[("a", "1\n-\n2\n")]);
    let mut editor = Editor::start(&scratch, "full-auto");
    editor.open("a");
    editor.replace("a", "1", "1, mine");
    scratch.model.script([shell("sed -i s/1/one/ a"), read("a"), edit("a", "2", "two"), done()]);
    editor.prompt("go");
    editor.hear("Conflict: a changed here and on disk.");
    editor.hear("Done.");
    scratch.model.last().contents("tool")[1..]
        .iter()
        .for_each(|result| assert_has!(result, "also changed on disk"));
    assert_eq!([editor.text("a"), &scratch.read("a")], ["1, mine\n-\ntwo\n", "one\n-\n2\n"]);
}

#[test]
fn an_undo_settles_the_hunk_and_the_model_hears_of_it() {
    let scratch = nine_lines();
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.open("a");
    turn(&scratch, &mut editor, "go", [read("a"), edit("a", "line 2\n", "")]);
    editor.hunks_at("a", &[1]);
    editor.undo();
    editor.hunks_at("a", &[]);
    turn(&scratch, &mut editor, "and now", []);
    assert_has!(last_note(&scratch), "+line 2");
}

#[test]
fn a_formatter_that_replaces_the_whole_text_disturbs_only_the_hunks_that_it_changes() {
    let scratch = nine_lines();
    let mut editor = after_two_edits(&scratch, "suggest", true);
    let formatted = format!(
        "# header\n{}",
        numbered_lines(9)
            .replace("line 1", "line\n  1")
            .replace("line 3", "LINE 3")
            .replace("line 8", "  line 8")
    );
    editor.type_over("a", 0..numbered_lines(9).len(), &formatted);
    assert_eq!(
        editor.hunks_at("a", &[3, 9]),
        ["Proposed: two", "Conflicts with your typing. Proposed: eight"]
    );
    editor.ask("_pillion/review/decide", json!({ "decision": "accept" }));
    assert_eq!(editor.text("a"), formatted.replace("line 2", "two"));
}

#[test]
fn closing_without_saving_and_reloading_leave_the_hunks_that_still_mean_something() {
    let scratch = nine_lines();
    let mut editor = after_two_edits(&scratch, "suggest", true);
    editor.replace("a", "line 1", "typed\nline 1");
    editor.replace("a", "line 8", "line 8!");
    editor.hunks_at("a", &[2, 8]);
    editor.close("a");
    assert_eq!(editor.hunks_at("a", &[1, 7]), ["Proposed: two", "Proposed: eight"]);
    editor.ask("_pillion/review/decide", json!({ "decision": "accept" }));
    assert_eq!(scratch.read("a"), numbered_lines(9).replace("line 2", "two").replace("line 8", "eight"));

    let scratch = nine_lines();
    let mut editor = after_two_edits(&scratch, "auto-edit", true);
    editor.close("a");
    editor.open("a");
    editor.hunks_at("a", &[]);
    assert_eq!(editor.titles("a", 0), [""; 0]);
}

#[test]
fn hunks_follow_a_rename() {
    for how in ["the editor says so", "it is only seen", "the new name is opened"] {
        let scratch = nine_lines();
        let mut editor = after_two_edits(&scratch, "suggest", false);
        let new = if how == "it is only seen" { "b" } else { "deep/b" };
        fs::create_dir(scratch.path("deep")).unwrap();
        fs::rename(scratch.path("a"), scratch.path(new)).unwrap();
        match how {
            "the editor says so" => {
                let files = json!({ "files": [{ "oldUri": editor.uri("a"), "newUri": editor.uri(new) }] });
                editor.wire.notify("workspace/didRenameFiles", files);
            }
            "the new name is opened" => editor.open(new),
            _ => {}
        }
        editor.hunks_at(new, &[1, 7]);
        editor.hunks_at("a", &[]);
        editor.ask("_pillion/review/decide", json!({ "decision": "accept" }));
        if how == "the new name is opened" {
            editor.save(new);
        }
        assert_has!(scratch.read(new), "two");
        turn(&scratch, &mut editor, "more", [edit(new, "line 5", "five")]);
        assert_has!(scratch.model.last().told(), &format!("The user renamed a to {new}."));
        assert_has!(scratch.model.last().result(), "is proposed");

        editor.prompt("/rewind 2");
        editor.next_shown();
        editor.pick(new, 0, "Confirm rewind");
        editor.hear("Rewound");
        if how == "the new name is opened" {
            editor.save(new);
        }
        assert_eq!((scratch.read(new), scratch.path("a").exists()), (numbered_lines(9), false), "{how}");
    }
}

#[test]
fn proposals_ride_out_a_checkout_and_come_back_with_their_branch() {
    let scratch = nine_lines().in_git();
    scratch.git("checkout -qb other");
    scratch.write("a", format!("top\n{}", numbered_lines(9).replace("line 8", "theirs")));
    scratch.git("commit -qam other");
    scratch.git("checkout -qb without");
    scratch.git("rm -q a");
    scratch.git("commit -qm without");
    scratch.git("checkout -q main");
    let mut editor = after_two_edits(&scratch, "suggest", false);

    scratch.git("checkout -q other");
    assert_eq!(
        editor.hunks_at("a", &[2, 8]),
        ["Proposed: two", "Conflicts with your typing. Proposed: eight"]
    );
    scratch.git("checkout -q without");
    editor.hear("a no longer exists");
    editor.hunks_at("a", &[]);
    scratch.git("checkout -q main");
    assert_eq!(editor.hunks_at("a", &[1, 7]), ["Proposed: two", "Proposed: eight"]);
}

#[test]
fn applied_hunks_go_with_a_stash_come_back_with_it_and_end_with_their_commit() {
    let scratch = nine_lines().in_git();
    let mut editor = after_two_edits(&scratch, "auto-edit", false);
    scratch.git("stash -q");
    editor.hunks_at("a", &[]);
    scratch.git("stash pop -q");
    editor.hunks_at("a", &[1, 7]);

    // Only the first is committed, as with `git add -p`.
    let both = scratch.read("a");
    fs::write(scratch.top.join("part"), both.replace("eight", "line 8")).unwrap();
    let blob = scratch.git("hash-object -w ../part");
    scratch.git(&format!("update-index --cacheinfo 100644,{},a", blob.trim()));
    scratch.git("commit -qm part");
    editor.hunks_at("a", &[7]);

    editor.wire.close();
    scratch.git("commit -qam rest");
    let mut editor = Editor::start(&scratch, "auto-edit");
    editor.prompt("/resume");
    editor.hear("Resumed");
    assert_eq!((editor.hunks("a").len(), scratch.read("a")), (0, both));
}

#[test]
fn nothing_is_staged_or_committed_unasked_and_hooks_run() {
    let scratch = Scratch::with(&[("a", "1\n")]).in_git();
    scratch.write(".git/hooks/pre-commit", "#!/bin/sh\necho the hook says no\nexit 1\n");
    fs::set_permissions(scratch.path(".git/hooks/pre-commit"), fs::Permissions::from_mode(0o755)).unwrap();
    results(&scratch, [read("a"), edit("a", "1", "2"), write("new", "x\n")]);
    assert_eq!(scratch.git("status --porcelain"), " M a\n?? new\n");
    assert_has!(
        results(&scratch, [shell("git -c user.name=T -c user.email=t@example.invalid commit -am x")])[0],
        "the hook says no"
    );
    assert_eq!(scratch.git("rev-list --count --all"), "1\n");
}
