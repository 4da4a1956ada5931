//! What the plugin meets on Windows and macOS, as far as a Neovim on Linux can show it.

use std::os::unix::fs::PermissionsExt;

use pillion_scripted_model::Reply;
use pillion_testkit::{Run, Scratch};
use serde_json::json;

use super::{Plugin, read, rewrite};
use crate::REPOSITORY;

/// The defaults of Neovim on Windows.
const AS_ON_WINDOWS: &str = "vim.o.fileformats = 'dos,unix' vim.o.fileignorecase = true
    vim.g.pillion = { reveal = false }";

#[test]
fn a_path_has_one_spelling() {
    let scratch = Scratch::with(&[]);
    let mut neovim = scratch.command("nvim");
    neovim.args(["--clean", "--cmd", &format!("lua vim.opt.rtp:append([[{REPOSITORY}/neovim]])")]);
    neovim.args(["-l", &format!("{REPOSITORY}/tests/editors/paths.lua")]);
    Run::of(neovim.spawn().unwrap()).exits(0);
}

/// Windows looks in the current folder first, as Linux does with this PATH.
#[test]
fn a_program_in_the_project_is_not_taken_for_pillion() {
    let scratch = Scratch::with(&[("a.txt", "x\n"), ("pillion", "#!/bin/sh\nexit 3\n")]);
    std::fs::set_permissions(scratch.path("pillion"), std::fs::Permissions::from_mode(0o755)).unwrap();
    scratch.model.script([Reply::say("The real one.")]);
    let editor = Plugin::configured(&scratch, "vim.env.PATH = '.:' .. vim.env.PATH", "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("The real one.");
    editor.quit();
}

/// A buffer with no line ending to go by gets CRLF there, while the model writes LF.
#[test]
fn an_edit_is_kept_and_rewound_in_a_buffer_that_defaults_to_crlf() {
    for (before, mode) in [
        ("one\r\n", "suggest"),
        ("one\r\n", "auto-edit"),
        ("one", "suggest"),
        ("one", "auto-edit"),
        ("", "suggest"),
        ("", "auto-edit"),
    ] {
        println!("{before:?} in {mode}");
        let scratch = Scratch::with(&[("a.txt", before)]);
        scratch.configure(&format!("mode = \"{mode}\""));
        scratch.model.script(rewrite("a.txt", "ONE\ntwo\n"));
        let editor = Plugin::configured(&scratch, AS_ON_WINDOWS, "a.txt");
        assert_eq!(editor.value("vim.bo.fileformat"), "dos");
        editor.command("Pillion ask go");
        editor.wait_for("Done. 1 hunk to review.");
        assert_eq!(editor.hunks(), if mode == "suggest" { "a.txt proposed" } else { "a.txt applied" });
        editor.command("Pillion accept all");
        editor.wait_for_file("a.txt", |text| text.trim_end() == "ONE\r\ntwo");
        editor.wait_until(|| editor.hunks().is_empty());
        editor.rewind();
        editor.wait_for_file("a.txt", |text| text == before);
        editor.quit();
    }
}

#[test]
fn a_second_edit_follows_the_first_in_a_new_buffer_that_defaults_to_crlf() {
    let scratch = Scratch::with(&[]);
    scratch.configure("mode = \"auto-edit\"");
    scratch.model.script([
        read("new.txt").call("write", json!({ "path": "new.txt", "content": "one\ntwo\n" })),
        Reply::tool("edit", json!({ "path": "new.txt", "old_string": "one\ntwo", "new_string": "one\n2" })),
        Reply::say("Finished."),
    ]);
    let editor = Plugin::configured(&scratch, AS_ON_WINDOWS, "new.txt");
    editor.command("Pillion ask go");
    editor.wait_for("Done. 1 hunk to review.");
    editor.wait_for_file("new.txt", |text| text == "one\r\n2\r\n");
    editor.command("Pillion reject all");
    editor.wait_for("Reverted 1 hunk.");
    editor.quit();
}
