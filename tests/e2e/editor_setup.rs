//! `setup helix`, `setup zed` and `doctor`'s hints, as far as they need no editor.

use pillion_testkit::{Run, Scratch, assert_has};

const BINARY: &str = env!("CARGO_BIN_EXE_pillion");

/// With a PATH that has only these programs, each of which does nothing.
fn run_with_only(scratch: &Scratch, programs: &[&str], arguments: &[&str]) -> Run {
    for program in programs {
        std::os::unix::fs::symlink("/usr/bin/true", scratch.path(program)).unwrap();
    }
    Run::of(scratch.command(BINARY).args(arguments).env("PATH", &scratch.project).spawn().unwrap())
}

#[test]
fn a_helix_that_is_missing_or_unreadable_gets_no_config() {
    let scratch = Scratch::with(&[]);
    for (programs, said) in
        [(&[][..], "Install Helix, or put it on PATH"), (&["helix"], "Add Pillion by hand")]
    {
        let run = run_with_only(&scratch, programs, &["setup", "helix"]).exits(1);
        assert_eq!(run.stdout, "");
        assert_has!(run.stderr, said);
    }
}

#[test]
fn zed_is_given_the_whole_path_with_its_links() {
    let scratch = Scratch::with(&[]);
    let command = |run: Run| run.exits(0).json()["agent_servers"]["Pillion"]["command"].clone();
    let whole = pillion_process::real_path(BINARY).unwrap();
    assert_eq!(command(run_with_only(&scratch, &[], &["setup", "zed"])), whole.to_str().unwrap());
    let linked = run_with_only(&scratch, &["pillion"], &["setup", "zed"]);
    assert_eq!(command(linked), scratch.path("pillion").to_str().unwrap());
}

#[test]
fn doctor_says_how_each_editor_gets_pillion() {
    let scratch = Scratch::with(&[]);
    scratch.model.encore("OK");
    let shown = run_with_only(&scratch, &["code", "nvim", "hx", "zed"], &["doctor"]).stdout;
    for hint in ["docs/vscode.md", "docs/neovim.md", "`pillion setup helix`", "`pillion setup zed`"] {
        assert_has!(
            shown.lines().find(|line| line.contains(hint)).unwrap_or(&shown),
            "does not know of Pillion"
        );
    }
    std::fs::create_dir_all(scratch.top.join(".config/zed")).unwrap();
    std::fs::write(scratch.top.join(".config/zed/settings.json"), scratch.run(&["setup", "zed"]).stdout)
        .unwrap();
    assert_has!(run_with_only(&scratch, &[], &["doctor"]).stdout, "✓ editors: Zed has Pillion in");
}
