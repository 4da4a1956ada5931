//! What becomes of the files that a trial changes.

use std::os::unix::fs::PermissionsExt;

use pillion_testkit::{assert_has, assert_lacks, eventually};
use serde_json::json;

use super::{decide_file, propose_something, report_after, reviewed_files, tried, trying};
use crate::{decide_all, done, edit, hunk_list, read, rewind_in, shell, write};

#[test]
#[ignore = "needs the sandbox"]
fn they_become_proposals_and_output_stays_in_the_layer() {
    let files = [
        ("a", "one\n\ntwo\n"),
        ("b", "b\n"),
        ("old/c", "c\n"),
        ("old/deep/d", "d\n"),
        (".gitignore", "out\n*.log\n"),
    ];
    let (scratch, mut editor) = trying(&files);
    let before = scratch.snapshot();
    let command = "sed -i 's/1/ONE/; s/two/TWO/' a; echo more >> b; echo made > made; mv old new; mkdir out; echo built > out/x; echo > run.log";
    report_after(&scratch, &mut editor, [read("a"), edit("a", "one", "1"), shell(command)]);
    assert_has!(
        scratch.model.last().told(),
        "Your commands changed a, b, made, new/c, new/deep/d, old/c, old/deep/d, which is proposed too."
    );
    assert_eq!(
        reviewed_files(&scratch, &mut editor),
        ["a", "b", "made", "new/c", "new/deep/d", "old/c", "old/deep/d"]
    );
    assert_eq!(hunk_list(&mut editor, "a"), ["proposed 1 ONE\n", "proposed 3 TWO\n"]);
    assert_eq!(tried(&scratch, &mut editor, "sort out/x"), "built\n");
    assert_eq!(scratch.snapshot(), before);

    decide_all(&mut editor, "accept");
    assert_eq!(
        ["a", "b", "made", "new/deep/d"].map(|name| scratch.read(name)),
        ["ONE\n\nTWO\n", "b\nmore\n", "made\n", "d\n"]
    );
    assert!(["old/c", "out", "run.log"].iter().all(|name| !scratch.path(name).exists()));
}

#[test]
#[ignore = "needs the sandbox"]
fn a_rejection_and_a_rewind_take_them_out_of_the_next_trial() {
    let (scratch, mut editor) = trying(&[("a", "a\n"), ("folder/b", "b\n")]);
    propose_something(&scratch, &mut editor);
    let change = "echo changed > a; rm -r folder; mkdir folder; echo > folder/c";
    let all = "grep -r . --exclude proposed | sort; ls folder";
    tried(&scratch, &mut editor, change);
    assert_eq!(reviewed_files(&scratch, &mut editor), ["a", "folder/b", "folder/c", "proposed"]);
    rewind_in(&mut editor);
    assert_eq!(reviewed_files(&scratch, &mut editor), ["proposed"]);
    assert_eq!(tried(&scratch, &mut editor, all), "a:a\nfolder/b:b\nb\n");

    tried(&scratch, &mut editor, change);
    ["a", "folder/b", "folder/c"].into_iter().for_each(|name| decide_file(&mut editor, name, "reject"));
    assert_eq!(tried(&scratch, &mut editor, all), "a:a\nfolder/b:b\nb\n");
    assert_eq!(reviewed_files(&scratch, &mut editor), ["proposed"]);
}

#[test]
#[ignore = "needs the sandbox"]
fn the_users_work_during_a_trial_is_never_proposed_away() {
    let text = "one\n\ntwo\n";
    let (scratch, mut editor) =
        trying(&[("typed", text), ("saved", text), ("closed", text), ("untouched", text)]);
    editor.open("typed");
    editor.open("saved");
    propose_something(&scratch, &mut editor);
    let gate = scratch.top.join("gate");
    std::fs::create_dir(&gate).unwrap();
    scratch.configure(&format!("permissions.read_roots = ['{}']\n{}", gate.display(), super::ALWAYS_TRY));
    let command = "sed -i s/one/ONE/ typed saved closed; mkdir new; echo > new/a; until [ -e ../gate/open ]; do sleep 0.02; done";
    scratch.model.script([shell(command), done()]);
    editor.prompt("go");
    eventually(|| {
        scratch
            .processes()
            .iter()
            .any(|(_, line)| line.starts_with("sleep"))
            .then_some(())
            .ok_or("not yet".to_owned())
    });
    editor.replace("typed", "two", "mine");
    editor.replace("saved", "two", "mine");
    editor.save("saved");
    editor.hunks("saved");
    ["closed", "untouched", "new/mine"].iter().for_each(|name| scratch.write(name, "one\n\nmine\n"));
    std::fs::write(gate.join("open"), "").unwrap();
    editor.hear("Done.");
    assert_has!(
        scratch.model.last().told(),
        "changes to closed were dropped, since the user saved those files meanwhile"
    );
    assert_eq!(reviewed_files(&scratch, &mut editor), ["new/a", "proposed", "saved", "typed"]);
    let seen = tried(&scratch, &mut editor, "paste -s typed saved closed untouched new/mine");
    assert_eq!(seen, "ONE\t\tmine\n".repeat(2) + &"one\t\tmine\n".repeat(3));
}

#[test]
#[ignore = "needs the sandbox"]
fn what_no_proposal_can_hold_is_named_once_and_stays_for_later_trials() {
    let (scratch, mut editor) = trying(&[("run", "echo ran\n"), ("picture", "\0real")]);
    propose_something(&scratch, &mut editor);
    let before = scratch.snapshot();
    tried(
        &scratch,
        &mut editor,
        r"printf '\0built' > program; printf '\0new' > picture; ln -s run link; chmod +x run",
    );
    editor.until(|editor| {
        editor.wire.tail().contains("A trial changed link, picture, program, run, which no proposal can hold")
    });
    assert_eq!(
        tried(&scratch, &mut editor, r"printf '\0again' > program; ./link; tail -c 3 picture"),
        "ran\nnew"
    );
    assert_eq!(scratch.model.last().told().matches("which no proposal can hold").count(), 1);
    assert_eq!(reviewed_files(&scratch, &mut editor), ["proposed"]);
    assert_eq!(scratch.snapshot(), before);

    scratch.write("picture", "\0own");
    assert_eq!(tried(&scratch, &mut editor, "tr -d '\\0' < picture"), "own");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_new_script_keeps_the_mode_that_a_trial_gave_it() {
    let (scratch, mut editor) = trying(&[]);
    report_after(&scratch, &mut editor, [write("run", "echo ran\n"), shell("chmod +x run; cp run copy")]);
    let report = report_after(
        &scratch,
        &mut editor,
        [read("run"), edit("run", "ran", "runs"), shell("./run; ./copy")],
    );
    assert_eq!(report["output"], "runs\nran\n");
    decide_all(&mut editor, "accept");
    for name in ["run", "copy"] {
        assert_eq!(scratch.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o755);
    }
}

#[test]
#[ignore = "needs the sandbox"]
fn guarded_and_secret_files_are_not_proposed() {
    let (scratch, mut editor) =
        trying(&[("script", "mkdir .vscode; echo {} > .vscode/tasks.json; echo A=1 > .env; echo > plain")]);
    propose_something(&scratch, &mut editor);
    tried(&scratch, &mut editor, "sh script");
    assert_has!(scratch.model.last().told(), "changes to .vscode/tasks.json were dropped");
    assert_eq!(reviewed_files(&scratch, &mut editor), ["plain", "proposed"]);
    assert_lacks!(tried(&scratch, &mut editor, "find ."), "tasks.json");
}

#[test]
#[ignore = "needs the sandbox"]
fn a_proposed_ignore_file_counts_and_a_tracked_file_is_reviewed_though_ignored() {
    let (scratch, mut editor) = trying(&[("dist/tracked", "old\n")]);
    let scratch = scratch.in_git();
    let command = "echo new | tee dist/tracked dist/other; mkdir cache; touch cache/CACHEDIR.TAG cache/a";
    report_after(&scratch, &mut editor, [write(".gitignore", "dist\n"), shell(command)]);
    assert_eq!(reviewed_files(&scratch, &mut editor), [".gitignore", "dist/tracked"]);
}

#[test]
#[ignore = "needs the sandbox"]
fn a_flood_of_new_files_is_left_out() {
    let (scratch, mut editor) = trying(&[("a", "a\n")]);
    propose_something(&scratch, &mut editor);
    tried(&scratch, &mut editor, "mkdir out; cd out; seq 1001 | xargs touch; echo b > ../a");
    assert_eq!(reviewed_files(&scratch, &mut editor), ["a", "proposed"]);
    assert_has!(scratch.model.last().told(), "and 971 more, which no proposal can hold");
    assert_eq!(editor.ask("_pillion/review/decide", json!({ "decision": "reject" }))["decided"], 2);
}
