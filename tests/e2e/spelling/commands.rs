//! What commands change on exFAT is in the review, and goes back.

use pillion_testkit::Editor;

use super::exfat::{ANY_COMMAND, Exfat};
use crate::{decide_all, done, edit, read, rewind_in, shell, turn};

/// Runs a command with and without the sandbox, which sees its writes.
#[track_caller]
fn check(files: &[(&str, &str)], command: &str, after: &[&str]) {
    check_at("workspace-write", files, command, after);
    check_at("off", files, command, after);
}

/// Runs a command at this level of the sandbox, and takes it back in both ways.
#[track_caller]
fn check_at(level: &str, files: &[(&str, &str)], command: &str, after: &[&str]) {
    for is_rewound in [true, false] {
        let disk = Exfat::with(files);
        let disk = if is_rewound { disk.in_git() } else { disk };
        disk.configure(&format!("{ANY_COMMAND}\nsandbox.level = '{level}'"));
        let before = disk.snapshot();
        let mut editor = Editor::start(&disk, "full-auto");
        turn(&disk, &mut editor, "go", [shell(command)]);
        let context = format!("{level}, rewound: {is_rewound}, {:?}", disk.model.last().contents("tool"));
        assert_eq!(disk.files(), after, "{context}");
        if is_rewound {
            rewind_in(&mut editor);
        } else {
            decide_all(&mut editor, "revert");
        }
        assert_eq!(disk.snapshot(), before, "{context}");
    }
}

#[test]
#[ignore = "needs exFAT"]
fn changes_within_one_tick_of_the_disks_clock_go_back() {
    check(
        &[("same", "one\n"), ("swapped", "one\n"), ("gone/a", "a\n"), ("moving", "m\n")],
        "echo two > same; sed -i s/one/two/ swapped; rm -r gone; mv moving moved; mkdir new; echo n > new/file",
        &["moved: m", "new/file: n", "same: two", "swapped: two"],
    );
}

#[test]
#[ignore = "needs exFAT"]
fn a_write_under_another_spelling_goes_back() {
    check_at(
        "workspace-write",
        &[("Src/Main.rs", "one\n"), ("gone", "g\n")],
        "echo two > src/main.RS; echo n > SRC/new; rm GONE",
        &["Src/Main.rs: two", "Src/new: n"],
    );
}

#[test]
#[ignore = "needs exFAT"]
fn a_change_of_a_files_case_goes_back() {
    check(&[("Readme.md", "one\n")], "mv Readme.md README.md", &["README.md: one"]);
    check(
        &[("Readme.md", "one\n")],
        "mv Readme.md t; echo two >> t; mv t readme.md",
        &["readme.md: one\ntwo"],
    );
}

#[test]
#[ignore = "needs exFAT"]
fn a_change_of_a_folders_case_goes_back() {
    check(&[("src/a", "a\n"), ("src/deep/b", "b\n")], "mv src t; mv t Src", &["Src/a: a", "Src/deep/b: b"]);
}

#[test]
#[ignore = "needs exFAT"]
fn a_command_waits_for_the_proposals_since_a_layer_would_tell_spellings_apart() {
    let disk = Exfat::with(&[("Notes", "one\n")]);
    let mut editor = Editor::start(&disk, "suggest");
    disk.model.script([read("notes"), edit("notes", "one", "two"), shell("cp NOTES copy"), done()]);
    editor.prompt("go");
    editor.hear("this disk ignores case");
    decide_all(&mut editor, "accept");
    editor.hear("Done.");
    assert_eq!(disk.files(), ["Notes: two", "copy: two"]);
}
