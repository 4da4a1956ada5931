//! `scripts/try`, as the README tells a newcomer to run it.

use std::process::Command;

use pillion_scripted_model::Reply;
use pillion_testkit::{Run, Scratch, assert_has};

use crate::REPOSITORY;
use crate::neovim::Neovim;
use crate::story::StockEditor;
use crate::terminal::{Cleanup, Terminal};

/// The script builds, so it needs to find the toolchain from the scratch home.
fn arguments(more: &[&str]) -> Vec<String> {
    let home = std::env::home_dir().unwrap();
    let usual = [("CARGO_HOME", home.join(".cargo")), ("RUSTUP_HOME", home.join(".rustup"))];
    let usual = usual.map(|(name, folder)| format!("{name}={}", folder.display()));
    let is_for_rust = |name: &str| {
        name.starts_with("RUST") || ["CARGO_HOME", "CARGO_INCREMENTAL", "CARGO_TARGET_DIR"].contains(&name)
    };
    let set =
        std::env::vars().filter(|(name, _)| is_for_rust(name)).map(|(name, value)| format!("{name}={value}"));
    let script =
        [format!("{REPOSITORY}/scripts/try")].into_iter().chain(more.iter().map(|word| word.to_string()));
    usual.into_iter().chain(set).chain(script).collect()
}

fn run(scratch: &Scratch, more: &[&str]) -> Run {
    Run::of(Command::spawn(scratch.command("env").args(arguments(more))).unwrap())
}

fn in_terminal<'a>(scratch: &'a Scratch, more: &[&str]) -> Neovim<'a> {
    let arguments = arguments(more);
    Neovim(Terminal::start(
        scratch,
        &["env"].into_iter().chain(arguments.iter().map(String::as_str)).collect::<Vec<_>>(),
    ))
}

#[test]
fn without_a_terminal() {
    let scratch = Scratch::with(&[]);
    let tour = run(&scratch, &["--tour"]).exits(0).stdout;
    ["SCRIPTED", "It fails, as it should.", "Both tests pass now.", "+  echo $(($1 * $2))"]
        .into_iter()
        .for_each(|part| assert_has!(tour, part));

    scratch.model.script([Reply::say("From the user's model.")]);
    assert_eq!(run(&scratch, &["hello"]).exits(0).stdout, "From the user's model.\n");
    std::fs::remove_file(scratch.settings_file()).unwrap();
    assert_has!(run(&scratch, &["hello"]).exits(2).stderr, "scripts/try --tour");
}

#[test]
fn in_a_terminal() {
    let scratch = Scratch::with(&[]);
    let _cleanup = Cleanup(&scratch);
    // The first run may build.
    run(&scratch, &[]).exits(2);
    let editor = in_terminal(&scratch, &[]);
    editor.0.wait_for("## You (type below");
    editor.command("qa!");
    editor.0.wait_for_exit();

    let editor = in_terminal(&scratch, &["--tour"]);
    editor.0.wait_for("A SCRIPTED tour");
    editor.0.wait_for("Pillion is ready");
    editor.prompt("Fix the total");
    editor.0.wait_for("try it or first review");
    editor.pick("Always try");
    editor.0.wait_for("Done. 3 hunks to review.");
    editor.0.wait_for("Proposed: echo $(($1 * $2))");
    editor.pick("Show pending");
    editor.0.wait_for("On this text, `sh test_empty.sh && sh test.sh` passed.");
    editor.pick("Accept all");
    editor.0.wait_for("Nothing waits");
    editor.command("wall");
    editor.prompt("Keep it running");
    editor.0.wait_for("Allow? Start `sh watch.sh`");
    editor.pick("Allow once");
    editor.0.wait_for("That is all from me.");
    editor.pick("Show task");
    editor.0.wait_for("round 1: 1 test passed");
    editor.pick("Stop task");
    editor.0.wait_for("was stopped");
    editor.command("qa!");
    editor.0.wait_for_exit();
}
