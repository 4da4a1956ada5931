//! Files as people save them, and as other programs hold them.

use std::fs::File;

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, assert_has, assert_lacks, eventually};
use serde_json::json;

use crate::{edit, patch, probe, project, read, results, rewind, shell, turn, write};

fn utf_16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn each_way_of_changing_a_file_keeps_its_line_endings_and_its_encoding() {
    let forms: [fn(&str) -> Vec<u8>; 3] =
        [|text| text.into(), |text| format!("\u{feff}{text}").into(), utf_16];
    for saved in forms {
        let scratch = project(&[]);
        let names = ["edited.txt", "written.txt", "patched.txt"];
        names.iter().for_each(|name| scratch.write(name, saved("één\r\ntwo\r\n")));
        let before = scratch.snapshot();
        let changes = [
            edit("edited.txt", "two\n", "two\nthree\n"),
            write("written.txt", "één\ntwo\nthree\n"),
            patch("*** Update File: patched.txt\n@@\n two\n+three"),
        ];
        results(&scratch, names.map(read).into_iter().chain(changes));
        for name in names {
            assert_eq!(
                std::fs::read(scratch.path(name)).unwrap(),
                saved("één\r\ntwo\r\nthree\r\n"),
                "{name}"
            );
        }
        rewind(&scratch);
        assert_eq!(scratch.snapshot(), before);
    }
}

#[test]
fn files_are_created_moved_and_deleted_and_a_rewind_brings_them_back() {
    let scratch = project(&[("old.txt", "moved\r\n"), ("gone.txt", "gone\r\n")]);
    let before = scratch.snapshot();
    // Windows' older functions take no path of more than 260 characters.
    let deep = format!("{}new.txt", "a folder with a long name/".repeat(12));
    let body =
        "*** Update File: old.txt\n*** Move to: sub/new.txt\n@@\n moved\n+on\n*** Delete File: gone.txt";
    results(&scratch, [read("old.txt"), read("gone.txt"), patch(body), write(&deep, "deep\n")]);
    assert_eq!(scratch.read("sub/new.txt"), "moved\r\non\r\n");
    assert_eq!(scratch.read(&deep).trim_end(), "deep");
    assert!(!scratch.path("old.txt").exists() && !scratch.path("gone.txt").exists());
    rewind(&scratch);
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_file_that_another_program_has_open_is_edited() {
    let scratch = project(&[("held.txt", "one\r\ntwo\r\n")]);
    let mut options = File::options();
    // Most programs on Windows let others write a file that they have open, but not replace it.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 3);
    let _held = options.read(true).open(scratch.path("held.txt")).unwrap();
    results(&scratch, [read("held.txt"), edit("held.txt", "one\n", "")]);
    assert_eq!(Vec::from_iter(scratch.snapshot().into_keys()), ["held.txt"]);
    assert_eq!(scratch.read("held.txt"), "two\r\n");
}

#[test]
fn a_file_that_was_locked_during_one_command_can_be_rewound_after_the_next() {
    let scratch = project(&[("data.txt", "precious\r\n")]);
    let mut options = File::options();
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0);
    let locked = options.read(true).open(scratch.path("data.txt")).unwrap();
    let unlocking = Reply::given(move |_| {
        drop(locked);
        shell(&probe::line("write data.txt spoiled"))
    });
    results(&scratch, [shell(&probe::line("count 1")), unlocking]);
    assert_eq!(scratch.read("data.txt"), "spoiled\r\n");
    rewind(&scratch);
    assert_eq!(scratch.read("data.txt"), "precious\r\n");
}

#[test]
fn a_read_only_file_is_left_alone() {
    let scratch = project(&[("fixed.txt", "one\n")]);
    let mut permissions = scratch.path("fixed.txt").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(scratch.path("fixed.txt"), permissions).unwrap();
    assert_has!(results(&scratch, [read("fixed.txt"), edit("fixed.txt", "one", "two")])[1], "read-only");
    assert_eq!(scratch.read("fixed.txt"), "one\n");
}

#[test]
fn a_hard_link_is_not_cut() {
    let scratch = project(&[("a.txt", "one\n")]);
    std::fs::hard_link(scratch.path("a.txt"), scratch.path("b.txt")).unwrap();
    results(&scratch, [read("a.txt"), edit("a.txt", "one", "two")]);
    assert_eq!(scratch.read("b.txt"), "two\n");
}

#[test]
fn another_programs_save_moves_the_hunks_of_a_closed_file() {
    let scratch = project(&[("src/a.txt", "one\r\ntwo\r\nthree\r\n")]);
    let mut editor = Editor::start(&scratch, "suggest");
    turn(&scratch, &mut editor, "go", [read("src/a.txt"), edit("src/a.txt", "three", "3")]);
    editor.hunks_at("src/a.txt", &[2]);
    scratch.write("src/a.txt", "zero\r\none\r\ntwo\r\nthree\r\n");
    editor.hunks_at("src/a.txt", &[3]);
}

#[test]
fn hunks_follow_a_renamed_file_and_the_folders_above_it_can_be_renamed() {
    let scratch = project(&[("src/deep/a.txt", "one\r\ntwo\r\n")]);
    let mut editor = Editor::start(&scratch, "suggest");
    turn(&scratch, &mut editor, "go", [read("src/deep/a.txt"), edit("src/deep/a.txt", "two", "2")]);
    editor.hunks_at("src/deep/a.txt", &[1]);
    std::fs::rename(scratch.path("src/deep/a.txt"), scratch.path("src/deep/b.txt")).unwrap();
    editor.hunks_at("src/deep/b.txt", &[1]);
    // Windows refuses this while anything below the folder is open.
    eventually(|| {
        std::fs::rename(scratch.path("src"), scratch.path("lib")).map_err(|error| error.to_string())
    });
}

#[test]
fn a_stored_key_is_the_users_alone_and_is_used() {
    let scratch = project(&[]);
    for key in ["first-key-0123456789", "second-key-0123456789"] {
        scratch.run_with_input(&["login", "script"], format!("{key}\r\n").as_bytes()).exits(0);
    }
    results(&scratch, []);
    assert_eq!(scratch.model.last().header("authorization"), Some("Bearer second-key-0123456789"));
    scratch.model.encore("Hello.");
    assert_lacks!(scratch.run(&["doctor"]).stdout, "Others can read");
}

#[test]
#[cfg_attr(target_os = "linux", ignore = "its usual disks tell case apart")]
fn another_case_of_a_name_is_the_same_file_and_as_secret() {
    let scratch = project(&[("README.md", "one\r\n"), (".env", "API_TOKEN=swordfish-0123456789\r\n")]);
    let told = results(&scratch, [read(".ENV"), read("Readme.md"), edit("readme.MD", "one", "two")]);
    assert_has!(told[0], "may hold secrets");
    assert_lacks!(told[0], "swordfish");
    assert_eq!(Vec::from_iter(scratch.snapshot().into_keys()), [".env", "README.md"]);
    assert_eq!(scratch.read("README.md"), "two\r\n");
}

#[test]
fn a_source_folder_is_no_secret_for_a_name_like_a_secret_files() {
    let scratch = project(&[("App.Env/Keys.cs", "class Keys {}\n"), ("App.Env/PROD.ENV", "A=b\n")]);
    let search = Reply::tool("grep", json!({ "pattern": "class" }));
    let told = results(&scratch, [read("App.Env/Keys.cs"), search, read("App.Env/PROD.ENV")]);
    assert_has!(told[0], "class Keys");
    assert_has!(told[1], "App.Env/Keys.cs:1:");
    assert_has!(told[2], "may hold secrets");
}
